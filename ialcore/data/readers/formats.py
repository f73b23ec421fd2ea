"""Telling a file's format from its content, and reading the formats that are not delimited text."""

import csv
import re
import warnings
from collections.abc import Iterator, Sequence
from html import unescape
from io import BytesIO, StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from ialcore.data.dataset import Dataset
from ialcore.data.frames import check_size, default_names, spelled
from ialcore.data.loading import load_named
from ialcore.data.proben1 import class_labels, read_proben1
from ialcore.data.readers.delimited import (
    SAMPLE_LINES,
    encoding_of,
    read_delimited,
    without_empty_rows,
)
from ialcore.data.readers.grid import find_grid
from ialcore.data.readers.spelling import decimal_mark
from ialcore.data.readers.table import Dialect, RawTable, by_name, unique_names
from ialcore.files import FilePath
from ialcore.messages import unknown

LIBSVM_LINE = re.compile(r"\s*[-+.\deE]+(\s+(qid|\d+):[-+.\deE]*)*\s*\d*(#.*)?")


def of_dataset(data: Dataset) -> RawTable:
    """Its columns, then its targets."""
    y = data.y.reshape(len(data.y), -1)
    targets = ["target"] if y.shape[1] == 1 else [f"target{k + 1}" for k in range(y.shape[1])]
    columns = [
        pa.array(column) for table in (data.X, y) for _, column in pd.DataFrame(table).items()
    ]
    table = pa.table(columns, names=[*data.feature_names, *targets])
    return RawTable.whole(data.name, table, targets=targets, task=data.task, sizes=data.sizes)


def read_parquet(path: Path) -> RawTable:
    from pyarrow import parquet

    names = [n for n in parquet.read_schema(path).names if not n.startswith("__index_level_")]

    def batches() -> Iterator[pa.Table]:
        with parquet.ParquetFile(path) as file:
            yield from (pa.Table.from_batches([b]) for b in file.iter_batches(columns=names))

    return RawTable(path.name, unique_names(names), True, batches)


def read_workbook(path: Path, dialect: Dialect, known: Sequence[str]) -> RawTable:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            book = CalamineWorkbook.from_filelike(file)
            sheets = {name: book.get_sheet_by_name(name) for name in book.sheet_names}
    except CalamineError as error:
        raise ValueError(f"it is not a readable spreadsheet: {error}") from None
    sizes = {name: each.height * each.width for name, each in sheets.items() if each.height}
    if not (names := list(sizes)):
        raise ValueError("it is empty")
    sheet = by_name(dialect.sheet, names) if dialect.sheet else max(names, key=sizes.__getitem__)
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
    grid = find_grid(rows[:SAMPLE_LINES], dialect.header, known)
    columns = [[row[j] for row in rows[grid.first :]] for j in range(len(grid.names))]
    table = without_empty_rows(
        pa.table([pa.array(c, pa.string()) for c in columns], names=grid.names)
    )
    remarks = [f"read the sheet {sheet!r}, one of {len(names)}"] * (len(names) > 1) + grid.remarks
    raw = RawTable(path.name, grid.names, grid.has_header, lambda: iter([table]), remarks, mark)
    return raw.trimmed(grid.blank)


def read_arff(path: Path, text: str) -> RawTable:
    from scipy.io import arff

    try:  # SciPy keeps categories as ASCII
        records, meta = arff.loadarff(StringIO(text.encode("ascii", "xmlcharrefreplace").decode()))
    except (arff.ArffError, NotImplementedError, IndexError, StopIteration) as error:
        raise ValueError(f"its ARFF cannot be read: {error}") from None
    columns = [
        pa.array(
            [unescape(cell.decode()) for cell in records[name]], pa.string()
        ).dictionary_encode()
        if kind == "nominal"
        else pa.array(records[name].astype("M8[s]") if kind == "date" else records[name])
        for name, kind in zip(meta.names(), meta.types(), strict=True)
    ]
    return RawTable.whole(path.name, pa.table(columns, names=list(map(unescape, meta.names()))))


def read_libsvm(path: Path, text: str) -> RawTable:
    from sklearn.datasets import load_svmlight_file

    X, y = load_svmlight_file(BytesIO(text.encode()), zero_based=True)
    check_size(*X.shape)
    first = 0 if (X.indices == 0).any() else 1  # a column is named after its index in the file
    names = ["target", *default_names(first - 1, X.shape[1] - 1)]
    table = pa.table([y, *X[:, first:].T.toarray()], names=names)
    return RawTable.whole(path.name, table, targets=["target"], absent_is_zero=True)


def read_fann(path: Path, text: str) -> RawTable | None:
    """None if it is a plain table that happens to start with three whole numbers."""
    lines = [words for line in text.splitlines() if (words := line.split())]
    if all(len(words) == 3 for words in lines) and lines[0][1:] != ["3", "3"]:
        return None
    n_rows, n_inputs, n_outputs = map(int, lines[0])
    values = np.array([word for words in lines[1:] for word in words], float)
    if len(values) != n_rows * (n_inputs + n_outputs) or not n_rows * n_inputs * n_outputs:
        raise ValueError(
            f"its first line promises {n_rows} rows of {n_inputs} + {n_outputs} values, as in a "
            f"FANN file, but {len(values)} values follow"
        )
    X, Y = np.hsplit(values.reshape(n_rows, -1), [n_inputs])
    labels = class_labels(Y)
    y = labels if labels is not None else Y[:, 0] if n_outputs == 1 else Y
    return of_dataset(Dataset(X, y, path.name))


def read_text(path: Path, dialect: Dialect, known: Sequence[str]) -> RawTable:
    encoding = dialect.encoding or encoding_of(path)
    with path.open(encoding=encoding) as file:
        start = re.sub(r"(?m)^\s*[%#].*", "", file.read(2**16)).lstrip()
    if re.match(r"(bool|real)_in\s*=", start, re.IGNORECASE):
        return of_dataset(read_proben1(path, encoding))
    if start.lower().startswith("@relation"):
        return read_arff(path, path.read_text(encoding))
    whole_lines = start.splitlines()[:-1][:5] or start.splitlines()
    if ":" in start and all(LIBSVM_LINE.fullmatch(line) for line in whole_lines if line.strip()):
        return read_libsvm(path, path.read_text(encoding))
    if re.match(r"\d+[ \t]+\d+[ \t]+\d+[ \t]*\n", start) and (
        table := read_fann(path, path.read_text(encoding))
    ):
        return table
    return read_delimited(path, encoding, dialect, known)


def open_table(source: FilePath, dialect: Dialect, known: Sequence[str] = ()) -> RawTable:
    """A file or a named data set. `known` are names that a header is expected to have."""
    path = Path(source).expanduser()
    if not path.is_file():
        return of_dataset(load_named(source))
    with path.open("rb") as file:
        magic = file.read(4)
    try:
        if magic == b"PAR1":
            return read_parquet(path)
        if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            return read_workbook(path, dialect, known)
        if magic.startswith(b"\x1f\x8b"):
            raise ValueError("it is compressed; unpack it first")
        return read_text(path, dialect, known)
    except (ValueError, LookupError, csv.Error, pa.ArrowException) as error:
        raise ValueError(f"cannot read {path.name}: {error}") from None
