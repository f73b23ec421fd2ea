"""Typical rows: made-up inputs that stand in for the training rows, which a model does not keep.

Each column holds evenly spaced quantiles of its own values. They are arranged by the ranks of
random mixtures of many rows of one class, so columns go together much as they did (Iman and
Conover's method). There are far fewer of them than of the rows, so no row can be read back.
"""

from functools import cache

import numpy as np

from ialcore.data.packing import Packed
from ialcore.data.schema import Schema
from ialcore.data.splitting import Indices
from ialcore.data.targets import ClassTarget, Target
from ialcore.model.blocks import Values
from ialcore.model.version import Version

MOST_ROWS, ROWS_PER_QUANTILE = 256, 5
SAMPLE_CELLS = 2**19  # that they are taken from
REACH = 2.0  # deviations; a row that counted from further out could be told in a mixture
MIXED_ROWS, FEWEST_MIXED = 256, 10  # in a mixture; classes with fewer rows are pooled


@cache
def mixing() -> Values:
    return np.random.default_rng(0).standard_normal((MIXED_ROWS, MOST_ROWS), np.float32)


def mixtures(scores: Values, labels: Indices, count: int) -> Values:
    """[columns, count], as normal draws with the means and covariances of each label's `scores`."""
    labels = np.where(np.bincount(labels)[labels] >= FEWEST_MIXED, labels, -1)
    drawn = np.sort(labels)[np.arange(count) * len(labels) // count]
    centre, reach = scores.mean(axis=1, keepdims=True), REACH * scores.std(axis=1, keepdims=True)
    mixed = np.empty((len(scores), count), np.float32)
    for label in np.unique(drawn):
        rows = np.flatnonzero(labels == label)
        rows = rows if len(rows) >= FEWEST_MIXED else np.arange(len(labels))
        own = scores[:, rows[:: -(-len(rows) // MIXED_ROWS)]].clip(centre - reach, centre + reach)
        mean = own.mean(axis=1, keepdims=True)
        weights = mixing()[: own.shape[1], np.flatnonzero(drawn == label)] / own.shape[1] ** 0.5
        mixed[:, drawn == label] = mean + (own - mean) @ weights
    return mixed


def typical_rows(packed: Packed, target: Target) -> Values:
    """[rows, inputs]. The extremes are among the quantiles, so that a rare flag is too."""
    schema = packed.schema
    values, wanted = packed.some_rows(SAMPLE_CELLS // len(schema.codes))
    n_rows = values.shape[1]
    count = max(2, min(MOST_ROWS, n_rows, packed.roles.shape[1] // ROWS_PER_QUANTILE))
    labels = np.zeros(n_rows, np.intp)
    if type(target) is ClassTarget:
        labels = wanted.argmax(axis=0) if len(wanted) > 1 else wanted[0].astype(np.intp)
    # A column's inputs stay together, sorted by a sum in which each counts differently.
    starts = [schema.inputs[j].start for j in schema.read]
    keys = values
    if len(starts) < len(values):
        factors = np.arange(1, len(values) + 1, dtype=np.float32)[:, None]
        keys = np.add.reduceat(values * factors, starts)
    ranks = mixtures(keys, labels, count).argsort().argsort() * (n_rows - 1) // (count - 1)
    if keys is values:
        values.sort()
        return np.take_along_axis(values, ranks, axis=1).T
    rows = np.take_along_axis(keys.argsort(), ranks, axis=1)
    return np.take_along_axis(values, rows[owners_among_read(schema)], axis=1).T


def owners_among_read(schema: Schema) -> Indices:
    return np.searchsorted(schema.read, schema.codes["column"])


def spread_over(rows: Values, count: int) -> Values:
    """So many of the rows, evenly spaced; they repeat if there are too few."""
    return rows[np.arange(count) * len(rows) // max(1, count)]


def blended(old: Values, new: Values, share: float) -> Values:
    """Typical rows of which about this share are of the `new` ones."""
    count = max(len(old), len(new))
    n_new = min(len(new), round(share * count))
    return np.vstack([spread_over(old, min(len(old), count - n_new)), spread_over(new, n_new)])


def independent_rows(version: Version, n_rows: int, seed: int) -> Values:
    """Rows whose columns are drawn, each on its own, from the typical rows."""
    assert version.typical is not None
    draws = np.tile(np.arange(n_rows)[:, None], len(version.schema.read))
    draws = np.random.default_rng(seed).permuted(draws, axis=0)
    rows = spread_over(version.typical, n_rows)
    return np.take_along_axis(rows, draws[:, owners_among_read(version.schema)], axis=0)
