"""Packing training and validation rows into one table."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ialcore.core.table import TILE_ROWS, Data, Rows, Table, pack


class Layout:
    """A plan for packing several sets of rows, one after the other, into the same table.

    Each part starts a new tile, so a view of one part reads no rows of the others.

    Parameters
    ----------
    sizes : sequence of int
        The number of rows of each part.
    level : str, optional
        The CPU level, as for `Table`.

    Attributes
    ----------
    starts : list of int
        The first row of each part in the table, and last the table's number of rows.
    """

    def __init__(self, sizes: Sequence[int], level: str | None = None) -> None:
        self.sizes = list(sizes)
        self.starts = [0]
        for size in self.sizes:
            self.starts.append(self.starts[-1] + -(-size // TILE_ROWS) * TILE_ROWS)
        self.level = level

    def table(self, n_columns: int) -> Table:
        """Make a table of zeros with room for all parts.

        Parameters
        ----------
        n_columns : int
            The number of its columns.

        Returns
        -------
        Table
            The new table.
        """
        return Table(self.starts[-1], n_columns, self.level)

    def positions(self, part: int) -> NDArray[np.intp]:
        """Find the rows of one part.

        Parameters
        ----------
        part : int
            The position of the part, counted from 0.

        Returns
        -------
        ndarray of int
            The positions of its rows in the table, as `Table.unpack` takes them.
        """
        return np.arange(self.starts[part], self.starts[part] + self.sizes[part])

    def weights(self, values: Sequence[ArrayLike]) -> Table:
        """Make the weights for a view of the rows.

        Parameters
        ----------
        values : sequence
            For each part, either one weight for all its rows or a vector with one for each.

        Returns
        -------
        Table
            One column of weights, as `Rows` takes it. The rows between the parts have 0.
        """
        table = self.table(1)
        flat = table.tiles.reshape(-1)
        for start, size, value in zip(self.starts, self.sizes, values, strict=False):
            flat[start : start + size] = value
        return table

    def pack(self, matrices: Sequence[ArrayLike]) -> Table:
        """Copy the parts into one table.

        Parameters
        ----------
        matrices : sequence of array-like
            A matrix for each part, all with the same number of columns.

        Returns
        -------
        Table
            The packed rows.
        """
        parts = [pack(matrix, self.level) for matrix in matrices]
        if [part.n_rows for part in parts] != self.sizes:
            raise ValueError(
                f"expected {self.sizes} rows in the parts, got {[part.n_rows for part in parts]}; "
                "inputs and targets need the same number of rows"
            )
        if len({part.n_columns for part in parts}) > 1:
            raise ValueError(
                f"the parts have {[part.n_columns for part in parts]} columns, but training and "
                "validation rows need the same number"
            )
        table = self.table(parts[0].n_columns)
        np.concatenate([part.tiles for part in parts], out=table.tiles)
        return table


def pack_split(
    X: ArrayLike, Y: ArrayLike, X_val: ArrayLike, Y_val: ArrayLike, level: str | None = None
) -> Data:
    """Pack training rows and validation rows together.

    Parameters
    ----------
    X, Y : array-like
        The inputs and the targets of the training rows, as matrices of finite numbers.
    X_val, Y_val : array-like
        Those of the validation rows.
    level : str, optional
        The CPU level, as for `Table`.

    Returns
    -------
    Data
        The data, with its views `train` and `validation` set.
    """
    layout = Layout([len(np.atleast_1d(X)), len(np.atleast_1d(X_val))], level)
    inputs = layout.pack([X, X_val])
    targets = layout.pack([Y, Y_val])
    train = Rows(layout.weights([1, 0]))
    validation = Rows(layout.weights([0, 1]))
    return Data(inputs, targets, train, validation)
