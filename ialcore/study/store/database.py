"""Opening a store, and writing to it."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cache
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from platform import python_version
from typing import Any, NamedTuple

import numpy as np

from ialcore._utils import __version__
from ialcore._utils.files import FilePath
from ialcore.core.cpu import load_level
from ialcore.study.plan.sources import Source
from ialcore.study.store.format1 import migrate
from ialcore.study.store.identity import description
from ialcore.study.store.records import COSTS, EPOCH, FIGURES
from ialcore.study.store.schema import APPLICATION_ID, FORMAT, create_tables, row_id

RUN_COLUMNS = ["trial", "groups", "variant", *FIGURES, *COSTS]
VALUES_IN_A_STATEMENT = 16_000
DAMAGED = "is not a sound study store; restore it from a copy, or start a new one"
SECONDS_TO_WAIT = 120  # for another process's transaction


class Listing(NamedTuple):
    """The orders that a label stands for in one trial, a line for each, with one variant."""

    label: int
    recipe: int
    trial: int
    variant: str
    size: int
    orders: str


@cache
def libraries() -> dict[str, str]:
    found = {name: version(name) for name in ("numpy", "scipy", "pandas", "scikit-learn")}
    return {**found, "python": python_version()}


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Store:
    """A trial is one data set, split and seed of one model: a recipe or a baseline."""

    def __init__(self, connection: sqlite3.Connection, name: str) -> None:
        self.db, self.name = connection, name

    @contextmanager
    def transaction(self, mode: str = "IMMEDIATE") -> Iterator[None]:
        """A writer takes the lock first, so that what it reads still holds when it writes."""
        self.db.execute(f"BEGIN {mode}")
        with self.db:
            yield

    @contextmanager
    def reading(self) -> Iterator[None]:
        """SQLite keeps no checksums, so damage may show only when a value makes no sense."""
        try:
            yield
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise ValueError(f"{self.name} {DAMAGED} ({error})") from error

    def check_pages(self) -> None:
        with self.reading():
            if (found := self.value("PRAGMA quick_check(1)")) != "ok":
                raise ValueError(" ".join(found.split()))

    def value(self, query: str, *parameters: object) -> Any:
        row = self.db.execute(query, parameters).fetchone()
        return row and row[0]

    def format(self) -> int:
        """0 for an empty database."""
        if not self.value("SELECT 1 FROM sqlite_master"):
            return 0
        if self.value("PRAGMA application_id") != APPLICATION_ID:
            raise ValueError(f"{self.name} is a database, but not an ialcore study store")
        if (found := self.value("PRAGMA user_version")) > FORMAT:
            raise ValueError(f"{self.name} has store format {found}; it needs a newer ialcore")
        return int(found)

    def bring_up_to_date(self) -> None:
        with self.transaction():
            found = self.format()
            if found == 0:
                create_tables(self.db)
            elif found == 1:
                with self.reading():
                    migrate(self.db)
            with self.reading():  # what a study reads before it runs anything
                self.settings()
                self.next_request()

    def settings(self) -> dict[str, Any]:
        rows = self.db.execute("SELECT * FROM settings")
        return {name: json.loads(value) for name, value in rows}

    def metrics(self) -> list[str]:
        """Each is a column of the runs."""
        return [row[1] for row in self.db.execute("PRAGMA table_info(runs)")][len(RUN_COLUMNS) :]

    def admit(self, hashes: Mapping[str, str], metrics: Iterable[str], best_level: str) -> str:
        """Refuse other data under a stored name, and note the rest. Returns the CPU level."""
        settings = {"level": best_level, "ialcore": __version__, "libraries": libraries()}
        rows = [(name, json.dumps(value)) for name, value in settings.items()]
        self.db.executemany("INSERT OR IGNORE INTO settings VALUES (?, ?)", rows)
        for name, digest in hashes.items():
            self.check_data(name, digest)
        for metric in metrics:
            if metric not in self.metrics():
                self.db.execute(f"ALTER TABLE runs ADD COLUMN {quoted(metric)} REAL")
        return load_level(self.settings()["level"])[0]

    def check_data(self, name: str, digest: str) -> None:
        if self.value("SELECT 1 FROM datasets WHERE name = ? AND hash != ?", name, digest):
            raise ValueError(
                f"{self.name} was made with other data or feature groups under the name "
                f"{name!r}; its runs cannot be mixed with these, so use another name or store"
            )

    def next_request(self) -> int:
        return int(self.value("SELECT max(asked) FROM recipes") or 0) + 1

    def dataset(self, source: Source, digest: str) -> int:
        self.check_data(source.data.name, digest)
        key = {"name": source.data.name, "scheme": source.scheme.key, "hash": digest}
        found = row_id(self.db, "datasets", **key)
        described = json.dumps(description(source))
        self.db.execute("UPDATE datasets SET description = ? WHERE id = ?", [described, found])
        return found

    def model(self, definition: str, name: str, asked: int) -> tuple[int, int]:
        """The id of a recipe or a baseline, and that of its name."""
        model = row_id(self.db, "models", definition=definition)
        named = row_id(self.db, "recipes", model=model, name=name)
        self.db.execute("UPDATE recipes SET asked = ? WHERE id = ?", [asked, named])
        return model, named

    def last_definition(self, dataset: int, name: str) -> str | None:
        """Of the model that last ran on a data set under this name."""
        query = """SELECT definition FROM recipes JOIN models ON recipes.model = models.id
            WHERE name = ? AND models.id IN (SELECT model FROM trials WHERE dataset = ?)
            ORDER BY asked DESC"""
        found: str | None = self.value(query, name, dataset)
        return found

    def trial(self, dataset: int, model: int, split: int, seed: int) -> int:
        return row_id(self.db, "trials", dataset=dataset, model=model, split=split, seed=seed)

    def add_listings(self, listings: Iterable[Listing]) -> None:
        """A smaller pool leaves the larger one that it is part of."""
        self.db.executemany(
            """INSERT INTO listings VALUES (?, ?, ?, ?, ?, ?)
            ON CONFLICT (label, recipe, trial, variant) DO UPDATE
            SET size = excluded.size, orders = excluded.orders
            WHERE excluded.size >= size AND excluded.orders != orders""",
            listings,
        )

    def add_plan(self, text: str) -> None:
        self.db.execute("INSERT OR IGNORE INTO plans VALUES (?)", [text])

    def finished(self, trial: int, metrics: Iterable[str]) -> set[tuple[str, str]]:
        """The orders and variants that have been run, with all these metrics."""
        measured = "".join(f" AND {quoted(name)} IS NOT NULL" for name in metrics)
        query = f"SELECT groups, variant FROM runs WHERE trial = ?{measured}"
        return set(self.db.execute(query, [trial]))

    def add_runs(self, rows: Sequence[Sequence[object]], metrics: Sequence[str]) -> None:
        """A run that is already there takes only the metrics."""
        columns = [*RUN_COLUMNS, *map(quoted, metrics)]
        changes = ", ".join(f"{name} = excluded.{name}" for name in map(quoted, metrics))
        otherwise = f"UPDATE SET {changes}" if metrics else "NOTHING"
        # Many rows to a statement, since each statement hands the GIL to the workers. Few sizes
        # of statement, since each takes as long to compile as to run.
        start = 0
        while start < len(rows):
            most = min(len(rows) - start, VALUES_IN_A_STATEMENT // len(columns))
            size = 2 ** (most.bit_length() - 1)
            marks = ", ".join([f"({', '.join('?' * len(columns))})"] * size)
            self.db.execute(
                f"INSERT INTO runs ({', '.join(columns)}) VALUES {marks} "
                f"ON CONFLICT (trial, groups, variant) DO {otherwise}",
                list(chain.from_iterable(rows[start : start + size])),
            )
            start += size

    def add_stages(self, trial: int, kind: str, records: bytes) -> None:
        self.db.execute("INSERT INTO stages VALUES (?, ?, ?)", [trial, kind, records])

    def curves(self, trial: int, order: str, variant: str) -> np.ndarray | None:
        query = "SELECT records FROM curves WHERE trial = ? AND groups = ? AND variant = ?"
        records = self.value(query, trial, order, variant)
        with self.reading():
            return None if records is None else np.frombuffer(records, EPOCH)

    def add_curves(self, trial: int, order: str, variant: str, epochs: np.ndarray) -> None:
        row = trial, order, variant, epochs.tobytes()
        self.db.execute("INSERT OR IGNORE INTO curves VALUES (?, ?, ?, ?)", row)

    def add_failure(self, dataset: str, part: str, reason: str) -> None:
        self.db.execute("INSERT OR REPLACE INTO failures VALUES (?, ?, ?)", [dataset, part, reason])

    def forget_failure(self, dataset: str, part: str) -> None:
        self.db.execute("DELETE FROM failures WHERE dataset = ? AND part = ?", [dataset, part])


def connect(location: str | Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(location, timeout=SECONDS_TO_WAIT, isolation_level=None))


@contextmanager
def named_errors(name: str) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise OSError(f"cannot use {name}: {error}") from None
    except sqlite3.DatabaseError as error:
        raise ValueError(f"{name} {DAMAGED} ({error})") from None


@contextmanager
def opened_to_write(path: FilePath | None) -> Iterator[Store]:
    """Without a path, a temporary store."""
    name = "the study's store" if path is None else str(path)
    with named_errors(name), connect("" if path is None else Path(path).expanduser()) as db:
        store = Store(db, name)
        store.check_pages()
        store.bring_up_to_date()
        yield store


@contextmanager
def opened_to_read(path: FilePath) -> Iterator[Store]:
    """A store of an older format is migrated in a temporary copy, and stays as it is."""
    if not Path(path).expanduser().is_file():
        raise FileNotFoundError(f"there is no study store {path}")
    with named_errors(str(path)), connect(Path(path).expanduser()) as db, connect("") as copy:
        store = Store(db, str(path))
        store.check_pages()
        if store.format() < FORMAT:
            db.backup(copy)
            store = Store(copy, str(path))
            store.bring_up_to_date()
        yield store
