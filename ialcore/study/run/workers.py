"""Where the work runs: on this machine's threads and processes, or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from ialcore._utils.cpus import count_workers
from ialcore._utils.messages import optional
from ialcore.core import Watch, default_level
from ialcore.core.cpu import LEVELS
from ialcore.study.run.baselines import Fit, fit_baseline
from ialcore.study.run.curves import Replay, replayed
from ialcore.study.run.packing import SplitCache
from ialcore.study.run.records import Done
from ialcore.study.run.tasks import Task, run_task


class Local:
    """Networks train on threads. Baselines may hold the GIL, so they get joblib's processes."""

    def __init__(self, n_jobs: int | None) -> None:
        self.capacity = count_workers(n_jobs)
        self.level = default_level()
        self.watch = Watch()
        self.pool = ThreadPoolExecutor(self.capacity)

    def submit(self, cache: SplitCache, task: Task) -> Future:
        return self.pool.submit(run_task, cache, task, self.watch)

    def fit(self, cache: SplitCache, fits: Sequence[Fit]) -> Iterator[Done]:
        parallel = Parallel(min(self.capacity, len(fits)), return_as="generator_unordered")
        sources = (cache.sources[fit.dataset].only(fit.split) for fit in fits)
        yield from parallel(map(delayed(fit_baseline), sources, fits))

    def replay(self, cache: SplitCache, run: Replay) -> np.ndarray:
        return replayed(cache, run)

    def close(self) -> None:
        self.watch.cancel()
        self.pool.shutdown(cancel_futures=True)


class Sealed:
    """Keeps Dask from searching thousands of tuples for futures."""

    def __init__(self, content: Any) -> None:
        self.content = content


def keep(cache: SplitCache) -> SplitCache:
    return cache


def run_sealed(cache: SplitCache, sealed: Sealed) -> Any:
    work = sealed.content
    if isinstance(work, Fit):
        return fit_baseline(cache.sources[work.dataset], work)
    return replayed(cache, work) if isinstance(work, Replay) else run_task(cache, work)


class Cluster:
    """From a Dask client, or from what one can connect to. `level` is the best that all run."""

    def __init__(self, client: Any, stack: ExitStack) -> None:
        if not hasattr(client, "submit"):
            client = optional("distributed", "dask").Client(client, set_as_default=False)
            stack.enter_context(client)
        self.client = client
        self.shared: Future | None = None
        client.wait_for_workers(1)
        self.capacity = max(sum(client.nthreads().values()), 16)  # for machines that join later
        self.level = min(client.run(default_level).values(), key=LEVELS.index)

    def submit(self, cache: SplitCache, work: Task | Fit | Replay) -> Future:
        if self.shared is None:
            # As a task's result, the data reaches each worker once, and outlives the loss of any.
            self.shared = self.client.submit(keep, cache, pure=False)
        future: Future = self.client.submit(run_sealed, self.shared, Sealed(work), pure=False)
        return future

    def fit(self, cache: SplitCache, fits: Sequence[Fit]) -> Iterator[Done]:
        return as_finished(self.capacity, lambda fit: self.submit(cache, fit), list(fits)[::-1])

    def replay(self, cache: SplitCache, run: Replay) -> np.ndarray:
        return np.asarray(self.submit(cache, run).result())

    def close(self) -> None:
        if self.shared is not None:
            self.client.cancel(self.shared)  # and with it all tasks, which depend on it


Workers = Local | Cluster


@contextmanager
def working(n_jobs: int | None, scheduler: object) -> Iterator[Workers]:
    with ExitStack() as stack:
        workers = Local(n_jobs) if scheduler is None else Cluster(scheduler, stack)
        stack.callback(workers.close)
        yield workers


def as_finished(capacity: int, submit: Callable[[Any], Future], waiting: list) -> Iterator[Done]:
    """Keep the workers supplied from the end of `waiting`, which the caller may change."""
    finished: SimpleQueue[Future] = SimpleQueue()
    running: set[Future] = set()
    while waiting or running:
        while waiting and len(running) < 2 * capacity:
            future = submit(waiting.pop())
            running.add(future)
            future.add_done_callback(finished.put)
        try:
            future = finished.get(timeout=0.2)  # wakes for a signal that reached another thread
        except Empty:
            continue
        running.remove(future)
        yield future.result()
