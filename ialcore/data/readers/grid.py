"""Finding the table in the first rows of a text file or sheet: its title, header and width."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ialcore.data.frames import default_names
from ialcore.data.readers.spelling import decimal_mark, is_gap, is_value
from ialcore.data.readers.table import folded, unique_names

Row = Sequence[str]
JUDGED_ROWS = 60


class Grid(NamedTuple):
    first: int  # the first row of data
    names: list[str]
    has_header: bool
    blank: list[int]  # columns with neither a name nor, in these rows, a value
    decimal: str | None
    remarks: list[str]


def filled(row: Row) -> list[str]:
    return [cell for cell in row if cell.strip()]


def usual_width(rows: Sequence[Row]) -> tuple[int, float]:
    """The commonest number of cells (of equals, the last seen), and the share of rows with it."""
    widths = Counter(len(row) for row in reversed(rows) if filled(row))
    width, count = widths.most_common(1)[0] if widths else (0, 0)
    return width, count / max(1, widths.total())


def is_header(row: Row, below: Sequence[Row], known: Sequence[str]) -> bool:
    """Names stand over numbers; over words, they never come again further down."""
    cells = [cell.strip() for cell in row]
    if 2 * len({*map(folded, cells)} & {*map(folded, known)}) > min(len(known), len(filled(row))):
        return True
    if len(filled(row)) > 2 and filled(cells)[:-1] == [str(j) for j in range(len(filled(row)) - 1)]:
        return True  # the default names of pandas
    named = unnamed = fresh = repeated = 0
    for j, cell in enumerate(cells):
        column = [other[j].strip() for other in below if j < len(other) and not is_gap(other[j])]
        judged = column[:JUDGED_ROWS]
        if not cell or (not judged and is_gap(cell)):
            continue
        if is_value(cell):
            unnamed += not (cell.isdigit() and 1900 <= int(cell) <= 2100)  # a year can be a name
        elif 2 * sum(map(is_value, judged)) > len(judged):
            named, unnamed = named + (not is_gap(cell)), unnamed + is_gap(cell)
        else:
            fresh, repeated = fresh + (cell not in column), repeated + (cell in column)
    if named or any(map(is_value, cells)):
        return named > 0 and named + fresh >= unnamed
    return fresh > repeated + unnamed


def find_grid(rows: Sequence[Row], header: bool | None, known: Sequence[str]) -> Grid:
    """`known` are names that a header is expected to have."""
    width = usual_width(rows)[0]
    body = [i for i, row in enumerate(rows) if filled(row)]
    if not body:
        raise ValueError("it is empty")
    used = max(len(filled(rows[i])) for i in body if len(rows[i]) == width)

    def fits(row: Row) -> bool:
        """A header may lack the cell over row names, or have trailing separators."""
        return len(row) >= width - 1 and not filled(row[width:]) and not row[0].startswith("sep=")

    def is_title(i: int) -> bool:
        cells = filled(rows[i])
        is_sparse = 2 * len(cells) <= used and not any(map(is_value, cells[:1]))
        return not all(map(is_value, cells)) and (is_sparse or not fits(rows[i]))

    def heads(i: int) -> bool:
        return is_header(padded(i), [rows[k] for k in body if k > i], known)

    def padded(i: int) -> list[str]:
        row = list(rows[i][:width])
        ends_blank = not any(filled(rows[k][width - 1 :]) for k in body if k > i)
        gap = [""] * (width - len(row))
        return row + gap if ends_blank else gap + row

    start = next((i for i in body if not is_title(i)), body[0])
    following = next((i for i in body if i > start), None)
    if (
        following is not None
        and len(rows[start]) < width == len(rows[following])
        and heads(following)
    ):
        start = following  # a title that only looked like a short header
    has_header = heads(start) if header is None else header
    if not has_header:  # then a sparse row with all its cells is data
        start = next(
            (i for i in body if len(rows[i]) == width and (i >= start or len(filled(rows[i])) > 1)),
            start,
        )
    head = padded(start) if has_header else [""] * width
    head[0] = head[0].lstrip("# ") or head[0]
    data = [rows[i] for i in body if i >= start + has_header]
    blank = [
        j
        for j in range(width)
        if not head[j].strip() and not any(filled(r[j : j + 1]) for r in data)
    ]
    names = unique_names(head) if has_header else list(default_names(0, width))
    titles = [" ".join(filled(rows[i]))[:40] for i in body if i < start]
    remarks = (
        [f"skipped {len(titles)} line(s) above the table, from {titles[0]!r}"] if titles else []
    )
    decimal = decimal_mark(cell for row in data[: 20_000 // width + 1] for cell in row)
    return Grid(start + has_header, names, has_header, blank, decimal, remarks)
