"""The solvers of a plain network. Each takes layers and returns better ones, so they chain."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ialcore._utils.messages import unknown
from ialcore.core import BP_Link, Data, Epoch_BP_Link, Network, Rprop_Link, Schedule, Trainer
from ialcore.core.losses import find_loss
from ialcore.core.threads import current_watch
from ialcore.data.losses import Loss
from ialcore.mlp.layers import Layers, Linker

Vector = NDArray[np.float64]

TEMPERATURES = np.geomspace(15, 0.001, 20)
MOVES, CYCLES = 10, 4
ANNEALING_BOUND = 0.7  # larger weights saturate units, from which gradients seldom recover
ROUNDING = 2e-6  # of a loss
FLAT = 0.1  # the part of its slope that a line search may leave
SAMPLE_TILES = 4
DAMPING = 0.3
SLOPES: dict[str, Callable[[Vector], Vector]] = {
    "tanh": lambda value: 1 - value**2,
    "logistic": lambda value: value * (1 - value),
    "relu": np.sign,
    "linear": np.ones_like,
}
RESTART = 60  # iterations


class Problem(NamedTuple):
    """What a solver works on. Annealing and conjugate gradient stop at a loss of `goal`."""

    data: Data
    loss: Loss
    schedule: Schedule
    rate: float
    momentum: float
    l2: float
    goal: float
    seed: int


class Solved(NamedTuple):
    layers: Layers
    epochs: int
    reason: str


def by_links(layers: Layers, problem: Problem, link: Linker) -> Solved:
    network = layers.wired(problem.loss, link)
    trainer = Trainer(network, problem.data, seed=problem.seed, watch=current_watch.get())
    (outcome,) = trainer.train(problem.schedule)
    return Solved(layers.read_from(network), outcome.epochs, outcome.reason)


def rprop(layers: Layers, problem: Problem) -> Solved:
    linker = partial(Rprop_Link, first_step=0.05, most_step=1.0, l2=problem.l2)
    return by_links(layers, problem, linker)


def backprop(layers: Layers, problem: Problem, link: type[BP_Link] = BP_Link) -> Solved:
    linker = partial(link, rate=problem.rate, momentum=problem.momentum, l2=problem.l2)
    return by_links(layers, problem, linker)


def damped_inverse(matrix: Vector) -> Vector:
    damping = DAMPING * (np.trace(matrix) / len(matrix) + 1)
    return np.linalg.inv(matrix + damping * np.eye(len(matrix)))


class LossSurface:
    """The training loss, with L2, and its gradient, over all weights as one vector."""

    def __init__(self, layers: Layers, problem: Problem) -> None:
        self.network = layers.wired(problem.loss, Epoch_BP_Link)
        self.trainer = Trainer(self.network, problem.data, watch=current_watch.get())
        self.views = [link.weights for link in self.network.links]
        self.hidden = [Network(link.sources[0]) for link in self.network.links[1:]]
        self.activation = layers.activation
        tiles = problem.data.train.tiles[:SAMPLE_TILES]
        self.sample = problem.data.inputs[0].take(tiles)
        self.sample_rows = problem.data.train.weights.take(tiles).unpack()[:, 0] > 0
        self.edges = np.cumsum([0] + [view.size for view in self.views]).tolist()
        loss = find_loss(problem.loss.name)
        unit = loss.slope * loss.unit(problem.data.targets.n_columns)
        spared = [np.arange(view.size) < view.size - view.shape[1] for view in self.views]
        decay = np.concatenate(spared) * problem.l2 * unit / problem.data.train.total
        self.decay = decay if problem.l2 else None

    def move_to(self, point: Vector) -> None:
        for view, part in zip(self.views, self.split(point), strict=True):
            view[...] = part

    def preconditioner(self) -> Callable[[Vector], Vector]:
        """Undoes, roughly, how alike the hidden units are and how much later weights amplify them.

        This is the Kronecker-factored curvature of each layer, without that of the inputs.
        """
        factors = []
        reach = np.eye(self.views[-1].shape[1])
        for view, hidden in zip(self.views[:0:-1], self.hidden[::-1], strict=True):
            values = hidden.predict(self.sample)[self.sample_rows].astype(float)
            slopes = SLOPES[self.activation](values)
            values = np.hstack([values, np.ones((len(values), 1))])
            factors.append((damped_inverse(values.T @ values / len(values)), damped_inverse(reach)))
            alike = slopes.T @ slopes / len(slopes)
            reach = view[:-1] @ reach @ view[:-1].T * alike
        last = damped_inverse(reach)

        def apply(gradient: Vector) -> Vector:
            first, *later = self.split(gradient)
            pairs = zip(later, factors[::-1], strict=True)
            parts = [before.dot(part).dot(after) for part, (before, after) in pairs]
            return np.concatenate([first.dot(last), *parts], axis=None)

        return apply

    def split(self, vector: Vector) -> list[Vector]:
        spans = zip(self.views, self.edges, self.edges[1:], strict=False)
        return [vector[start:stop].reshape(view.shape) for view, start, stop in spans]

    def __call__(self, point: Vector) -> tuple[float, Vector]:
        loss, gradient = self.trainer.gradient(point)
        if self.decay is None:
            return loss, gradient
        pull = self.decay * point
        return loss + pull.dot(point) / 2, gradient + pull


def line_search(
    surface: LossSurface, point: Vector, direction: Vector, loss: float, slope: float, step: float
) -> tuple[float, float, Vector] | None:
    """A step that lowers the loss and flattens its slope, with the loss and gradient there.

    Near a minimum the fall in loss drowns in float32 rounding, so there the slope decides.
    """
    low = 0.0
    low_slope = slope
    high = np.inf
    high_slope = 0.0
    found = None
    for _ in range(20):
        new_loss, gradient = surface(point + step * direction)
        new_slope = float(gradient.dot(direction))
        is_lower = new_loss <= loss * (1 + ROUNDING)
        if is_lower and abs(new_slope) <= FLAT * -slope:
            return step, new_loss, gradient
        if is_lower and new_slope < 0:
            reach = (step - low) * new_slope / min(low_slope - new_slope, -1e-300)
            low = step
            low_slope = new_slope
            found = (step, new_loss, gradient)
        else:
            high, high_slope = step, new_slope
        if high == np.inf:
            step += min(reach, 8 * step)
        else:  # where a straight slope would cross zero
            share = low_slope / (low_slope - high_slope) if high_slope > 0 else 0.2
            step = low + (high - low) * min(max(share, 0.05), 0.95)
    return found


def descent(surface: LossSurface) -> Iterator[tuple[Vector, float]]:
    """Points and their losses by preconditioned Polak-Ribière, until no step lowers the loss."""
    point = surface.trainer.weights
    loss, gradient = surface(point)
    yield point, loss
    fall = 0.1 * loss
    while True:
        surface.move_to(point)
        balance = surface.preconditioner()
        direction = -balance(gradient)
        size = -gradient.dot(direction)
        for iteration in range(RESTART):
            slope = float(gradient.dot(direction))
            found = slope < 0 and line_search(surface, point, direction, loss, slope, fall / -slope)
            if not found and not iteration:
                return
            if not found:
                break
            step, loss, new_gradient = found
            point = point + step * direction
            fall = step * -slope
            balanced = balance(new_gradient)
            new_size = balanced.dot(new_gradient)
            direction = max(0.0, (new_size - balanced.dot(gradient)) / size) * direction - balanced
            gradient, size = new_gradient, new_size
            yield point, loss


def conjugate_gradient(layers: Layers, problem: Problem) -> Solved:
    surface = LossSurface(layers, problem)
    schedule = problem.schedule
    best = surface.trainer.weights
    best_loss = np.inf
    best_epoch = 0
    reason = "no progress"
    for epoch, (point, loss) in enumerate(descent(surface)):
        if not schedule.early_stopping:
            best, best_epoch = point, epoch
        else:
            surface.move_to(point)
            if (validation_loss := surface.trainer.loss(problem.data.validation)[0]) < best_loss:
                best, best_loss, best_epoch = point, validation_loss, epoch
        endings = {
            "good enough": loss <= problem.goal,
            "epoch limit": epoch >= schedule.max_epochs,
            "no gain": 0 < schedule.patience <= epoch - best_epoch,
        }
        if any(endings.values()):
            reason = next(name for name, is_met in endings.items() if is_met)
            break
    surface.move_to(best)
    return Solved(layers.read_from(surface.network), epoch, reason)


def annealing(layers: Layers, problem: Problem) -> Solved:
    """Random moves of the hidden weights; each time, the output weights are solved for."""
    surface = LossSurface(layers, problem)
    data = problem.data
    hidden = surface.hidden[-1] if surface.hidden else None
    weights = data.train.weights.unpack()[:, 0]
    rows = np.flatnonzero(weights)
    roots = np.sqrt(weights[rows, None], dtype=float)
    wanted = problem.loss.net_for(data.targets.unpack(rows).astype(float))
    n_hidden = surface.edges[-2]

    def solved(point: Vector) -> tuple[float, Vector]:
        surface.move_to(point)
        units = (hidden.run(data.inputs) if hidden else data.inputs[0]).unpack(rows)
        design = np.hstack([units * roots, roots])
        point[n_hidden:] = np.linalg.lstsq(design, wanted * roots, rcond=1e-4)[0].ravel()
        surface.move_to(point)
        return surface.trainer.loss()[0], point

    rng = np.random.default_rng((problem.seed, 1))
    start = surface.trainer.loss()[0], surface.trainer.weights
    best = min(start, solved(surface.trainer.weights), key=itemgetter(0))
    moves = 0
    for temperature in np.tile(TEMPERATURES, CYCLES if hidden else 0):
        if best[0] <= problem.goal:
            break
        centre = best[1]
        reach = centre[:n_hidden].clip(-ANNEALING_BOUND, ANNEALING_BOUND)
        low = np.maximum(reach - temperature, -ANNEALING_BOUND)
        high = np.minimum(reach + temperature, ANNEALING_BOUND)
        for _ in range(MOVES):
            moved = np.append(rng.uniform(low, high), centre[n_hidden:])
            best = min(best, solved(moved), key=itemgetter(0))
        moves += MOVES
    surface.move_to(best[1])
    reason = "good enough" if best[0] <= problem.goal else "cooled"
    return Solved(layers.read_from(surface.network), moves, reason)


SOLVERS: dict[str, Callable[[Layers, Problem], Solved]] = {
    "rprop": rprop,
    "backprop": backprop,
    "batch-backprop": partial(backprop, link=Epoch_BP_Link),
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
