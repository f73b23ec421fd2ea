"""From the options that several commands share to the readers' settings."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import fields

from ialcore.cli.output import say_understood
from ialcore.data.readers.formats import open_table
from ialcore.data.readers.roles import Roles, Understood, understand
from ialcore.data.readers.table import Dialect, find_columns


def dialect_of(args: Namespace) -> Dialect:
    return Dialect(**{field.name: getattr(args, field.name) for field in fields(Dialect)})


def roles_of(args: Namespace) -> Roles:
    task = getattr(args, "task", None)
    return Roles(args.target or None, task, args.drop, args.keep, args.text, args.split_by)


def read_data(source: str, args: Namespace) -> Understood:
    dialect = dialect_of(args)
    found = understand(open_table(source, dialect), dialect, roles_of(args))
    say_understood(found)
    return found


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


def own_order(text: str, found: Understood, groups: dict[str, list[str]] | None) -> list[str]:
    order = []
    for item in commas(text):
        is_group = item in (groups or ())
        columns = [] if is_group else find_columns(item, found.raw.names)
        order += [item] * is_group + [c for c in columns if c not in found.features.set_aside]
    return order
