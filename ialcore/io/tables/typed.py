"""Formats whose cells have types: Parquet, JSON and workbooks."""

import json
import pickle
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from ialcore._utils.messages import unknown
from ialcore.data.spelling import decimal_mark, spelled
from ialcore.io.expansion import IN_PYTHON, check_expansion, most_bytes
from ialcore.io.tables.grid import find_grid, sample_of
from ialcore.io.tables.source import Source
from ialcore.io.tables.table import Dialect, Expected, RawTable, folded, unique_names

SHEET_BYTES = 400_000_000  # besides what the workbook may unpack to


def read_parquet(source: Source) -> RawTable:
    from pyarrow import parquet

    facts = parquet.read_metadata(source.open())
    groups = map(facts.row_group, range(facts.num_row_groups))
    chunks = [group.column(j) for group in groups for j in range(group.num_columns)]
    n_bytes = sum(chunk.total_uncompressed_size for chunk in chunks)
    check_expansion(source.size, IN_PYTHON, n_bytes, sum(chunk.num_values for chunk in chunks))
    schema = facts.schema.to_arrow_schema()
    of_pandas = schema.pandas_metadata or {"index_columns": [], "columns": []}
    names = [name for name in schema.names if not name.startswith("__index_level_")]
    names.sort(key=lambda name: name not in of_pandas["index_columns"])  # which pandas stores last
    levels = {
        each["field_name"] for each in of_pandas["columns"] if each["pandas_type"] == "categorical"
    }
    types = {}
    for name, shown in zip(names, unique_names(names), strict=True):
        if name in levels or pa.types.is_dictionary(schema.field(name).type):
            types[shown] = "category"
        elif schema.field(name).type in (pa.string(), pa.large_string(), pa.string_view()):
            types[shown] = "text"
    # As a dictionary, a long text that is repeated is held once. Arrow cannot so read deltas.
    deltas = {chunk.path_in_schema for chunk in chunks if "DELTA" in "".join(chunk.encodings)}
    shared = [
        name
        for name in names
        if name not in deltas and not pa.types.is_nested(schema.field(name).type)
    ]

    def parts() -> Iterator[pa.Table]:
        file = parquet.ParquetFile(source.open(), read_dictionary=shared)
        return (pa.Table.from_batches([batch]).select(names) for batch in file.iter_batches())

    return RawTable(source.name, unique_names(names), True, parts, types=types)


def json_column(values: list[object]) -> pa.Array:
    with suppress(pa.ArrowException, OverflowError):  # as when numbers and words are mixed
        if not pa.types.is_nested((column := pa.array(values)).type):
            return column
    return pa.array([None if value is None else spelled(value) for value in values], pa.string())


def read_json(source: Source, text: str) -> RawTable:
    """An object for each row: one on each line, or all in one list."""
    is_list = text.lstrip().startswith("[")
    try:
        rows = (
            json.loads(text) if is_list else [json.loads(x) for x in text.split("\n") if x.strip()]
        )
        layouts = Counter(tuple(row.keys()) for row in rows).most_common()
    except (ValueError, AttributeError) as error:
        raise ValueError(f"it is not JSON with one object for each row ({error})") from None
    if len(rows) == 1 and isinstance(next(reversed(rows[0].values()), None), dict | list):
        raise ValueError(
            'it is one JSON object; pandas writes one for each row if orient="records"'
        )
    names = list(dict.fromkeys(name for layout, _ in layouts for name in layout))
    check_expansion(source.size, IN_PYTHON, n_cells=len(rows) * len(names))
    columns = [json_column([row.get(name) for row in rows]) for name in names]
    last = unique_names(layouts[0][0])[-1:]  # and not a key that only a few rows have
    return RawTable.whole(source.name, pa.table(columns, names=names), targets=last)


def read_workbook(source: Source, dialect: Dialect, expected: Expected) -> RawTable:
    limit = SHEET_BYTES + most_bytes(source.size)
    wanted = folded(dialect.sheet or expected.dialect.sheet or "")
    program = [sys.executable, "-P", str(Path(__file__).with_name("sheet.py")), str(limit), wanted]
    done = subprocess.run(program, stdin=source.open(), capture_output=True, text=False)
    if re.search(rb"(?i)memory|cell limit", done.stderr):
        raise ValueError(
            f"its sheets need more than the limit of {limit:,} bytes; if a stray cell lies far "
            "from the table (Ctrl+End goes there), delete it, or else save the sheet as CSV"
        )
    if done.returncode:
        raise ValueError(done.stderr.decode(errors="replace").strip().rpartition("\n")[2])
    sheet, names, cells = pickle.loads(done.stdout)
    if dialect.sheet and folded(sheet) != wanted:
        raise unknown("sheet", dialect.sheet, names)
    # Real numbers are written with the mark that the sheet's numbers stored as text have.
    typed = (cell for row in sample_of(cells) for cell in row if isinstance(cell, str))
    mark = dialect.decimal or decimal_mark(typed) or "."
    rows = [
        [spelled(c).replace(".", mark) if isinstance(c, float) else str(c) for c in row]
        for row in cells
    ]
    grid = find_grid(sample_of(rows), dialect.header, expected)
    data = rows[grid.first :]
    columns = [pa.array([row[j] for row in data], pa.string()) for j in range(len(grid.names))]
    if len(names) > 1:
        grid.remarks.insert(0, f"read the sheet {sheet!r}, one of {len(names)}")
    return grid.table(source.name, lambda: [pa.table(columns, names=grid.names)], decimal=mark)
