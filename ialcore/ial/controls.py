"""A control: the new columns moved to other rows, so that they keep all but their meaning.

A plain shuffle would not do. A slowly moving column, or one that is constant for each customer,
tells a network which rows belong together, and so beats its shuffled self without being of any use.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd

from ialcore.core import TILE_ROWS
from ialcore.data.encoding import column_of
from ialcore.data.examples import Examples
from ialcore.data.folds import group_numbers
from ialcore.data.packing import Packed
from ialcore.data.schema import TypedColumns
from ialcore.data.splitting import Indices
from ialcore.data.timeline import sequence

NEIGHBOURS = 2000  # pairs of rows that show whether a column moves slowly
AGREEING = 3.3  # deviations
FEWEST_GROUPS, LARGEST_GROUP = 50, 0.05
ROUNDED = 5  # rounded values seldom lie so many times further apart than the closest two
TURNS, NEAR = 6, 0.08  # tries to move all rows further than this share of the sequence
PIECES = 5  # one shift for all would leave a column such as the hour as telling as it was


def shifted(n_rows: int, random: np.random.Generator) -> Indices:
    """For each place in a sequence another one. Long pieces move whole, and few stay near."""
    lengths = random.uniform(1, 2, PIECES).cumsum()
    pieces = np.split(np.arange(n_rows), (lengths[:-1] / lengths[-1] * n_rows).astype(int))
    apart = np.concatenate([*pieces[::2], *pieces[1::2]])  # so that no piece follows its neighbour
    turned = [np.roll(apart, turn) for turn in random.integers(n_rows, size=TURNS)]
    return min(turned, key=lambda own: np.mean(np.abs(own - np.arange(n_rows)) < NEAR * n_rows))


def with_implied_groups(examples: Examples, columns: TypedColumns) -> Examples:
    """Without row groups of its own: those that one of the new columns gives away, if any does.

    Many measurements that each recur in a few rows belong to customers or the like.
    """
    for j in range(len(columns.kinds) if examples.groups is None else 0):
        values = column_of(columns.numbers, j)
        if not (np.nan_to_num(values[:NEIGHBOURS]) % 1).any():
            continue
        numbers, distinct = pd.factorize(values)
        counts = np.bincount(numbers[numbers >= 0])
        if len(distinct) < FEWEST_GROUPS or np.count_nonzero(counts == 1) > len(values) / 10:
            continue
        if counts.max() > LARGEST_GROUP * len(values):  # as with an amount that is often 0
            continue
        steps = np.diff(np.sort(distinct))
        if np.median(steps) > ROUNDED * steps.min():  # or else they meet by rounding
            return examples._replace(groups=(numbers + 1).astype(np.uint64))
    return examples


def donors(examples: Examples, random: np.random.Generator) -> Indices:
    """For each row, the one whose values it gets. A row group gets all from one other group."""
    order = sequence(examples)
    groups = None if examples.groups is None else group_numbers(examples.groups[order])
    donor = np.empty(len(order), np.intp)
    if groups is None or not groups.any():
        donor[order] = order[shifted(len(order), random)]
        return donor
    groups = np.unique(groups, return_inverse=True)[1]
    order = order[np.argsort(groups, kind="stable")]
    sizes = np.bincount(groups)
    starts = sizes.cumsum() - sizes
    own = np.sort(groups)
    partner = shifted(len(sizes), random)[own]
    turns = shifted(sizes.max(), random)  # within a group too, as all may share one calendar
    within = turns[(np.arange(len(own)) - starts[own]) * len(turns) // sizes[own]]
    donor[order] = order[starts[partner] + within * sizes[partner] // len(turns)]
    return donor


def is_dependent(packed: Packed, inputs: Indices, examples: Examples) -> bool:
    """Whether rows that follow each other, or those of one row group, agree in any input."""
    orders = [sequence(examples)]
    if examples.groups is not None:
        orders.append(np.argsort(examples.groups, kind="stable"))
    return any(neighbours_agree(packed, inputs, order) for order in orders)


def neighbours_agree(packed: Packed, inputs: Indices, order: Indices) -> bool:
    starts = np.arange(0, len(order) - 1, len(order) // NEIGHBOURS + 1)
    tiles, rows = np.divmod(packed.positions()[order[[starts, starts + 1]]], TILE_ROWS)
    values = packed.inputs.tiles[tiles[..., None], inputs, rows[..., None]]
    first, second = values - values.mean(axis=1, keepdims=True)
    products = first * second  # their own spread keeps a rare level's one meeting from counting
    return bool((products.sum(axis=0) > AGREEING * np.sqrt(np.square(products).sum(axis=0))).any())


@contextmanager
def moved(packed: Packed, inputs: Indices, donor: Indices) -> Iterator[None]:
    """For a while, each row has its donor's values in these inputs."""
    positions = packed.positions()
    columns = packed.columns_of(inputs)
    table = packed.inputs.tiles
    real = table[:, columns]
    source = np.arange(len(table) * TILE_ROWS)
    source[positions] = positions[donor]
    for k, column in enumerate(columns):
        table[:, column] = real[:, k].ravel()[source].reshape(-1, TILE_ROWS)
    try:
        yield
    finally:
        table[:, columns] = real
