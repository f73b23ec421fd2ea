"""Dealing rows at random, by strata, into splits and subsamples."""

from numbers import Integral
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ialcore.core.columns import permutation

Indices: TypeAlias = NDArray[np.intp]
RandomState: TypeAlias = int | np.random.RandomState | np.random.Generator | None


def seed_of(random_state: RandomState) -> int:
    """From anything that scikit-learn takes as a `random_state`."""
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    from sklearn.utils import check_random_state

    return int(check_random_state(random_state).randint(2**31))


def strata_of(y: np.ndarray, classify: bool) -> Indices:
    """Classes, or tenths of the first target's ranks. Of several labels, a row's rarest counts."""
    if classify and y.ndim == 2:
        y = np.where(y.any(axis=1), np.where(y, y.sum(axis=0), len(y) + 1).argmin(axis=1) + 1, 0)
    if classify and y.dtype.kind == "i" and y.min() >= 0 and y.max() < len(y):
        return np.asarray((np.bincount(y) > 0).cumsum()[y] - 1)  # far quicker on small data
    if classify:
        return np.asarray(pd.factorize(y, sort=y.dtype != object)[0])
    strata = np.empty(len(y), np.intp)
    ranked = np.argsort(y.reshape(len(y), -1)[:, 0], kind="stable")
    n_strata = max(1, min(10, len(y) // 10))
    strata[ranked] = np.arange(len(y)) * n_strata // len(y)
    return strata


def dealt(strata: Indices, seed: int) -> Indices:
    """All positions, stratum after stratum, shuffled within each."""
    shuffled = permutation(len(strata), seed_of(seed))
    keys = strata[shuffled].astype(np.min_scalar_type(strata.max()))  # small types sort by radix
    return shuffled[np.argsort(keys, kind="stable")]


def deal_folds(strata: Indices, n_folds: int, seed: int, groups: Indices | None = None) -> Indices:
    """A fold for each row, the same within a group; -1 for a class that one fold would hold."""
    if groups is not None:
        _, first_rows, groups = np.unique(groups, return_index=True, return_inverse=True)
        pairs = np.unique(np.column_stack([strata, groups]), axis=0)
        lone = pairs[np.bincount(pairs[:, 0])[pairs[:, 0]] == 1, 1]
        unit_strata = strata[first_rows]
        if len(first_rows) - len(np.unique(lone)) >= 2:
            unit_strata[lone] = strata.max() + 1 + lone
        if np.count_nonzero(np.bincount(unit_strata)[unit_strata] > 1) < 2:
            unit_strata[:] = 0  # too few groups to stratify
        return deal_folds(unit_strata, n_folds, seed)[groups]
    order = dealt(strata, seed)
    order = order[np.bincount(strata)[strata[order]] > 1]
    folds = np.full(len(strata), -1, np.intp)
    folds[order] = np.arange(len(order)) % n_folds
    return folds


def split_three_ways(strata: Indices, seed: int, groups: Indices | None = None) -> list[Indices]:
    """Training, validation and test rows, 50 / 25 / 25."""
    fold = deal_folds(strata, 4, seed, groups)
    trains = np.isin(fold, (-1, 0, 2))
    parts = [np.flatnonzero(mask) for mask in (trains, fold == 1, fold == 3)]
    if not all(map(len, parts)):
        raise ValueError(f"{len(strata)} rows are too few for training, validation and test")
    return parts


def subsample(strata: Indices, n_rows: int, seed: int) -> Indices:
    """`n_rows` positions, in order, with the strata in proportion and, if it can, every one."""
    if not isinstance(n_rows, Integral) or n_rows < 1:
        raise ValueError(f"a subsample needs at least one row, got {n_rows!r}")
    order = dealt(strata, seed)
    sizes = np.bincount(strata)
    rank = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[strata[order]]
    turn = np.where(rank == 0, -1, (rank + 0.5) / sizes[strata[order]])
    return np.sort(order[np.argsort(turn, kind="stable")[:n_rows]])
