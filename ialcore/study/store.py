"""The SQLite store of a study. See docs/formats.md."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any

import numpy as np
import pandas as pd

from ialcore._utils import __version__
from ialcore._utils.files import FilePath
from ialcore.core.cpu import load_level
from ialcore.data.frames import Frame
from ialcore.data.kinds import Category
from ialcore.data.schema import TypedColumns
from ialcore.model.recipe import Recipe
from ialcore.study.splits import GroupedData
from ialcore.study.tasks import Done, Order, order_text

APPLICATION_ID = 0x49414C53  # "IALS"
FORMAT = 1

KEY = "dataset TEXT, split INTEGER, seed INTEGER"
FIGURES = """validation_loss REAL, validation_error REAL, test_error REAL, units INTEGER,
    direct_seconds REAL, direct_epochs INTEGER, direct_candidates INTEGER,
    pool_seconds REAL, pool_epochs INTEGER, pool_candidates INTEGER"""
SCHEMA = f"""
BEGIN;
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE datasets (dataset TEXT PRIMARY KEY, hash TEXT, description TEXT);
CREATE TABLE orderings ({KEY}, ordering TEXT, groups TEXT);
CREATE INDEX by_label ON orderings (dataset, split, seed, ordering);
CREATE TABLE runs ({KEY}, groups TEXT, variant TEXT, {FIGURES},
    PRIMARY KEY (dataset, split, seed, groups, variant)) WITHOUT ROWID;
CREATE TABLE stages ({KEY}, chain TEXT, path INTEGER, stage INTEGER, "group" INTEGER, gain REAL,
    {FIGURES}, UNIQUE (dataset, split, seed, chain, path));
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
COMMIT;
"""


def describe(source: GroupedData) -> dict[str, Any]:
    data = source.data
    return {
        "task": data.task,
        "rows": len(data.y),
        "sizes": data.sizes and list(map(int, data.sizes)),
        "groups": [[group.name, list(group.columns)] for group in source.groups],
    }


def readings(X: np.ndarray | pd.DataFrame) -> list[list[str]]:
    """The columns that are read otherwise than their type says, each with its kind."""
    frame = Frame.of(X)
    columns = TypedColumns.of(frame)
    dtypes = pd.DataFrame(frame.rows(slice(1)).dense()).dtypes
    found = []
    for name, kind, dtype in zip(columns.header.names, columns.kinds, dtypes, strict=True):
        is_levels = isinstance(kind, Category) and (dtype == "category" or kind.sorts == ("word",))
        if getattr(kind, "limits", None) or (dtype.kind == "O" and not is_levels):
            found.append([name, kind.name])
    return found


def data_hash(source: GroupedData) -> str:
    data = source.data
    digest = hashlib.sha256(json.dumps(describe(source)).encode())
    X = data.X if isinstance(data.X, pd.DataFrame) else Frame.of(data.X).dense()
    for table in (X, data.y, np.asarray([] if data.groups is None else data.groups)):
        for _, column in pd.DataFrame(table, copy=False).items():
            if column.dtype.kind in "biuf":
                digest.update(column.to_numpy("<f8", na_value=np.nan).tobytes())
            else:
                kind = isinstance(column.dtype, pd.CategoricalDtype)
                digest.update(json.dumps([kind, *map(str, column)]).encode())
    if interpreted := readings(X):
        digest.update(json.dumps(interpreted).encode())
    return digest.hexdigest()


class Store:
    def __init__(self, connection: sqlite3.Connection, name: str) -> None:
        self.db, self.name = connection, name
        is_new = not self.db.execute("SELECT 1 FROM sqlite_master").fetchone()
        if is_new:
            self.db.executescript(SCHEMA)
        if self.db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise ValueError(f"{name} is a database, but not an ialcore study store")
        if (found := self.db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
            raise ValueError(f"{name} has store format {found}; it needs a newer ialcore")

    def settings(self) -> dict[str, Any]:
        return {
            name: json.loads(value) for name, value in self.db.execute("SELECT * FROM settings")
        }

    def datasets(self) -> dict[str, dict[str, Any]]:
        rows = self.db.execute("SELECT * FROM datasets ORDER BY rowid")
        return {name: {**json.loads(text), "hash": digest} for name, digest, text in rows}

    def admit(self, sources: Mapping[str, GroupedData], recipe: Recipe, best_level: str) -> str:
        """Record a study's settings, or check them against the stored ones. Returns the level."""
        settings = {"recipe": asdict(recipe), "level": best_level, "ialcore": __version__}
        libraries = {name: version(name) for name in ("numpy", "scipy", "pandas", "scikit-learn")}
        settings["libraries"] = {**libraries, "python": python_version()}
        advice = "; its runs cannot be mixed with these, so use another store"
        with self.db:
            rows = [(name, json.dumps(value)) for name, value in settings.items()]
            self.db.executemany("INSERT OR IGNORE INTO settings VALUES (?, ?)", rows)
            stored = self.settings()
            if stored["ialcore"] != settings["ialcore"]:
                raise ValueError(f"{self.name} was made by ialcore {stored['ialcore']}{advice}")
            known = {**asdict(Recipe()), **stored["recipe"]}  # a setting that it lacks was off
            wanted = json.loads(json.dumps(settings["recipe"]))
            if odd := [key for key, value in wanted.items() if known[key] != value]:
                name = stored["recipe"]["name"]
                detail = f"the {name} recipe" if "name" in odd else f"another recipe.{odd[0]}"
                raise ValueError(f"{self.name} was made with {detail}{advice}")
            for name, source in sources.items():
                row = name, data_hash(source), json.dumps(describe(source))
                self.db.execute("INSERT OR IGNORE INTO datasets VALUES (?, ?, ?)", row)
                if self.datasets()[name]["hash"] != row[1]:
                    raise ValueError(
                        f"{self.name} was made with other data or feature groups under the name "
                        f"{name!r}{advice}"
                    )
            return load_level(stored["level"])[0]

    def forget(self, dataset: str, label: str) -> None:
        """Drop a label that may have changed its meaning, for every split and seed."""
        self.db.execute(
            "DELETE FROM orderings WHERE dataset = ? AND ordering = ?", (dataset, label)
        )

    def label(self, key: tuple[str, int, int], orders: Mapping[str, Sequence[Order]]) -> None:
        """Note what each label means now. Runs are keyed on orders, and stay as they are."""
        where = "dataset = ? AND split = ? AND seed = ? AND ordering = ?"
        for label, each in orders.items():
            self.db.execute(f"DELETE FROM orderings WHERE {where}", (*key, label))
            rows = ((*key, label, order_text(order)) for order in each)
            self.db.executemany("INSERT INTO orderings VALUES (?, ?, ?, ?, ?)", rows)

    def finished(self, key: tuple[str, int, int]) -> set[tuple[str, str]]:
        query = "SELECT groups, variant FROM runs WHERE dataset = ? AND split = ? AND seed = ?"
        return set(self.db.execute(query, key))

    def record(self, done: Done) -> None:
        """One transaction, so that a run is never stored without its stages."""
        with self.db:
            for table, rows in (("stages", done.stages), ("runs", done.runs)):
                # Many rows to a statement: each statement hands the GIL to the workers.
                for start in range(0, len(rows), 1000):
                    some = rows[start : start + 1000]
                    marks = ", ".join([f"({', '.join('?' * len(some[0]))})"] * len(some))
                    values = [value for row in some for value in row]
                    self.db.execute(f"INSERT OR IGNORE INTO {table} VALUES {marks}", values)

    def table(self, query: str) -> pd.DataFrame:
        return pd.concat(pd.read_sql_query(query, self.db, chunksize=20_000), ignore_index=True)


@contextmanager
def opened(path: FilePath | None) -> Iterator[Store]:
    """Without a path, a temporary store."""
    name = "the study's store" if path is None else str(path)
    try:
        location = "" if path is None else Path(path).expanduser()
        with closing(sqlite3.connect(location, timeout=60)) as connection:
            yield Store(connection, name)
    except sqlite3.OperationalError as error:
        raise OSError(f"cannot use {name}: {error}") from None
    except sqlite3.DatabaseError as error:
        raise ValueError(f"{name} is not a sound study store: {error}") from None
