"""Judging an addition against a control that had the new columns shuffled."""

from collections.abc import Sequence

import numpy as np

from ialcore.core import TILE_ROWS, Table
from ialcore.core.columns import permutation
from ialcore.data.folds import VALIDATE, Hashes, group_numbers
from ialcore.data.losses import Floats, Loss
from ialcore.data.packing import Packed

STANDARD_ERRORS = 2.0  # that the gain must exceed


class OutOfFold:
    """Compares whole models row by row, each row answered by the members that validate on it."""

    def __init__(self, packed: Packed, loss: Loss, groups: Hashes | None) -> None:
        rows = np.flatnonzero((packed.roles == VALIDATE).any(axis=0))
        self.positions = packed.positions()[rows]
        self.validates = packed.roles[:, rows] == VALIDATE
        self.loss = loss
        self.wanted = packed.targets.unpack(self.positions)
        weights = np.ones(len(rows)) if packed.weights is None else packed.weights[rows]
        self.shares = weights / weights.sum()
        self.clusters = np.arange(len(rows)) if groups is None else group_numbers(groups[rows])

    def losses(self, nets: Sequence[Table]) -> Floats:
        total = np.zeros_like(self.wanted)
        for net, validates in zip(nets, self.validates, strict=True):
            total[validates] += net.unpack(self.positions[validates])
        total /= self.validates.sum(axis=0)[:, None]
        return self.loss.by_row(total, self.wanted)

    def mean(self, values: Floats) -> float:
        return float((self.shares * values).sum())

    def interval(self, values: Floats) -> tuple[float, float]:
        """Of the mean. Rows of one row group count as one observation."""
        mean = self.mean(values)
        sums = np.bincount(self.clusters, self.shares * (values - mean))
        count = np.count_nonzero(np.bincount(self.clusters))
        variance = np.square(sums).sum() * count / (count - 1) if count > 1 else np.inf
        margin = STANDARD_ERRORS * float(np.sqrt(variance))
        return mean - margin, mean + margin


def shuffle_inputs(packed: Packed, first: int, seed: int) -> None:
    """Shuffle the inputs from `first` on across rows, together."""
    positions = packed.positions()
    columns = np.flatnonzero(packed.sources >= first)[:, None]
    values = packed.inputs.tiles
    tiles, rows = np.divmod(positions, TILE_ROWS)
    order = permutation(len(positions), (seed, first))
    values[tiles, columns, rows] = values[tiles[order], columns, rows[order]]
