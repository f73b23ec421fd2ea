from typing import Final, Self, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ialcore.core.table import Table

CODE: np.dtype[np.void]
KINDS: dict[str, int]

class InfiniteValue(ValueError): ...

@final
class Columns:
    def __new__(cls, source: np.ndarray | list[np.ndarray]) -> Self: ...
    n_rows: Final[int]
    n_columns: Final[int]
    def summarise(self, earlier: NDArray[np.float64] | None = None) -> NDArray[np.float64]: ...
    def row_hashes(
        self, codes: NDArray[np.void], scrambled: bool = False
    ) -> NDArray[np.uint64]: ...
    def encode(
        self,
        codes: NDArray[np.void],
        table: Table | None = None,
        start: int = 0,
        rows: ArrayLike | None = None,
        lookups: NDArray[np.float32] | None = None,
        tables: NDArray[np.uint8] | None = None,
    ) -> Table: ...

def number_codes(
    summary: NDArray[np.float64], standardise: bool, low: float, high: float
) -> NDArray[np.void]: ...
def permutation(n: int, seed: int | tuple[int, ...]) -> NDArray[np.intp]: ...
