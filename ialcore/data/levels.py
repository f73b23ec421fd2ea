"""A category of many levels as a few numbers: each level's rank, count and mean targets.

A training row must not read a mean that its own target went into, or the network would learn to
trust the means too much. And no row may read one that its member's validation rows went into, or
their figures would be too good. So each member has means of its own, from its training rows, and
these without each fold of them. A model keeps only the means over all rows, since the others would
give single rows' targets away.

A column has a lookup code for its rank, its count, and each target's mean, in that order. A code's
`offset` notes what later steps need: the count's value at MANY_ROWS, and the unit of a mean.
Those steps move each mean towards that of their own rows, by how many rows either rests on.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ialcore.core.columns import KINDS
from ialcore.data.cells import Mask
from ialcore.data.encoding import SOFT_LIMIT, Codes, Numbers, Statistics, column_of
from ialcore.data.losses import Floats
from ialcore.data.schema import FoldLookups, Schema
from ialcore.data.splitting import Indices
from ialcore.data.targets import Target

FOLDS = 5
MANY_ROWS = 100  # a level's mean over so many hardly shows the target of one
LEAST_PRIOR, MOST_PRIOR = 1.0, 100.0
MOST_MEANS = 16  # of more outputs, the first
RANKS, RANKED_ROWS = 32, 30  # the commonest levels with so many rows get a rank of their own
RANK, COUNT, FIRST_MEAN = 0, 1, 2  # among a column's codes
RARE, FIRST_LEVEL = 1, 2  # among a code's slots, after that of a gap
SPREAD_MARGIN = 1.25  # means over all folds spread a little more than those without one
COUNT_DAMPING = 0.3  # keeps near-equal counts near 0 when they are standardised
Slots = NDArray[np.float32]


def statistics_for(target: Target, most_one_hot: int) -> Statistics | None:
    n_means = min(MOST_MEANS, len(target.distinct_codes))
    return Statistics(most_one_hot, FIRST_MEAN + n_means) if most_one_hot else None


def softly_clipped(z: Floats) -> Floats:
    return z / np.sqrt(1 + np.square(z / SOFT_LIMIT))


def unclipped(values: Slots) -> Floats:
    return values / np.sqrt(np.maximum(1 - np.square(values / SOFT_LIMIT, dtype=float), 1e-6))


class Known(NamedTuple):
    """What a column's lookups say before a step's rows are taken in; nothing, for a new column."""

    counts: Floats  # [slots]
    means: Floats  # [means, slots]

    @classmethod
    def of(cls, codes: Codes, kept: Slots) -> "Known":
        means = unclipped(kept[FIRST_MEAN:]) * codes["offset"][FIRST_MEAN:, None]
        if not kept[COUNT].any():
            return cls(np.zeros(kept.shape[1]), means)
        slope, intercept = count_scale(codes, kept)
        return cls(np.expm1((unclipped(kept[COUNT]) - intercept) / slope).round(1), means)


def count_scale(codes: Codes, kept: Slots) -> tuple[float, float]:
    """The line from the logarithm of a count to its input, through the two that are on record."""
    at_one, at_many = unclipped(np.array([kept[COUNT, RARE], codes["offset"][COUNT]]))
    slope = (at_many - at_one) / (np.log1p(MANY_ROWS) - np.log(2))
    return slope, at_one - slope * np.log(2)


def with_levels(codes: Codes, kept: Slots, n_new: int) -> Slots:
    """The lookups with slots for further levels, as those of levels without any rows."""
    further = np.zeros((len(kept), n_new), np.float32)
    further[RANK] = 1
    further[COUNT] = softly_clipped(np.array(count_scale(codes, kept)[1]))
    return np.hstack([kept, further])


class Means(NamedTuple):
    """One target's shrunk means."""

    whole: Floats  # [slots]
    without: Floats  # [folds, slots]
    in_fold: Floats  # [folds, slots] the rows' weight

    @property
    def spread(self) -> float:
        return float(np.sqrt(np.average(np.square(self.whole), weights=self.in_fold.sum(axis=0))))

    @property
    def trusted(self) -> Floats:
        """For later rows, which get no more spread than training rows see: none, in row groups."""
        in_training = np.sqrt(np.average(np.square(self.without), weights=self.in_fold))
        return self.whole * min(1, SPREAD_MARGIN * in_training / (self.spread or 1))


class LevelRows(NamedTuple):
    """The rows of a table, with a weight of 0 for those that statistics are not taken from."""

    folds: Indices
    weights: Floats
    deviations: Floats  # [means, rows]: the targets less their means, times the weights
    squares: Floats  # [means]: the weighted sums of the squared deviations

    @classmethod
    def of(cls, targets: NDArray[np.float32], folds: Indices, weights: Floats) -> "LevelRows":
        """`targets` are [rows, outputs], as they are encoded."""
        values = targets.T[:MOST_MEANS].astype(float, order="C")
        values -= np.average(values, axis=1, weights=weights)[:, None]
        deviations = values * weights
        return cls(folds, weights, deviations, (deviations * values).sum(axis=1))

    def means(self, slots: Indices, known: Known) -> Iterator[Means]:
        n_slots = len(known.counts)
        cells = slots + self.folds * n_slots

        def by_fold(values: Floats) -> Floats:
            sums = np.bincount(cells, values, FOLDS * n_slots)
            return np.asarray(sums, float).reshape(FOLDS, n_slots)

        in_fold = by_fold(self.weights)
        counts = in_fold.sum(axis=0)
        for deviations, squares, old in zip(
            self.deviations, self.squares, known.means, strict=True
        ):
            sums = by_fold(deviations)
            prior = prior_rows(sums.sum(axis=0), counts, squares) + known.counts
            sums += in_fold * np.average(old, weights=counts)  # these rows' levels may be unusual
            totals = sums.sum(axis=0) + prior * old
            without = (totals - sums) / (counts - in_fold + prior)
            yield Means(totals / (counts + prior), without, in_fold)

    def went_into(self, slots: Indices, known: Known) -> bool:
        """Whether the known means of the rarer levels fit these rows too well to be of others."""
        is_rare = (known.counts < MANY_ROWS)[slots]
        means = known.means[0, slots] * is_rare
        expected = np.sum(self.weights * means**2)
        error = np.sqrt(expected * self.squares[0] / self.weights.sum())
        return bool(np.sum(means * self.deviations[0]) > expected + 2 * error)

    def learn(self, slots: Indices, codes: Codes, kept: Slots) -> Known:
        """Fill the column's offsets, and the lookups [codes, slots] that the model keeps.

        Gives the known means that these rows may read in training. If they went into those, that
        leaves the ones of the commonest levels, which hardly show any one row.
        """
        known = Known.of(codes, kept)
        counts = np.asarray(np.bincount(slots, self.weights, kept.shape[1]), float)
        is_new = known.counts <= 0
        if is_new.all():
            logs = log_counts(counts, np.append(counts, MANY_ROWS))
            kept[RANK] = ranks(counts)
            kept[COUNT], codes["offset"][COUNT] = logs[:-1], logs[-1]
        else:
            slope, intercept = count_scale(codes, kept)
            kept[COUNT, is_new] = softly_clipped(slope * np.log1p(counts[is_new]) + intercept)
        changing = counts > 0
        if self.went_into(slots, known):
            is_common = known.counts >= MANY_ROWS
            known = Known(np.where(is_common, 1e12, 0), known.means * is_common)
            changing &= is_new
        for k, means in enumerate(self.means(slots, known), FIRST_MEAN):
            if not codes["offset"][k] and means.spread > 1e-12:
                codes["offset"][k] = means.spread
            if unit := codes["offset"][k]:
                kept[k, changing] = softly_clipped(means.trusted[changing] / unit)
        return known

    def tables(self, slots: Indices, codes: Codes, kept: Slots, known: Known) -> Slots:
        """[FOLDS + 1, codes, slots]: what each fold's rows read, and then all other rows."""
        tables = np.tile(kept, (FOLDS + 1, 1, 1))
        for k, means in enumerate(self.means(slots, known), FIRST_MEAN):
            if unit := codes["offset"][k]:
                tables[:, k] = softly_clipped(np.vstack([means.without, means.trusted]) / unit)
        return tables


def slots_for(positions: np.ndarray) -> Indices:
    return np.nan_to_num(positions + FIRST_LEVEL).astype(np.intp)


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
    logs[RARE] = np.log(2)  # each of its levels was seen once or never
    mean = np.average(logs[: len(counts)], weights=counts)
    deviation = np.sqrt(np.average(np.square(logs[: len(counts)] - mean), weights=counts))
    return softly_clipped((logs - mean) / (deviation + COUNT_DAMPING))


class LargeCategory(NamedTuple):
    """A column's rows, and views of its codes and of its lookups [codes, slots]."""

    slots: Indices
    codes: Codes
    kept: Slots
    known: Known


def learn_levels(
    schema: Schema, numbers: Numbers, rows_of: Callable[[Mask], LevelRows], trains: Mask
) -> tuple[Schema, list[FoldLookups]]:
    """The schema with these rows in its lookups, and the lookups for each member's training.

    `trains` is [members, rows]. Members that all train on the same rows share one set of lookups.
    """
    schema = replace(schema, codes=schema.codes.copy(), lookups=schema.lookups.copy())
    rows = rows_of(np.asarray(trains.any(axis=0)))
    categories = []
    for j in schema.looked_up:
        codes = schema.codes[schema.inputs[j].start : schema.inputs[j].stop]
        kept = schema.table_of(j)
        slots = slots_for(column_of(numbers, j))
        categories.append(LargeCategory(slots, codes, kept, rows.learn(slots, codes, kept)))
    by_member = []
    for chosen in trains[:1] if (trains == trains[0]).all() else trains:
        rows = rows_of(chosen)
        tables = np.hstack([rows.tables(*each).reshape(FOLDS + 1, -1) for each in categories])
        by_member.append(FoldLookups(tables, np.where(chosen, rows.folds, FOLDS).astype(np.uint8)))
    return schema, by_member


def mean_inputs(codes: Codes) -> Indices:
    """The inputs that targets go into."""
    within = np.arange(len(codes)) - codes["column"].searchsorted(codes["column"])
    return np.flatnonzero((codes["kind"] == KINDS["lookup"]) & (within >= FIRST_MEAN))
