"""CSV, TSV and whitespace tables."""

import csv
import re
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import IO

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from ialcore._utils.cpus import count_workers
from ialcore.data.spelling import is_value
from ialcore.io.tables.grid import find_grid, sample_of, usual_width
from ialcore.io.tables.source import Source
from ialcore.io.tables.table import Dialect, Expected, RawTable, folded

SPACES = " "
SEPARATORS = ("\t", ";", "|", ",", SPACES)  # of two that fit equally, the earlier is meant
SPOKEN = {"tab": "\t", r"\t": "\t", "space": SPACES}
MOST_THREADS = 4
BLOCK_CHARACTERS = 2**21
QUOTED = r'"(?:[^"]++|"")*+"'
SEVERAL_NUMBERS = re.compile(r"[-+]?[\d.]++(\s++[-+]?[\d.]++)++")

csv.field_size_limit(2**31 - 1)  # the sample's cells may be as long as any other


def single_spaced(line: str) -> str:
    return " ".join(re.findall(rf"{QUOTED}|\S+", line, re.ASCII))


def split_lines(lines: Sequence[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """Rows, and the line on which each starts; one more start ends the list."""
    if separator == SPACES:
        lines = [single_spaced(line).removeprefix("# ") for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = []
    starts = [0]
    for row in reader:
        rows.append(row)
        starts.append(reader.line_num)
    return rows, starts


def find_separator(lines: Sequence[str], usual: str | None) -> str:
    """The one that gives the most rows of one width, and leaves no runs of numbers in cells."""
    spaced_width, spaced_share = usual_width(split_lines(lines, SPACES)[0])
    all_decimal = not any(re.search(r"\D,|,\D", line) for line in lines[len(lines) // 2 :])

    def fitness(separator: str) -> float:
        rows = split_lines(lines, separator)[0]
        width, share = usual_width(rows)
        if separator == "," or (separator == "\t" and share <= spaced_share):
            # "1,5 2,5" splits evenly at commas too, and blanks that are mixed with tabs at tabs.
            inner = [row[1:-1][:50] or row[1:] for row in rows] if separator == "," else rows
            runs = [[c for c in row if SEVERAL_NUMBERS.fullmatch(c.strip())] for row in inner]
            if 2 * sum(not all(map(is_value, cells)) for cells in runs) > len(rows):
                return 0
        if width < 2 or (separator == "\t" and share < spaced_share == 1 and width <= spaced_width):
            return 0
        return share * {",": 0.7 if all_decimal else 1, SPACES: 0.6}.get(separator, 1)

    return max((usual, *SEPARATORS) if usual else SEPARATORS, key=fitness)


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
                text = re.sub(f"(?m)(^|{re.escape(separator)}) *+({QUOTED})", r"\1\2", text)
            if separator == SPACES:
                text = "\n".join(map(single_spaced, text.split("\n")))
        yield text.removesuffix("\x1a").encode()


def squeezed(block: bytes) -> bytes:
    """As `single_spaced` makes each line, but many times faster."""
    codes = np.frombuffer(b"\n" + block.replace(b"\t", b" ").rstrip() + b"\n", np.uint8)
    is_blank = codes <= ord(" ")
    if (is_blank[:-1] & is_blank[1:]).any():
        codes = codes[:-1][(codes[:-1] != ord(" ")) | ~is_blank[1:]]
        codes = codes[1:][(codes[1:] != ord(" ")) | (codes[:-1] != ord("\n"))]
    return codes.tobytes()


def is_note(row: arrow_csv.InvalidRow) -> bool:
    return bool(row.actual_columns == 1 < row.expected_columns and not is_value(row.text))


def has_stray_quotes(block: bytes, width: int) -> bool:
    """Many programs write tabs without quoting. A quote may then open in a line that is whole."""
    is_open = re.search(rb'(?m)(^|\t)"[^"\n]*+$', block)
    return bool(is_open) and all(x.count(b"\t") == width - 1 for x in block.split(b"\n") if x)


def parse(block: bytes, separator: str, names: list[str], remarks: list[str]) -> pa.Table:
    ragged: list[arrow_csv.InvalidRow] = []

    def on_ragged(row: arrow_csv.InvalidRow) -> str:
        if row.text.strip(f' \t"{separator}'):
            ragged.append(row)
        return "skip"

    # Without quotes Arrow is faster. With them, one left open would swallow this closing row.
    quoted = b'"' in block and not (separator == "\t" and has_stray_quotes(block, len(names)))
    closing = b"\n" + separator.encode() * (len(names) - 1) + b"end" if quoted else b""
    data = (squeezed(block) if separator == SPACES and not quoted else block) + closing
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
    ending = data.removesuffix(closing).rstrip() if ragged else b""
    while ragged and is_note(ragged[-1]):
        note = ragged[-1].text.rstrip().encode()
        if not ending.endswith(note):
            break
        remarks.append(f"skipped a line under the table: {ragged.pop().text[:40]!r}")
        ending = ending.removesuffix(note).rstrip()
    if ragged:
        text = ragged[0].text
        cells = ragged[0].actual_columns
        hint = "a quote may be left open" if text.count('"') % 2 else "check its separators"
        raise ValueError(f"the row {text[:60]!r} has {cells} cells, not {len(names)}; {hint}")
    if quoted and (last := table[-1][-1].as_py()) != "end":
        raise ValueError(f"a quote is left open before {last[:30]!r}")
    return table[: len(table) - quoted]


def read_delimited(source: Source, encoding: str, dialect: Dialect, expected: Expected) -> RawTable:
    lines = sample_of(source.open(encoding))
    if any("\0" in line for line in lines):
        raise ValueError("it has NUL bytes: it is not text, or is UTF-16 and needs --encoding")
    usual = expected.dialect
    separator = SPOKEN.get(dialect.separator or "", dialect.separator)
    if not separator:
        is_one_column = lines and folded(lines[0].strip('"\n')) in map(folded, expected.names)
        separator = "\t" if is_one_column else find_separator(lines, usual.separator)
    if len(separator) != 1:
        raise ValueError(f"a separator is one character, tab or space, not {separator!r}")
    rows, starts = split_lines(lines, separator)
    if separator == SPACES and len(wide := re.split(r"\s{2,}|\t", lines[0].strip())) == len(
        rows[-1]
    ):
        rows[0] = [name.strip('#" ') for name in wide]  # names with single spaces in them
    grid = find_grid(rows, dialect.header, expected)
    workers = min(MOST_THREADS, count_workers(-1))
    size = max(BLOCK_CHARACTERS, 1000 * len(lines[-1]))

    def parts() -> Iterator[pa.Table]:
        file = source.open(encoding)
        for _ in range(starts[grid.first]):
            file.readline()
        with ThreadPoolExecutor(workers) as pool:
            parsing: deque[Future[pa.Table]] = deque()
            for block in blocks(file, separator, size):
                parsing.append(pool.submit(parse, block, separator, grid.names, grid.remarks))
                if len(parsing) > workers:
                    yield parsing.popleft().result()
            yield from (future.result() for future in parsing)

    decimal = grid.facts.get("decimal") or (usual.decimal if separator == usual.separator else None)
    decimal = decimal or (";" if separator == ";" else None)
    return grid.table(source.name, parts, separator=separator, decimal=decimal)
