from collections.abc import Sequence
from typing import Any, Final, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from typing_extensions import disjoint_base

from ialcore.core.nodes import Base_Node
from ialcore.core.rates import RateSchedule

_Source: TypeAlias = Base_Node | Sequence[Base_Node]

MAX_WEIGHTS: int

@disjoint_base
class Base_Link:
    def __init__(
        self, source: _Source, target: Base_Node, weights: ArrayLike | None = None
    ) -> None: ...
    sources: Final[tuple[Base_Node, ...]]
    width: Final[int]
    candidates: Final[int]
    @property
    def weights(self) -> NDArray[np.float32]: ...
    @weights.setter
    def weights(self, value: ArrayLike) -> None: ...

@disjoint_base
class BP_Link(Base_Link):
    rate: float
    momentum: float
    def __init__(
        self,
        source: _Source,
        target: Base_Node,
        weights: ArrayLike | None = None,
        *,
        rate: float = 0.1,
        momentum: float = 0.0,
        l2: float = 0.0,
        rate_schedule: RateSchedule | None = None,
    ) -> None: ...
    l2: Final[float]
    rate_schedule: Final[RateSchedule]
    epochs: Final[int]

class Epoch_BP_Link(BP_Link): ...

@disjoint_base
class Rprop_Link(Epoch_BP_Link):
    def __init__(
        self,
        source: _Source,
        target: Base_Node,
        weights: ArrayLike | None = None,
        *,
        first_step: float = 0.1,
        least_step: float = 1e-6,
        most_step: float = 50.0,
        l2: float = 0.0,
    ) -> None: ...
    first_step: Final[float]
    least_step: Final[float]
    most_step: Final[float]

def connect(
    source: _Source, target: Base_Node, weights: ArrayLike | None = None, **settings: Any
) -> Base_Link: ...
