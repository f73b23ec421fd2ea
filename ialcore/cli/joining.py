"""--join: further columns from a second file."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute as pc

from ialcore.cli.output import say
from ialcore.data.readers.cells import CellReader, Cells
from ialcore.data.readers.formats import open_table
from ialcore.data.readers.table import RawTable, by_name, find_columns, folded
from ialcore.messages import listed


def keys_of(column: Any, name: str, reader: CellReader) -> Cells:
    """A gap turns a column of 1, 2, 3 into 1.0, 2.0, 3.0 in many programs."""
    text = pc.replace_substring_regex(column.cast(pa.string()), r"^\s*(\d+)[.,]0*\s*$", r"\1")
    return reader.cells(text, name)


def joined(
    left: RawTable, path: str, key: str, reader: CellReader, text: Collection[str]
) -> RawTable:
    """The columns are missing where the second file lacks the key. Those in `text` stay text."""
    right = open_table(path, replace(reader.dialect, sheet=None))
    (left_key,), (right_key,) = (find_columns([key], raw.names) for raw in (left, right))
    table, own_reader = right.read(), CellReader(reader.dialect, right.decimal, reader.date_orders)
    known = keys_of(table[right_key], right_key, own_reader)
    if (known.counts > 1).any():
        known.fail(known.counts > 1, f"occurs more than once in {right.name}, so it is no key")
    columns, as_text = {}, set(map(folded, text))
    for name in right.names:
        if by_name(name, left.names) is None:  # read here, as the files may differ in their marks
            values = None if folded(name) in as_text else own_reader.read(table[name], name)
            is_text = values is None or isinstance(values, pd.Categorical)
            columns[name] = table[name] if is_text else pa.array(values)
    remarks = [*left.remarks, *right.remarks]
    if both := [name for name in right.names if name not in columns and name != right_key]:
        remarks.append(f"both files have {listed(both)}; {left.name}'s are used")
    rows, further = np.append(np.flatnonzero(known.positions >= 0), 0), pa.table(columns)

    def batches() -> Iterator[pa.Table]:
        matched, total, example = 0, 0, []
        for part in left.batches():
            keys = keys_of(part[left.names.index(left_key)], left_key, reader)
            found = keys.by_row(
                np.asarray(pc.index_in(keys.values, known.values).fill_null(-1)), -1
            )
            matched, total = matched + int(np.count_nonzero(found >= 0)), total + len(found)
            example = keys.values[:2].to_pylist()
            more = further.take(pa.array(rows[found], mask=found < 0)).columns if columns else []
            yield pa.table([*part.columns, *more], names=[*left.names, *columns])
        if total and not matched:
            raise ValueError(
                f"no {left_key!r} of {left.name} ({listed(example)}, …) occurs in {right.name} "
                f"({listed(known.values[:2].to_pylist())}, …)"
            )
        say(f"{right.name}: joined on {left_key!r}; it has {matched:,} of the {total:,} rows")

    return replace(left, names=[*left.names, *columns], batches=batches, remarks=remarks)
