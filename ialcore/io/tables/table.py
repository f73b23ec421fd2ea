"""A file's table before its cells are interpreted, and the options that say how to read it."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from unicodedata import normalize

import pyarrow as pa

from ialcore._utils.messages import printable, unknown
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
    """What a model's own file had. It settles what a later file leaves open."""

    names: Sequence[str] = ()
    widths: Collection[int] = ()
    words: Collection[str] = ()  # its categories, in lower case
    dialect: Dialect = Dialect()


NOTHING = Expected()
NO_INPUT = "not among the file's inputs"


@contextmanager
def blaming(name: str) -> Iterator[None]:
    try:
        yield
    except (PermissionError, ImportError, MemoryError):
        raise
    except Exception as error:  # whatever a damaged file provokes, the cause is the file
        raise ValueError(f"cannot read {name}: {error}") from error


def folded(name: str) -> str:
    """Names are matched whatever their case, and with a space for an underscore."""
    return caseless(normalize("NFC", name).replace("_", " "))


@dataclass
class RawTable:
    """`parts` gives its rows, as text or as the format's own types, in the order of `names`."""

    name: str
    names: list[str]
    has_header: bool
    parts: Callable[[], Iterable[pa.Table]]
    remarks: list[str] = field(default_factory=list)
    separator: str | None = None
    decimal: str | None = None  # as its first rows prove; ";" if the separator leaves it in doubt
    is_header_short: bool = False  # and only the user can say that it is the first name it lacks
    # The rest is as the format declares.
    types: Mapping[str, str] = field(default_factory=dict)  # "number", "category" or "text"
    targets: Sequence[str] = ()
    aside: Mapping[str, str] = field(default_factory=dict)  # why a column is no feature
    task: str | None = None
    sizes: tuple[int, int, int] | None = None
    absent_is_zero: bool = False

    @classmethod
    def whole(cls, name: str, table: pa.Table, **facts: Any) -> "RawTable":
        return cls(name, unique_names(table.column_names), True, lambda: [table], **facts)

    def renamed(self, names: list[str]) -> "RawTable":
        new = dict(zip(self.names, names, strict=True))
        types = {new[name]: kind for name, kind in self.types.items() if name in new}
        aside = {new[name]: reason for name, reason in self.aside.items() if name in new}
        return replace(self, names=names, types=types, aside=aside)

    def batches(self) -> Iterator[pa.Table]:
        n_rows = 0
        with blaming(self.name):
            for part in filter(len, self.parts()):
                n_rows += len(part)
                yield part.rename_columns(self.names)
            if not n_rows:
                raise ValueError("it has no rows of data")

    def read(self) -> pa.Table:
        return pa.concat_tables(self.batches())

    def check_header(self, is_first_known: bool) -> None:
        if self.is_header_short and not is_first_known:
            raise ValueError(
                f"cannot read {self.name}: its header has {len(self.names) - 1} names, but its "
                f"rows {len(self.names)} cells; add the missing name or, if it is the first "
                "column's, give that column to --target, --keep or --drop"
            )


def unique_names(cells: Sequence[str]) -> list[str]:
    """A column without a name is called after its position, counted from 1."""
    names = [" ".join(printable(cell).split()) or f"x{j + 1}" for j, cell in enumerate(cells)]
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
