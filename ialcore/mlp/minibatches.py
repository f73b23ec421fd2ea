"""Passes over shuffled minibatches, which Adam's fit and every partial fit are made of."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ialcore.core import Data, Trainer
from ialcore.core.columns import permutation
from ialcore.data.splitting import Indices

SQUARE_MOMENTUM = 0.999


class Matrices(NamedTuple):
    """Encoded rows."""

    inputs: NDArray[np.float32]
    targets: NDArray[np.float32]
    weights: np.ndarray | None

    @classmethod
    def of(cls, data: Data, positions: Indices) -> "Matrices":
        """The training rows among those at these positions in the tiles."""
        weights = data.train.weights.unpack(positions)[:, 0]
        rows = positions[weights > 0]
        return cls(data.inputs[0].unpack(rows), data.targets.unpack(rows), weights[weights > 0])


def one_pass(trainer: Trainer, rows: Matrices, batch_size: int, seed: tuple[int, int]) -> float:
    """Returns the rows' mean loss, each batch's as it was before its update."""
    n_rows = len(rows.inputs)
    if n_rows <= batch_size:
        return trainer.step(*rows)
    order, total = permutation(n_rows, seed), 0.0
    for first in range(0, n_rows, batch_size):
        batch = order[first : first + batch_size]
        total += trainer.step(*rows, rows=batch) * len(batch)
    return total / n_rows
