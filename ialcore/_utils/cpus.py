"""How many threads to use."""

from numbers import Integral

from joblib import cpu_count


def count_workers(n_jobs: int | None) -> int:
    """As in scikit-learn (None is 1, -1 is all), but never more than the usable CPUs."""
    if n_jobs is None or n_jobs == 1:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a whole number other than 0, got {n_jobs!r}")
    usable: int = cpu_count()
    return max(1, min(usable, n_jobs if n_jobs > 0 else usable + 1 + n_jobs))
