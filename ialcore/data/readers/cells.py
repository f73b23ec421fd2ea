"""Reading a column's cells as numbers, dates or categories. Nothing ambiguous is guessed."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NoReturn
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute as pc

from ialcore.data.frames import spelled
from ialcore.data.readers import spelling
from ialcore.data.readers.table import Dialect, caseless

GLANCE = 500  # distinct values that show whether a column is plainly text


def matches(values: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(values, pattern))


def as_floats(values: Any) -> NDArray[np.float64]:
    return np.asarray(values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def with_points(text: pa.Array, decimal: str) -> pa.Array:
    """Decimal commas become points. Points, which are in doubt, become "!" and so fail to parse.

    Working on the bytes is many times faster than Arrow's own replacing.
    """
    valid, offsets, data = text.buffers()
    codes = np.frombuffer(data or b"", np.uint8)
    changed = codes - (codes == ord(".")).view(np.uint8) * np.uint8(ord(".") - ord("!"))
    if decimal == ",":
        changed += (codes == ord(",")).view(np.uint8) * np.uint8(ord(".") - ord(","))
    buffers = [valid, offsets, pa.py_buffer(changed)]
    return pa.Array.from_buffers(text.type, len(text), buffers, offset=text.offset)


def is_text(column: Any) -> bool:
    kind = column.type
    return bool(
        pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_dictionary(kind)
    )


class Cells:
    """One column's distinct trimmed `values`, and each row's position among them (-1: missing)."""

    def __init__(self, column: Any, name: str, marks: Sequence[str], rows: Any) -> None:
        self.name, self.rows = name, rows
        try:
            text = column.cast(pa.large_string()).dictionary_encode().combine_chunks()
        except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
            raise ValueError(f"column {name!r} holds {column.type}; --drop it") from None
        trimmed = pc.utf8_trim_whitespace(text.dictionary)
        is_gap = pc.is_in(trimmed, pa.array(marks, trimmed.type))
        known = pc.if_else(is_gap, None, trimmed).dictionary_encode()
        self.values = known.dictionary
        self.positions = np.asarray(known.indices.take(text.indices).fill_null(-1))
        self.counts = np.bincount(self.positions + 1, minlength=len(self.values) + 1)[1:]

    def by_row(self, values: NDArray[Any], gap: Any) -> NDArray[Any]:
        return np.append(values, gap)[self.positions]

    def fail(self, which: NDArray[np.bool_], problem: str) -> NoReturn:
        first = int(which.argmax())
        row = self.rows[int((self.positions == first).argmax())] + 1
        value = self.values[first].as_py()[:40]
        raise ValueError(f"column {self.name!r}, data row {row}: {value!r} {problem}")


class CellReader:
    """`decimal` is what the file proves elsewhere, or ";" if its separator raises a doubt.

    `date_orders` holds "dmy" or "mdy" by column, and learns from each column that proves one.
    """

    def __init__(
        self, dialect: Dialect, decimal: str | None, date_orders: dict[str, str] | None = None
    ) -> None:
        self.dialect, self.decimal = dialect, dialect.decimal or decimal
        self.marks = (*spelling.MISSING, *dialect.missing)
        self.date_orders = dict(date_orders or {})
        self.rows: Any = range(2**62)  # where in the file the rows in hand lie
        self.remarks: list[str] = []

    def cells(self, column: Any, name: str) -> Cells:
        return Cells(column, name, self.marks, self.rows)

    def read(self, column: Any, name: str, numeric: bool = False) -> Any:
        """Floats, dates, or, unless it must be `numeric`, a Categorical."""
        if pa.types.is_temporal(column.type) and not pa.types.is_time(column.type):
            return column.to_pandas(date_as_object=False)
        if pa.types.is_dictionary(column.type) and not numeric:
            return self.categories(self.cells(column, name))
        values = self.plain_numbers(column)
        if values is None:
            values = self.spelled_out(self.cells(column, name), numeric)
        for mark in self.dialect.missing if values.dtype == float else ():
            with suppress(ValueError):
                values = np.where(values == float(mark), np.nan, values)
        return values

    def plain_numbers(self, column: Any) -> NDArray[np.float64] | None:
        """The quick way, for a column with nothing unusual in it."""
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            if not is_text(column):
                return as_floats(column)
            if pa.types.is_dictionary(column.type):
                return None
            if self.decimal in (",", ";"):
                chunks = [with_points(chunk, self.decimal) for chunk in column.chunks]
                column = pa.chunked_array(chunks, column.type)
            as_floats(self.without_gaps(column[:GLANCE]))  # fails early for words
            with suppress(pa.ArrowInvalid):
                as_floats(column[:GLANCE])  # and this, for gaps
                return as_floats(column)
            return as_floats(self.without_gaps(column))
        return None

    def without_gaps(self, column: Any) -> Any:
        return pc.if_else(pc.is_in(column, pa.array(self.marks, column.type)), None, column)

    def spelled_out(self, cells: Cells, numeric: bool) -> Any:
        glance = cells.values[:GLANCE].to_pylist()
        if (
            not numeric
            and len(glance) == GLANCE
            and sum(map(spelling.is_value, glance)) < GLANCE / 5
        ):
            return self.categories(cells)
        lower = pc.utf8_lower(cells.values)
        is_gap = np.asarray(pc.is_in(lower, pa.array(spelling.MISSING_NUMBER, lower.type)))
        bare = pc.replace_substring_regex(
            pc.replace_substring(cells.values, "−", "-"), spelling.DECORATION, ""
        )
        for _ in range(2):
            bare = pc.replace_substring_regex(
                pc.utf8_trim_whitespace(bare), spelling.GROUP_GAP, r"\1\2"
            )
        bare = pc.replace_substring_regex(bare, spelling.TRAILING_MINUS, r"-\1")
        for word, digit in (("true", "1"), ("false", "0")) if numeric else ():
            bare = pc.if_else(pc.equal(lower, word), pa.scalar(digit, bare.type), bare)
        by_point, by_comma = matches(bare, spelling.WITH_POINT), matches(bare, spelling.WITH_COMMA)
        is_date = matches(cells.values, spelling.DATE)
        dated = cells.counts[is_date].sum() > cells.counts[by_point | by_comma].sum()
        fits = is_date if dated else by_point | by_comma
        stray = ~fits & ~is_gap
        n_fitting, n_stray = cells.counts[fits].sum(), cells.counts[stray].sum()
        is_mostly = n_fitting >= 4 * n_stray > 0 or (n_fitting > n_stray and stray.sum() <= 3)
        if not (numeric or is_mostly or (fits.sum() > 10 and stray.sum() <= 2)):
            if n_fitting > n_stray:
                share = f"{n_stray / (n_fitting + n_stray):.0%}"
                self.remarks.append(f"column {cells.name!r} is text, as {share} of it is no number")
            return self.categories(cells)
        if stray.any():
            cells.fail(
                stray,
                f"is not {'a date' if dated else 'a number'} like the rest; correct it"
                + (
                    ", or name it with --missing"
                    if numeric
                    else ", name it with --missing, or the column with --text"
                ),
            )
        if dated:
            return self.dates(cells, fits)
        return self.numbers(cells, bare, by_point, by_comma)

    def numbers(
        self, cells: Cells, bare: pa.Array, by_point: NDArray[np.bool_], by_comma: NDArray[np.bool_]
    ) -> NDArray[np.float64]:
        """A cell such as 1,234 follows the rest of its column, or else the rest of the file."""
        doubtful = by_point & by_comma & matches(bare, "[.,][0-9]")
        proved = {
            mark
            for mark, only in ((".", by_point & ~by_comma), (",", by_comma & ~by_point))
            if only.any()
        }
        mark = self.dialect.decimal or (
            self.decimal if not proved else proved.pop() if len(proved) == 1 else ";"
        )
        if mark is None and not matches(bare, ",").any():
            mark = "."
        if doubtful.any() and mark not in (".", ","):
            cells.fail(
                doubtful, "may have decimals or thousands; say which mark is decimal with --decimal"
            )
        use_comma = by_comma & (~by_point | (mark == ","))
        pointed = pc.replace_substring(pc.replace_substring(bare, ".", ""), ",", ".")
        plain = pc.if_else(use_comma, pointed, pc.replace_substring(bare, ",", ""))
        values = as_floats(pc.if_else(by_point | by_comma, plain, None))
        values = values / np.where(matches(cells.values, "%"), 100, 1)
        return cells.by_row(np.where(matches(cells.values, r"\(.*\)"), -values, values), np.nan)

    def dates(self, cells: Cells, is_date: NDArray[np.bool_]) -> NDArray[Any]:
        text = pd.Series(cells.values.to_pylist(), dtype=object).where(is_date)
        leading = text.str.extract(f"^{spelling.DAY_AND_MONTH}").astype(float)
        proved = [order for order, k in (("dmy", 0), ("mdy", 1)) if (leading[k] > 12).any()]
        if len(proved) == 2:
            cells.fail(np.asarray(leading[1] > 12), "has the month first, but other rows the day")
        order = self.dialect.dates or (proved[0] if proved else self.date_orders.get(cells.name))
        doubtful = np.asarray(leading[0].notna() & (leading[0] != leading[1]))
        if order is None and doubtful.any():
            cells.fail(doubtful, "may have the day or the month first; say --dates dmy or mdy")
        if order:
            self.date_orders[cells.name] = order
        parsed = (
            pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
            .dt.as_unit("us")
            .copy()
        )
        for rows, day_first in (
            (leading[0].notna(), order == "dmy"),
            (leading[0].isna() & parsed.isna(), False),
        ):
            parsed[rows] = pd.to_datetime(
                text[rows], format="mixed", dayfirst=day_first, errors="coerce", utc=True
            ).dt.as_unit("us")
        if (impossible := is_date & np.asarray(parsed.isna())).any():
            cells.fail(impossible, "is not a date that exists")
        return cells.by_row(parsed.dt.tz_localize(None).to_numpy(), np.datetime64("NaT", "us"))

    def categories(self, cells: Cells, known: Sequence[str] | None = None) -> pd.Categorical:
        """With `known` categories, a value that differs only in spelling becomes the known one."""
        values = [normalize("NFC", value) for value in cells.values.to_pylist()]
        if known is not None:
            exact, keys = set(known), Counter(map(loose_key, known))
            alike = {key: each for each in known if keys[key := loose_key(each)] == 1}
            names = [v if v in exact else alike.get(loose_key(v), v) for v in values]
        elif len(values) > 100 * GLANCE:  # identifiers or free text
            names = values
        else:
            names = one_case(values, cells.counts)
            if changed := [(v, n) for v, n in zip(values, names, strict=True) if v != n]:
                self.remarks.append(
                    "column {!r}: read {!r} as {!r}".format(cells.name, *changed[0])
                )
        codes, distinct = pd.factorize(np.array(names, dtype=object))
        return pd.Categorical.from_codes(cells.by_row(codes, -1), pd.Index(distinct, dtype=object))


def loose_key(value: str) -> str:
    """Equal for spellings of one word, or of one number."""
    number = value.replace(",", ".")
    if re.fullmatch(r"[-+]?\d{1,15}(\.\d*([eE][-+]?\d\d)?)?", number):
        return spelled(float(number))
    return caseless(value)


def one_case(values: Sequence[str], counts: NDArray[Any]) -> list[str]:
    """male, Male and MALE become the commonest of them.

    Other mixes of case (hid, hId) stay apart, as do single letters when there are many.
    """
    many_letters = len({value.casefold() for value in values if len(value) == 1}) > 3

    def key(value: str) -> tuple[str, bool]:
        is_typed = value in (value.lower(), value.upper(), value.title(), value.capitalize())
        merges = is_typed and not (many_letters and len(value) == 1)
        return (caseless(value) if merges else value), merges

    commonest: dict[tuple[str, bool], str] = {}
    for position in np.argsort(-counts, kind="stable"):
        commonest.setdefault(key(values[position]), values[position])
    return [commonest[key(value)] for value in values]
