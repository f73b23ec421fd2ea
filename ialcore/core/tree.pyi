from collections.abc import Sequence
from typing import Final, Self, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ialcore.core.chain import Chain
from ialcore.core.settings import Growth
from ialcore.core.table import Rows
from ialcore.core.watch import Watch

@final
class Tree:
    def __new__(
        cls,
        chains: Sequence[Chain],
        steps: Sequence[tuple[Sequence[int], bool]],
        orders: ArrayLike,
        test: Rows,
        *,
        collapse: Growth | None = None,
        collapsed: ArrayLike = False,
        kept: ArrayLike = False,
        with_nets: bool = False,
        watch: Watch | None = None,
    ) -> Self: ...
    shared: Final[NDArray[np.intp]]
    figures: Final[NDArray[np.float64]]
    nets: Final[NDArray[np.float32] | None]
    chains: Final[dict[int, tuple[Chain, ...]]]
    def grow(self) -> Self: ...
