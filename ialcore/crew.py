"""Threads around calls that release the GIL."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from numbers import Integral
from typing import TypeVar

from joblib import cpu_count

from ialcore.core import Watch

T = TypeVar("T")
R = TypeVar("R")

current_watch: ContextVar[Watch | None] = ContextVar("watch", default=None)


def count_workers(n_jobs: int | None) -> int:
    """As in scikit-learn (None is 1, -1 is all), but never more than the usable CPUs."""
    if n_jobs is None or n_jobs == 1:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a whole number other than 0, got {n_jobs!r}")
    usable: int = cpu_count()
    return max(1, min(usable, n_jobs if n_jobs > 0 else usable + 1 + n_jobs))


class Crew:
    """Maps work over threads. Leaving its `with` block stops all work that holds its `watch`.

    A crew that is made within another's thread takes over that watch, so it is stopped too.
    """

    def __init__(self, n_jobs: int | None = None, watch: Watch | None = None) -> None:
        workers = count_workers(n_jobs)
        outer = current_watch.get()
        self.watch, self.pool = watch or outer or Watch(), None
        if workers > 1 and outer is None:
            self.pool = ThreadPoolExecutor(workers, "ialcore", current_watch.set, (self.watch,))

    def map(self, work: Callable[[T], R], items: Iterable[T]) -> tuple[R, ...]:
        return tuple(map(work, items) if self.pool is None else self.pool.map(work, items))

    def __enter__(self) -> "Crew":
        return self

    def __exit__(self, *_: object) -> None:
        if self.pool is not None:
            self.watch.cancel()
            self.pool.shutdown(cancel_futures=True)
