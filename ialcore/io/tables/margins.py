"""What people leave around a table: empty rows and columns, and totals or notes at its end."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from ialcore.data.plain import plain_numbers
from ialcore.data.spelling import is_value

TOTAL = re.compile(r"(?i)(grand |sub)?totals?:?|sum:?|average:?|mean:?")


def without_empty_rows(table: pa.Table) -> pa.Table:
    empty = None
    for column in reversed(table.columns):
        is_blank = pc.or_(pc.equal(column, ""), pc.utf8_is_space(column))
        empty = is_blank if empty is None else pc.and_(empty, is_blank)
        if not pc.any(empty).as_py():
            return table
    return table.filter(pc.invert(empty))


def ends_in_footer(table: pa.Table, words: Collection[str]) -> bool:
    """A note of several words; a row that begins as a total; or one of its columns' sums."""
    filled = [(column, cell) for column in table.columns if (cell := column[-1].as_py().strip())]

    def is_new(column: pa.ChunkedArray, cell: str) -> bool:
        return cell.casefold() not in words and pc.sum(pc.equal(column, column[-1])).as_py() == 1

    first = filled[0][1]
    is_note = len(filled) == 1 < table.num_columns - 1 and " " in first and not is_value(first)
    if is_note or TOTAL.fullmatch(first):
        return is_new(*filled[0])
    sums = []
    for column, _ in filled[:10]:
        with suppress(pa.ArrowInvalid):
            values = plain_numbers(column, ".", ())
            is_large = abs(values[-1]) > np.abs(values[:-1]).max()
            sums.append(is_large and np.isclose(values[-1], values[:-1].sum(), 1e-4))
    return len(sums) > 1 and all(sums[:3]) and all(is_value(c) or is_new(x, c) for x, c in filled)


def inside(
    parts: Iterable[pa.Table], columns: range, words: Collection[str], remarks: list[str]
) -> Iterator[pa.Table]:
    """The table's own columns and rows. The last two parts wait until its end is known."""
    waiting: list[pa.Table] = []
    for part in parts:
        for j in {*range(columns.start), columns.stop} - {part.num_columns}:
            if any(cell.strip() for cell in part[j].unique().to_pylist()):
                raise ValueError(
                    f"column {j + 1} has values only far down; name it, or delete them"
                )
        waiting.append(without_empty_rows(part.select(columns)))
        if len(waiting) > 2:
            yield waiting.pop(0)
    end = pa.concat_tables(waiting) if waiting else pa.table({})
    for _ in range(min(10, len(end) - 5)):
        if not ends_in_footer(end, words):
            break
        text = " ".join(column[-1].as_py() for column in end.columns).strip()
        remarks.append(f"skipped a line under the table: {text[:40]!r}")
        end = end[:-1]
    yield end
