"""The schema: what each column is, settled at fit. It is the one way from a table to tiles."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pandas as pd

from ialcore._utils.messages import listed, warn
from ialcore.core import Table
from ialcore.core.columns import Columns, InfiniteValue
from ialcore.data.cells import Cells, Mask
from ialcore.data.encoding import Codes, Numbers, Summary, checked_summary, column_of, input_codes
from ialcore.data.frames import Frame, check_size
from ialcore.data.headers import Header
from ialcore.data.kinds import EMPTY, Category, Ignored, Kind, Number
from ialcore.data.recognition import LEAST_MARK, no_data_limits, recognise


@dataclass(frozen=True, eq=False)
class Schema:
    """A column's position here is its identity in the model: later columns only follow it.

    header : the name and label of each column
    kinds : [columns], which convert a column to numbers
    codes : [inputs], which make one or more inputs of those numbers, column after column
    two_valued : [columns], whether each of its inputs has just two values
    """

    header: Header
    kinds: tuple[Kind, ...]
    codes: Codes
    two_valued: tuple[bool, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return self.header.names

    @cached_property
    def inputs(self) -> list[range]:
        """The inputs of each column."""
        edges = [0, *accumulate(np.bincount(self.codes["column"]).tolist())]
        return list(map(range, edges, edges[1:]))

    @cached_property
    def checked(self) -> list[int]:
        """The columns whose kinds must see even a matrix of numbers."""
        return [j for j, kind in enumerate(self.kinds) if not kind.takes_any_number]

    def head(self, n: int) -> "Schema":
        codes = self.codes[: self.inputs[n - 1].stop]
        header = self.header.select(range(n))
        return Schema(header, self.kinds[:n], codes, self.two_valued[:n])

    def joined(self, new: "Schema") -> "Schema":
        codes = np.concatenate([self.codes, new.codes])
        codes["column"][len(self.codes) :] += len(self.kinds)
        header = self.header.joined(new.header)
        return Schema(header, self.kinds + new.kinds, codes, self.two_valued + new.two_valued)

    def convert(self, frame: Frame) -> Numbers:
        """From columns in the schema's order. A matrix of numbers is passed on where it lies."""
        cells = frame.dense()
        if isinstance(cells, np.ndarray):
            if not self.checked:
                return cells
            columns = list(cells.T)
            to_convert = self.checked
        else:
            columns = [column for _, column in cells.items()]
            to_convert = list(range(len(columns)))
        for j in to_convert:
            kind = self.kinds[j]
            columns[j] = kind.convert(Cells(columns[j], self.names[j], kind.style))
        return columns

    def encode(
        self,
        columns: Columns,
        rows: np.ndarray | None = None,
        table: Table | None = None,
        start: int = 0,
    ) -> Table:
        """Tiles of all rows or the given ones; in a new table, or in `table` from row `start`."""
        try:
            return columns.encode(self.codes, table, start, rows)
        except InfiniteValue as error:
            name = self.names[error.args[1]]
            raise ValueError(f"column {name!r} holds an infinite value") from None


def lacking(kinds: tuple[Kind, ...], numbers: Numbers, first: int = 0) -> Mask:
    """The rows that have a gap in every column that is read, from `first` on."""
    used = [j for j in range(first, len(kinds)) if not isinstance(kinds[j], Ignored)]
    rows = np.full(len(column_of(numbers, 0)), bool(used))
    for j in used:
        rows &= np.isnan(column_of(numbers, j))
        if not rows.any():
            break
    return rows


def describe(header: Header, kinds: tuple[Kind, ...]) -> pd.DataFrame:
    """A row for each column."""
    rows = []
    for kind in kinds:
        levels = kind.levels if isinstance(kind, Category) else None
        limits = kind.limits if isinstance(kind, Number) else None
        name = Ignored.name if kind.set_aside else kind.name
        rows.append((name, levels, limits, kind.style.missing or None, kind.set_aside))
    columns = ["kind", "levels", "no_data_outside", "missing_marks", "set_aside"]
    return pd.DataFrame(rows, pd.Index(header.names, name="column"), columns)


class TypedColumns(NamedTuple):
    """The training rows, converted by the kinds that they show; enough for either scaling."""

    header: Header
    kinds: tuple[Kind, ...]
    numbers: Numbers
    summary: Summary

    @classmethod
    def of(cls, frame: Frame) -> "TypedColumns":
        check_size(frame.n_rows, frame.n_columns)
        cells = frame.dense()
        header = frame.header
        kinds: list[Kind] = [Number()] * frame.n_columns
        numbers: Numbers = cells
        if not isinstance(cells, np.ndarray) or cells.dtype == bool or frame.styles:
            numbers = []
            for j, (_, column) in enumerate(pd.DataFrame(cells, copy=False).items()):
                name = header.names[j]
                kinds[j], converted = recognise(Cells(column, name, frame.styles.get(name)))
                numbers.append(converted)

        counts, least, most, _, _ = summary = Columns(numbers).summarise()
        largest = np.maximum(most, -least)
        for j in np.flatnonzero((counts == 0) | (largest >= LEAST_MARK)).tolist():
            kind = kinds[j]
            column = column_of(numbers, j)
            if not counts[j]:
                kinds[j] = Ignored(EMPTY)
            elif isinstance(kind, Number) and (limits := no_data_limits(column, largest[j])):
                kinds[j] = kind = replace(kind, limits=limits)
                numbers = numbers if isinstance(numbers, list) else list(numbers.T)
                numbers[j] = kind.convert(Cells(column, header.names[j]))
                summary[:, j] = Columns([numbers[j]]).summarise()[:, 0]
        return cls(header, tuple(kinds), numbers, checked_summary(summary, header.names))

    def announce(self) -> None:
        """Warn of the columns that were set aside."""
        reasons = [kind.set_aside for kind in self.kinds]
        for reason in filter(None, dict.fromkeys(reasons)):
            names = [n for n, why in zip(self.header.names, reasons, strict=True) if why == reason]
            warn(f"set aside as {reason}, and never read: {listed(names)}")

    def only(self, keep: Mask) -> "TypedColumns":
        if keep.all():
            return self
        numbers = self.numbers
        numbers = [each[keep] for each in numbers] if isinstance(numbers, list) else numbers[keep]
        summary = checked_summary(Columns(numbers).summarise(), self.header.names)
        return self._replace(numbers=numbers, summary=summary)

    def schema(self, scaling: str) -> Schema:
        codes, two_valued = input_codes(self.kinds, self.numbers, self.summary, scaling)
        return Schema(self.header, self.kinds, codes, two_valued)
