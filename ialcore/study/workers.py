"""Where tasks run: on threads, or on a Dask cluster."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from queue import Empty, SimpleQueue
from typing import Any, Protocol

from ialcore._utils.cpus import count_workers
from ialcore._utils.messages import optional
from ialcore.core import Watch, default_level
from ialcore.core.cpu import LEVELS
from ialcore.study.splits import SplitCache
from ialcore.study.tasks import Done, Task, run_task


class Workers(Protocol):
    def capacity(self) -> int: ...
    def level(self) -> str: ...
    def submit(self, cache: SplitCache, task: Task) -> Any: ...
    def close(self) -> None: ...


class Threads:
    def __init__(self, n_jobs: int | None) -> None:
        self.count, self.watch = count_workers(n_jobs), Watch()
        self.pool = ThreadPoolExecutor(self.count)

    def capacity(self) -> int:
        return self.count

    def level(self) -> str:
        return default_level()

    def submit(self, cache: SplitCache, task: Task) -> Any:
        return self.pool.submit(run_task, cache, task, self.watch)

    def close(self) -> None:
        self.watch.cancel()
        self.pool.shutdown(cancel_futures=True)


def keep(cache: SplitCache) -> SplitCache:
    return cache


class Cluster:
    def __init__(self, scheduler: Any) -> None:
        self.exit = ExitStack()
        self.client, self.cache = scheduler, None
        if isinstance(scheduler, str) or not hasattr(scheduler, "submit"):
            distributed = optional("distributed", "dask")
            self.client = self.exit.enter_context(
                distributed.Client(scheduler, set_as_default=False)
            )
        self.client.wait_for_workers(1)
        self.threads = sum(self.client.nthreads().values())

    def capacity(self) -> int:
        return max(self.threads, 16)  # leaves work for machines that join later

    def level(self) -> str:
        """The best level that every worker runs."""
        return str(min(self.client.run(default_level).values(), key=LEVELS.index))

    def submit(self, cache: SplitCache, task: Task) -> Any:
        # As a task's result, the data reaches each worker once, and outlives the loss of any.
        if self.cache is None:
            self.cache = self.client.submit(keep, cache, pure=False)
        return self.client.submit(run_sealed, self.cache, Sealed(task), pure=False)

    def close(self) -> None:
        if self.cache is not None:
            self.client.cancel(self.cache)  # and with it all tasks, which depend on it
        self.exit.close()


class Sealed:
    """Keeps Dask from searching a task's thousands of tuples for futures."""

    def __init__(self, content: Any) -> None:
        self.content = content


def run_sealed(cache: SplitCache, sealed: Sealed) -> Sealed:
    return Sealed(run_task(cache, sealed.content))


@contextmanager
def open_workers(n_jobs: int | None, scheduler: Any) -> Iterator[Workers]:
    workers: Workers = Threads(n_jobs) if scheduler is None else Cluster(scheduler)
    try:
        yield workers
    finally:
        workers.close()


def run_all(
    workers: Workers, cache: SplitCache, tasks: Iterator[Task], record: Callable[[Done], None]
) -> None:
    """Keep the workers supplied, children before new trees, and record each result as it comes."""
    finished: SimpleQueue[Any] = SimpleQueue()
    children: list[Task] = []
    running: set[Any] = set()
    while True:
        while len(running) < 2 * workers.capacity():
            task = children.pop() if children else next(tasks, None)
            if task is None:
                break
            future = workers.submit(cache, task)
            running.add(future)
            future.add_done_callback(finished.put)
        if not running:
            return
        try:
            future = finished.get(timeout=0.2)  # wakes for a signal that reached another thread
        except Empty:
            continue
        running.remove(future)
        result = future.result()
        done = result.content if isinstance(result, Sealed) else result
        children += done.children
        record(done)
