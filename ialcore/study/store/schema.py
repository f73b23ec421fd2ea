"""The tables of store format 2."""

import sqlite3

from ialcore.study.store.records import COSTS, FIGURES, is_count

APPLICATION_ID = 0x49414C53  # "IALS"
FORMAT = 2

MEASURES = ", ".join(
    f"{name} {'INTEGER' if is_count(name) else 'REAL'}" for name in FIGURES + COSTS
)
TABLES = f"""
CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE plans (plan TEXT UNIQUE);
CREATE TABLE datasets (id INTEGER PRIMARY KEY, name TEXT, scheme TEXT, hash TEXT, description TEXT,
    UNIQUE (name, scheme));
CREATE TABLE models (id INTEGER PRIMARY KEY, definition TEXT UNIQUE);
CREATE TABLE recipes (id INTEGER PRIMARY KEY, model INTEGER, name TEXT, asked INTEGER,
    UNIQUE (model, name));
CREATE TABLE labels (id INTEGER PRIMARY KEY, dataset INTEGER, name TEXT, kind TEXT, origin TEXT,
    proof TEXT, asked INTEGER);
CREATE TABLE trials (id INTEGER PRIMARY KEY, dataset INTEGER, model INTEGER, split INTEGER,
    seed INTEGER, UNIQUE (dataset, model, split, seed));
CREATE TABLE listings (label INTEGER, recipe INTEGER, trial INTEGER, variant TEXT, size INTEGER,
    orders TEXT, UNIQUE (label, recipe, trial, variant));
CREATE TABLE runs (trial INTEGER, groups TEXT, variant TEXT, {MEASURES},
    PRIMARY KEY (trial, groups, variant)) WITHOUT ROWID;
CREATE TABLE stages (trial INTEGER, chain TEXT, records BLOB);
CREATE INDEX stages_by_trial ON stages (trial);
CREATE TABLE curves (trial INTEGER, groups TEXT, variant TEXT, records BLOB,
    UNIQUE (trial, groups, variant));
CREATE TABLE failures (dataset TEXT, part TEXT, reason TEXT, UNIQUE (dataset, part));
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT}
"""


def create_tables(db: sqlite3.Connection) -> None:
    """Statement by statement, since a script would end the caller's transaction."""
    for statement in TABLES.split(";"):
        db.execute(statement)


def row_id(db: sqlite3.Connection, table: str, **key: object) -> int:
    """Of the row with these values, which is added if it is missing."""
    values = list(key.values())
    where = " AND ".join(f"{name} = ?" for name in key)
    if found := db.execute(f"SELECT id FROM {table} WHERE {where}", values).fetchone():
        return int(found[0])
    marks = ", ".join("?" * len(key))
    added = db.execute(f"INSERT INTO {table} ({', '.join(key)}) VALUES ({marks})", values)
    return added.lastrowid or 0
