"""A category of many levels as a few numbers: each level's rank, count and mean targets.

A training row must not read a mean that its own target went into, or the network would learn to
trust the means too much. So each mean is also taken without each fold of the rows. Only
the means over all rows are kept, since the others would give single rows' targets away.

A column's lookup codes are those of its rank, its count, and each target's mean. Their `offset`
notes what later steps need: the count's value at MANY_ROWS, and the unit of a mean.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ialcore.data.encoding import SOFT_LIMIT, Codes, Statistics
from ialcore.data.losses import Floats
from ialcore.data.splitting import Indices
from ialcore.data.targets import Target

FOLDS = 5
MANY_ROWS = 100  # a level's mean over so many hardly shows the target of one
LEAST_PRIOR, MOST_PRIOR = 1.0, 100.0
MOST_MEANS = 16  # of more outputs, the first
RANKS, RANKED_ROWS = 32, 30  # the commonest levels with so many rows get a rank of their own
Slots = NDArray[np.float32]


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
        values = targets.T[:MOST_MEANS].astype(float, order="C")
        values -= np.average(values, axis=1, weights=weights)[:, None]
        return cls(folds, weights, values * weights)

    def by_fold(self, positions: np.ndarray, n_slots: int, values: Floats) -> Floats:
        """[folds, slots] sums of a value of each row."""
        cells = np.nan_to_num(positions + 2).astype(np.intp) + self.folds * n_slots
        sums = np.bincount(cells, values, FOLDS * n_slots)
        return np.asarray(sums, float).reshape(FOLDS, n_slots)

    def means(self, positions: np.ndarray, in_fold: Floats) -> Iterator[tuple[Floats, Floats]]:
        """For each target, its shrunk means [slots], and those without each fold [folds, slots]."""
        counts = in_fold.sum(axis=0)
        for deviations in self.deviations:
            sums = self.by_fold(positions, len(counts), deviations)
            totals = sums.sum(axis=0)
            prior = prior_rows(
                totals, counts, np.sum(deviations**2 / np.maximum(self.weights, 1e-300))
            )
            yield totals / (counts + prior), (totals - sums) / (counts - in_fold + prior)

    def learn(self, positions: np.ndarray, codes: Codes, kept: Slots, tables: Slots) -> None:
        """Fill a new column's offsets, its `kept` lookups [codes, slots], and each fold's."""
        in_fold = self.by_fold(positions, kept.shape[1], self.weights)
        counts = in_fold.sum(axis=0)
        tables[:, 0] = kept[0] = ranks(counts)
        logs = log_counts(counts, np.append(counts, MANY_ROWS))
        tables[:, 1] = kept[1] = logs[:-1]
        codes["offset"][1] = logs[-1]
        for k, (means, without) in enumerate(self.means(positions, in_fold), 2):
            unit = np.sqrt(np.average(np.square(means), weights=counts))
            if unit > 1e-12:
                # Where levels are row groups, training rows see no spread, so later ones get none.
                in_training = np.sqrt(np.average(np.square(without), weights=in_fold))
                kept[k] = softly_clipped(means / unit * min(1, 1.25 * in_training / unit))
                tables[:, k] = softly_clipped(without / unit)
                codes["offset"][k] = unit

    def relearn(self, positions: np.ndarray, codes: Codes, kept: Slots, tables: Slots) -> None:
        """Fill each fold's lookups for an old column, whose `kept` means may be of these rows.

        So the means of all but its commonest levels are taken anew, from the other folds.
        """
        in_fold = self.by_fold(positions, kept.shape[1], self.weights)
        tables[...] = kept
        is_rare = kept[1] < codes["offset"][1]
        for k, (_, without) in enumerate(self.means(positions, in_fold), 2):
            if unit := codes["offset"][k]:
                tables[:, k, is_rare] = softly_clipped(without[:, is_rare] / unit)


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


def log_counts(counts: Floats, wanted: Floats) -> Floats:
    """Of the `wanted` counts, which begin with the slots' own; standardised over the rows."""
    logs = np.log1p(wanted)
    logs[1] = np.log(2)  # the slot of levels that were seen once or never
    mean = np.average(logs[: len(counts)], weights=counts)
    deviation = np.sqrt(np.average(np.square(logs[: len(counts)] - mean), weights=counts))
    return softly_clipped((logs - mean) / (deviation + 0.3))  # near-equal counts stay near 0
