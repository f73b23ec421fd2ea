"""One column as it was given: what its type declares, and its distinct values as text."""

from collections.abc import Callable
from contextlib import suppress
from typing import Generic, NamedTuple, NoReturn, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute as pc

from ialcore.data import spelling
from ialcore.data.plain import as_floats, plain_moments, plain_numbers

Mask = NDArray[np.bool_]
Value = TypeVar("Value")

OTHER_TEXT = {pa.string_view(), pa.binary(), pa.large_binary()}  # for which Arrow lacks functions
NUMBER_OBJECTS = ("floating", "integer", "mixed-integer-float", "decimal")


class Style(NamedTuple):
    """How values are written: further marks for a gap, "." or ",", and "dmy" or "mdy"."""

    missing: tuple[str, ...] = ()
    decimal: str | None = None
    dates: str | None = None


class FileStyle(NamedTuple):
    """What the user `told` of a file, and the `decimal` mark that its other columns prove.

    That mark is ";" if the separator raises a doubt. `rows` says where the rows in hand lie.
    """

    told: Style
    decimal: str | None
    rows: range | np.ndarray


class UnreadableColumn(TypeError, ValueError):
    """Its cells are lists, dicts or the like."""


def is_numeric(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def as_seconds(values: pd.Series, unit: pa.DataType) -> NDArray[np.float64]:
    return as_floats(pa.array(values).cast(unit, safe=False).cast(pa.int64())) / 1e6


def matches(text: pa.Array, pattern: str) -> Mask:
    return np.asarray(pc.match_substring_regex(text, pattern))


def by_dtype(values: pd.Series) -> tuple[str, np.ndarray | None]:
    """The kind that a column's type declares, or "text"; and its numbers, if it has any."""
    dtype = values.dtype
    if isinstance(dtype, pd.StringDtype):
        return "text", None
    if is_numeric(dtype):
        return "flag" if dtype.kind == "b" else "number", np.asarray(values)
    arrow = getattr(dtype, "pyarrow_dtype", pa.null())
    if isinstance(dtype, pd.CategoricalDtype) or pa.types.is_dictionary(arrow):
        return "category", None
    objects = pd.api.types.infer_dtype(values) if dtype == "O" else ""
    if isinstance(dtype, pd.PeriodDtype) or objects == "period":
        return by_dtype(pd.Series(pd.PeriodIndex(values).to_timestamp()))
    if dtype.kind == "M":
        return "moment", as_seconds(values, pa.timestamp("us"))
    if dtype.kind == "m" or objects == "timedelta":
        return "duration", as_seconds(values, pa.duration("us"))
    if pa.types.is_time(arrow) or objects == "time":
        return "time of day", as_seconds(values, pa.time64("us"))
    if dtype.kind in "biuf" or pa.types.is_decimal(arrow) or objects in NUMBER_OBJECTS:
        numbers = values.to_numpy(dtype=float, na_value=np.nan)
        return "flag" if dtype.kind == "b" else "number", numbers
    return "text", None


class kept(Generic[Value]):
    """A cached property. That of Python 3.11 has one lock for all columns, so threads queue."""

    def __init__(self, compute: Callable[["Cells"], Value]) -> None:
        self.compute = compute

    def __get__(self, cells: "Cells", _: type | None = None) -> Value:
        value = cells.__dict__[self.compute.__name__] = self.compute(cells)
        return value


class Cells:
    """`style` is what is known of the column's spelling, and grows as its cells prove more.

    `file` is None for a table in memory.
    """

    def __init__(
        self,
        values: pd.Series | np.ndarray,
        name: str,
        style: Style | None = None,
        file: FileStyle | None = None,
    ) -> None:
        if (
            isinstance(values, pd.Series)
            and getattr(values.dtype, "pyarrow_dtype", 0) in OTHER_TEXT
        ):
            text = pa.array(values).cast(pa.large_string())
            values = pd.Series(pd.arrays.ArrowExtensionArray(text), values.index)
        if values.dtype.kind == "c":
            raise ValueError(f"Complex data not supported, in column {name!r}")
        self.values, self.name, self.file = values, name, file
        self.style = style or Style()
        self.told = file.told if file else Style()
        self.holds, self.native = by_dtype(values)

    @property
    def marks(self) -> tuple[str, ...]:
        """The user's own marks for a gap."""
        return tuple(dict.fromkeys(self.style.missing + self.told.missing))

    @property
    def decimal(self) -> str:
        """The decimal mark to expect; ";" if the file leaves it in doubt."""
        return self.told.decimal or (self.file and self.file.decimal) or self.style.decimal or "."

    @kept
    def factors(self) -> tuple[NDArray[np.intp], np.ndarray | pd.api.extensions.ExtensionArray]:
        """Each row's position among the distinct values (-1 if it has none), and those."""
        values = getattr(self.values, "array", self.values)
        if type(values) is pd.arrays.NumpyExtensionArray:  # of which pandas 2 warns
            values = np.asarray(values)
        try:
            return pd.factorize(values)
        except (TypeError, NotImplementedError) as error:
            raise UnreadableColumn(
                f"column {self.name!r}: each argument must be a string or a number ({error}); "
                + self.advice("--drop it", "leave it out")
            ) from None

    @kept
    def counts(self) -> NDArray[np.intp]:
        positions, distinct = self.factors
        return np.bincount(positions + 1, minlength=len(distinct) + 1)[1:]

    def spellings(self, which: slice | np.ndarray | None = None) -> list[str]:
        distinct = self.factors[1] if which is None else self.factors[1][which]
        if isinstance(distinct, pd.Categorical):  # whose own list takes a slow loop
            distinct = distinct.categories.take(distinct.codes)
        if self.arrow_text is not None:
            return list(pa.array(distinct).to_numpy(zero_copy_only=False))
        return list(map(spelling.spelled, distinct.tolist()))

    @kept
    def arrow_text(self) -> pa.ChunkedArray | None:
        """All rows, if they are stored as Arrow's text and so can be read without a loop."""
        dtype = self.values.dtype
        if getattr(dtype, "storage", "") != "pyarrow" or dtype.type is not str:
            return None
        return pa.chunked_array(pa.array(self.values))

    @kept
    def text(self) -> pa.Array:
        """The distinct values, trimmed."""
        if self.arrow_text is not None:
            return pc.utf8_trim_whitespace(
                pa.chunked_array(pa.array(self.factors[1])).combine_chunks()
            )
        encoded = [text.strip().encode(errors="replace") for text in self.spellings()]
        return pa.array(encoded, pa.large_string())

    def is_among(self, words: tuple[str, ...], lower: bool = False) -> Mask:
        text = pc.utf8_lower(self.text) if lower else self.text
        return np.asarray(pc.is_in(text, pa.array(words, text.type)))

    @kept
    def is_marked(self) -> Mask:
        return self.is_among(spelling.MISSING + self.marks)

    @kept
    def is_gap(self) -> Mask:
        """Among numbers or times; a category may well be called "none"."""
        return self.is_marked | self.is_among(spelling.MISSING_NUMBER, lower=True)

    def are_truths(self) -> bool:
        is_truth = self.is_among(tuple(spelling.TRUTHS), lower=True)
        return bool(is_truth.any() and (is_truth | self.is_gap).all())

    def by_row(self, values: np.ndarray, gap: float = np.nan) -> np.ndarray:
        return np.append(values, values.dtype.type(gap))[self.factors[0]]

    @kept
    def numbers(self) -> np.ndarray | None:
        """Its rows, if they are numbers by their type, or text with nothing unusual in it."""
        if self.arrow_text is None:
            return self.native if self.holds in ("number", "flag") else None
        with suppress(pa.ArrowInvalid):
            return plain_numbers(self.arrow_text, self.decimal, spelling.MISSING + self.marks)
        return None

    @kept
    def moments(self) -> np.ndarray | None:
        """Its rows, if they are ISO dates as text, with nothing unusual among them."""
        with suppress(pa.ArrowInvalid):
            if self.arrow_text is not None:
                return plain_moments(self.arrow_text, spelling.MISSING + self.marks)
        return None

    def advice(self, for_file: str, for_table: str) -> str:
        return for_file if self.file else for_table

    def row_name(self, row: int) -> str:
        if self.file:
            return f"data row {self.file.rows[row] + 1}"
        return f"row {self.values.index[row] if isinstance(self.values, pd.Series) else row}"

    def fail(self, which: Mask, problem: str) -> NoReturn:
        """Name the first of some distinct values, with its row."""
        first = int(which.argmax())
        where = self.row_name(int((self.factors[0] == first).argmax()))
        value = self.spellings(slice(first, first + 1))[0][:40]
        raise ValueError(f"column {self.name!r}, {where}: {value!r} {problem}")
