from typing import Any, Self, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ialcore.core.table import Table

CODE: np.dtype[np.void]
KINDS: dict[str, int]

class InfiniteValue(ValueError): ...

@final
class Columns:
    def __new__(cls, source: NDArray[Any] | list[NDArray[Any]]) -> Self: ...
    @property
    def n_rows(self) -> int: ...
    @property
    def n_columns(self) -> int: ...
    def summarise(self) -> NDArray[np.float64]: ...
    def fingerprints(self, codes: NDArray[Any], targets: Columns) -> NDArray[np.uint64]: ...
    def encode(
        self,
        codes: NDArray[Any],
        table: Table | None = None,
        start: int = 0,
        rows: ArrayLike | None = None,
    ) -> Table: ...

def number_codes(
    summary: NDArray[np.float64], standardise: bool, low: float, high: float
) -> NDArray[Any]: ...
def permutation(n: int, seed: int | tuple[int, ...]) -> NDArray[np.intp]: ...
