"""Where tasks run: on threads, or on a Dask cluster."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import lru_cache, partial
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from ialcore._utils.cpus import count_workers
from ialcore._utils.messages import optional
from ialcore.core import Watch, default_level
from ialcore.core.cpu import LEVELS
from ialcore.study.splits import SplitCache
from ialcore.study.tasks import Done, Task, run_task


class Workers(NamedTuple):
    capacity: int
    level: str  # the best that every worker runs
    submit: Callable[[SplitCache, Task], Future]


@contextmanager
def on_threads(n_jobs: int | None) -> Iterator[Workers]:
    count = count_workers(n_jobs)
    watch = Watch()
    pool = ThreadPoolExecutor(count)
    run = partial(run_task, watch=watch)
    try:
        yield Workers(count, default_level(), lambda cache, task: pool.submit(run, cache, task))
    finally:
        watch.cancel()
        pool.shutdown(cancel_futures=True)


def keep(cache: SplitCache) -> SplitCache:
    return cache


class Sealed:
    """Keeps Dask from searching a task's thousands of tuples for futures."""

    def __init__(self, content: Any) -> None:
        self.content = content


def run_sealed(cache: SplitCache, sealed: Sealed) -> Sealed:
    return Sealed(run_task(cache, sealed.content))


@contextmanager
def on_cluster(client: Any) -> Iterator[Workers]:
    """From a Dask client, or from what one can connect to."""

    @lru_cache
    def shared(cache: SplitCache) -> Future:
        # As a task's result, the data reaches each worker once, and outlives the loss of any.
        future = client.submit(keep, cache, pure=False)
        stack.callback(client.cancel, future)  # and with it all tasks, which depend on it
        return future

    def submit(cache: SplitCache, task: Task) -> Future:
        return client.submit(run_sealed, shared(cache), Sealed(task), pure=False)

    with ExitStack() as stack:
        if not hasattr(client, "submit"):
            client = optional("distributed", "dask").Client(client, set_as_default=False)
            stack.enter_context(client)
        client.wait_for_workers(1)
        threads = sum(client.nthreads().values())
        level = min(client.run(default_level).values(), key=LEVELS.index)
        yield Workers(max(threads, 16), level, submit)  # leaves work for machines that join later


def run_all(
    workers: Workers, cache: SplitCache, tasks: list[Task], record: Callable[[Done], None]
) -> None:
    """Keep the workers supplied, children before new trees, and record each result as it comes."""
    finished: SimpleQueue[Future] = SimpleQueue()
    running: set[Future] = set()
    waiting = tasks[::-1]
    while waiting or running:
        while waiting and len(running) < 2 * workers.capacity:
            future = workers.submit(cache, waiting.pop())
            running.add(future)
            future.add_done_callback(finished.put)
        try:
            future = finished.get(timeout=0.2)  # wakes for a signal that reached another thread
        except Empty:
            continue
        running.remove(future)
        result = future.result()
        done = result.content if isinstance(result, Sealed) else result
        waiting += done.children
        record(done)
