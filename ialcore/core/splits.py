"""Packing training and validation rows into one table."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ialcore.core.table import TILE_ROWS, Data, Rows, Table, pack


class Layout:
    """Consecutive parts of a table, each starting a tile, so that any of them can be a view."""

    def __init__(self, sizes: Sequence[int], level: str | None = None) -> None:
        self.sizes = list(sizes)
        self.starts = [0]
        for size in self.sizes:
            self.starts.append(self.starts[-1] + -(-size // TILE_ROWS) * TILE_ROWS)
        self.level = level

    def table(self, n_columns: int) -> Table:
        return Table(self.starts[-1], n_columns, self.level)

    def positions(self, part: int) -> NDArray[np.intp]:
        return np.arange(self.starts[part], self.starts[part] + self.sizes[part])

    def weights(self, values: Sequence[ArrayLike]) -> Table:
        """A table of row weights, from one number or one vector for each part."""
        table = self.table(1)
        flat = table.tiles.reshape(-1)
        for start, size, value in zip(self.starts, self.sizes, values, strict=False):
            flat[start : start + size] = value
        return table

    def pack(self, matrices: Sequence[ArrayLike]) -> Table:
        parts = [pack(matrix, self.level) for matrix in matrices]
        if [part.n_rows for part in parts] != self.sizes:
            raise ValueError(f"expected {self.sizes} rows, got {[part.n_rows for part in parts]}")
        if len({part.n_columns for part in parts}) > 1:
            raise ValueError(f"the parts have {[part.n_columns for part in parts]} columns")
        table = self.table(parts[0].n_columns)
        np.concatenate([part.tiles for part in parts], out=table.tiles)
        return table


def pack_split(
    X: ArrayLike, Y: ArrayLike, X_val: ArrayLike, Y_val: ArrayLike, level: str | None = None
) -> Data:
    """Data that trains on X and Y, and validates on X_val and Y_val."""
    layout = Layout([len(np.atleast_1d(X)), len(np.atleast_1d(X_val))], level)
    inputs = layout.pack([X, X_val])
    targets = layout.pack([Y, Y_val])
    train = Rows(layout.weights([1, 0]))
    validation = Rows(layout.weights([0, 1]))
    return Data(inputs, targets, train, validation)
