"""Formats that declare their own columns: ARFF, LIBSVM and FANN."""

import re
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from ialcore.data.dataset import Dataset
from ialcore.data.frames import check_size
from ialcore.data.headers import default_names
from ialcore.io.proben1 import class_labels
from ialcore.io.tables.table import RawTable

QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
ARFF_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({QUOTED}|[^\s{{]+)\s*(.+)")
ARFF_CELL = re.compile(rf"\s*({QUOTED}|[^,]*)\s*,")
LIBSVM_LINE = re.compile(r"\s*([-+.\deE]+(?=\s|$))?(\s*\b(qid|\d+):[-+.\deE]+(?=\s|$))*\s*(#.*)?")


def of_dataset(data: Dataset) -> RawTable:
    """Its columns, then its targets."""
    y = data.y.reshape(len(data.y), -1)
    targets = ["target"] if y.shape[1] == 1 else [f"target{k + 1}" for k in range(y.shape[1])]
    frames = pd.DataFrame(data.X), pd.DataFrame(y)
    columns = [pa.array(column) for frame in frames for _, column in frame.items()]
    table = pa.table(columns, names=[*data.feature_names, *targets])
    return RawTable.whole(data.name, table, targets=targets, task=data.task, sizes=data.sizes)


def unquoted(cell: str) -> str:
    return re.sub(r"\\(.)", r"\1", cell[1:-1]) if re.fullmatch(QUOTED, cell) else cell


def read_arff(path: Path, text: str) -> RawTable:
    """SciPy's reader refuses strings, accents, and files that quote only where they must."""
    lines = (line for line in map(str.strip, text.splitlines()) if line and line[0] != "%")
    attributes = []
    for line in lines:
        if line.lower().startswith("@data"):
            break
        if found := ARFF_ATTRIBUTE.match(line):
            attributes.append((unquoted(found[1]), found[2].startswith("{")))
    rows = []
    for line in lines:
        if line.startswith("{"):
            raise ValueError("it is sparse ARFF; save it in the dense form")
        rows.append([unquoted(cell) for cell in ARFF_CELL.findall(line + ",")])
        if len(rows[-1]) != len(attributes):
            raise ValueError(f"the row {line[:60]!r} does not have {len(attributes)} values")
    names = []
    columns = []
    for j, (name, is_nominal) in enumerate(attributes):
        column = pa.array([row[j] for row in rows], pa.string())
        names.append(name)
        columns.append(column.dictionary_encode() if is_nominal else column)
    return RawTable.whole(path.name, pa.table(columns, names=names), decimal=".")


def is_libsvm(start: str) -> bool:
    lines = [line[:500].rsplit(" ", len(line) > 500)[0] for line in start.splitlines()[:5]]
    lines = lines[:-1] if len(lines) > 1 and len(start) > 60_000 else lines
    return any(":" in line for line in lines) and all(map(LIBSVM_LINE.fullmatch, lines))


def read_libsvm(path: Path, text: str) -> RawTable:
    from sklearn.datasets import load_svmlight_file

    labelled = re.sub(r"(?m)^(?=\d+:)", "nan ", text)
    X, y = load_svmlight_file(BytesIO(labelled.encode()), zero_based=True)
    check_size(*X.shape)
    first = 0 if (X.indices == 0).any() else 1  # a column is named after its index in the file
    names = ["target", *default_names(first - 1, X.shape[1] - 1)]
    table = pa.table([y, *X[:, first:].T.toarray()], names=names)
    return RawTable.whole(path.name, table, targets=["target"], absent_is_zero=True)


def read_fann(path: Path, text: str) -> RawTable | None:
    """None if it is a plain table that happens to start with three whole numbers."""
    lines = [words for line in text.splitlines() if (words := line.split())]
    n_rows, n_inputs, n_outputs = map(int, lines[0])
    count = sum(map(len, lines[1:]))
    is_whole = count == n_rows * (n_inputs + n_outputs) and n_rows * n_inputs * n_outputs > 0
    if all(len(words) == 3 for words in lines) and not (is_whole and n_inputs == n_outputs):
        return None
    if not is_whole:
        raise ValueError(
            f"its first line promises {n_rows} rows of {n_inputs} + {n_outputs} values, as in a "
            f"FANN file, but {count} values follow"
        )
    values = np.array([word for words in lines[1:] for word in words], float)
    X, Y = np.hsplit(values.reshape(n_rows, -1), [n_inputs])
    if (y := class_labels(Y)) is None:
        y = Y[:, 0] if n_outputs == 1 else Y
    return of_dataset(Dataset(X, y, path.name))
