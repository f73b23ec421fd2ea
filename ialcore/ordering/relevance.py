"""Relevance: how surely a column, taken alone, says something about the target.

It is a chi-squared test on the column's bins, given as a standard normal deviate. So it sees
curves as well as trends, weighs numbers and categories alike, and is near 0 for noise.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ialcore.core import Table
from ialcore.core.columns import Columns, number_codes, permutation
from ialcore.core.statistics import joint_counts
from ialcore.data.encoding import column_of
from ialcore.data.kinds import Category
from ialcore.data.levels import slots_for
from ialcore.data.splitting import Indices
from ialcore.ordering.sample import Floats, Sample, labels_of

MOST_ROWS = 16_384  # more would not change which columns matter
EDGE_ROWS = 1024
BINS = 8
PAIR_WORK, PAIR_ROWS = 4 * 10**9, 30  # the most rows times pairs; the fewest rows in a half
GAP = -1e9  # far below any standardised value, so that gaps fill the lowest bin


def deviate(chi_square: Floats, freedom: Floats | float) -> Floats:
    """By Wilson and Hilferty's approximation."""
    variance = 2 / (9 * np.maximum(freedom, 1))
    return (np.cbrt(chi_square / np.maximum(freedom, 1)) - 1 + variance) / np.sqrt(variance)


def dependence(counts: np.ndarray, ordered: bool = True) -> Floats:
    """From counts [columns, labels, bins]. For `ordered` bins, a trend may give the surer sign."""
    by_label = counts[0].sum(axis=1)
    counts = counts[:, by_label > 0].astype(float)
    shares = by_label[by_label > 0] / by_label.sum()
    by_bin = counts.sum(axis=1)
    excess = (counts - by_bin[:, None] * shares[:, None]) / np.sqrt(shares)[:, None]
    chi_square = (np.square(excess).sum(axis=1) / np.maximum(by_bin, 1)).sum(axis=1)
    freedom = len(shares) - 1
    general = deviate(chi_square, freedom * (np.count_nonzero(by_bin, axis=1) - 1))
    if not ordered:
        return general
    ranks = by_bin.cumsum(axis=1) - by_bin / 2 - by_label.sum() / 2
    spread = np.maximum((by_bin * ranks**2).sum(axis=1), 1)
    trend = np.square(np.einsum("clb,cb->cl", excess, ranks)).sum(axis=1) / spread
    return np.maximum(general, deviate(trend, freedom))


def binned(table: Table, rows: Indices) -> NDArray[np.uint8]:
    """[columns, the tiles' rows]. The edges are quantiles of the given rows."""
    seen = np.sort(table.unpack(rows), axis=0)
    edges = seen[np.arange(BINS) * len(seen) // BINS]
    values = table.tiles.transpose(1, 0, 2).reshape(table.n_columns, -1)
    bins = np.zeros(values.shape, np.uint8)
    for edge in edges:
        bins += (values > edge[:, None]).view(np.uint8)
    return bins


def of_bins(bins: NDArray[np.uint8], labels: Sequence[Indices], rows: Indices) -> Floats:
    """Each column's, on some of the rows: the highest over the sets of labels of those rows."""
    columns = np.arange(len(bins))
    scores = []
    for own in labels:
        left_out = own.max() + 1
        marked = np.full(bins.shape[1], left_out)
        marked[rows] = own
        counts = joint_counts(bins, columns, marked, left_out + 1)
        scores.append(dependence(counts[:, :left_out, : BINS + 1]))
    return np.max(scores, axis=0)


def of_pairs(bins: NDArray[np.uint8], labels: Indices, rows: Indices) -> Floats:
    """Each column's relevance in the best pair that it forms, less what so many tries would give.

    Columns and labels are cut in halves, so a column that is mostly one value scores nothing. The
    sums are of whole numbers, and so the same in any order.
    """
    scores = np.full(len(bins), -np.inf)
    is_high = bins > BINS // 2
    even = np.flatnonzero(np.abs(is_high[:, rows[:EDGE_ROWS]].mean(axis=1) - 0.5) < 0.3)
    n_rows = min(len(rows), PAIR_WORK // max(1, len(even)) ** 2)
    is_upper = labels[:n_rows] > labels.max() // 2
    if len(even) < 2 or min(is_upper.sum(), (~is_upper).sum()) < PAIR_ROWS:
        return scores
    is_high = is_high[even]
    halves = [
        is_high.take(rows[:n_rows][side], axis=1).astype(np.float32)
        for side in (is_upper, ~is_upper)
    ]
    covariances = []
    for half in halves:
        means = half.mean(axis=1, dtype=float)
        covariances.append((half @ half.T) / half.shape[1] - np.outer(means, means))
    upper, lower = covariances
    variances = (upper.diagonal() + lower.diagonal()) / 2
    noise = np.outer(variances, variances) * sum(1 / half.shape[1] for half in halves)
    chi_square = np.square(upper - lower) / (noise + 1e-12)
    np.fill_diagonal(chi_square, 0)
    excess = chi_square.max(axis=1) - 2 * np.log(len(even))
    scores[even] = np.sign(excess) * np.sqrt(np.abs(excess))
    return scores


def of_levels(positions: np.ndarray, labels: Sequence[Indices]) -> float:
    """Levels of fewer than five rows count as one, since the test needs a few in each."""
    levels = slots_for(positions)
    is_common = np.bincount(levels) >= 5
    bins = (is_common.cumsum() * is_common)[levels]
    n_bins = int(is_common.sum()) + 1
    tables = (np.bincount(own * n_bins + bins, None, (own.max() + 1) * n_bins) for own in labels)
    return max(float(dependence(each.reshape(1, -1, n_bins), False)[0]) for each in tables)


def enough_rows(n_rows: int) -> Indices:
    if n_rows <= MOST_ROWS:
        return np.arange(n_rows)
    return np.sort(permutation(n_rows, 0)[:MOST_ROWS])


def relevance(sample: Sample) -> Floats:
    """A group's is that of its most relevant column."""
    columns = sample.columns
    rows = enough_rows(len(sample.examples.y))
    labels = labels_of(sample.examples, rows)
    codes = number_codes(columns.summary, True, 0.0, 0.0)
    codes["fill"] = GAP
    table = Columns(columns.numbers).encode(codes, rows=rows)
    scores = of_bins(
        binned(table, permutation(len(rows), 0)[:EDGE_ROWS]), labels, np.arange(len(rows))
    )
    for j, kind in enumerate(columns.kinds):
        if isinstance(kind, Category) and len(kind.levels) > 2:
            scores[j] = of_levels(column_of(columns.numbers, j)[rows], labels)
    scores = scores.round(9)  # rounding noise would break ties
    return np.array([scores[list(group.columns)].max() for group in sample.groups])
