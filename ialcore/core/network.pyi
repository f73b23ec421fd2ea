from collections.abc import Sequence
from typing import Final, Self, TypeAlias, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ialcore.core.links import Base_Link
from ialcore.core.nodes import Base_Node
from ialcore.core.table import Table
from ialcore.core.watch import Watch

_Inputs: TypeAlias = Table | tuple[Table, ...] | ArrayLike

@final
class Network:
    def __new__(cls, outputs: Base_Node | Sequence[Base_Node]) -> Self: ...
    nodes: Final[tuple[Base_Node, ...]]
    outputs: Final[tuple[Base_Node, ...]]
    links: Final[tuple[Base_Link, ...]]
    n_inputs: Final[int]
    n_outputs: Final[int]
    candidates: Final[int]
    def copy(self) -> Network: ...
    def randomise(self, seed: int | tuple[int, ...] = 0, spread: float = 0.25) -> Self: ...
    def run(
        self,
        inputs: _Inputs,
        base: Table | None = None,
        *,
        raw: bool = False,
        watch: Watch | None = None,
    ) -> Table: ...
    def predict(
        self, inputs: _Inputs, base: Table | None = None, *, raw: bool = False
    ) -> NDArray[np.float32]: ...
