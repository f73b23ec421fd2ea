"""From the options that several commands share to the readers' settings."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import fields

import numpy as np
import pyarrow as pa

from ialcore.cli.output import say_contents
from ialcore.data.timeline import times_from
from ialcore.io.tables.columns import ColumnReader
from ialcore.io.tables.formats import open_table
from ialcore.io.tables.roles import Contents, Roles, interpret
from ialcore.io.tables.table import Dialect, find_columns


def dialect_of(args: Namespace) -> Dialect:
    return Dialect(**{field.name: getattr(args, field.name) for field in fields(Dialect)})


def roles_of(args: Namespace) -> Roles:
    task = getattr(args, "task", None)
    return Roles(args.target or None, task, args.drop, args.keep, args.text, args.split_by)


def read_data(source: str, args: Namespace) -> Contents:
    dialect = dialect_of(args)
    found = interpret(open_table(source, dialect), dialect, roles_of(args))
    say_contents(found)
    return found


def times_in(table: pa.Table, reader: ColumnReader, name: str) -> np.ndarray:
    cells = reader.cells(table, name)
    times = times_from(cells)
    reader.styles[name] = cells.style
    return times


def commas(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def named_columns(pairs: Sequence[str], flag: str, names: Sequence[str]) -> dict[str, list[str]]:
    """From options of the form NAME=COLUMNS."""
    found: dict[str, list[str]] = {}
    for pair in pairs:
        name, _, columns = pair.partition("=")
        if not name or not columns or name in found:
            raise ValueError(f"{flag} takes NAME=COLUMNS, each name once; got {pair!r}")
        found[name] = find_columns(columns, names)
    return found


def feature_groups(
    args: Namespace, names: Sequence[str], used: Sequence[str]
) -> dict[str, list[str]] | None:
    """Positions are the file's; columns that are not `used` as features drop out."""
    groups = named_columns(args.group, "--group", names)
    return {name: [c for c in columns if c in used] for name, columns in groups.items()} or None


def own_order(text: str, found: Contents, groups: dict[str, list[str]] | None) -> list[str]:
    order = []
    for item in commas(text):
        if groups and item in groups:
            order.append(item)
        else:
            columns = find_columns(item, found.raw.names)
            order += [c for c in columns if c not in found.features.set_aside]
    return order
