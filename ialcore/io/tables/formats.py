"""Telling a file's format from its content, and reading Parquet and workbooks."""

import csv
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from ialcore._utils.files import FilePath
from ialcore._utils.messages import unknown
from ialcore.data.spelling import decimal_mark, spelled
from ialcore.io.named import load_named
from ialcore.io.proben1 import read_proben1
from ialcore.io.tables.declared import is_libsvm, of_dataset, read_arff, read_fann, read_libsvm
from ialcore.io.tables.delimited import (
    SAMPLE_LINES,
    encoding_of,
    read_delimited,
    without_empty_rows,
)
from ialcore.io.tables.grid import find_grid
from ialcore.io.tables.table import NOTHING, Dialect, Expected, RawTable, by_name, unique_names


def read_parquet(path: Path) -> RawTable:
    from pyarrow import parquet

    schema = parquet.read_schema(path)
    index = (schema.pandas_metadata or {}).get("index_columns", [])  # which pandas stores last
    names = [name for name in schema.names if not name.startswith("__index_level_")]
    names.sort(key=lambda name: name not in index)

    def batches() -> Iterator[pa.Table]:
        with parquet.ParquetFile(path) as file:
            yield from (pa.Table.from_batches([b]).select(names) for b in file.iter_batches())

    return RawTable(path.name, unique_names(names), True, batches)


def read_workbook(path: Path, dialect: Dialect, expected: Expected) -> RawTable:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            book = CalamineWorkbook.from_filelike(file)
            sheets = {name: book.get_sheet_by_name(name) for name in book.sheet_names}
    except CalamineError as error:
        raise ValueError(f"it is not a readable spreadsheet: {error}") from None
    sizes = {name: each.height * each.width for name, each in sheets.items() if each.height}
    if not (names := list(sizes)):
        raise ValueError("it is empty")
    shown = {each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible}
    largest = max(names, key=lambda name: (name in shown, sizes[name]))
    sheet = by_name(dialect.sheet, names) if dialect.sheet else largest
    if sheet is None:
        raise unknown("sheet", dialect.sheet, names)
    cells = sheets[sheet].to_python()
    # Real numbers are written with the mark that the sheet's numbers stored as text have.
    typed = (cell for row in cells[:SAMPLE_LINES] for cell in row if isinstance(cell, str))
    mark = dialect.decimal or decimal_mark(typed) or "."
    rows = [
        [spelled(c).replace(".", mark) if isinstance(c, float) else str(c) for c in row]
        for row in cells
    ]
    grid = find_grid(rows[:SAMPLE_LINES], dialect.header, expected)
    data = rows[grid.first :]
    columns = [pa.array([row[j] for row in data], pa.string()) for j in range(len(grid.names))]
    table = without_empty_rows(pa.table(columns, names=grid.names))
    remarks = grid.remarks
    if len(names) > 1:
        remarks.insert(0, f"read the sheet {sheet!r}, one of {len(names)}")
    raw = RawTable(path.name, grid.names, grid.has_header, lambda: iter([table]), remarks, mark)
    return raw.trimmed(grid.blank)


def read_text(path: Path, dialect: Dialect, expected: Expected) -> RawTable:
    encoding = dialect.encoding or encoding_of(path)
    with path.open(encoding=encoding) as file:
        opening = file.read(2**16)
    start = re.sub(r"(?m)^\s*[%#].*", "", opening).lstrip()
    if dialect.separator or dialect.header is not None:
        return read_delimited(path, encoding, dialect, expected)
    if re.match(r"(bool|real)_in\s*=", start, re.IGNORECASE):
        return of_dataset(read_proben1(path, encoding))
    if start.lower().startswith("@relation"):
        return read_arff(path, path.read_text(encoding))
    if is_libsvm(start):
        return read_libsvm(path, path.read_text(encoding))
    may_be_fann = re.match(r"\s*\d+[ \t]+\d+[ \t]+\d+[ \t]*\n", opening)
    fann = read_fann(path, path.read_text(encoding)) if may_be_fann else None
    return fann or read_delimited(path, encoding, dialect, expected)


def open_table(source: FilePath, dialect: Dialect, expected: Expected = NOTHING) -> RawTable:
    """A file or a named data set."""
    path = Path(source).expanduser()
    if not path.is_file():
        return of_dataset(load_named(source))
    with path.open("rb") as file:
        magic = file.read(4)
    try:
        if magic == b"PAR1":
            return read_parquet(path)
        if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            return read_workbook(path, dialect, expected)
        if magic.startswith(b"\x1f\x8b"):
            raise ValueError("it is compressed; unpack it first")
        return read_text(path, dialect, expected)
    except (ValueError, LookupError, csv.Error, pa.ArrowException) as error:
        raise ValueError(f"cannot read {path.name}: {error}") from None
