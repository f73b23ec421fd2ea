"""The schema: what each column is, settled at fit. It is the one way from a table to tiles."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from ialcore._utils.messages import listed, warn
from ialcore.core import Table
from ialcore.core.columns import KINDS, Columns, InfiniteValue
from ialcore.data.cells import Cells, Mask
from ialcore.data.encoding import (
    Codes,
    Numbers,
    Statistics,
    Summary,
    checked_summary,
    column_of,
    input_codes,
    slots_of,
    some_numbers,
)
from ialcore.data.frames import Frame, check_size
from ialcore.data.headers import Header
from ialcore.data.kinds import EMPTY, UNREAD, Category, Ignored, Kind, Number
from ialcore.data.recognition import LEAST_MARK, no_data_limits, recognise


class FoldLookups(NamedTuple):
    """Other lookups than a schema's own, for training rows."""

    tables: NDArray[np.float32]  # [folds, slots]
    folds: NDArray[np.uint8]  # [rows]


@dataclass(frozen=True, eq=False)
class Schema:
    """A column's name is its identity in a model, whose versions each have a schema.

    header : the name and label of each column
    kinds : [columns], which convert a column to numbers
    codes : [inputs], which make inputs of those numbers, column after column; none if UNREAD
    two_valued : [columns], whether each of its inputs has just two values
    lookups : [slots], the statistics of the levels of large categories
    """

    header: Header
    kinds: tuple[Kind, ...]
    codes: Codes
    two_valued: tuple[bool, ...]
    lookups: NDArray[np.float32] = field(default_factory=lambda: np.empty(0, np.float32))

    @property
    def names(self) -> tuple[str, ...]:
        return self.header.names

    @cached_property
    def inputs(self) -> list[range]:
        """The inputs of each column."""
        counts = np.bincount(self.codes["column"], minlength=len(self.kinds))
        edges = [0, *accumulate(counts.tolist())]
        return list(map(range, edges, edges[1:]))

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: j for j, name in enumerate(self.names)}

    def inputs_of(self, items: Iterable[str | int]) -> list[int]:
        """A column's name stands for all of its inputs, and a number for that input."""
        inputs: list[int] = []
        for item in items:
            inputs += self.inputs[self.positions[item]] if isinstance(item, str) else [item]
        return inputs

    @cached_property
    def read(self) -> list[int]:
        """The columns that give inputs."""
        return np.unique(self.codes["column"]).tolist()

    @cached_property
    def checked(self) -> list[int]:
        """The columns whose kinds must see even a matrix of numbers."""
        return [j for j, kind in enumerate(self.kinds) if not kind.takes_any_number]

    @cached_property
    def used(self) -> list[int]:
        """The columns that are not set aside."""
        return [j for j in self.read if not isinstance(self.kinds[j], Ignored)]

    def inputs_at(self, columns: Iterable[int]) -> NDArray[np.intp]:
        return np.array([i for j in columns for i in self.inputs[j]], np.intp)

    def table_of(self, column: int) -> NDArray[np.float32]:
        """A view of a large category's lookups, as [codes, slots]."""
        codes = self.codes[self.inputs[column].start : self.inputs[column].stop]
        return self.lookups[int(codes["shift"][0]) :][: slots_of(codes)].reshape(len(codes), -1)

    @cached_property
    def looked_up(self) -> list[int]:
        """The large categories."""
        return np.unique(self.codes["column"][self.codes["kind"] == KINDS["lookup"]]).tolist()

    def select(self, columns: Sequence[int]) -> "Schema":
        codes = self.codes[self.inputs_at(columns)]
        codes["column"] = np.arange(len(columns)).repeat([len(self.inputs[j]) for j in columns])
        is_lookup = codes["kind"] == KINDS["lookup"]
        widths = codes["fill"][is_lookup] + 2
        codes["shift"][is_lookup] = widths.cumsum() - widths
        large = set(self.looked_up)
        tables = [self.table_of(j).ravel() for j in columns if j in large]
        return Schema(
            self.header.select(columns),
            tuple([self.kinds[j] for j in columns]),
            codes,
            tuple([self.two_valued[j] for j in columns]),
            np.hstack([self.lookups[:0], *tables]),
        )

    def joined(self, others: Sequence["Schema"], header: Header) -> "Schema":
        """With further schemas' columns after its own; `header` is that of all."""
        parts = [self, *others]
        codes = [part.codes.copy() for part in parts]
        n_columns = n_slots = 0
        for part, own in zip(parts, codes, strict=True):
            own["column"] += n_columns
            own["shift"][own["kind"] == KINDS["lookup"]] += n_slots
            n_columns += len(part.kinds)
            n_slots += len(part.lookups)
        return Schema(
            header,
            tuple([kind for part in parts for kind in part.kinds]),
            np.concatenate(codes),
            tuple([flag for part in parts for flag in part.two_valued]),
            np.hstack([part.lookups for part in parts]),
        )

    def among(self, header: Header, positions: list[int]) -> "Schema":
        """Its columns at these ascending positions in a wider table, whose others are UNREAD."""
        kinds: list[Kind] = [Ignored(UNREAD)] * len(header.names)
        two_valued = [True] * len(kinds)
        for own, j in enumerate(positions):
            kinds[j], two_valued[j] = self.kinds[own], self.two_valued[own]
        codes = self.codes.copy()
        codes["column"] = np.take(positions, codes["column"])
        return Schema(header, tuple(kinds), codes, tuple(two_valued), self.lookups)

    def convert(self, frame: Frame) -> Numbers:
        """From columns in the schema's order. A matrix of numbers is passed on where it lies."""
        is_sparse = type(frame.cells) is not np.ndarray and sparse.issparse(frame.cells)
        if is_sparse and len(self.read) < len(self.kinds):
            columns = [np.zeros(frame.n_rows, np.uint8)] * len(self.kinds)
            for j, column in zip(self.read, frame.select(self.read).dense().T, strict=True):
                columns[j] = column
            return self.converted(columns, self.checked)
        cells = frame.dense()
        if isinstance(cells, np.ndarray):
            return self.converted(list(cells.T), self.checked) if self.checked else cells
        return self.converted([column for _, column in cells.items()], range(len(self.kinds)))

    def converted(self, columns: list[np.ndarray], which: Iterable[int]) -> list[np.ndarray]:
        for j in which:
            kind = self.kinds[j]
            columns[j] = kind.convert(Cells(columns[j], self.names[j], kind.style))
        return columns

    def encode(
        self,
        columns: Columns,
        rows: np.ndarray | None = None,
        table: Table | None = None,
        start: int = 0,
        by_fold: FoldLookups | None = None,
    ) -> Table:
        """Tiles of all rows or the given ones; in a new table, or in `table` from row `start`."""
        lookups, folds = by_fold or (self.lookups[None], None)
        try:
            return columns.encode(self.codes, table, start, rows, lookups, folds)
        except InfiniteValue as error:
            name = self.names[error.args[1]]
            raise ValueError(f"column {name!r} holds an infinite value") from None


def lacking(numbers: Numbers, columns: Sequence[int]) -> Mask:
    """The rows that have a gap in every one of these columns, if there are any."""
    rows = np.full(len(column_of(numbers, 0)), bool(columns))
    for j in columns:
        rows &= np.isnan(column_of(numbers, j))
        if not rows.any():
            break
    return rows


def announce(header: Header, kinds: tuple[Kind, ...]) -> None:
    """Warn of the columns that were set aside for what they hold."""
    reasons = [kind.set_aside for kind in kinds]
    for reason in (why for why in dict.fromkeys(reasons) if why and why != UNREAD):
        names = [name for name, why in zip(header.names, reasons, strict=True) if why == reason]
        warn(f"set aside as {reason}, and never read: {listed(names)}")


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

    def only(self, keep: Mask) -> "TypedColumns":
        if keep.all():
            return self
        numbers = some_numbers(self.numbers, keep)
        summary = checked_summary(Columns(numbers).summarise(), self.header.names)
        return self._replace(numbers=numbers, summary=summary)

    def schema(
        self, scaling: str, statistics: Statistics | None = None, y: np.ndarray | None = None
    ) -> Schema:
        """Its lookups are zeros until a TrainingSet learns them. y shows which seasons repeat."""
        codes, two_valued = input_codes(
            self.kinds, self.numbers, self.summary, scaling, statistics, y
        )
        lookups = np.zeros(slots_of(codes), np.float32)
        return Schema(self.header, self.kinds, codes, two_valued, lookups)
