from collections.abc import Sequence
from typing import Final

from numpy.typing import ArrayLike
from typing_extensions import disjoint_base

from ialcore.core.links import Base_Link
from ialcore.core.settings import OwnLoss

ACTIVATIONS: tuple[str, ...]
MAX_UNITS: int

@disjoint_base
class Base_Node:
    def __init__(self, width: int = 1, *, candidates: int = 1, name: object = None) -> None: ...
    width: Final[int]
    candidates: Final[int]
    name: Final[object]
    incoming: Final[tuple[Base_Link, ...]]

@disjoint_base
class Input_Node(Base_Node):
    def __init__(
        self, columns: int | Sequence[int] = 1, *, table: int = 0, name: object = None
    ) -> None: ...
    columns: Final[tuple[int, ...]]
    table: Final[int]

class Bias_Node(Input_Node):
    def __init__(self, *, name: object = None) -> None: ...

class Feed_Forward_Node(Base_Node): ...

@disjoint_base
class BP_Node(Feed_Forward_Node):
    def __init__(
        self,
        width: int = 1,
        activation: str = "logistic",
        *,
        candidates: int = 1,
        rescale: tuple[ArrayLike, ArrayLike] | None = None,
        name: object = None,
    ) -> None: ...
    activation: Final[str]

@disjoint_base
class BP_Output_Node(BP_Node):
    def __init__(
        self,
        width: int = 1,
        activation: str = "logistic",
        loss: str | OwnLoss = "squared",
        *,
        quantiles: Sequence[float] = (),
        candidates: int = 1,
        name: object = None,
    ) -> None: ...
    loss: Final[str | OwnLoss]

class Rprop_Output_Node(BP_Output_Node): ...

class BP_Middle_Node(BP_Output_Node):
    def __init__(
        self,
        width: int = 1,
        activation: str = "logistic",
        *,
        candidates: int = 1,
        name: object = None,
    ) -> None: ...

class Rprop_Middle_Node(BP_Middle_Node): ...

def activation_number(name: str) -> int: ...
