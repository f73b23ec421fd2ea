import numpy as np
from numpy.typing import NDArray

from ialcore.core.nodes import Base_Node
from ialcore.core.settings import Growth, Objective, Report
from ialcore.core.table import Data
from ialcore.core.watch import Watch

def grow_weights(
    data: Data,
    direct: list[Base_Node],
    hidden: list[Base_Node],
    objective: Objective,
    growth: Growth,
    seed: int | tuple[int, ...],
    watch: Watch | None,
) -> tuple[NDArray[np.float32], NDArray[np.float32], Report]: ...
