"""CSV, TSV and whitespace tables."""

import csv
import re
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import IO

import pyarrow as pa
from charset_normalizer import from_bytes
from pyarrow import compute as pc
from pyarrow import csv as arrow_csv

from ialcore._utils.cpus import count_workers
from ialcore.data.spelling import is_value
from ialcore.io.tables.grid import find_grid, usual_width
from ialcore.io.tables.table import Dialect, Expected, RawTable, folded

SPACES = " "
SEPARATORS = ("\t", ";", "|", ",", SPACES)  # of two that fit equally, the earlier is meant
SPOKEN = {"tab": "\t", r"\t": "\t", "space": SPACES}
MOST_THREADS = 4
SAMPLE_LINES = 300
BLOCK_CHARACTERS = 2**21


def encoding_of(path: Path) -> str:
    with path.open("rb") as file:
        blocks = iter(lambda: file.read(2**18), b"")
        telling = next((block for block in blocks if not block.isascii()), b"") + file.readline()
    known = ["utf_8", "utf_16", "cp1252"]
    match = from_bytes(telling + b" " * (len(telling) % 2), cp_isolation=known, threshold=1).best()
    if match is None:
        raise ValueError("it is not text in UTF-8, UTF-16 or Windows-1252; give its --encoding")
    return "utf-8-sig" if match.encoding == "utf_8" else match.encoding


def split_lines(lines: Sequence[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """Rows, and the line on which each starts; one more start ends the list."""
    if separator == SPACES:
        lines = [" ".join(line.split()).removeprefix("# ") for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = []
    starts = [0]
    for row in reader:
        rows.append(row)
        starts.append(reader.line_num)
    return rows, starts


def find_separator(lines: Sequence[str]) -> str:
    def fitness(separator: str) -> float:
        try:
            rows = split_lines(lines, separator)[0]
        except csv.Error:
            return 0
        width, share = usual_width(rows)
        # "1,5 2,5" splits evenly at commas too, but leaves pairs of numbers in its cells.
        joined = sum(
            any(re.fullmatch(r"\d+(\s+-?\d+)+", c.strip()) for c in row[1:-1] or row[1:])
            for row in rows
        )
        if width < 2 or (separator == "," and 2 * joined > len(rows)):
            return 0
        return share * {",": 0.7 if all_decimal else 1, SPACES: 0.6}.get(separator, 1)

    all_decimal = not any(re.search(r"\D,|,\D", line) for line in lines[len(lines) // 2 :])
    return max(SEPARATORS, key=fitness)


def blocks(file: IO[str], separator: str, size: int) -> Iterator[bytes]:
    """Whole rows as UTF-8, in the plain form that Arrow reads."""
    while text := file.read(size) + file.readline():
        if '"' in text:
            more = [text]
            quotes = text.count('"')
            while quotes % 2 and (line := file.readline()):  # a quoted cell may span lines
                more.append(line)
                quotes += line.count('"')
            text = "".join(more)
            if ' "' in text and separator != SPACES:  # Arrow takes a quote after a space for text
                text = re.sub(f'(?m)(^|{re.escape(separator)}) +"', r'\1"', text)
        if separator == SPACES:
            text = "\n".join(" ".join(line.split()) for line in text.split("\n"))
        yield text.removesuffix("\x1a").encode()


def is_note(row: arrow_csv.InvalidRow) -> bool:
    return bool(row.actual_columns == 1 < row.expected_columns and not is_value(row.text))


def parse(block: bytes, separator: str, names: list[str], remarks: list[str]) -> pa.Table:
    ragged: list[arrow_csv.InvalidRow] = []

    def on_ragged(row: arrow_csv.InvalidRow) -> str:
        if row.text.strip(f' \t"{separator}'):
            ragged.append(row)
        return "skip"

    # Without quotes Arrow is faster. With them, one left open would swallow this closing row.
    quoted = b'"' in block
    closing = b"\n" + separator.encode() * (len(names) - 1) + b"end" if quoted else b""
    data = block + closing
    reading = arrow_csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False)
    parsing = arrow_csv.ParseOptions(
        delimiter=separator,
        quote_char=quoted and '"',
        newlines_in_values=quoted,
        invalid_row_handler=on_ragged,
    )
    types = dict.fromkeys(names, pa.string())
    as_text = arrow_csv.ConvertOptions(column_types=types, check_utf8=False)
    table = arrow_csv.read_csv(pa.py_buffer(data or b"\n"), reading, parsing, as_text)
    ending = block.rstrip() if ragged else b""
    while ragged and is_note(ragged[-1]):
        note = ragged[-1].text.rstrip().encode()
        if not ending.endswith(note):
            break
        remarks.append(f"skipped a line under the table: {ragged.pop().text[:40]!r}")
        ending = ending.removesuffix(note).rstrip()
    if ragged:
        text = ragged[0].text
        cells = ragged[0].actual_columns
        hint = "; a quote may be left open" if text.count('"') % 2 else ""
        raise ValueError(f"the row {text[:60]!r} has {cells} cells, not {len(names)}{hint}")
    if quoted and (last := table[-1][-1].as_py()) != "end":
        raise ValueError(f"a quote is left open before {last[:30]!r}")
    return without_empty_rows(table[: len(table) - quoted])


def without_empty_rows(table: pa.Table) -> pa.Table:
    empty = None
    for column in reversed(table.columns):
        is_blank = pc.or_(pc.equal(column, ""), pc.utf8_is_space(column))
        empty = is_blank if empty is None else pc.and_(empty, is_blank)
        if not pc.any(empty).as_py():
            return table
    return table.filter(pc.invert(empty))


def read_delimited(path: Path, encoding: str, dialect: Dialect, expected: Expected) -> RawTable:
    with path.open(encoding=encoding) as file:
        lines = list(islice(file, SAMPLE_LINES))
    if any("\0" in line for line in lines):
        raise ValueError("it is not a table in a known format, or is UTF-16 and needs --encoding")
    separator = SPOKEN.get(dialect.separator or "", dialect.separator)
    if not separator:
        is_one_column = lines and folded(lines[0].strip('"\n')) in map(folded, expected.names)
        separator = "\t" if is_one_column else find_separator(lines)
    if len(separator) != 1:
        raise ValueError(f"a separator is one character, tab or space, not {separator!r}")
    rows, starts = split_lines(lines, separator)
    if separator == SPACES and len(wide := re.split(r"\s{2,}", lines[0].strip())) == len(rows[-1]):
        rows[0] = [name.strip('#" ') for name in wide]  # names with single spaces in them
    grid = find_grid(rows, dialect.header, expected)
    workers = min(MOST_THREADS, count_workers(-1))
    size = max(BLOCK_CHARACTERS, 1000 * len(lines[-1]))

    def batches() -> Iterator[pa.Table]:
        with path.open(encoding=encoding) as file, ThreadPoolExecutor(workers) as pool:
            try:
                for _ in range(starts[grid.first]):
                    file.readline()
                parsing: deque[Future[pa.Table]] = deque()
                for block in blocks(file, separator, size):
                    parsing.append(pool.submit(parse, block, separator, grid.names, grid.remarks))
                    if len(parsing) > workers:
                        yield parsing.popleft().result()
                yield from (future.result() for future in parsing)
            except ValueError as error:
                raise ValueError(f"cannot read {path.name}: {error}") from None

    decimal = grid.decimal or (";" if separator == ";" else None)
    table = RawTable(path.name, grid.names, grid.has_header, batches, grid.remarks, decimal)
    return table.trimmed(grid.blank)
