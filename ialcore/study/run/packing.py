"""What a worker needs: the data sets and recipes, and each split packed when it is first used."""

from collections.abc import Sequence
from functools import lru_cache
from threading import Lock
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ialcore.core import TILE_ROWS, Rows, Table, assess
from ialcore.core.threads import ThreadPool
from ialcore.data.examples import Examples
from ialcore.data.groups import Group
from ialcore.data.levels import statistics_for
from ialcore.data.packing import Packed, TrainingSet
from ialcore.data.schema import TypedColumns
from ialcore.data.targets import ClassTarget, Target, find_target
from ialcore.data.tasks import find_classes, positions_in
from ialcore.ial.deep import Reading
from ialcore.ial.ilia import VARIANTS, Learner
from ialcore.ial.screening import readings_for
from ialcore.model.recipe import Recipe, StagePlan
from ialcore.study.plan.metrics import Answers, spread_over
from ialcore.study.plan.recipes import Setup
from ialcore.study.plan.sources import Source

NEXT_TO_NOTHING = 1e-20  # the weight of a row that needs an answer, but is not scored


class TestRows(NamedTuple):
    """Rows of a class that training never saw are packed under another, and count as wrong."""

    target: Target
    y: np.ndarray  # for classes, positions in `classes`
    classes: np.ndarray | None  # of the whole data set
    strangers: float  # their share
    views: dict[int, tuple[Table, Rows]]  # targets and test rows, by the size of their table
    tiles: list[int]  # of the whole table
    places: tuple[NDArray[np.intp], NDArray[np.intp]]  # each row's among `tiles`, and within it

    def with_strangers(self, error: np.ndarray | float) -> np.ndarray | float:
        return error * (1 - self.strangers) + 100 * self.strangers

    def error(self, net: Table) -> float:
        _, error = assess(net, *self.views[net.n_rows], self.target.objective)
        return float(self.with_strangers(error))

    def answers(self, tiles: NDArray[np.float32]) -> Answers:
        """From net inputs [runs, tiles, outputs, rows]."""
        nets = tiles.transpose(0, 1, 3, 2)[:, self.places[0], self.places[1]]
        shape = nets.shape[:2]
        nets = nets.reshape(-1, nets.shape[2])
        target = self.target
        if not isinstance(target, ClassTarget):
            return Answers(self.y, target.predictions(nets).reshape(-1, *self.y.shape))
        assert self.classes is not None
        known = positions_in(self.classes, target.classes)
        predicted = known[target.positions(target.predictions(nets))].reshape(shape)
        shares = spread_over(target.probabilities(nets), known, len(self.classes))
        return Answers(self.y, predicted, self.classes, shares.reshape(*shape, -1))


class PackedSplit(NamedTuple):
    """One split, packed exactly as a lone fit would pack it, with the test rows after it."""

    packed: Packed
    recipe: Recipe
    at_a_time: int
    groups: Sequence[Group]
    test: TestRows
    readings: tuple[Reading, ...]

    def learner(self, variant: str, threads: ThreadPool) -> Learner:
        target = self.test.target
        return Learner(VARIANTS[variant], self.recipe, self.packed, target, threads, self.readings)

    def plan(self, entering: Sequence[int]) -> StagePlan:
        """Of the stage that takes these groups."""
        columns = tuple(column for group in entering for column in self.groups[group].columns)
        return StagePlan.of(Group("", columns), self.packed.schema, self.recipe)


def without_strangers(test: Examples, target: Target) -> tuple[Examples, np.ndarray]:
    if not isinstance(target, ClassTarget):
        return test, np.zeros(len(test.y), bool)
    positions = target.positions(test.y)
    return test._replace(y=target.classes[np.maximum(positions, 0)]), positions < 0


def packed_split(source: Source, split: int, setup: Setup, level: str) -> PackedSplit:
    recipe = setup.recipe
    train, validation, test = source.parts(split)
    columns = TypedColumns.of(train.frame)
    target = find_target(train.y, train.classify, recipe.outputs)
    schema = columns.schema(recipe.scaling, statistics_for(target, recipe.one_hot), train.y)
    known, is_stranger = without_strangers(test, target)
    data = TrainingSet(schema, target, [train, validation, known], columns.numbers)
    roles, _ = data.roles(recipe.members, recipe.folds, 0)  # no member uses the test rows
    data.learn_levels(roles, None)
    packed = Packed(data, roles, level=level)

    weights = np.zeros(roles.shape[1])
    weights[-len(test.y) :] = np.where(is_stranger, NEXT_TO_NOTHING, 1)
    tables = packed, packed.sample(recipe.stage_rows)
    views = {each.targets.n_rows: (each.targets, each.view(weights)) for each in tables}
    tiles = views[packed.targets.n_rows][1].tiles
    tile, row = np.divmod(packed.positions()[-len(test.y) :], TILE_ROWS)
    places = np.searchsorted(tiles, tile), row
    classes = find_classes(source.data.y) if train.classify else None
    y = test.y if classes is None else positions_in(classes, test.y)
    rows = TestRows(target, y, classes, float(is_stranger.mean()), views, tiles, places)
    readings = readings_for(packed, target, recipe, ThreadPool())
    return PackedSplit(packed, recipe, setup.at_a_time, source.groups, rows, readings)


class SplitCache:
    def __init__(self, sources: dict[str, Source], setups: dict[str, Setup], level: str) -> None:
        self.sources, self.setups, self.level = sources, setups, level
        self._lock = Lock()
        self._prepared = lru_cache(maxsize=3)(self._prepare)  # tasks come split by split

    def __reduce__(self) -> tuple[object, ...]:
        return SplitCache, (self.sources, self.setups, self.level)

    def prepared(self, dataset: str, recipe: str, split: int) -> PackedSplit:
        with self._lock:
            return self._prepared(dataset, recipe, split)

    def _prepare(self, dataset: str, recipe: str, split: int) -> PackedSplit:
        return packed_split(self.sources[dataset], split, self.setups[recipe], self.level)
