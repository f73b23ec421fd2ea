"""Carrying out a request: what fails is recorded with its reason, and the rest goes on."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from itertools import product

from ialcore._utils.messages import warn
from ialcore._utils.progress import Report
from ialcore.core.threads import ThreadPool
from ialcore.study.plan.request import Request
from ialcore.study.plan.sources import Source
from ialcore.study.run.baselines import Fit
from ialcore.study.run.missing import Entry
from ialcore.study.run.orders import Orders
from ialcore.study.run.packing import SplitCache
from ialcore.study.run.records import WHOLE, Done, Failure, metric_part, reason_of
from ialcore.study.run.tasks import Task
from ialcore.study.run.workers import Workers, as_finished
from ialcore.study.store.database import Store
from ialcore.study.store.identity import data_hash
from ialcore.study.store.reading import Selection

TASKS_FOR_A_WORKER = 8  # at least, of the work that is left


def loaded(request: Request) -> tuple[dict[str, Source], dict[str, Exception]]:
    """The data sets by name, and why any cannot be loaded or split. Refuses what cannot be run."""
    sources: dict[str, Source] = {}
    errors: dict[str, Exception] = {}
    for wanted in request.data:
        try:
            source = wanted.source(request.splits, request.split_seed)
        except Exception as error:
            errors[wanted.shown] = error
            continue
        if sources.setdefault(source.data.name, source) is not source:
            raise ValueError(f"two data sets are named {source.data.name!r}; give each a name")
    if not sources:
        raise next(iter(errors.values()))
    if not errors:
        request.check_metrics(sources.values())
    request.check_size(sources.values())
    request.check_curves(sources, errors)
    return sources, errors


class Session:
    def __init__(self, request: Request, store: Store, workers: Workers, report: Report) -> None:
        self.request, self.store, self.workers, self.report = request, store, workers, report
        self.errors: dict[tuple[str, str], Exception] = {}
        self.n_done = self.n_wanted = self.n_fits = 0

    def fail(self, dataset: str, part: str, error: Exception) -> None:
        if (dataset, part) not in self.errors:
            self.errors[dataset, part] = error
            self.store.add_failure(dataset, part, reason_of(error))

    def run(
        self, sources: dict[str, Source], errors: dict[str, Exception], n_jobs: int | None
    ) -> tuple[Selection, SplitCache]:
        request = self.request
        store = self.store
        for name, error in errors.items():
            self.fail(name, WHOLE, error)
        hashes = {}
        for name, source in sources.items():
            try:
                hashes[name] = data_hash(source)
            except Exception as error:
                self.fail(name, WHOLE, error)
        with store.transaction():
            metrics = [metric.name for metric in request.metrics]
            level = store.admit(hashes, metrics, self.workers.level)
            asked = store.next_request()
        entries = {}
        for entry in self.ordered(sources, hashes, n_jobs):
            with store.transaction():
                entries[entry.enter(asked)] = entry
                self.start_afresh(entry)

        cache = SplitCache(sources, request.setups, level)
        tasks = [task for entry in entries.values() for task in entry.tasks]
        fits = [fit for entry in entries.values() for fit in entry.fits]
        self.n_wanted = sum(int(task.wanted.sum()) for task in tasks)
        self.n_fits = sum(len(fit.trials) for fit in fits)
        self.n_wanted += self.n_fits
        self.report(0, self.n_wanted)
        self.train(cache, tasks)
        self.fit(cache, fits)

        listings = {dataset: entry.listings for dataset, entry in entries.items()}
        parts = {(name, part) for name in [*sources, *errors] for part in self.parts(metrics)}
        return Selection(listings, metrics, parts, request.plan), cache

    def ordered(
        self, sources: dict[str, Source], hashes: dict[str, str], n_jobs: int | None
    ) -> list[Entry]:
        """A rule that fails on every data set is a mistake in the request, so it is raised."""
        entries = []
        with ThreadPool(n_jobs) as threads:
            for name, digest in hashes.items():
                try:
                    orders = Orders(sources[name], self.request.rules, threads)
                    entries.append(Entry(self.request, orders, self.store, digest))
                except Exception as error:
                    self.fail(name, WHOLE, error)
        for label, cause in entries[0].broken.items() if entries else ():
            if all(label in entry.broken for entry in entries):
                if type(cause) is not ValueError:
                    raise cause
                raise ValueError(
                    f"orderings: {label!r} fails on {entries[0].name}: {cause}"
                ) from cause
        return entries

    def parts(self, metrics: Iterable[str] = ()) -> list[str]:
        """Of each data set, those that may fail."""
        models = [f"recipe {name}" for name in self.request.setups]
        models += [f"baseline {name}" for name in self.request.baselines]
        rules = [f"ordering {label}" for label in self.request.rules]
        return [
            WHOLE,
            *rules,
            *models,
            *(metric_part(name, of) for name in metrics for of in models),
        ]

    def start_afresh(self, entry: Entry) -> None:
        """What failed before is tried again."""
        for part in self.parts():
            self.store.forget_failure(entry.name, part)
        for part, metric in product(entry.redefined, self.store.metrics()):
            self.store.forget_failure(entry.name, metric_part(metric, part))
        for label, error in entry.broken.items():
            self.fail(entry.name, f"ordering {label}", error)
        for name, error in entry.unsuited.items():
            self.fail(entry.name, f"baseline {name}", error)
        if self.request.plan:
            self.store.add_plan(self.request.plan)

    def record(self, done: Done) -> None:
        """One transaction, so that a run is never stored without its stages."""
        with self.store.transaction():
            for stages in done.stages:
                self.store.add_stages(*stages)
            self.store.add_runs(done.runs, [metric.name for metric in done.metrics])
            for failure in done.failures:
                self.store.add_failure(*failure)
            if done.error is not None:
                self.fail(done.dataset, done.part, done.error)
        self.n_done += len(done.runs)
        self.report(self.n_done, self.n_wanted)

    def train(self, cache: SplitCache, tasks: Sequence[Task]) -> None:
        """Children go before new trees, so that few are waiting at a time."""
        waiting = list(tasks)[::-1]

        def submit(task: Task) -> Future:
            left = self.n_wanted - self.n_fits - self.n_done
            fair = left // (TASKS_FOR_A_WORKER * self.workers.capacity)
            return self.workers.submit(cache, task._replace(fair_runs=fair))

        for done in as_finished(self.workers.capacity, submit, waiting):
            waiting += done.children
            self.record(done)

    def fit(self, cache: SplitCache, fits: Sequence[Fit]) -> None:
        """Baseline by baseline, so that one which kills its process takes no other along."""
        for name in self.request.baselines:
            if own := [fit for fit in fits if fit.name == name]:
                for done in self.fitted(cache, own):
                    self.record(done)

    def fitted(self, cache: SplitCache, fits: Sequence[Fit]) -> Iterator[Done]:
        """If the workers themselves fail, so does each fit that they have not finished."""
        finished = set()
        try:
            for done in self.workers.fit(cache, fits):
                finished |= {row[0] for row in done.runs}
                yield done
        except Exception as error:
            for fit in fits:
                if fit.trials[0] not in finished:
                    self.fail(fit.dataset, fit.part, error)


def warn_of(failures: Iterable[Failure]) -> None:
    for dataset, part, reason in failures:
        warn(
            f"{dataset} failed: {reason}"
            if part == WHOLE
            else f"{part} failed on {dataset}: {reason}"
        )
