from collections.abc import Sequence
from typing import Any, Final, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ialcore.core.adam import Adam_Link
from ialcore.core.nodes import Base_Node, BP_Middle_Node

KNOT_COUNTS: tuple[int, ...]

@final
class Curve_Node(BP_Middle_Node):
    def __init__(self, knots: ArrayLike, values: int = 4, *, name: object = None) -> None: ...
    values: Final[int]
    knots: Final[NDArray[np.float32]]

@final
class Curve_Link(Adam_Link):
    def __init__(
        self,
        source: Base_Node | Sequence[Base_Node],
        target: Curve_Node,
        weights: ArrayLike | None = None,
        *,
        shapes: ArrayLike,
        **settings: Any,
    ) -> None: ...
