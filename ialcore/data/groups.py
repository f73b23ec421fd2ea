"""Groups of columns that enter a model together."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import NamedTuple, TypeAlias

from ialcore._utils.messages import unknown
from ialcore.data.schema import Schema
from ialcore.data.spelling import spelled

ColumnList: TypeAlias = Iterable[str | int]  # names, or positions from 0
FeatureGroups: TypeAlias = Mapping[str, ColumnList] | Iterable[ColumnList] | None


class Group(NamedTuple):
    name: str
    columns: tuple[int, ...]

    def inputs(self, schema: Schema) -> list[int]:
        return [i for column in self.columns for i in schema.inputs[column]]


def position_of(column: object, positions: Mapping[str, int]) -> int:
    """From a name or a position. A whole number that is no position may be a label, as 2023 is."""
    is_whole = isinstance(column, Integral) and not isinstance(column, bool)
    if is_whole and column in range(len(positions)):
        return int(spelled(column))
    if spelled(column) in positions:
        return positions[spelled(column)]
    if is_whole:
        last = len(positions) - 1
        raise ValueError(f"there is no column {column}: positions run from 0 to {last}")
    raise unknown("column", column, positions)


def named_groups(wanted: FeatureGroups, names: Sequence[str]) -> list[Group]:
    """The groups of a mapping from names to columns, or of a list of lists of columns."""
    if isinstance(wanted, str) or not isinstance(wanted, Iterable):
        raise ValueError("feature_groups must map names to columns, or be a list of column lists")
    positions = {name: position for position, name in enumerate(names)}
    groups = []
    owner: dict[int, str] = {}
    for label, members in wanted.items() if isinstance(wanted, Mapping) else enumerate(wanted):
        members = [members] if isinstance(members, str | Integral) else members
        columns = tuple(position_of(member, positions) for member in members)
        if not columns:
            raise ValueError(f"feature group {label!r} is empty")
        name = str(label) if isinstance(wanted, Mapping) else "+".join(names[j] for j in columns)
        for column in columns:
            if column in owner:
                raise ValueError(
                    f"feature groups overlap: {names[column]!r} is in "
                    f"{owner[column]!r} and {name!r}"
                )
            owner[column] = name
        groups.append(Group(name, columns))
    return groups


def find_groups(wanted: FeatureGroups, names: Sequence[str]) -> list[Group]:
    """All groups, by their first column; a column that no group names is a group of its own."""
    groups = [] if wanted is None else named_groups(wanted, names)
    taken = {column for group in groups for column in group.columns}
    singles = [Group(name, (j,)) for j, name in enumerate(names) if j not in taken]
    if not groups:
        return singles
    for name in {group.name for group in groups} & {group.name for group in singles}:
        raise ValueError(f"feature group {name!r} has the name of a column outside it")
    return sorted(groups + singles, key=lambda group: min(group.columns))
