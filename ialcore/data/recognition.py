"""Settling a column's kind, once, from its type or else from its text."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute as pc

from ialcore.data import spelling
from ialcore.data.cells import Cells
from ialcore.data.kinds import (
    EMPTY,
    IDENTIFIER,
    Category,
    Duration,
    Flag,
    Ignored,
    Kind,
    Measure,
    Moment,
    Number,
    TimeOfDay,
)
from ialcore.data.plain import GLANCE, any_zero_padded

MEASURES = {kind.name: kind for kind in (Number(), Moment(), TimeOfDay(), Duration(), Flag())}
FEW_VALUES = 20
# A mark for no data is this many times larger than any value; less will do if it is all nines.
MARK_RATIO, NINES_RATIO, LEAST_MARK = 1e6, 1e3, 999
MOST_MARKS = 4


def are_codes(cells: Cells) -> bool:
    """Three or more digits with leading zeros, as postcodes have, that repeat like levels."""
    text = pa.chunked_array([cells.text]) if cells.arrow_text is None else cells.arrow_text
    if not pc.any(pc.utf8_is_decimal(text[:GLANCE])).as_py() or not any_zero_padded(text):
        return False
    in_levels = cells.is_among(Category.of(cells).levels)
    return cells.counts[in_levels].sum() >= 0.9 * cells.counts.sum()


def fits_some(texts: list[str], kind: Measure) -> bool:
    return bool(kind.fits(Cells(pd.Series(texts, dtype=object), "")).any())


def measure_of(cells: Cells, always: bool = False) -> Measure | None:
    """The kind that nearly all of the cells fit, or None if they are words or codes.

    With `always`, the caller has said that they are no levels, however few they are.
    """
    if cells.holds != "text":
        return MEASURES.get(cells.holds)
    if not always and are_codes(cells):
        return None
    if cells.numbers is not None:
        return Number()
    if cells.moments is not None:
        return Moment()
    glance = [text for text in cells.spellings(slice(GLANCE)) if not spelling.is_gap(text)]
    if glance and all(spelling.caseless(text) in spelling.TRUTHS for text in glance):
        return Flag()
    if 5 * sum(bool(re.search("[0-9]", text)) for text in glance) <= len(glance):
        return None
    if all(map(spelling.is_season, glance)):
        return None
    # A few repeated texts that only look like measures, such as 1:10 or 1.2.10, do well as levels.
    n_distinct = len(cells.factors[1])
    is_few = not always and n_distinct <= min(FEW_VALUES, len(cells.values) / 2)
    if is_few and not cells.file and not all(map(spelling.is_plain, cells.spellings())):
        return None
    if n_distinct > GLANCE and not any(fits_some(glance, kind) for kind in MEASURES.values()):
        return None
    fitting = {kind: kind.fits(cells) for kind in MEASURES.values()}
    kind = max(fitting, key=lambda kind: cells.counts[fitting[kind]].sum())
    fits = fitting[kind]
    stray = ~fits & ~cells.is_gap
    if not isinstance(kind, Number | Moment):
        return None if is_few or stray.any() else kind
    if not stray.any():
        return kind
    if cells.file is None:  # a table has no options with which to correct a wrong guess
        return kind if len(stray) > FEW_VALUES and stray.mean() < 0.1 else None
    n_fitting = cells.counts[fits].sum()
    n_stray = cells.counts[stray].sum()
    is_mostly = n_fitting >= 4 * n_stray or (n_fitting > n_stray and stray.sum() <= 3)
    return kind if is_mostly or (fits.sum() > 10 and stray.sum() <= 2) else None


def recognise(cells: Cells) -> tuple[Kind, np.ndarray]:
    """A column's kind, and its numbers. A stray word among many numbers is an error."""
    if measure := measure_of(cells):
        try:
            numbers = measure.convert(cells)
            return replace(measure, style=cells.style) if any(cells.style) else measure, numbers
        except ValueError:  # a few doubtful spellings do as well as levels
            if cells.file or len(cells.counts) > FEW_VALUES:
                raise
    kind: Kind = replace(Category.of(cells), style=cells.style)
    if kind.set_aside:
        is_empty = not any(map(str.strip, cells.spellings(slice(GLANCE))))
        kind = Ignored(EMPTY if is_empty else IDENTIFIER)
    return kind, kind.convert(cells)


def no_data_limits(values: np.ndarray, largest: float) -> tuple[float, float] | None:
    """Limits that leave out a few values that are absurdly larger than all the others."""
    sample = np.unique(np.abs(values[:: len(values) // 256 + 1], dtype=float))
    if len(sample) > 8 and sample[-6] * NINES_RATIO > largest:
        return None
    distinct = np.unique(values[np.isfinite(values)]).astype(float)
    sizes = np.sort(np.abs(distinct))
    for first in range(max(2, len(sizes) - MOST_MARKS), len(sizes)):
        mark = float(sizes[first])
        value = float(sizes[first - 1])
        ratio = NINES_RATIO if str(mark).startswith("999") else MARK_RATIO
        if mark >= max(LEAST_MARK, ratio * value):
            return -mark / 2, mark / 2
    return None
