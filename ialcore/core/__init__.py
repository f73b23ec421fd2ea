"""The engine, on NumPy alone: pack data once, then train, grow and predict with it."""

from importlib.util import find_spec

if find_spec("ialcore.core.table") is None:
    raise ImportError(
        "ialcore's compiled modules are missing. You are probably importing it from its source "
        "folder: leave that folder, or start Python with -P, to use the installed package."
    )

from ialcore.core.adam import Adam_Link, Muon_Link
from ialcore.core.chain import Chain, Stage
from ialcore.core.cpu import available_levels, default_level
from ialcore.core.curves import Curve_Link, Curve_Node
from ialcore.core.links import (
    Base_Link,
    BP_Link,
    Epoch_BP_Link,
    Rprop_Link,
    connect,
)
from ialcore.core.measures import activated, assess
from ialcore.core.network import Network
from ialcore.core.nodes import (
    Base_Node,
    Bias_Node,
    BP_Middle_Node,
    BP_Node,
    BP_Output_Node,
    Feed_Forward_Node,
    Input_Node,
    Rprop_Middle_Node,
    Rprop_Output_Node,
)
from ialcore.core.rates import RateSchedule
from ialcore.core.settings import (
    Adam,
    Effort,
    Growth,
    Muon,
    Objective,
    Outcome,
    Report,
    Rprop,
    Schedule,
)
from ialcore.core.splits import Layout, pack_split
from ialcore.core.subnetwork import Subnetwork, grow
from ialcore.core.table import TILE_ROWS, Data, Rows, Table, pack, peak_flops
from ialcore.core.training import Trainer
from ialcore.core.watch import Cancelled, Watch

__all__ = [
    "TILE_ROWS",
    "Adam",
    "Adam_Link",
    "BP_Link",
    "BP_Middle_Node",
    "BP_Node",
    "BP_Output_Node",
    "Base_Link",
    "Base_Node",
    "Bias_Node",
    "Cancelled",
    "Chain",
    "Curve_Link",
    "Curve_Node",
    "Data",
    "Effort",
    "Epoch_BP_Link",
    "Feed_Forward_Node",
    "Growth",
    "Input_Node",
    "Layout",
    "Muon",
    "Muon_Link",
    "Network",
    "Objective",
    "Outcome",
    "RateSchedule",
    "Report",
    "Rows",
    "Rprop",
    "Rprop_Link",
    "Rprop_Middle_Node",
    "Rprop_Output_Node",
    "Schedule",
    "Stage",
    "Subnetwork",
    "Table",
    "Trainer",
    "Watch",
    "activated",
    "assess",
    "available_levels",
    "connect",
    "default_level",
    "grow",
    "pack",
    "pack_split",
    "peak_flops",
]
