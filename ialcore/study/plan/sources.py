"""A study's data sets, each with its feature groups and its splits."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from ialcore._utils.files import stem_of
from ialcore.data.dataset import Dataset, take
from ialcore.data.examples import Examples
from ialcore.data.groups import FeatureGroups, Group, find_groups
from ialcore.io.loading import load_dataset
from ialcore.ordering.ranking import given_start
from ialcore.study.plan.splits import Scheme, Splits, find_scheme

DataSource: TypeAlias = Dataset | str | Path | tuple[Any, Any]
DataSources: TypeAlias = DataSource | Sequence[DataSource] | Mapping[str, DataSource]


class Source(NamedTuple):
    """An order is a sequence of positions in `groups`."""

    data: Dataset
    groups: Sequence[Group]
    scheme: Scheme

    def only(self, split: int) -> "Source":
        """Without the rows of a splitter's other splits, for sending to another process."""
        folds = self.scheme.folds and {split: self.scheme.folds[split]}
        return self._replace(scheme=self.scheme._replace(folds=folds))

    def start_of(self, columns: Sequence[str | int]) -> tuple[int, ...]:
        """The groups that an order's given beginning names."""
        return tuple(given_start(columns, self.groups, self.data.feature_names)) if columns else ()

    def parts(self, split: int) -> list[Examples]:
        """Training, validation and test rows."""
        data = self.data
        parts = self.scheme.three_ways(data, split)
        return [Examples.of(take(data.X, rows), data.y[rows], data.classify) for rows in parts]


class Wanted(NamedTuple):
    """A data set that is yet to be loaded, which may fail. Without a name, it keeps its own."""

    name: str | None
    shown: str  # if it cannot be loaded
    load: Callable[[], Dataset]
    feature_groups: FeatureGroups

    def source(self, splits: Splits, split_seed: int) -> Source:
        data = self.load()
        if self.name and self.name != data.name:
            data = replace(data, name=self.name)
        groups = find_groups(self.feature_groups, data.feature_names)
        return Source(data, groups, find_scheme(data, splits, split_seed))


def is_pair(data: object) -> bool:
    """(X, y), and not a tuple of two data sets."""
    if not isinstance(data, tuple) or len(data) != 2:
        return False
    return not isinstance(data[0], str | Path | Dataset)


def wanted_data(data: DataSources, feature_groups: FeatureGroups, groups: Any) -> list[Wanted]:
    """`groups` are the row groups of the only data set, or a mapping of them by name."""
    named: list[tuple[str | None, Any]]
    if isinstance(data, Mapping):
        named = [(str(name), each) for name, each in data.items()]
    elif isinstance(data, list | tuple) and not is_pair(data):
        named = [(None, each) for each in data]
    else:
        named = [(None, data)]
    if not named:
        raise ValueError("a study needs at least one data set")
    if not all(isinstance(each, Dataset | str | Path) or is_pair(each) for _, each in named):
        raise ValueError("data must be a Dataset, a name, a path or the tuple (X, y)")
    shown = [name or shown_name(each) for name, each in named]
    if isinstance(groups, str):
        raise ValueError(f"groups needs a value for each row, as in X[{groups!r}], and not a name")
    if not isinstance(groups, Mapping):
        if groups is not None and len(named) > 1:
            raise ValueError("with several data sets, groups must be a dict by their names")
        groups = {shown[0]: groups}
    for name in groups.keys() - set(shown):
        raise ValueError(f"groups names {name!r}, which is not among the data sets")

    def loader(each: DataSource, row_groups: Any) -> Callable[[], Dataset]:
        def load() -> Dataset:
            if isinstance(each, tuple):
                return Dataset(*each, groups=row_groups)
            found = each if isinstance(each, Dataset) else load_dataset(each)
            return found if row_groups is None else replace(found, groups=row_groups)

        return load

    return [
        Wanted(name, title, loader(each, groups.get(title)), feature_groups)
        for (name, each), title in zip(named, shown, strict=True)
    ]


def shown_name(data: DataSource) -> str:
    if isinstance(data, str | Path):
        return stem_of(data)
    return data.name if isinstance(data, Dataset) else Dataset.name
