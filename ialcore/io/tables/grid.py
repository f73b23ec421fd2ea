"""Finding the table in the first rows of a text file or sheet: its title, header and width."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence, Sized
from itertools import filterfalse, islice, pairwise
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa

from ialcore.data.headers import default_names
from ialcore.data.spelling import decimal_mark, is_gap, is_value
from ialcore.io.tables.margins import inside
from ialcore.io.tables.orange import orange_header
from ialcore.io.tables.table import Expected, RawTable, folded, unique_names

Row = Sequence[str]
Sampled = TypeVar("Sampled", bound=Sized)
SAMPLE_ROWS, FEWEST_ROWS, SAMPLE_LENGTH = 300, 60, 100_000
JUDGED_ROWS = 30
MOST_TITLES = 30


class Grid(NamedTuple):
    first: int  # the first row of data
    names: list[str]
    has_header: bool
    columns: range  # without the margins, such as a trailing separator leaves
    words: Collection[str]
    remarks: list[str]
    facts: dict[str, Any]  # for the RawTable

    def table(self, name: str, parts: Callable[[], Iterable[pa.Table]], **facts: Any) -> RawTable:
        def own() -> Iterable[pa.Table]:
            return inside(parts(), self.columns, self.words, self.remarks)

        names = [self.names[j] for j in self.columns]
        return RawTable(name, names, self.has_header, own, self.remarks, **self.facts | facts)


def filled(row: Row) -> list[str]:
    return [cell.strip() for cell in row if cell.strip()]


def sample_of(rows: Iterable[Sampled]) -> list[Sampled]:
    """The first rows, or lines, by which a table is found; fewer if they are very long."""
    sample = list(islice(rows, SAMPLE_ROWS))
    return sample[: max(FEWEST_ROWS, SAMPLE_LENGTH // max([1, *map(len, sample)]))]


def usual_width(rows: Sequence[Row]) -> tuple[int, float]:
    """The commonest number of cells (of equals, the last seen), and the share of rows with it."""
    widths = Counter(len(row) for row in reversed(rows) if any(map(str.strip, row)))
    width, count = widths.most_common(1)[0] if widths else (0, 0)
    return width, count / max(1, widths.total())


def counts_up(row: Row) -> bool:
    """As years, wavelengths or the default names of pandas do."""
    numbers = [int(cell) for cell in filled(row) if cell.isdecimal() and len(cell) < 9]
    steps = {b - a for a, b in pairwise(numbers)}
    return len(numbers) == sum(map(is_value, row)) > 2 and len(steps) == 1 and min(steps) > 0


def evidence(row: Row, below: Sequence[Row], expected: Expected) -> tuple[int, int, int, int]:
    """A row's words over values, its values, and its words that are fresh or repeated below."""
    over_values = values = fresh = repeated = 0
    n_judged = JUDGED_ROWS if len(row) < 100 else 3  # many columns are evidence enough
    for j, cell in enumerate(map(str.strip, row)):
        column = [other[j].strip() for other in below if j < len(other)]
        judged = list(islice(filterfalse(is_gap, column), n_judged))
        if is_value(cell):
            is_year = cell.isdecimal() and 1900 <= int(cell[:5]) <= 2100
            values += not is_year
        elif cell and 2 * sum(map(is_value, judged)) > len(judged):
            values += is_gap(cell)
            over_values += not is_gap(cell)
        elif not is_gap(cell):
            is_known = cell in column or cell.casefold() in expected.words
            repeated += is_known
            fresh += not is_known
    return over_values, values, fresh, repeated


def is_header(row: Row, below: Sequence[Row], expected: Expected) -> bool:
    """Names stand over numbers; over words, they never come again further down."""
    shared = {*map(folded, row)} & {*map(folded, expected.names)}
    if 2 * len(shared) > min(len(expected.names), len(filled(row))):
        return True
    over_values, values, fresh, repeated = evidence(row, below, expected)
    if counts_up(row) and len(below) > 2 and not any(map(counts_up, below[:JUDGED_ROWS])):
        is_plain = filled(row)[0] == "0" or over_values or fresh or not values
        if is_plain and not repeated:
            return True
    if over_values or any(map(is_value, row)):
        return over_values > 0 and over_values + fresh >= values
    return fresh > repeated + values


class Finder:
    """`body` holds the positions of the rows that are not empty."""

    def __init__(self, rows: Sequence[Row], expected: Expected) -> None:
        self.rows, self.expected = rows, expected
        self.width = usual_width(rows)[0]
        self.body = [i for i, row in enumerate(rows) if any(map(str.strip, row))]
        if not self.body:
            raise ValueError("it is empty")
        whole = [rows[i] for i in self.body if len(rows[i]) == self.width]
        self.used = max(len(filled(row)) for row in whole)

    def below(self, i: int) -> list[Row]:
        return [self.rows[k] for k in self.body if k > i]

    def padded(self, i: int) -> list[str]:
        """A header may lack a trailing separator, or the cell over row names."""
        row = list(self.rows[i][: self.width])
        ends_blank = not any(filled(other[self.width - 1 :]) for other in self.below(i))
        gap = [""] * (self.width - len(row))
        return row + gap if ends_blank else gap + row

    def heads(self, i: int) -> bool:
        return is_header(self.padded(i), self.below(i), self.expected)

    def fits(self, i: int) -> bool:
        row = self.rows[i]
        return len(row) >= self.width - 1 and not filled(row[self.width :])

    def is_title(self, i: int) -> bool:
        cells = filled(self.rows[i])
        is_sparse = 2 * len(cells) <= self.used and not is_value(cells[0])
        is_label = cells[0].startswith("sep=") or (cells[0].endswith(":") and len(cells) <= 2)
        return is_label or (not all(map(is_value, cells)) and (is_sparse or not self.fits(i)))

    def start(self) -> int:
        """The header, or else the first row of data."""
        start = next((i for i in self.body if not self.is_title(i)), self.body[0])
        for i in self.body[:MOST_TITLES]:  # a fuller row of names beats a title of several cells
            if i >= start and self.fits(i) and len(filled(self.rows[i])) >= self.used:
                over_values, values, _, _ = evidence(self.padded(i), self.below(i), self.expected)
                is_apart = i > start and not filled(self.rows[i - 1])
                is_names = over_values > values or (is_apart and not values)
                return i if is_names and self.heads(i) else start
        return start

    def first_data(self, start: int) -> int:
        """Without a header, a sparse row that has all its cells is data, unless it is a title."""
        for i in self.body:
            row = self.rows[i]
            is_known = row[0].strip().casefold() in self.expected.words
            if len(row) == self.width and (i >= start or filled(row[1:]) or is_known):
                return i
        return start

    def units(self, header: int) -> int | None:
        """A row under the header with words or dashes over nearly all numbers."""
        for i in [i for i in self.body if i > header][:1]:
            words = ["" if cell.strip() in ("-", "–") else cell for cell in self.rows[i]]
            n_dashes = len(filled(self.rows[i])) - len(filled(words))
            over_values, values, fresh, repeated = evidence(words, self.below(i), self.expected)
            if over_values + n_dashes > 1 and not (
                values or repeated or (fresh and not over_values)
            ):
                return i
        return None


def own_columns(head: Row, data: Sequence[Row]) -> range:
    """An empty column after the last name ends the table; what lies beyond it is notes."""
    used = [
        bool(name.strip()) or any(filled(row[j : j + 1]) for row in data)
        for j, name in enumerate(head)
    ]
    named = [j for j, name in enumerate(head) if name.strip()]
    if not named:  # a row's first cell may just be missing
        return range(len(used) - used[::-1].index(True))
    return range(used.index(True), [*used, False].index(False, named[-1]))


def find_grid(rows: Sequence[Row], header: bool | None, expected: Expected) -> Grid:
    if header is not False and (orange := orange_header(rows)):
        first, names, facts = orange
        return Grid(first, names, True, range(len(names)), expected.words, [], facts)
    finder = Finder(rows, expected)
    start = finder.start()
    width = finder.width
    remarks = []
    has_header = finder.heads(start) if header is None else header
    start = start if has_header else finder.first_data(start)
    if titles := [" ".join(filled(rows[i]))[:40] for i in finder.body if i < start]:
        remarks.append(f"skipped {len(titles)} line(s) above the table, from {titles[0]!r}")
    first = start
    head = [""] * width
    if has_header:
        first = start + 1
        head = finder.padded(start)
        head[0] = head[0].lstrip("# ") or head[0]
        if (units := finder.units(start)) is not None:
            first = units + 1
            remarks.append(f"skipped a row of units: {' '.join(filled(rows[units]))[:40]!r}")
    data = [rows[i] for i in finder.body if i >= first]
    names = unique_names(head) if has_header else list(default_names(0, width))
    columns = (
        own_columns(head, data) if has_header or width not in expected.widths else range(width)
    )
    facts = {"decimal": decimal_mark(cell for row in data[: 5000 // width + 1] for cell in row)}
    labels = [row[columns[0]].strip() for row in data if len(row) == width]
    if has_header and re.fullmatch(r"(?i)(unnamed: 0)?", head[columns[0]].strip()):
        if all(map(str.isdecimal, labels)):
            facts["aside"] = {names[columns[0]]: "the rows' numbers"}
        are_values = any(is_value(label) and not label.isdecimal() for label in labels)
        is_short = len(rows[start]) < width and bool(head[-1])
        facts["is_header_short"] = is_short and (are_values or len(set(labels)) < len(labels))
    return Grid(first, names, has_header, columns, expected.words, remarks, facts)
