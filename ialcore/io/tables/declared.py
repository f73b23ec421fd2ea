"""Formats that declare their own columns: ARFF with KEEL's additions, Orange, LIBSVM and FANN."""

import re
from collections.abc import Sequence
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute as pc

from ialcore.data.dataset import Dataset
from ialcore.io.expansion import check_expansion
from ialcore.io.proben1 import class_labels
from ialcore.io.tables.source import Source
from ialcore.io.tables.table import RawTable, unique_names

QUOTED = r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+\""""
ARFF_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({QUOTED}|[^\s{{]+)\s*(\{{|\w+)\s*(.*)")
ARFF_CELL = re.compile(rf"\s*+((?:\d++\s++)?(?:{QUOTED})\s*+|[^,]*+),")
BEFORE_COMMENT = re.compile(rf"(?:\\.|{QUOTED}|[^%]|(?<=[^\s'\"}}])%)*+")
ARFF_TYPES = {"{": "category", "string": "text", "numeric": "number", "real": "number"}
DATE_FIELDS = {"yyyy": "%Y", "yy": "%y", "MMM": "%b", "MM": "%m", "dd": "%d", "'": ""}
DATE_FIELDS |= {"HH": "%H", "mm": "%M", "ss": "%S"}
ORANGE_TYPES = {"c": "number", "continuous": "number", "d": "category", "discrete": "category"}
ORANGE_TYPES |= {"s": "text", "string": "text", "text": "text", "t": "", "time": "", "": ""}
ORANGE_FLAGS = re.compile(r"((class|meta|ignore|weight|[cmiw]|\w+=\S+)( +|$))*+")
ORANGE_NAME = re.compile(r"(?:(?=[cmiCDST])([cmi]?)([CDST]?)([cmi]?)#)?(.*)", re.DOTALL)
LIBSVM_LINE = re.compile(r"\s*([-+.,\deE]+(?=\s|$))?(\s*\b(qid|\d+):[-+.\deE]+(?=\s|$))*\s*(#.*)?")
AS_SPARSE = "read it in Python as a sparse matrix, and pass that to fit"


def of_dataset(data: Dataset) -> RawTable:
    """Its columns, then its targets."""
    y = data.y.reshape(len(data.y), -1)
    targets = ["target"] if y.shape[1] == 1 else [f"target{k + 1}" for k in range(y.shape[1])]
    frames = pd.DataFrame(data.X), pd.DataFrame(y)
    columns = [pa.array(column) for frame in frames for _, column in frame.items()]
    table = pa.table(columns, names=[*data.feature_names, *targets])
    return RawTable.whole(data.name, table, targets=targets, task=data.task, sizes=data.sizes)


def unquoted(cell: str) -> str:
    cell = cell.strip()
    is_quoted = cell[:1] in "'\"" and re.fullmatch(QUOTED, cell)
    return re.sub(r"\\(.)", r"\1", cell[1:-1]) if is_quoted else cell


def arff_row(line: str, zeros: list[str]) -> list[str]:
    """A sparse row, such as {0 1.5, 3 red}, leaves out the cells that hold their column's zero."""
    if re.search(r",\s*+\{[\d.]++\}$", line):
        raise ValueError(f"the row {line[:60]!r} has a weight; remove the weights from the file")
    if not line.startswith("{"):
        line = line if "," in line else line.replace("\t", ",")
        return [unquoted(cell) for cell in ARFF_CELL.findall(line + ",")]
    row = zeros.copy()
    for cell in filter(None, ARFF_CELL.findall(line[1:].rpartition("}")[0] + ",")):
        position, value = cell.split(None, 1)
        row[int(position)] = unquoted(value)
    return row


def read_arff(source: Source, text: str) -> RawTable:
    """SciPy's reader refuses strings, accents, and files that quote only where they must."""
    lines = [BEFORE_COMMENT.findall(x)[0] if "%" in x else x for x in text.split("\n")]
    lines = list(filter(None, map(str.strip, lines)))
    end = next((i for i, line in enumerate(lines) if line.lower().startswith("@data")), len(lines))
    attributes = [found.groups() for line in lines[:end] if (found := ARFF_ATTRIBUTE.match(line))]
    names = unique_names([unquoted(name) for name, _, _ in attributes])
    if any(kind.lower() == "relational" for _, kind, _ in attributes):
        raise ValueError("it is ARFF with relational attributes, which are tables within a table")
    zeros = [arff_row(rest[:-1], [])[0] if kind == "{" else "0" for _, kind, rest in attributes]
    n_rows = len(lines) - end
    check_expansion(source.size, AS_SPARSE, n_rows * len("".join(zeros)), n_rows * len(names))
    rows = [arff_row(line, zeros) for line in lines[end + 1 :]]
    for line, row in zip(lines[end + 1 :], rows, strict=True):
        if len(row) != len(names):
            raise ValueError(f"the row {line[:60]!r} does not have {len(names)} values")
    columns = {}
    types = {}
    for j, (name, (_, kind, rest)) in enumerate(zip(names, attributes, strict=True)):
        columns[name] = pa.array([None if row[j] == "?" else row[j] for row in rows], pa.string())
        types[name] = ARFF_TYPES.get(kind.lower(), "")
        form = re.sub("|".join(DATE_FIELDS), lambda field: DATE_FIELDS[field[0]], unquoted(rest))
        if kind.lower() == "date" and re.fullmatch(r"(%\w|[-/.:T ])+", form):
            columns[name] = pc.strptime(columns[name], form, "s")
    lists = re.findall(r"(?im)^@(in|out)puts?\s+(.*)", "\n".join(lines[:end]))
    keel = {side.lower(): arff_row(named, []) for side, named in lists}
    targets = keel.get("out") or [name for name in names if name not in keel.get("in", names)]
    aside = {
        name: "not among the file's inputs" for name in names if name not in keel.get("in", names)
    }
    facts = {"types": types, "targets": targets or names[-1:], "aside": aside}
    return RawTable.whole(source.name, pa.table(columns), decimal=".", **facts)


def orange_header(rows: Sequence[Sequence[str]]) -> tuple[int, list[str], dict[str, Any]] | None:
    """Its number of lines, the names, and what it declares; None if it is not Orange's.

    Types and flags stand on two further lines, or before the names, as in "cD#species".
    """
    names, kinds, flags = ([cell.strip() for cell in row] for row in [*rows, [], [], []][:3])
    is_typed = (any(map(ORANGE_TYPES.get, kinds)) or "class" in flags) and all(
        k in ORANGE_TYPES or " " in k for k in kinds
    )
    n_lines = 3 if is_typed and len(rows) > 3 and all(map(ORANGE_FLAGS.fullmatch, flags)) else 1
    if n_lines == 1:
        marked = [ORANGE_NAME.findall(name)[0] for name in names]
        marks = [first + kind + last for first, kind, last, name in marked if name]
        if sum(map(len, marks)) < 2:  # a lone letter may be part of a name, as in "C# skill"
            return None
        names, kinds, flags = map(
            list, zip(*[(n, k.lower(), a + b) for a, k, b, n in marked], strict=True)
        )
    names = unique_names(names)
    roles = {
        name: {word[0] for word in own.split() if "=" not in word}
        for name, own in zip(names, flags, strict=False)
    }
    return (
        n_lines,
        names,
        {
            "types": {
                name: ORANGE_TYPES.get(kind, "category")
                for name, kind in zip(names, kinds, strict=False)
            },
            "targets": [name for name, own in roles.items() if "c" in own],
            "aside": {
                name: "not among the file's inputs" for name, own in roles.items() if own - {"c"}
            },
        },
    )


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
