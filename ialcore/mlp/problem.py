"""What a solver works on and gives back, and when it stops."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ialcore.core import (
    Data,
    Schedule,
    Trainer,
)
from ialcore.data.losses import Loss
from ialcore.data.splitting import Indices
from ialcore.mlp.layers import Layers


class Problem(NamedTuple):
    """What a solver works on. Annealing and conjugate gradient stop at a loss of `goal`.

    `positions` gives those of the caller's rows in the tiles.
    """

    data: Data
    positions: Callable[[], Indices]
    loss: Loss
    schedule: Schedule
    rate: float
    momentum: float
    l2: float
    batch_size: int
    goal: float
    seed: int


class Solved(NamedTuple):
    layers: Layers
    epochs: int
    reason: str


def followed(path: Iterator[float], layers: Layers, trainer: Trainer, problem: Problem) -> Solved:
    """Stops early, if the schedule says so. The path gives the training loss before its first
    epoch and after each, and leaves that epoch's weights in the trainer.
    """
    schedule = problem.schedule
    best_loss, best_epoch = np.inf, 0
    for epoch, loss in enumerate(path):
        if not schedule.early_stopping:
            layers, best_epoch = layers.read_from(trainer.network), epoch
        elif (validation_loss := trainer.loss(problem.data.validation)[0]) < best_loss:
            layers, best_epoch = layers.read_from(trainer.network), epoch
            best_loss = validation_loss
        endings = {
            "good enough": loss <= problem.goal,
            "epoch limit": epoch >= schedule.max_epochs,
            "no gain": 0 < schedule.patience <= epoch - best_epoch,
        }
        if any(endings.values()):
            return Solved(layers, epoch, next(name for name, is_met in endings.items() if is_met))
    return Solved(layers, epoch, "no progress")
