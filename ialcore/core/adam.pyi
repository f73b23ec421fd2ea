from typing import Any, Final

from numpy.typing import ArrayLike
from typing_extensions import disjoint_base

from ialcore.core.links import Epoch_BP_Link, _Source
from ialcore.core.nodes import Base_Node
from ialcore.core.rates import RateSchedule

@disjoint_base
class Adam_Link(Epoch_BP_Link):
    def __init__(
        self,
        source: _Source,
        target: Base_Node,
        weights: ArrayLike | None = None,
        *,
        rate: float = 0.01,
        decay: float = 0.0,
        l1: float = 0.0,
        l2: float = 0.0,
        averaged: float = 0.0,
        momentum: float = 0.85,
        square_momentum: float = 0.97,
        rate_schedule: RateSchedule | None = None,
    ) -> None: ...
    square_momentum: Final[float]
    decay: Final[float]
    l1: Final[float]
    averaged: Final[float]

@disjoint_base
class Muon_Link(Adam_Link):
    def __init__(
        self,
        source: _Source,
        target: Base_Node,
        weights: ArrayLike | None = None,
        *,
        rate: float = 0.03,
        **settings: Any,
    ) -> None: ...
