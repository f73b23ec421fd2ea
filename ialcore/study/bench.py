"""What a worker needs: the data sets and settings, and each split packed when it is first used."""

from collections.abc import Sequence
from functools import lru_cache
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from ialcore.core import Rows, Table
from ialcore.data.dataset import Dataset
from ialcore.data.encoding import Survey
from ialcore.data.examples import Examples
from ialcore.data.groups import Group
from ialcore.data.packing import Packed
from ialcore.data.targets import Target
from ialcore.itid import Step
from ialcore.recipes import Recipe

OWN_SPLIT = -1  # other splits are numbered by their seed


class Subject(NamedTuple):
    """A data set and its feature groups. An order is a sequence of positions in `groups`."""

    data: Dataset
    groups: Sequence[Group]

    def parts(self, split: int) -> list[Examples]:
        """Training, validation and test rows."""
        parts = self.data.split(max(split, 0), resample=split != OWN_SPLIT)
        return [Examples.of(X, y, self.data.classify) for X, y in parts]


class Prepared(NamedTuple):
    """One split, packed exactly as a lone fit would pack it, with the test rows after it."""

    packed: Packed
    target: Target
    recipe: Recipe
    steps: list[Step]
    tests: dict[int, tuple[Table, Rows]]  # targets and test rows, by the size of their table


class Bench:
    def __init__(self, subjects: dict[str, Subject], recipe: Recipe, level: str) -> None:
        self.subjects, self.recipe, self.level = subjects, recipe, level
        self._lock = Lock()
        self._prepared = lru_cache(maxsize=3)(self._prepare)  # tasks come split by split

    def __reduce__(self) -> tuple[Any, ...]:
        return Bench, (self.subjects, self.recipe, self.level)

    def prepared(self, name: str, split: int) -> Prepared:
        with self._lock:
            return self._prepared(name, split)

    def _prepare(self, name: str, split: int) -> Prepared:
        subject = self.subjects[name]
        train, validation, test = parts = subject.parts(split)
        recipe = self.recipe
        encoding = Survey(train.frame).encoding(recipe.scaling)
        target = Target.of(train.y, train.classify, recipe.outputs)
        roles = train.deal(recipe.members, recipe.folds, 0, validation)
        is_test = np.arange(roles.shape[1] + len(test.y)) >= roles.shape[1]
        roles = np.pad(roles, ((0, 0), (0, len(test.y))))  # no member uses the test rows
        sources = [part.source(encoding, target) for part in parts]
        packed = Packed(sources, encoding, target, roles, level=self.level)
        steps = [Step.of(group, encoding, recipe) for group in subject.groups]
        tables = packed, packed.sample(recipe.stage_rows)
        tests = {each.targets.n_rows: (each.targets, each.view(is_test)) for each in tables}
        return Prepared(packed, target, recipe, steps, tests)
