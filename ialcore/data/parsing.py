"""The numbers and times that a column's distinct texts spell. Nothing ambiguous is guessed."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute as pc

from ialcore.data import spelling
from ialcore.data.cells import Cells, Mask, as_seconds, matches
from ialcore.data.plain import as_floats, iso_seconds

Floats = NDArray[np.float64]


def bare_numbers(text: pa.Array) -> tuple[pa.Array, Mask, Mask]:
    """Without currency, percent sign or spaces; and which can have a decimal point, or comma."""
    bare = pc.replace_substring(text, "−", "-")
    bare = pc.replace_substring_regex(bare, spelling.DECORATION, "")
    for _ in range(2):
        bare = pc.replace_substring_regex(
            pc.utf8_trim_whitespace(bare), spelling.GROUP_GAP, r"\1\2"
        )
    bare = pc.replace_substring_regex(bare, spelling.TRAILING_MINUS, r"-\1")
    return bare, matches(bare, spelling.WITH_POINT), matches(bare, spelling.WITH_COMMA)


def decimal_mark(cells: Cells, by_point: Mask, by_comma: Mask) -> str | None:
    """A cell such as 1,234 follows its column, or else its file, or else what the fit saw."""
    if cells.told.decimal:
        return cells.told.decimal
    has_point = (by_point & ~by_comma).any()
    has_comma = (by_comma & ~by_point).any()
    if has_point != has_comma:
        return "." if has_point else ","
    if has_point:
        return None
    if cells.file and cells.file.decimal:
        return cells.file.decimal
    if matches(cells.text, ",[0-9]").any():
        return "." if matches(cells.text, "^-?[$£¥₹].*,").any() else cells.style.decimal
    return None if cells.style.decimal == "," else "."


def parse_numbers(cells: Cells) -> Floats:
    bare, by_point, by_comma = bare_numbers(cells.text)
    mark = decimal_mark(cells, by_point, by_comma)
    if cells.told.decimal:
        is_other = by_point & ~by_comma if mark == "," else by_comma & ~by_point
        if (is_other := is_other & ~cells.is_gap).any():
            cells.fail(is_other, f"does not have the decimal mark {mark!r} that was given")
    if mark in (".", ","):
        cells.style = cells.style._replace(decimal=mark)
    elif (doubtful := by_point & by_comma & matches(bare, "[.,][0-9]")).any():
        advice = cells.advice("say which mark is decimal with --decimal", "convert it to a number")
        cells.fail(doubtful, f"may have decimals or thousands; {advice}")
    use_comma = by_comma & (~by_point | (mark == ","))
    pointed = pc.replace_substring(pc.replace_substring(bare, ".", ""), ",", ".")
    plain = pc.if_else(use_comma, pointed, pc.replace_substring(bare, ",", ""))
    values = as_floats(pc.if_else(by_point | by_comma, plain, None))
    values = values / np.where(matches(cells.text, "%"), 100, 1)
    return np.where(matches(cells.text, r"\(.*\)"), -values, values)


def texts_that_match(cells: Cells, pattern: str) -> pd.Series:
    return pd.Series(cells.text.to_pylist(), dtype=object).where(matches(cells.text, pattern))


def date_order(cells: Cells, leading: pd.DataFrame) -> str | None:
    """`leading` holds the first two numbers of each date that does not begin with its year."""
    day_first, month_first = (leading > 12).any()
    if day_first and month_first:
        cells.fail(np.asarray(leading[1] > 12), "has the month first, but other rows the day")
    order = cells.told.dates or ("dmy" if day_first else "mdy" if month_first else None)
    order = order or cells.style.dates
    doubtful = np.asarray(leading[0].notna() & (leading[0] != leading[1]))
    if order is None and doubtful.any():
        advice = cells.advice("say --dates dmy or mdy", "convert it with pandas.to_datetime")
        cells.fail(doubtful, f"may have the day or the month first; {advice}")
    return order


def parse_moments(cells: Cells) -> Floats:
    """Seconds since 1970, in UTC."""
    with suppress(pa.ArrowInvalid):  # the quick way, for ISO dates
        return iso_seconds(pc.if_else(cells.is_gap, None, cells.text))
    text = texts_that_match(cells, spelling.MOMENT)
    leading = text.str.extract(f"^{spelling.DAY_AND_MONTH}").astype(float)
    cells.style = cells.style._replace(dates=date_order(cells, leading))

    def parsed(rows: Mask, form: str, day_first: bool = False) -> Floats:
        moments = pd.to_datetime(text[rows], "coerce", day_first, utc=True, format=form)
        return as_seconds(moments, pa.timestamp("us"))

    is_date = np.asarray(text.notna())
    is_numeric = np.asarray(leading[0].notna())
    seconds = np.full(len(text), np.nan)
    seconds[is_date] = parsed(is_date, "ISO8601")
    seconds[is_numeric] = parsed(is_numeric, "mixed", cells.style.dates == "dmy")
    in_words = is_date & ~is_numeric & np.isnan(seconds)
    seconds[in_words] = parsed(in_words, "mixed")
    if (impossible := is_date & np.isnan(seconds)).any():
        cells.fail(impossible, "is not a date that exists")
    return seconds


def parse_clock_times(cells: Cells) -> Floats:
    """Seconds since midnight."""
    parts = texts_that_match(cells, spelling.CLOCK).str.extract(spelling.CLOCK)
    hours, minutes, seconds = parts[[0, 1, 2]].astype(float).to_numpy().T
    is_pm = matches(cells.text, "[pP]")
    hours = np.where(parts[3].notna(), hours % 12 + 12 * is_pm, hours)
    return 3600 * hours + 60 * minutes + np.nan_to_num(seconds)


def parse_durations(cells: Cells) -> Floats:
    text = texts_that_match(cells, spelling.DURATION)
    seconds = as_seconds(pd.to_timedelta(text, errors="coerce"), pa.duration("us"))
    if (too_long := np.asarray(text.notna()) & np.isnan(seconds)).any():
        cells.fail(too_long, "is not a duration that can be held")
    return seconds
