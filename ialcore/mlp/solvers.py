"""The solvers of a plain network. Each takes layers and returns better ones, so they chain."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, count

import numpy as np

from ialcore._utils.messages import unknown
from ialcore.core import (
    Adam_Link,
    BP_Link,
    Epoch_BP_Link,
    Rprop_Link,
    Trainer,
)
from ialcore.core.threads import current_watch
from ialcore.mlp.annealing import annealing
from ialcore.mlp.conjugate import conjugate_gradient
from ialcore.mlp.layers import Layers, Linker
from ialcore.mlp.minibatches import SQUARE_MOMENTUM, Matrices, one_pass
from ialcore.mlp.problem import Problem, Solved, followed


def by_links(layers: Layers, problem: Problem, link: Linker) -> Solved:
    network = layers.wired(problem.loss, link)
    trainer = Trainer(network, problem.data, seed=problem.seed, watch=current_watch.get())
    (outcome,) = trainer.train(problem.schedule)
    return Solved(layers.read_from(network), outcome.epochs, outcome.reason)


def rprop(layers: Layers, problem: Problem) -> Solved:
    linker = partial(Rprop_Link, first_step=0.05, most_step=1.0, l2=problem.l2)
    return by_links(layers, problem, linker)


def descending_link(solver: str, rate: float, momentum: float, l2: float) -> Linker:
    """Of the solvers that have a learning rate."""
    kinds: dict[str, Callable[..., BP_Link]] = {
        "backprop": BP_Link,
        "batch-backprop": Epoch_BP_Link,
        "adam": partial(Adam_Link, square_momentum=SQUARE_MOMENTUM),
    }
    return partial(kinds[solver], rate=rate, momentum=momentum, l2=l2)


def backprop(layers: Layers, problem: Problem, solver: str = "backprop") -> Solved:
    linker = descending_link(solver, problem.rate, problem.momentum, problem.l2)
    return by_links(layers, problem, linker)


def adam(layers: Layers, problem: Problem) -> Solved:
    linker = descending_link("adam", problem.rate, problem.momentum, problem.l2)
    trainer = Trainer(layers.wired(problem.loss, linker), problem.data, watch=current_watch.get())
    rows = Matrices.of(problem.data, problem.positions())
    passes = (one_pass(trainer, rows, problem.batch_size, (problem.seed, k)) for k in count())
    return followed(chain([np.inf], passes), layers, trainer, problem)


SOLVERS: dict[str, Callable[[Layers, Problem], Solved]] = {
    "rprop": rprop,
    "backprop": backprop,
    "batch-backprop": partial(backprop, solver="batch-backprop"),
    "adam": adam,
    "annealing": annealing,
    "cg": conjugate_gradient,
}


def solver_names(solver: str | Sequence[str]) -> list[str]:
    """From "annealing+cg" or ["annealing", "cg"]."""
    names = list(solver) if isinstance(solver, list | tuple) else str(solver).split("+")
    for name in names or [""]:
        if name not in SOLVERS:
            raise unknown("solver", name, SOLVERS)
    return names
