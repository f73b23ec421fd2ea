"""What a worker needs: the data sets and settings, and each split packed when it is first used."""

from collections.abc import Sequence
from functools import lru_cache
from threading import Lock
from typing import NamedTuple

import numpy as np

from ialcore.core import Rows, Table
from ialcore.core.threads import ThreadPool
from ialcore.data.dataset import Dataset
from ialcore.data.examples import Examples
from ialcore.data.groups import Group
from ialcore.data.levels import statistics_for
from ialcore.data.packing import Packed, TrainingSet
from ialcore.data.schema import TypedColumns
from ialcore.data.targets import Target, find_target
from ialcore.ial.deep import Reading
from ialcore.ial.screening import readings_for
from ialcore.model.recipe import Recipe, StagePlan

OWN_SPLIT = -1  # other splits are numbered by their seed


class GroupedData(NamedTuple):
    """A data set and its feature groups. An order is a sequence of positions in `groups`."""

    data: Dataset
    groups: Sequence[Group]

    def parts(self, split: int) -> list[Examples]:
        """Training, validation and test rows."""
        parts = self.data.split(max(split, 0), resample=split != OWN_SPLIT)
        return [Examples.of(X, y, self.data.classify) for X, y in parts]


class PackedSplit(NamedTuple):
    """One split, packed exactly as a lone fit would pack it, with the test rows after it."""

    packed: Packed
    target: Target
    recipe: Recipe
    plans: list[StagePlan]
    tests: dict[int, tuple[Table, Rows]]  # targets and test rows, by the size of their table
    readings: tuple[Reading, ...]


class SplitCache:
    def __init__(self, sources: dict[str, GroupedData], recipe: Recipe, level: str) -> None:
        self.sources, self.recipe, self.level = sources, recipe, level
        self._lock = Lock()
        self._prepared = lru_cache(maxsize=3)(self._prepare)  # tasks come split by split

    def __reduce__(self) -> tuple[object, ...]:
        return SplitCache, (self.sources, self.recipe, self.level)

    def prepared(self, name: str, split: int) -> PackedSplit:
        with self._lock:
            return self._prepared(name, split)

    def _prepare(self, name: str, split: int) -> PackedSplit:
        source = self.sources[name]
        recipe = self.recipe
        train, _, test = parts = source.parts(split)
        columns = TypedColumns.of(train.frame)
        target = find_target(train.y, train.classify, recipe.outputs)
        schema = columns.schema(recipe.scaling, statistics_for(target, recipe.one_hot), train.y)
        data = TrainingSet(schema, target, parts, columns.numbers)
        roles, _ = data.roles(recipe.members, recipe.folds, 0)  # no member uses the test rows
        is_test = np.arange(roles.shape[1]) >= roles.shape[1] - len(test.y)
        data.learn_levels(roles, None)
        packed = Packed(data, roles, level=self.level)
        plans = [StagePlan.of(group, schema, recipe) for group in source.groups]
        tables = packed, packed.sample(recipe.stage_rows)
        tests = {each.targets.n_rows: (each.targets, each.view(is_test)) for each in tables}
        readings = readings_for(packed, target, recipe, ThreadPool())
        return PackedSplit(packed, target, recipe, plans, tests, readings)
