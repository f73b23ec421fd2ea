"""Weka's ARFF, dense or sparse, with KEEL's lists of inputs and outputs.

SciPy's reader refuses strings, accents, and files that quote only where they must.
"""

import re

import pyarrow as pa
from pyarrow import compute as pc

from ialcore.io.expansion import AS_SPARSE, check_expansion
from ialcore.io.tables.source import Source
from ialcore.io.tables.table import NO_INPUT, RawTable, unique_names

QUOTED = r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+\""""
ARFF_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({QUOTED}|[^\s{{]+)\s*(\{{|\w+)\s*(.*)")
ARFF_CELL = re.compile(rf"\s*+((?:\d++\s++)?(?:{QUOTED})\s*+|[^,]*+),")
BEFORE_COMMENT = re.compile(rf"(?:\\.|{QUOTED}|[^%]|(?<=[^\s'\"}}])%)*+")
TYPES = {"{": "category", "string": "text"}
TYPES |= dict.fromkeys(["numeric", "real", "integer"], "number")
DATE_FIELDS = {"yyyy": "%Y", "yy": "%y", "MMM": "%b", "MM": "%m", "dd": "%d", "'": ""}
DATE_FIELDS |= {"HH": "%H", "mm": "%M", "ss": "%S"}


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


def column_of(cells: list[str], kind: str, details: str) -> pa.Array:
    """Text, unless the attribute is a date whose format can be translated."""
    column = pa.array([None if cell == "?" else cell for cell in cells], pa.string())
    form = re.sub("|".join(DATE_FIELDS), lambda field: DATE_FIELDS[field[0]], unquoted(details))
    is_dated = kind == "date" and re.fullmatch(r"(%\w|[-/.:T ])+", form)
    return pc.strptime(column, form, "s") if is_dated else column


def read_arff(source: Source, text: str) -> RawTable:
    lines = [BEFORE_COMMENT.findall(x)[0] if "%" in x else x for x in text.split("\n")]
    lines = list(filter(None, map(str.strip, lines)))
    end = next((i for i, line in enumerate(lines) if line.lower().startswith("@data")), len(lines))
    head, body = lines[:end], lines[end + 1 :]
    attributes = [found for line in head if (found := ARFF_ATTRIBUTE.match(line))]
    names = unique_names([unquoted(found[1]) for found in attributes])
    kinds = [found[2].lower() for found in attributes]
    if "relational" in kinds:
        raise ValueError("it is ARFF with relational attributes, which are tables within a table")

    zeros = [arff_row(found[3][:-1], [])[0] if found[2] == "{" else "0" for found in attributes]
    check_expansion(source.size, AS_SPARSE, len(body) * len("".join(zeros)), len(body) * len(names))
    rows = [arff_row(line, zeros) for line in body]
    for line, row in zip(body, rows, strict=True):
        if len(row) != len(names):
            raise ValueError(f"the row {line[:60]!r} does not have {len(names)} values")
    columns = [
        column_of([row[j] for row in rows], kind, attributes[j][3]) for j, kind in enumerate(kinds)
    ]

    lists = re.findall(r"(?im)^@(in|out)puts?\s+(.*)", "\n".join(head))
    keel = {side.lower(): arff_row(named, []) for side, named in lists}
    inputs = set(keel.get("in", names))
    others = [name for name in names if name not in inputs]
    return RawTable.whole(
        source.name,
        pa.table(columns, names=names),
        decimal=".",
        types={name: TYPES.get(kind, "") for name, kind in zip(names, kinds, strict=True)},
        targets=keel.get("out") or others or names[-1:],
        aside=dict.fromkeys(others, NO_INPUT),
    )
