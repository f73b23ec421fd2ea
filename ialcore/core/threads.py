"""Threads around calls that release the GIL."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import TypeVar

from ialcore._utils.cpus import count_workers
from ialcore.core.watch import Watch

T = TypeVar("T")
R = TypeVar("R")

current_watch: ContextVar[Watch | None] = ContextVar("watch", default=None)


class ThreadPool:
    """Maps work over threads. Leaving its `with` block stops all work that holds its `watch`.

    A pool that is made within another's thread takes over that watch, so it is stopped too.
    """

    def __init__(self, n_jobs: int | None = None, watch: Watch | None = None) -> None:
        workers = count_workers(n_jobs)
        outer = current_watch.get()
        self.watch = watch or outer or Watch()
        self.pool = None
        if workers > 1 and outer is None:
            self.pool = ThreadPoolExecutor(workers, "ialcore", current_watch.set, (self.watch,))

    def map(self, work: Callable[[T], R], items: Iterable[T]) -> tuple[R, ...]:
        return tuple(map(work, items) if self.pool is None else self.pool.map(work, items))

    def __enter__(self) -> "ThreadPool":
        return self

    def __exit__(self, *_: object) -> None:
        if self.pool is not None:
            self.watch.cancel()
            self.pool.shutdown(cancel_futures=True)
