"""What a stream brings that its schema cannot read yet: levels, gaps, and columns that fill."""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import pandas as pd

from ialcore.core.columns import KINDS
from ialcore.data.cells import Cells
from ialcore.data.encoding import LEVEL_VALUE, LEVELS, MOST_LEVELS, Numbers, column_of
from ialcore.data.frames import Frame
from ialcore.data.kinds import EMPTY, Category, Ignored
from ialcore.data.revising import Revision, with_more_codes
from ialcore.data.schema import Schema, TypedColumns, announce

# For each column that may yet bring something new, its latest cells that could not be read.
Unread: TypeAlias = Mapping[int, pd.Series | None]

KEPT_CELLS = 1000  # among which a level must occur twice
DISTINCT_CELLS = 150  # so many without a repeat show an identifier


def open_columns(schema: Schema, is_judged: bool) -> Unread:
    """What looks like an identifier may be a category, unless it `is_judged` by a whole fit."""
    return {
        j: None
        for j, kind in enumerate(schema.kinds)
        if isinstance(kind, Category)
        or (isinstance(kind, Ignored) and (kind.reason == EMPTY or not is_judged))
    }


def joined(earlier: pd.Series | None, cells: pd.Series) -> pd.Series:
    both = pd.concat([earlier, cells], ignore_index=True)
    return both.astype("category") if isinstance(cells.dtype, pd.CategoricalDtype) else both


class Arrivals(NamedTuple):
    """`parts` replace columns of the schema."""

    parts: list[Revision]
    unread: Unread


def with_every_level(own: Revision) -> Revision:
    """Of one column. A fit leaves out rare levels, but in a stream they may become common."""
    (kind,), codes = own.schema.kinds, own.schema.codes
    if not isinstance(kind, Category):
        return own
    coded = set(codes["offset"][codes["kind"] == KINDS["equals"]].tolist())
    levels = [level for level in range(len(kind.levels)) if level not in coded]
    room = max(0, MOST_LEVELS - len(coded))
    return with_more_codes(own, levels[:room], False, LEVEL_VALUE["standard"])


def levels_without_inputs(schema: Schema) -> list[Revision]:
    return [
        with_every_level(Revision.unchanged(schema).select([j]))
        for j, kind in enumerate(schema.kinds)
        if isinstance(kind, Category) and len(kind.levels) > LEVELS
    ]


def new_levels(whole: Revision, j: int, cells: pd.Series) -> tuple[list[Revision], pd.Series]:
    old, name = whole.schema.kinds[j], whole.schema.names[j]
    assert isinstance(old, Category)
    kind = old.extended(Cells(cells, name, old.style))
    if len(kind.levels) == len(old.levels):
        return [], cells
    part = with_every_level(whole.select([j]).of_kind(kind))
    return [part], cells[kind.convert(Cells(cells, name, old.style)) < 0]


def arrivals(schema: Schema, unread: Unread, frame: Frame, numbers: Numbers) -> Arrivals:
    """Levels that have now occurred twice, and columns whose kind can now be told."""
    parts, left = [], dict(unread)
    for j, earlier in unread.items():
        is_category = isinstance(schema.kinds[j], Category)
        is_new = column_of(numbers, j) < 0 if is_category else pd.notna(frame.column(j))
        if not is_new.any():
            continue
        cells = joined(earlier, pd.Series(frame.column(j))[is_new])
        if is_category:
            found, cells = new_levels(Revision.unchanged(schema), j, cells)
            parts += found
            is_closed = len(schema.inputs[j]) >= MOST_LEVELS
        else:
            column = TypedColumns.of(Frame(cells.to_frame(), schema.header.select([j])))
            (kind,) = column.kinds
            if kind.set_aside:
                is_closed = len(cells) >= (DISTINCT_CELLS if cells.is_unique else KEPT_CELLS)
                if is_closed:
                    announce(column.header, column.kinds)
            else:
                parts.append(with_every_level(Revision.new(column.schema("standard"))))
                is_closed = not isinstance(kind, Category)
                cells = cells[column.numbers[0] < 0]
        left[j] = cells.iloc[-KEPT_CELLS:].copy() if len(cells) else None
        if is_closed:
            del left[j]
    return Arrivals(parts, left)


def first_gaps(schema: Schema, columns: list[int]) -> list[Revision]:
    """A flag for each of these columns with gaps, if it has none."""
    flagged = schema.codes["column"][schema.codes["kind"] == KINDS["missing"]].tolist()
    return [
        with_more_codes(Revision.unchanged(schema).select([j]), (), True, LEVEL_VALUE["standard"])
        for j in columns
        if j not in flagged
    ]
