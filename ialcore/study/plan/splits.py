"""A study's splits: a data set's own, resampled ones, or a scikit-learn splitter's."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ialcore.data.dataset import Dataset
from ialcore.data.splitting import Indices, deal_folds, strata_of

OWN_SPLIT = -1  # a resampled split is numbered by its seed, and a splitter's from 0
OWN, RESAMPLED = "own", "resampled"
TEST_TO_TRAINING = 1 / 3  # a quarter of the rows is tested, three quarters shape the model
MAX_SPLIT_ROWS = 100_000_000  # of all a splitter's splits together, which are kept in memory

Splits: TypeAlias = Any  # None, a count, seeds, a splitter, or pairs of training and test rows


class Scheme(NamedTuple):
    """One data set's splits. Those of a splitter are kept in `folds`, and `key` is their hash."""

    key: str
    numbers: Sequence[int]
    splitter: str | None = None
    folds: Mapping[int, tuple[Indices, Indices]] = {}

    @property
    def test_to_training(self) -> float:
        if not self.folds:
            return TEST_TO_TRAINING
        return float(np.mean([len(test) / len(train) for train, test in self.folds.values()]))

    def two_ways(self, data: Dataset, split: int) -> tuple[Indices, Indices]:
        """All the rows that may shape a model, and the test rows."""
        if self.folds:
            return self.folds[split]
        train, validation, test = self.three_ways(data, split)
        return np.sort(np.concatenate([train, validation])), test

    def three_ways(self, data: Dataset, split: int) -> list[Indices]:
        """Training, validation and test rows. A third of a splitter's training rows validate."""
        if not self.folds:
            return data.split_rows(max(split, 0), resample=split != OWN_SPLIT)
        rows, test = self.folds[split]
        groups = data.group_numbers()
        strata = strata_of(data.y[rows], data.classify)
        validates = deal_folds(strata, 3, split, None if groups is None else groups[rows]) == 1
        if not validates.any():
            raise ValueError(f"split {split} has too few training rows to validate on")
        return [rows[~validates], rows[validates], test]


def as_seeds(name: str, seeds: int | Iterable[int]) -> Sequence[int]:
    """A count, or the seeds themselves."""
    if isinstance(seeds, Integral) and 0 < int(seeds) < 2**63:
        return range(int(seeds))
    each = list(seeds) if isinstance(seeds, Iterable) else []
    if not each or not all(isinstance(seed, Integral) and 0 <= seed < 2**63 for seed in each):
        raise ValueError(f"{name} must be a count of at least 1, or a list of seeds; got {seeds!r}")
    return list(dict.fromkeys(map(int, each)))


def is_splitter(splits: Splits) -> bool:
    return hasattr(splits, "split") and not isinstance(splits, str | bytes | type)


def repeatable(splitter: Splits, seed: int) -> Splits:
    """A copy with that seed, if it would shuffle without one."""
    if getattr(splitter, "shuffle", True) and getattr(splitter, "random_state", seed) is None:
        splitter = copy(splitter)
        splitter.random_state = seed
    return splitter


def checked_splits(splits: Splits, seed: int) -> Splits:
    """None, seeds, a list of pairs, or a splitter that gives the same splits each time."""
    as_seeds("split_seed", [seed])
    if is_splitter(splits):
        return repeatable(splits, seed)
    if isinstance(splits, type):
        raise ValueError(f"splits needs a splitter, as in {splits.__name__}(), and not its class")
    if isinstance(splits, Iterable) and not isinstance(splits, str | range):
        splits = list(splits)
        if splits and all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in splits):
            return splits
    return None if splits is None else as_seeds("splits", splits)


def pairs_of(splitter: Splits, data: Dataset) -> Iterator[tuple[Any, Any]]:
    try:
        groups = None if data.groups is None else np.asarray(data.groups)
        yield from splitter.split(data.X, data.y, groups)
    except ValueError as error:
        lacks_groups = groups is None and "groups" in str(error)
        cause = "it needs row groups, from groups= or split_by" if lacks_groups else error
        raise ValueError(
            f"splits: {type(splitter).__name__} cannot split {data.name}: {cause}"
        ) from None


def find_scheme(data: Dataset, splits: Splits, seed: int) -> Scheme:
    groups = data.group_numbers()
    if splits is None and not data.sizes:
        return Scheme(RESAMPLED, [seed])
    if splits is None:
        scheme = Scheme(OWN, [OWN_SPLIT])
        check_fold(f"{data.name}'s own split", *scheme.two_ways(data, OWN_SPLIT), groups)
        return scheme
    pairs: Iterable
    if is_splitter(splits):
        pairs = pairs_of(splits, data)
        name = re.sub(r"\s+", " ", repr(splits))
        name = name if len(name) < 120 and " at 0x" not in name else type(splits).__name__
    elif isinstance(splits[0], int):
        return Scheme(RESAMPLED, splits)
    else:
        pairs, name = splits, "a given list"
    folds: dict[int, tuple[Indices, Indices]] = {}
    digest = hashlib.sha256()
    held = 0
    for split, pair in enumerate(pairs):
        train, test = (np.arange(len(data.y))[rows] for rows in pair)
        check_fold(f"split {split} of {name}", train, test, groups)
        if (held := held + len(train) + len(test)) > MAX_SPLIT_ROWS:
            raise ValueError(f"the splits of {name} hold over {MAX_SPLIT_ROWS:,} rows in all")
        digest.update(np.concatenate([train, [-1], test, [-1]]).astype("<i8").tobytes())
        folds[split] = train, test
    if not folds:
        raise ValueError(f"{name} gives no splits")
    return Scheme(digest.hexdigest(), range(len(folds)), name, folds)


def check_fold(which: str, train: Indices, test: Indices, groups: Indices | None) -> None:
    if not len(train) or not len(test):
        raise ValueError(f"{which} has no {'test' if len(train) else 'training'} rows")
    if np.isin(test, train).any():
        raise ValueError(f"{which} tests on rows that it trains on")
    if groups is not None and np.isin(groups[test], groups[train]).any():
        raise ValueError(
            f"{which} has rows of one group on both sides; use resampled splits, or a splitter "
            "that keeps groups together, such as GroupKFold"
        )
