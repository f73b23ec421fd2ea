"""--join: further columns from a second file."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import pandas as pd
import pyarrow as pa
from pyarrow import compute as pc

from ialcore._utils.messages import listed
from ialcore.cli.output import say
from ialcore.data.cells import Style
from ialcore.data.spelling import MISSING
from ialcore.io.tables.columns import ColumnReader
from ialcore.io.tables.formats import open_table
from ialcore.io.tables.table import Dialect, RawTable, by_name, find_columns, folded


def keys_of(column: pa.ChunkedArray, dialect: Dialect) -> pa.ChunkedArray:
    """A gap turns a column of 1, 2, 3 into 1.0, 2.0, 3.0 in many programs."""
    text = pc.utf8_trim_whitespace(column.cast(pa.string()))
    marks = pa.array([*MISSING, *dialect.missing])
    text = pc.if_else(pc.is_in(text, marks), None, text)
    return pc.replace_substring_regex(text, r"^(\d+)[.,]0*$", r"\1")


def joined(
    left: RawTable,
    path: str,
    key: str,
    dialect: Dialect,
    styles: dict[str, Style],
    text: Collection[str],
) -> RawTable:
    """The columns are missing where the second file lacks the key. Those in `text` stay text."""
    right = open_table(path, replace(dialect, sheet=None))
    (left_key,), (right_key,) = (find_columns([key], raw.names) for raw in (left, right))
    table = right.read()
    reader = ColumnReader(dialect, right)
    reader.styles = styles
    known = keys_of(table[right_key], dialect)
    for counted in pc.value_counts(known.drop_null()).to_pylist():
        if counted["counts"] > 1:
            twice = f"{counted['values']!r} occurs more than once in {right.name}"
            raise ValueError(f"--key needs a different {right_key!r} in each row, but {twice}")
    columns = {}
    types = dict(left.types)
    as_text = set(map(folded, text))
    for name in right.names:
        if by_name(name, left.names) is None:  # read here, as the files may differ in their marks
            values = None if folded(name) in as_text else reader.feature(reader.cells(table, name))
            is_text = values is None or isinstance(values, pd.Categorical)
            columns[name] = table[name] if is_text else pa.array(values)
            types[name] = right.types.get(name, "") if is_text else ""
    remarks = left.remarks  # to which reading it may yet add
    remarks += right.remarks
    if both := [name for name in right.names if name not in columns and name != right_key]:
        remarks.append(f"both files have {listed(both)}; {left.name}'s are used")

    def parts() -> Iterator[pa.Table]:
        matched = 0
        total = 0
        example = []
        for part in left.parts():
            keys = keys_of(part[left.names.index(left_key)], dialect)
            rows = pc.index_in(keys, known, skip_nulls=True)
            matched += len(rows) - rows.null_count
            total += len(rows)
            example = keys[:2].to_pylist()
            more = [column.take(rows) for column in columns.values()]
            yield pa.table([*part.columns, *more], names=[*left.names, *columns])
        if total and not matched:
            raise ValueError(
                f"no {left_key!r} of {left.name} ({listed(example)}, …) occurs in {right.name} "
                f"({listed(known[:2].to_pylist())}, …)"
            )
        say(f"{right.name}: joined on {left_key!r}; it has {matched:,} of the {total:,} rows")

    aside = {name: why for name, why in right.aside.items() if name in columns} | {**left.aside}
    return replace(left, names=[*left.names, *columns], parts=parts, types=types, aside=aside)
