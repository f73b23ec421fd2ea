"""A category of many levels as a few numbers: each level's rank, count and mean targets.

A training row must not read a mean that its own target went into, or the network would learn to
trust the means too much. So each mean is also taken without each fold of the rows.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ialcore.data.encoding import SOFT_LIMIT, Statistics
from ialcore.data.losses import Floats
from ialcore.data.schema import LEVEL_FOLDS
from ialcore.data.splitting import Indices
from ialcore.data.targets import Target

LEAST_PRIOR, MOST_PRIOR = 1.0, 100.0
MOST_MEANS = 16  # of more outputs, those that vary most
RANKS, RANKED_ROWS = 32, 30  # the commonest levels with so many rows get a rank of their own


def statistics_for(target: Target, most_one_hot: int) -> Statistics | None:
    n_means = min(MOST_MEANS, len(target.distinct_codes))
    return Statistics(most_one_hot, 2 + n_means) if most_one_hot else None


def softly_clipped(z: Floats) -> Floats:
    return z / np.sqrt(1 + np.square(z / SOFT_LIMIT))


class LevelRows(NamedTuple):
    """The rows that the statistics are taken from."""

    folds: Indices
    weights: Floats
    deviations: Floats  # [means, rows]: the targets less their means, times the weights

    @classmethod
    def of(cls, targets: NDArray[np.float32], folds: Indices, weights: Floats) -> "LevelRows":
        """`targets` are [rows, outputs], as they are encoded."""
        varied = np.sort(np.argsort(-targets.var(axis=0), kind="stable")[:MOST_MEANS])
        values = targets.T[varied].astype(float, order="C")
        values -= np.average(values, axis=1, weights=weights)[:, None]
        return cls(folds, weights, values * weights)

    def lookups(self, positions: np.ndarray, n_levels: int) -> Floats:
        """[1 + LEVEL_FOLDS, slots] for one column: ranks, counts, then each target's means."""
        n_slots = n_levels + 2
        cells = np.nan_to_num(positions + 2).astype(np.intp) + self.folds * n_slots

        def by_fold(values: Floats) -> Floats:
            sums = np.bincount(cells, values, LEVEL_FOLDS * n_slots)
            return np.asarray(sums, float).reshape(LEVEL_FOLDS, n_slots)

        def without_folds(sums: Floats) -> Floats:
            total = sums.sum(axis=0)
            return np.vstack([total, total - sums])

        in_fold = by_fold(self.weights)
        counts = without_folds(in_fold)
        shares = in_fold / in_fold.sum()
        label_free = ranks(counts[0]), log_counts(counts[0])
        parts = [np.tile(values, (1 + LEVEL_FOLDS, 1)) for values in label_free]
        for deviations in self.deviations:
            sums = without_folds(by_fold(deviations))
            prior = prior_rows(
                sums[0], counts[0], np.sum(deviations**2 / np.maximum(self.weights, 1e-300))
            )
            means = sums / (counts + prior)
            parts.append(standardised(means, shares))
        return np.hstack(parts)


def prior_rows(sums: Floats, counts: Floats, squares: float) -> float:
    """A mean is shrunk as if its level had so many more rows, of the overall mean.

    That is the variance within levels over that between them, by an analysis of variance.
    """
    is_seen = counts > 0
    n_levels = np.count_nonzero(is_seen)
    total = counts.sum()
    explained = np.sum(sums[is_seen] ** 2 / counts[is_seen])
    within = (squares - explained) / max(1, total - n_levels)
    between = (explained - (n_levels - 1) * within) / max(1, total - np.sum(counts**2) / total)
    return (
        max(LEAST_PRIOR, within / between) if between * MOST_PRIOR > max(0, within) else MOST_PRIOR
    )


def ranks(counts: Floats) -> Floats:
    """From 0 to 1. On this input, a learned curve gives each common level values of its own."""
    common = np.argsort(-counts, kind="stable")[: RANKS - 1]
    common = common[counts[common] >= RANKED_ROWS]
    values = np.ones(len(counts))
    values[common] = np.arange(len(common)) / max(1, len(common))
    return values


def log_counts(counts: Floats) -> Floats:
    logs = np.log1p(counts)
    logs[1] = np.log(2)  # the slot of levels that were seen once or never
    mean = np.average(logs, weights=counts)
    deviation = np.sqrt(np.average(np.square(logs - mean), weights=counts))
    return softly_clipped((logs - mean) / (deviation + 0.3))  # near-equal counts stay near 0


def standardised(means: Floats, shares: Floats) -> Floats:
    """Later rows get a deviation of 1, but not much more than training rows have.

    Where levels are row groups, training rows see almost none, and so later rows get none either.
    """
    in_training = np.sqrt((shares * np.square(means[1:])).sum())
    later = np.sqrt((shares * np.square(means[0])).sum())
    if later < 1e-12:
        return np.zeros_like(means)
    means[0] *= min(1, 1.25 * in_training / later)
    return softly_clipped(means / later)
