from collections.abc import Sequence
from typing import Final, Self, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

TILE_ROWS: int

@final
class Table:
    def __new__(
        cls, n_rows: int, n_columns: int, level: str | None = None, shared: Table | None = None
    ) -> Self: ...
    tiles: Final[NDArray[np.float32]]
    n_rows: Final[int]
    n_columns: Final[int]
    n_tiles: Final[int]
    level: Final[str]
    def copy(self) -> Table: ...
    def redirected(self, places: ArrayLike) -> Table: ...
    def take(self, tiles: Sequence[int]) -> Table: ...
    def unpack(self, rows: ArrayLike | None = None) -> NDArray[np.float32]: ...

@final
class Rows:
    def __new__(cls, weights: Table | ArrayLike) -> Self: ...
    weights: Final[Table]
    total: Final[float]
    n_tiles: Final[int]
    tiles: Final[list[int]]

@final
class Data:
    def __new__(
        cls,
        inputs: Table | tuple[Table, ...] | ArrayLike,
        targets: Table | ArrayLike,
        train: Rows | None = None,
        validation: Rows | None = None,
        base: Table | None = None,
    ) -> Self: ...
    inputs: Final[tuple[Table, ...]]
    targets: Final[Table]
    train: Final[Rows]
    validation: Final[Rows | None]
    base: Final[Table | None]
    def on(self, base: Table | None) -> Data: ...

def pack(matrix: ArrayLike, level: str | None = None) -> Table: ...
def peak_flops(level: str | None = None, repeats: int = 2_000_000) -> float: ...
