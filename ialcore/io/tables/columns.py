"""Handing a file's columns to the kinds, and giving them types that declare what they are."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from ialcore.data.cells import GLANCE, Cells, FileStyle, Style
from ialcore.data.frames import Frame
from ialcore.data.kinds import Category, Measure, Moment, Number
from ialcore.data.recognition import measure_of
from ialcore.data.spelling import caseless, cleaned, is_value, level_key
from ialcore.io.tables.table import Dialect

Values: TypeAlias = np.ndarray | pd.api.extensions.ExtensionArray


class ColumnReader:
    """`styles` holds, by name, how each column has been found to be written."""

    def __init__(self, dialect: Dialect, decimal: str | None) -> None:
        told = Style(tuple(dialect.missing), dialect.decimal, dialect.dates)
        self.file = FileStyle(told, decimal, range(2**62))
        self.styles: dict[str, Style] = {}
        self.remarks: list[str] = []

    def move_to(self, rows: range | np.ndarray) -> None:
        """Say where the rows in hand lie in the file, for error messages."""
        self.file = self.file._replace(rows=rows)

    def cells(self, table: pa.Table, name: str) -> Cells:
        column = table[name]
        if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
            values = column.to_numpy()
        else:
            values = pd.Series(pd.arrays.ArrowExtensionArray(column), copy=False)
        style = self.styles.get(name) or Style(self.file.told.missing)
        return Cells(values, name, style, self.file)

    def measure(self, cells: Cells, kind: Measure) -> Values:
        numbers = kind.convert(cells)
        self.styles[cells.name] = cells.style
        return kind.typed(numbers)

    def feature(self, cells: Cells) -> Values:
        if kind := measure_of(cells):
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
        return (
            self.measure(cells, kind)
            if isinstance(kind, Number | Moment)
            else self.categories(cells)
        )

    def categories(self, cells: Cells, known: Sequence[str] | None = None) -> pd.Categorical:
        """With `known` levels, a value that differs only in spelling becomes the known one."""
        texts = names = list(map(cleaned, cells.spellings()))
        if known is not None:
            kind = Category(tuple(known))
            found = [kind.by_text.get(text, kind.by_value.get(level_key(text))) for text in texts]
            names = [text if k is None else known[k] for text, k in zip(texts, found, strict=True)]
        elif len(texts) <= 100 * GLANCE:  # more are identifiers or free text
            names = one_case(texts, cells.counts)
            if changed := [pair for pair in zip(texts, names, strict=True) if pair[0] != pair[1]]:
                self.remarks.append(
                    "column {!r}: read {!r} as {!r}".format(cells.name, *changed[0])
                )
        self.styles[cells.name] = cells.style
        codes, levels = pd.factorize(pd.Series(names, dtype=object).mask(cells.is_marked))
        return pd.Categorical.from_codes(cells.by_row(codes, -1), pd.Index(levels, dtype=object))

    def frame(self, X: pd.DataFrame) -> Frame:
        """With the columns' styles, so that the model's schema keeps them."""
        styles = {name: style for name, style in self.styles.items() if any(style)}
        return Frame.of(X)._replace(styles=styles)


def one_case(values: Sequence[str], counts: np.ndarray) -> list[str]:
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
