"""The orders that a study's rules give on one data set."""

from functools import lru_cache

from ialcore.core.threads import ThreadPool
from ialcore.data.schema import TypedColumns, announce
from ialcore.ial.recipes import THESIS
from ialcore.model.recipe import Recipe
from ialcore.ordering.ranking import REVERSED, TRAINED, rank
from ialcore.ordering.sample import Sample
from ialcore.study.plan.orderings import RANDOM, Order, Pool, Rule, canonical
from ialcore.study.plan.recipes import Setup
from ialcore.study.plan.sources import Source


def random_key(split: int, seed: int) -> int | tuple[int, ...]:
    """On the first or only split, the order is that of a lone fit with this seed."""
    return seed if split <= 0 else (seed, split, 2)


class Orders:
    """Each is computed once, from the split's training rows."""

    def __init__(self, source: Source, rules: dict[str, Rule], threads: ThreadPool) -> None:
        self.source, self.rules, self.threads = source, rules, threads
        self.positions = {group: g for g, group in enumerate(source.groups)}
        self.sample = lru_cache(maxsize=1)(self._sample)
        self.known: dict[tuple, Order] = {}
        self.pools: dict[tuple[str, int], list[Order]] = {}

    def prepare(self, split: int) -> None:
        """Raises if the data is at fault, and warns of columns that the first split sets aside."""
        columns = self.sample(split).columns
        if split == self.source.scheme.numbers[0]:
            announce(columns.header, columns.kinds)

    def start(self, label: str) -> Order:
        return self.source.start_of(self.rules[label].start)

    def _sample(self, split: int) -> Sample:
        train = self.source.parts(split)[0]
        return Sample(train, TypedColumns.of(train.frame), self.source.groups)

    def single(self, label: str, split: int, seed: int = 0, recipe: Recipe = THESIS) -> Order:
        """Of a rule that is no pool."""
        rule = self.rules[label]
        assert not isinstance(rule.then, Pool)
        trains = isinstance(rule.then, str) and rule.then.removesuffix(REVERSED) in TRAINED
        key = label, split, seed * (rule.kind == RANDOM), id(recipe) * trains
        if key not in self.known:
            sample = self.sample(split)
            ranking = rank(rule.then, sample, recipe, random_key(split, seed), self.threads)
            ranked = (self.positions[group] for group in ranking.groups)
            self.known[key] = tuple(dict.fromkeys([*self.start(label), *ranked]))
        return self.known[key]

    def of(self, label: str, split: int, seed: int, setup: Setup) -> list[Order]:
        then = self.rules[label].then
        if not isinstance(then, Pool):
            return [canonical(self.single(label, split, seed, setup.recipe), setup.at_a_time)]
        key = label, setup.at_a_time
        if key not in self.pools:
            self.pools[key] = then.orders(len(self.positions), self.start(label), setup.at_a_time)
        return self.pools[key]
