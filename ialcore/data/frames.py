"""The caller's X, whatever its container, seen as labelled columns."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from ialcore.data.cells import Style, is_numeric
from ialcore.data.headers import Header, default_names

MAX_CELLS = 4_000_000_000  # 16 GB as float32
MAX_COLUMNS = 200_000

TableLike: TypeAlias = "ArrayLike | pd.DataFrame | sparse.spmatrix | Frame"


def check_size(n_rows: int, n_columns: int) -> None:
    if n_rows * n_columns > MAX_CELLS:
        raise ValueError(
            f"{n_rows:,} rows of {n_columns:,} columns are more than the limit of {MAX_CELLS:,} "
            "cells, stored densely; use fewer rows or columns"
        )
    if n_columns > MAX_COLUMNS:
        raise ValueError(f"{n_columns:,} columns are more than the limit of {MAX_COLUMNS:,}")


class Frame(NamedTuple):
    """`cells` is a matrix of numbers, dense or sparse, or a DataFrame of other types.

    `styles` says, by name, how the columns were written in the file that they were read from.
    """

    cells: np.ndarray | sparse.spmatrix | pd.DataFrame
    given_header: Header | None = None
    styles: Mapping[str, Style] = {}

    @classmethod
    def of(cls, X: TableLike) -> "Frame":
        if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biuf":
            return cls(X)
        if isinstance(X, Frame):
            return X
        if isinstance(X, pd.DataFrame):
            return cls.of_dataframe(X)
        if hasattr(X, "columns") and hasattr(X, "to_pandas"):  # Arrow and Polars
            return cls.of_dataframe(X.to_pandas())
        from sklearn.utils import check_array  # slow to import, and seldom needed

        if isinstance(X, np.ma.MaskedArray):
            X = np.ma.filled(X.astype(float), np.nan)
        cells = check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False)
        return cls(cells if is_numeric(cells.dtype) else pd.DataFrame(cells))

    @classmethod
    def of_dataframe(cls, X: pd.DataFrame) -> "Frame":
        if 0 in X.shape:
            raise ValueError(f"the data is empty: {len(X)} rows of {X.shape[1]} columns")
        dtypes = set(X.dtypes.tolist())
        is_matrix = len(dtypes) == 1 and is_numeric(*dtypes)
        return cls(X.to_numpy() if is_matrix else X, Header.of(X.columns.tolist()))

    @property
    def n_rows(self) -> int:
        return self.cells.shape[0]

    @property
    def n_columns(self) -> int:
        return self.cells.shape[1]

    @property
    def header(self) -> Header:
        return self.given_header or Header(default_names(0, self.n_columns))

    def rows(self, which: slice | np.ndarray) -> "Frame":
        cells = self.cells.iloc if isinstance(self.cells, pd.DataFrame) else self.cells
        return self._replace(cells=cells[which])

    def select(self, columns: Sequence[int]) -> "Frame":
        columns = list(columns)
        if columns == list(range(self.n_columns)):
            return self
        cells = self.cells.iloc if isinstance(self.cells, pd.DataFrame) else self.cells
        is_run = columns == list(range(columns[0], columns[-1] + 1))
        which = slice(columns[0], columns[-1] + 1) if is_run else columns  # a slice copies nothing
        header = self.given_header and self.given_header.select(columns)
        return Frame(cells[:, which], header, self.styles)

    def column(self, position: int) -> pd.Series | np.ndarray:
        cells = self.select([position]).dense()
        return cells.iloc[:, 0] if isinstance(cells, pd.DataFrame) else cells[:, 0]

    def as_given(self) -> np.ndarray | pd.DataFrame:
        """For a user's own function: a DataFrame if the columns have names."""
        if self.header.named and not isinstance(self.cells, pd.DataFrame):
            return pd.DataFrame(self.cells, columns=self.header.names)
        return self.cells

    def dense(self) -> np.ndarray | pd.DataFrame:
        cells = self.cells
        if isinstance(cells, np.ndarray | pd.DataFrame):
            return cells
        check_size(*cells.shape)
        with np.errstate(over="ignore"):
            narrow = cells.astype(np.float32)  # half the memory, unless it would lose digits
        return (narrow if np.array_equal(narrow.data, cells.data) else cells).toarray()
