"""The training loss as a function of one vector of weights."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ialcore.core import (
    Epoch_BP_Link,
    Network,
    Trainer,
)
from ialcore.core.losses import find_loss
from ialcore.core.threads import current_watch
from ialcore.mlp.layers import Layers
from ialcore.mlp.problem import Problem

Vector = NDArray[np.float64]

SAMPLE_TILES = 4
DAMPING = 0.3
SLOPES: dict[str, Callable[[Vector], Vector]] = {
    "tanh": lambda value: 1 - value**2,
    "logistic": lambda value: value * (1 - value),
    "relu": np.sign,
    "linear": np.ones_like,
}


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
