"""A file's table before its cells are interpreted, and the options that say how to read it."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from ialcore._utils.messages import unknown
from ialcore.data.spelling import caseless

ColumnChoice = str | int | Iterable[str | int]  # as `find_columns` reads it


@dataclass(frozen=True)
class Dialect:
    """What a file may leave ambiguous. None means: tell from the file.

    `missing` adds marks for a missing value; `decimal` is "." or ","; `dates` is "dmy" or "mdy".
    """

    missing: Sequence[str] = ()
    header: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    dates: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        marks = self.missing if isinstance(self.missing, list | tuple) else [self.missing]
        object.__setattr__(self, "missing", tuple(str(mark).strip() for mark in marks))
        for name, choices in (("decimal", (".", ",")), ("dates", ("dmy", "mdy"))):
            if getattr(self, name) not in (None, *choices):
                raise unknown(name, getattr(self, name), choices)


class Expected(NamedTuple):
    """What a model's own file had. It settles whether a short file's first row is a header."""

    names: Sequence[str] = ()
    widths: Collection[int] = ()
    words: Collection[str] = ()  # its categories, in lower case


NOTHING = Expected()
TOTAL = re.compile(r"(?i)(grand |sub)?totals?:?|sum:?|average:?|mean:?")


def ends_in_totals(table: pa.Table) -> bool:
    """A last row that says so, alone in its column; or whose numbers are their columns' sums."""
    sums: list[bool] = []
    for column in table.columns if len(table) > 5 else ():
        last = column[-1].as_py()
        if isinstance(last, str) and TOTAL.fullmatch(last.strip()):
            is_alike = pc.equal(column.cast(pa.string()), last)
            return pc.sum(is_alike).as_py() == 1
        if len(sums) < 3 and all(sums):
            with suppress(pa.ArrowException):
                values = np.asarray(column.cast(pa.float64()))
                total = values[-1]
                sums.append(total != 0 and np.isclose(total, values[:-1].sum(), 1e-4))
    return len(sums) > 1 and all(sums)


def folded(name: str) -> str:
    """Names are matched whatever their case, and with a space for an underscore."""
    return caseless(normalize("NFC", name).replace("_", " "))


@dataclass
class RawTable:
    """`batches` gives its rows, as text or as the format's own types, in the order of `names`."""

    name: str
    names: list[str]
    has_header: bool
    batches: Callable[[], Iterator[pa.Table]]
    remarks: list[str] = field(default_factory=list)
    decimal: str | None = None  # as its first rows prove; ";" if the separator leaves it in doubt
    targets: Sequence[str] = ()  # as the format declares
    task: str | None = None
    sizes: tuple[int, int, int] | None = None
    absent_is_zero: bool = False

    @classmethod
    def whole(cls, name: str, table: pa.Table, **facts: Any) -> "RawTable":
        return cls(name, unique_names(table.column_names), True, lambda: iter([table]), **facts)

    def trimmed(self, blank: Sequence[int]) -> "RawTable":
        """Without the margins among the `blank` columns, such as a trailing separator leaves."""
        inside = [j for j in range(len(self.names)) if j not in blank]
        # Without a header, a row's first cell may just be missing.
        kept = range(inside[0] if self.has_header else 0, inside[-1] + 1)
        if len(kept) == len(self.names):
            return self

        def batches() -> Iterator[pa.Table]:
            for part in self.batches():
                for j in set(range(len(self.names))) - set(kept):
                    if any(cell.strip() for cell in part[j].unique().to_pylist()):
                        place = f"column {j + 1} of {self.name}"
                        raise ValueError(f"{place} has values only far down; name it")
                yield part.select(kept)

        return replace(self, names=[self.names[j] for j in kept], batches=batches)

    def read(self) -> pa.Table:
        parts = [part.rename_columns(self.names) for part in self.batches()]
        if not sum(map(len, parts)):
            raise ValueError(f"{self.name} has no rows of data")
        table = pa.concat_tables(parts)
        if self.targets or not ends_in_totals(table):
            return table
        self.remarks.append("set aside the last row, which holds totals")
        return table[:-1]


def unique_names(cells: Sequence[str]) -> list[str]:
    """A column without a name is called after its position, counted from 1."""
    names = [" ".join(cell.split()) or f"x{j + 1}" for j, cell in enumerate(cells)]
    seen: dict[str, int] = {}
    for position, name in enumerate(names, 1):
        if seen.setdefault(name, position) != position:
            raise ValueError(f"columns {seen[name]} and {position} are both named {name!r}")
    return names


def by_name(name: str, names: Sequence[str]) -> str | None:
    if name in names:
        return name
    alike = [each for each in names if folded(each) == folded(name)]
    return alike[0] if len(alike) == 1 else None


def find_columns(wanted: ColumnChoice, names: Sequence[str]) -> list[str]:
    """Names from names and positions. An integer counts from 0, as in Python.

    Text may list several with commas, and gives positions from 1, as in "3" or "5-9".
    """
    found = []
    for item in [wanted] if isinstance(wanted, str) or not isinstance(wanted, Iterable) else wanted:
        if not isinstance(item, str):
            if not -len(names) <= int(item) < len(names):
                raise ValueError(f"there is no column {item}: the table has {len(names)}")
            found.append(names[int(item)])
        elif (name := by_name(item, names)) is not None:
            found.append(name)
        elif "," in item:
            found += find_columns([part.strip() for part in item.strip(",").split(",")], names)
        elif all(end.isdecimal() for end in item.split("-", 1)):
            first = int(item.split("-")[0])
            last = int(item.split("-")[-1])
            if not 1 <= first <= last <= len(names):
                raise ValueError(f"there is no column {item}: positions run from 1 to {len(names)}")
            found += names[first - 1 : last]
        else:
            raise unknown("column", item, names)
    return list(dict.fromkeys(found))
