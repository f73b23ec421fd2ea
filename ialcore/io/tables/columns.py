"""Handing a file's columns to the kinds, and giving them types that declare what they are."""

from collections.abc import Sequence
from functools import partial
from itertools import compress
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from ialcore.data.cells import Cells, FileStyle, Style
from ialcore.data.frames import Frame
from ialcore.data.kinds import Category, Measure, Moment, Number
from ialcore.data.plain import GLANCE
from ialcore.data.recognition import measure_of
from ialcore.data.spelling import caseless, cleaned, is_value, level_key
from ialcore.io.tables.table import Dialect, RawTable

Values: TypeAlias = np.ndarray | pd.api.extensions.ExtensionArray
DECLARED_GAPS = ("", "?", "<null>")  # where a column is declared as text, "NA" is a word


class ColumnReader:
    """`styles` holds, by name, how each column has been found to be written."""

    def __init__(self, dialect: Dialect, raw: RawTable) -> None:
        told = Style(tuple(dialect.missing), dialect.decimal, dialect.dates)
        self.file = FileStyle(told, raw.decimal, range(2**62))
        self.raw = raw
        self.styles: dict[str, Style] = {}
        self.remarks: list[str] = []

    def move_to(self, rows: range | np.ndarray) -> None:
        """Say where the rows in hand lie in the file, for error messages."""
        self.file = self.file._replace(rows=rows)

    def cells(self, table: pa.Table, name: str) -> Cells:
        column = table[name]
        if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
            values = column.to_numpy()
        elif self.raw.types.get(name) in ("category", "text"):
            values = column.to_pandas().astype("category")
            values = values.mask(values.isin(DECLARED_GAPS))
        else:
            values = pd.Series(pd.arrays.ArrowExtensionArray(column), copy=False)
        style = self.styles.get(name) or Style(self.file.told.missing)
        return Cells(values, name, style, self.file)

    def measure(self, cells: Cells, kind: Measure) -> Values:
        numbers = kind.convert(cells)
        self.styles[cells.name] = cells.style
        return kind.typed(numbers)

    def feature(self, cells: Cells) -> Values:
        declared = self.raw.types.get(cells.name)
        if declared == "number":
            return self.measure(cells, Number())
        if declared == "text" and len(cells.text) and Moment().fits(cells).all():
            return self.measure(cells, Moment())
        if not declared and (kind := measure_of(cells)):
            return self.measure(cells, kind)
        if cells.holds == "text" and any(map(is_value, cells.spellings(slice(10)))):
            words = cells.counts[~Number().fits(cells) & ~cells.is_gap].sum()
            if 0 < (share := words / cells.counts[~cells.is_gap].sum()) < 0.5:
                self.remarks.append(f"column {cells.name!r} is text, as {share:.0%} is no number")
        return self.categories(cells)

    def target(self, cells: Cells, task: str | None) -> Values:
        """Numbers or labels; dates only so that they can be refused."""
        if task == "regression" or cells.numbers is not None:
            return self.measure(cells, Number())
        kind = None if task else measure_of(cells)
        if isinstance(kind, Number | Moment):
            return self.measure(cells, kind)
        labels = self.categories(cells)
        # The UCI repository's test files end each row with a point.
        if not self.raw.has_header and all(name.endswith(".") for name in labels.categories):
            return labels.rename_categories(lambda name: name[:-1])
        return labels

    def categories(self, cells: Cells, known: Sequence[str] | None = None) -> pd.Categorical:
        """With `known` levels, a value that differs only in spelling becomes the known one."""
        texts = names = list(map(cleaned, cells.spellings()))
        is_gap = cells.is_among(cells.marks) if cells.holds == "category" else cells.is_marked
        if known is not None:
            names = list(map(partial(same_level, Category(tuple(known))), texts))
            is_gap = is_gap & ~cells.is_among(tuple(known))
        elif cells.holds == "text" and len(texts) <= 100 * GLANCE:  # more are free text
            names = one_case(texts, cells)
            if len(set(compress(names, ~is_gap))) == 1:  # so case is all that tells them apart
                names = texts
            if changed := [pair for pair in zip(texts, names, strict=True) if pair[0] != pair[1]]:
                self.remarks.append(
                    "column {!r}: read {!r} as {!r}".format(cells.name, *changed[0])
                )
        self.styles[cells.name] = cells.style
        codes, levels = pd.factorize(pd.Series(names, dtype=object).mask(is_gap))
        by_row = cells.by_row(codes.astype(np.min_scalar_type(-1 - len(levels))), -1)
        return pd.Categorical.from_codes(by_row, pd.Index(levels, dtype=object), validate=False)

    def frame(self, X: pd.DataFrame) -> Frame:
        """With the columns' styles, so that the model's schema keeps them."""
        styles = {name: style for name, style in self.styles.items() if any(style)}
        return Frame.of(X)._replace(styles=styles)


def same_level(known: Category, text: str) -> str:
    for form in text, text.removesuffix("."), text + ".":
        if (position := known.by_text.get(form, known.by_value.get(level_key(form)))) is not None:
            return known.levels[position]
    return text


def one_case(values: Sequence[str], cells: Cells) -> list[str]:
    """male, Male and MALE become the commonest of them.

    Other mixes of case (hid, hId) stay apart, as do doubled letters (AA, Aa), and single
    letters when there are many.
    """
    if len(set(map(caseless, values))) == len(values):
        return list(values)
    many_letters = len({value.casefold() for value in values if len(value) == 1}) > 3

    def key(value: str) -> tuple[str, bool]:
        is_typed = value in (value.lower(), value.upper(), value.title(), value.capitalize())
        is_doubled = len(value) == 2 and value[0].lower() == value[1].lower()
        merges = is_typed and not is_doubled and not (many_letters and len(value) == 1)
        return (caseless(value) if merges else value), merges

    commonest: dict[tuple[str, bool], str] = {}
    for position in np.argsort(-cells.counts, kind="stable"):
        commonest.setdefault(key(values[position]), values[position])
    return [commonest[key(value)] for value in values]
