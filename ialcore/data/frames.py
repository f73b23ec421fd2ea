"""The caller's X, whatever its container, seen as columns of numbers or of text."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from ialcore.messages import listed

Categories: TypeAlias = tuple[str, ...] | None  # None for a column of numbers
Numbers: TypeAlias = NDArray[Any] | list[NDArray[Any]]  # a matrix, or its columns

MAX_CELLS = 4_000_000_000  # 16 GB as float32
MAX_COLUMNS = 200_000
# A column keeps this many categories; more, up to MOST_CATEGORIES, if they have a few rows each
# and its inputs stay within CATEGORY_CELLS.
CATEGORIES, MOST_CATEGORIES, CATEGORY_CELLS = 100, 1000, 20_000_000
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?")


def check_size(n_rows: int, n_columns: int) -> None:
    if n_rows * n_columns > MAX_CELLS:
        raise ValueError(
            f"{n_rows:,} rows of {n_columns:,} columns are more than the limit of {MAX_CELLS:,} "
            "cells, stored densely; use fewer rows or columns"
        )
    if n_columns > MAX_COLUMNS:
        raise ValueError(f"{n_columns:,} columns are more than the limit of {MAX_COLUMNS:,}")


def default_names(start: int, stop: int) -> tuple[str, ...]:
    return tuple([f"x{position + 1}" for position in range(start, stop)])


def spelled(value: object) -> str:
    """A category's text. 2 and 2.0 are one category, since a gap turns integers into floats."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def by_letters(text: str) -> tuple[str, str]:
    """An order of categories that does not change with their letter case."""
    return text.casefold(), text


def is_numeric(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


class Frame(NamedTuple):
    """`cells` is a numeric matrix, a sparse matrix, or a DataFrame of mixed types."""

    cells: Any
    names: tuple[str, ...] | None

    @classmethod
    def of(cls, X: Any) -> "Frame":
        if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biuf":
            return cls(X, None)
        if isinstance(X, Frame):
            return X
        if isinstance(X, pd.DataFrame):
            return cls.of_dataframe(X)
        if hasattr(X, "columns") and hasattr(X, "to_pandas"):
            return cls.of_dataframe(X.to_pandas())
        from sklearn.utils import check_array  # slow to import, and seldom needed

        if isinstance(X, np.ma.MaskedArray):
            X = np.ma.filled(X.astype(float), np.nan)
        cells = check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False)
        return cls(cells if is_numeric(cells.dtype) else pd.DataFrame(cells), None)

    @classmethod
    def of_dataframe(cls, X: pd.DataFrame) -> "Frame":
        if 0 in X.shape:
            raise ValueError(f"the data is empty: {len(X)} rows of {X.shape[1]} columns")
        labels = X.columns.tolist()
        names = tuple(map(str, labels)) if any(isinstance(n, str) for n in labels) else None
        if names and len(set(names)) < len(names):
            twice = [name for name, count in Counter(names).items() if count > 1]
            raise ValueError(f"these column names occur more than once: {listed(twice)}")
        dtypes = set(X.dtypes.tolist())
        return cls(X.to_numpy() if len(dtypes) == 1 and is_numeric(*dtypes) else X, names)

    @property
    def n_rows(self) -> int:
        return int(self.cells.shape[0])

    @property
    def column_names(self) -> tuple[str, ...]:
        return self.names or default_names(0, self.n_columns)

    @property
    def n_columns(self) -> int:
        return int(self.cells.shape[1])

    def name(self, column: int) -> str:
        return self.names[column] if self.names else f"x{column + 1}"

    def rows(self, which: slice | NDArray[Any]) -> "Frame":
        cells = self.cells.iloc if isinstance(self.cells, pd.DataFrame) else self.cells
        return Frame(cells[which], self.names)

    def select(self, columns: Sequence[int]) -> "Frame":
        columns = list(columns)
        if columns == list(range(self.n_columns)):
            return self
        cells = self.cells.iloc if isinstance(self.cells, pd.DataFrame) else self.cells
        run = bool(columns) and columns == list(range(columns[0], columns[-1] + 1))
        which = slice(columns[0], columns[-1] + 1) if run else columns  # a slice copies nothing
        return Frame(cells[:, which], self.names and tuple([self.names[j] for j in columns]))

    def as_given(self) -> Any:
        """For a user's own function: a DataFrame if the columns have names."""
        if self.names and not isinstance(self.cells, pd.DataFrame):
            return pd.DataFrame(self.cells, columns=self.names)
        return self.cells

    def lacks_all(self) -> NDArray[np.bool_]:
        """The rows in which every value is missing."""
        if isinstance(self.cells, pd.DataFrame):
            return np.asarray(self.cells.isna().all(axis=1))
        return np.asarray(np.isnan(self.numbers((None,) * self.n_columns)).all(axis=1))

    def find_categories(self) -> tuple[Categories, ...]:
        if not isinstance(self.cells, pd.DataFrame):
            return (None,) * self.n_columns
        return tuple(
            categories_of(column, self.name(j)) for j, (_, column) in enumerate(self.cells.items())
        )

    def numbers(self, categories: Sequence[Categories]) -> Numbers:
        """Missing values become NaN, categories their position, and other categories -1."""
        cells = self.cells
        if not isinstance(cells, np.ndarray) and sparse.issparse(cells):
            check_size(*cells.shape)
            cells = cells.astype(np.float32).toarray()
        if isinstance(cells, np.ndarray):
            if categories.count(None) == len(categories):
                return cells
            cells = pd.DataFrame(cells)
        return [
            as_numbers(column, self.name(j)) if known is None else as_positions(column, known)
            for j, ((_, column), known) in enumerate(zip(cells.items(), categories, strict=True))
        ]


def distinct(column: pd.Series, name: str) -> tuple[NDArray[np.intp], Any]:
    try:
        return pd.factorize(column)
    except TypeError as error:
        raise TypeError(
            f"column {name!r}: each argument must be a string or a number ({error})"
        ) from None


def parse_numbers(values: Any) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """The values as numbers, and which of them are text that is neither a number nor blank."""
    cells = pd.Series(np.asarray(values, dtype=object))
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    is_text = np.isnan(numbers)
    is_text[is_text] = [str(v).strip().lower() not in ("", "nan") for v in cells[is_text]]
    return numbers, is_text


def are_dates(values: Any) -> bool:
    return len(values) > 0 and all(ISO_DATE.fullmatch(str(value)) for value in values[:1000])


def categories_of(column: pd.Series, name: str) -> Categories:
    """The commonest values that occur twice or more; none for an identifier or free text."""
    if column.dtype.kind in "biufcmM":
        return None
    positions, values = distinct(column, name)
    counts = np.bincount(positions[positions >= 0], minlength=len(values))
    if not isinstance(column.dtype, pd.CategoricalDtype):
        share_of_text = parse_numbers(values[:1000])[1].mean() if len(values) else 0
        has_commas = all(
            re.fullmatch(r"-?[\d.]*\d,[\d,.]+|-?[\d.]+", str(v)) for v in values[:1000]
        )
        if (
            share_of_text == 0
            or are_dates(values)
            or (len(values) > 20 and (share_of_text < 0.1 or has_commas))
        ):
            return None  # numbers; as_numbers will name a stray cell
    if np.count_nonzero(counts == 1) > max(10, counts.sum() / 2):
        return ()
    room = min(MOST_CATEGORIES, CATEGORY_CELLS // len(column), int(np.count_nonzero(counts >= 5)))
    common = np.argsort(-counts, kind="stable")[: max(CATEGORIES, room)]
    return tuple(sorted({spelled(values[i]) for i in common if counts[i] > 1}, key=by_letters))


def as_numbers(column: pd.Series, name: str) -> NDArray[Any]:
    if is_numeric(column.dtype):
        return np.asarray(column)
    if column.dtype.kind == "c":
        raise ValueError(f"Complex data not supported, in column {name!r}")
    if column.dtype.kind in "mM":
        seconds = column.dt.as_unit("us").array.astype("int64", copy=False) / 1e6
        return np.where(column.isna(), np.nan, seconds)
    if column.dtype.kind in "biuf":
        return np.asarray(column.to_numpy(dtype=float, na_value=np.nan))
    positions, values = distinct(column, name)
    if are_dates(values):
        dates = pd.to_datetime(pd.Series(list(map(str, values))), format="ISO8601", utc=True)
        return np.append(as_numbers(dates, name), np.nan)[positions]
    numbers, is_text = parse_numbers(values)
    if is_text.any():
        raise ValueError(
            f"column {name!r} holds numbers, but also {listed(values[is_text], 3)}; convert them, "
            "mark missing values as NaN, or give the column the category type"
        )
    return np.append(numbers, np.nan)[positions]


def as_positions(column: pd.Series, known: tuple[str, ...]) -> NDArray[np.float32]:
    if not known:
        return np.where(column.isna(), np.float32(np.nan), np.float32(-1))
    position_of = {text: position for position, text in enumerate(known)}
    positions, values = distinct(column, str(column.name))
    lookup = [position_of.get(spelled(value), -1) for value in values.tolist()]
    return np.array([*lookup, np.nan], np.float32)[positions]
