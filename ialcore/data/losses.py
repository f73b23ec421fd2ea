"""The losses, as a model sees them: what its outputs mean, and what each row costs."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

Net = NDArray[np.float32]  # [rows, outputs], before the activation
Floats = NDArray[np.float64]


def logistic(net: np.ndarray) -> Floats:
    return 1 / (1 + np.exp(-np.maximum(net, -700, dtype=np.float64)))


@dataclass(frozen=True)
class Loss:
    """`name` is that of its class in the core, and `activation` that of the outputs."""

    name: ClassVar[str]
    activation: str
    quantiles: tuple[float, ...] = ()

    def outputs(self, net: Net) -> np.ndarray:
        if self.activation == "softmax":
            return self.probabilities(net)
        return logistic(net) if self.activation == "logistic" else net

    def net_for(self, wanted: Floats) -> Floats:
        """A net input whose outputs come close to the encoded targets."""
        if self.activation == "linear":
            return wanted
        wanted = np.clip(wanted, 0.05, 0.95)
        return np.log(wanted / (1 - wanted))

    def best_constant(self, wanted: NDArray[np.float32], weights: np.ndarray) -> Floats:
        """The net input [outputs] with the least loss on these encoded targets."""
        mean = np.average(wanted.astype(float), axis=0, weights=weights)
        if self.activation == "linear":
            return mean
        mean = np.maximum(mean, 1e-4)
        return np.log(mean / np.maximum(1 - mean, 1e-4) if self.activation == "logistic" else mean)

    def probabilities(self, net: Net) -> Floats:
        """[rows, classes]. One output stands for two classes; several are divided by their sum."""
        logs = np.array(net.T, np.float64, order="C")  # reductions are fast along long rows
        if len(logs) == 1:
            logs = np.vstack([np.zeros_like(logs), logs])
        elif self.activation == "logistic":
            logs = -np.logaddexp(0, -logs)
        logs -= logs.max(axis=0)
        np.exp(logs, out=logs)
        logs /= logs.sum(axis=0)
        return np.ascontiguousarray(logs.T)

    def by_row(self, net: Net, wanted: NDArray[np.float32]) -> Floats:
        """Each row's loss, given its encoded targets."""
        raise NotImplementedError


class SquaredError(Loss):
    name = "squared"

    def by_row(self, net: Net, wanted: NDArray[np.float32]) -> Floats:
        return 100 * np.square(self.outputs(net) - wanted, dtype=float).mean(axis=1)


class CrossEntropy(Loss):
    name = "cross_entropy"

    def by_row(self, net: Net, wanted: NDArray[np.float32]) -> Floats:
        if self.activation == "softmax":
            chances = self.probabilities(net)[np.arange(len(net)), wanted.argmax(axis=1)]
            return -np.log(np.maximum(chances, 1e-300))
        return (np.logaddexp(0, net, dtype=float) - net * wanted).sum(axis=1)


class Poisson(Loss):
    name = "poisson"

    def outputs(self, net: Net) -> Floats:
        return np.exp(np.minimum(net, 20), dtype=float)

    def by_row(self, net: Net, wanted: NDArray[np.float32]) -> Floats:
        halves = xlogy(wanted, wanted) - wanted * net + self.outputs(net) - wanted
        return 2 * halves.mean(axis=1)


class Pinball(Loss):
    name = "quantile"

    def outputs(self, net: Net) -> Net:
        """Sorted into the order of the quantiles, so that they never cross."""
        return np.sort(net, axis=1)[:, np.argsort(np.argsort(self.quantiles))]

    def best_constant(self, wanted: NDArray[np.float32], weights: np.ndarray) -> Floats:
        return np.quantile(wanted[:, 0], self.quantiles)

    def by_row(self, net: Net, wanted: NDArray[np.float32]) -> Floats:
        miss = wanted - net
        return (miss * (np.array(self.quantiles) - (miss < 0))).mean(axis=1)


LOSSES = {loss.name: loss for loss in (SquaredError, CrossEntropy, Poisson, Pinball)}
