"""Formats of numbers alone that declare their outputs: LIBSVM and FANN."""

import re
from io import BytesIO

import numpy as np
import pandas as pd
import pyarrow as pa

from ialcore.data.dataset import Dataset
from ialcore.io.expansion import AS_SPARSE, check_expansion
from ialcore.io.proben1 import class_labels
from ialcore.io.tables.source import Source
from ialcore.io.tables.table import RawTable

LIBSVM_LINE = re.compile(r"\s*([-+.,\deE]+(?=\s|$))?(\s*\b(qid|\d+):[-+.\deE]+(?=\s|$))*\s*(#.*)?")


def of_dataset(data: Dataset) -> RawTable:
    """Its columns, then its targets."""
    y = data.y.reshape(len(data.y), -1)
    targets = ["target"] if y.shape[1] == 1 else [f"target{k + 1}" for k in range(y.shape[1])]
    frames = pd.DataFrame(data.X), pd.DataFrame(y)
    columns = [pa.array(column) for frame in frames for _, column in frame.items()]
    table = pa.table(columns, names=[*data.feature_names, *targets])
    return RawTable.whole(data.name, table, targets=targets, task=data.task, sizes=data.sizes)


def is_libsvm(start: str) -> bool:
    lines = [line[:500].rsplit(" ", len(line) > 500)[0] for line in start.splitlines()[:5]]
    lines = lines[:-1] if len(lines) > 1 and len(start) > 60_000 else lines
    return any(":" in line for line in lines) and all(map(LIBSVM_LINE.fullmatch, lines))


def read_libsvm(source: Source, text: str) -> RawTable:
    """A column is named after its index. Those that never occur are left out."""
    from sklearn.datasets import load_svmlight_file

    if re.search(r"(?m)^\d+,\d", text):
        raise ValueError(f"it is LIBSVM with several labels for a row; {AS_SPARSE}")
    labelled = re.sub(r"(?m)^(?=[ \t]*+\d++:)", "nan ", text)
    X, y = load_svmlight_file(BytesIO(labelled.encode()), zero_based=True)
    used, X.indices = np.unique(X.indices, return_inverse=True)
    check_expansion(source.size, AS_SPARSE, n_cells=len(y) * len(used))
    X = type(X)((X.data, X.indices, X.indptr), (len(y), len(used)))
    table = pa.table([y, *X.T.toarray(order="C")], names=["target", *(f"x{j}" for j in used)])
    return RawTable.whole(source.name, table, targets=["target"], absent_is_zero=True)


def read_fann(source: Source, text: str) -> RawTable | None:
    """None if it is a plain table that happens to start with three whole numbers."""
    words = text.split()
    n_rows, n_inputs, n_outputs = map(int, words[:3])
    if len(words) != 3 + n_rows * (n_inputs + n_outputs) or not n_rows * n_inputs * n_outputs:
        if all(len(line.split()) in (0, 3) for line in text.splitlines()):
            return None
        raise ValueError(
            f"its first line promises {n_rows} rows of {n_inputs} + {n_outputs} values, as in a "
            f"FANN file, but {len(words) - 3} values follow; for a plain table, say --no-header"
        )
    X, Y = np.hsplit(np.array(words[3:], float).reshape(n_rows, -1), [n_inputs])
    is_symmetric = n_outputs > 1 and np.isin(Y, (-1, 1)).all()
    if (y := class_labels(Y.clip(0) if is_symmetric else Y)) is not None:
        return of_dataset(Dataset(X, y, source.name, "classification"))
    return of_dataset(Dataset(X, Y[:, 0] if n_outputs == 1 else Y, source.name))
