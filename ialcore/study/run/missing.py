"""Entering a request in the store, and finding the work that the store lacks."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import product

import numpy as np

from ialcore.ial.ilia import VARIANTS
from ialcore.study.plan import baselines
from ialcore.study.plan.orderings import BASELINE, CONVENTIONAL, FUNCTION, GIVEN, Order
from ialcore.study.plan.request import Request
from ialcore.study.run.baselines import Fit
from ialcore.study.run.orders import Orders
from ialcore.study.run.tasks import Task
from ialcore.study.store.database import Listing, Store
from ialcore.study.store.labels import Label, conventional_label
from ialcore.study.store.records import order_text


class Entry:
    """One data set's part of a request. Rules may be slow, so they run before it takes the lock."""

    def __init__(self, request: Request, orders: Orders, store: Store, digest: str) -> None:
        self.request, self.orders, self.store, self.digest = request, orders, store, digest
        self.source = orders.source
        self.name = self.source.data.name
        self.metrics = request.metrics_for(self.source)
        self.text = cache(order_text)
        self.listings: list[Listing] = []
        self.tasks: list[Task] = []
        self.fits: list[Fit] = []
        self.unsuited: dict[str, Exception] = {}  # baselines
        self.redefined: list[str] = []  # baselines whose name stood for another estimator
        self.kinds: dict[str | None, list[str]] = {}  # variants, by their kind of chain
        for variant in request.variants:
            self.kinds.setdefault(VARIANTS[variant].chain, []).append(variant)
        self.rules = dict(request.rules) if any(self.kinds) else {}
        self.broken: dict[str, Exception] = {}  # rules
        for split in self.source.scheme.numbers if self.kinds else ():
            self.order(split)

    def order(self, split: int) -> None:
        """A rule that fails on one split is left out on all."""
        self.orders.prepare(split)
        for label in list(self.rules):
            try:
                for setup, seed in product(self.request.setups.values(), self.request.seeds):
                    self.orders.of(label, split, seed, setup)
            except Exception as error:
                self.broken[label] = error
                del self.rules[label]

    def order_on(self, label: str, split: int) -> str:
        return order_text(self.orders.single(label, split))

    def enter(self, asked: int) -> int:
        """Returns the data set's id."""
        store = self.store
        self.dataset = store.dataset(self.source, self.digest)
        self.labels = {CONVENTIONAL: conventional_label().enter(store.db, self.dataset, asked)}
        for name, rule in self.rules.items():
            first = [self.source.groups[group].name for group in self.orders.start(name)]
            label = Label(name, rule.kind, rule.described(first))
            order_on = partial(self.order_on, name)
            if rule.kind in (FUNCTION, GIVEN):
                proof = {str(split): order_on(split) for split in self.source.scheme.numbers}
                label = label._replace(proof=proof)
            self.labels[name] = label.enter(store.db, self.dataset, asked, order_on)
        planned = set()  # two names may stand for one model
        for name, setup in self.request.setups.items() if self.kinds else ():
            model, named = store.model(setup.definition, name, asked)
            for split, seed in product(self.source.scheme.numbers, self.request.seeds):
                trial = store.trial(self.dataset, model, split, seed)
                orders = {label: self.orders.of(label, split, seed, setup) for label in self.rules}
                store.add_listings(self.listed(named, trial, orders))
                if model not in planned:
                    self.add_tasks((name, split, seed, trial), orders)
            planned.add(model)
        for name, estimators in self.request.baselines.items():
            try:
                estimator = baselines.for_task(estimators, self.source.data.classify)
                definition = baselines.baseline_definition(estimator, self.source.data.task)
            except Exception as error:
                self.unsuited[name] = error
            else:
                self.add_baseline(name, estimator, definition, asked, planned)
        return self.dataset

    def listed(self, named: int, trial: int, orders: dict[str, list[Order]]) -> Sequence[Listing]:
        found = []
        for label, each in (orders | {CONVENTIONAL: [()]}).items():
            lines = "\n".join(map(self.text, each))
            for variant in self.request.variants:
                if (VARIANTS[variant].chain is None) == (label == CONVENTIONAL):
                    found.append(
                        Listing(self.labels[label], named, trial, variant, len(each), lines)
                    )
        self.listings += found
        return found

    def finished(self, trial: int) -> set[tuple[str, str]]:
        return self.store.finished(trial, [metric.name for metric in self.metrics])

    def add_tasks(self, place: tuple[str, int, int, int], orders: dict[str, list[Order]]) -> None:
        """One for each kind of chain."""
        done = self.finished(place[-1])
        distinct = sorted({order for each in orders.values() for order in each})
        for kind, variants in self.kinds.items():
            own = distinct if kind else [()]
            wanted = np.ones((len(own), len(variants)), bool)
            if done and own:
                wanted[:] = [[(self.text(o), name) not in done for name in variants] for o in own]
            if (is_left := wanted.any(axis=1)).any():
                left = np.array(own, np.int32)[is_left]
                task = Task(self.name, *place, self.metrics, variants, left, wanted[is_left])
                self.tasks.append(task)

    def add_baseline(
        self,
        name: str,
        estimator: baselines.Estimator,
        definition: str,
        asked: int,
        planned: set[int],
    ) -> None:
        store = self.store
        label = Label(name, BASELINE, baselines.described(estimator))
        labelled = label.enter(store.db, self.dataset, asked)
        if store.last_definition(self.dataset, name) != definition:
            self.redefined.append(f"baseline {name}")
        model, named = store.model(definition, name, asked)
        takes_seed = bool(baselines.seed_settings(estimator, 0))
        for split in self.source.scheme.numbers:
            seeds = self.request.seeds
            trials = {seed: store.trial(self.dataset, model, split, seed) for seed in seeds}
            found = [Listing(labelled, named, trial, BASELINE, 1, "") for trial in trials.values()]
            store.add_listings(found)
            self.listings += found
            left = {seed: trial for seed, trial in trials.items() if not self.finished(trial)}
            for seed, own in shared_fits(left, takes_seed) if model not in planned else ():
                self.fits.append(Fit(self.name, name, estimator, split, seed, own, self.metrics))
        planned.add(model)


def shared_fits(trials: dict[int, int], takes_seed: bool) -> Iterator[tuple[int, list[int]]]:
    """Seeds, each with the trials that its fit serves."""
    if takes_seed:
        yield from ((seed, [trial]) for seed, trial in trials.items())
    elif trials:
        yield 0, list(trials.values())
