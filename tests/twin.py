"""A slow, plain float64 twin of the engine, to test it against."""

import numpy as np
from scipy.special import expit, softmax

from ialcore import core

VALUE = {
    "linear": lambda z: z,
    "logistic": expit,
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0),
    "softmax": lambda z: softmax(z, axis=1),
}
SLOPE = {
    "linear": np.ones_like,
    "logistic": lambda h: h * (1 - h),
    "tanh": lambda h: 1 - h * h,
    "relu": np.sign,
}


def with_ones(X):
    return np.column_stack([X, np.ones(len(X))])


class Twin:
    """Layers of [inputs + 1, units] weights."""

    def __init__(self, weights, hidden, output, loss):
        self.weights = [np.array(matrix, float) for matrix in weights]
        self.hidden, self.output, self.kind = hidden, output, loss

    def values(self, X):
        layers = [X]
        for depth, matrix in enumerate(self.weights, 1):
            activation = self.output if depth == len(self.weights) else self.hidden
            layers.append(VALUE[activation](with_ones(layers[-1]) @ matrix))
        return layers

    def loss(self, X, Y, row_weights=None):
        out = self.values(X)[-1]
        if self.kind == "squared":
            rows = 100 * ((out - Y) ** 2).mean(axis=1)
        elif self.output == "softmax":
            rows = -(Y * np.log(out)).sum(axis=1)
        else:
            rows = -(Y * np.log(out) + (1 - Y) * np.log(1 - out)).sum(axis=1)
        return np.average(rows, weights=row_weights)

    def gradients(self, X, Y, l2=0.0):
        """Of the summed cross-entropy or half the summed squares, with L2 on all but biases."""
        layers, result = self.values(X), []
        delta = layers[-1] - Y
        if self.kind == "squared":
            delta = delta * SLOPE[self.output](layers[-1])
        for matrix, below in zip(self.weights[::-1], layers[-2::-1], strict=True):
            penalty = l2 * np.vstack([matrix[:-1], np.zeros(matrix.shape[1])])
            result.insert(0, with_ones(below).T @ delta + penalty)
            delta = delta @ matrix[:-1].T * SLOPE[self.hidden](below)
        return result

    def rprop(self, X, Y, epochs, l2=0.0):
        steps = [np.full_like(w, 0.1) for w in self.weights]
        last = [np.zeros_like(w) for w in self.weights]
        for _ in range(epochs):
            for i, g in enumerate(self.gradients(X, Y, l2)):
                turn = np.sign(g) * np.sign(last[i])
                steps[i] = np.clip(
                    steps[i] * np.select([turn > 0, turn < 0], [1.2, 0.5], 1), 1e-6, 50
                )
                last[i] = np.where(turn < 0, 0, g)
                self.weights[i] -= np.sign(last[i]) * steps[i]

    def descend(self, batches, rate, momentum, l2=0.0):
        moves = [np.zeros_like(w) for w in self.weights]
        for X, Y in batches:
            for i, g in enumerate(self.gradients(X, Y, l2)):
                moves[i] = momentum * moves[i] - rate * g / len(X)
                self.weights[i] += moves[i]

    def adam(self, batches, rate, decay, l1=0.0, l2=0.0, n_rows=None, shares=None):
        """`shares` has each batch's share of the rate."""
        means, squares = ([np.zeros_like(w) for w in self.weights] for _ in range(2))
        for t, (X, Y) in enumerate(batches, 1):
            share = len(X) / (n_rows or len(X))
            now = rate if shares is None else rate * shares[t - 1]
            pull = now * min(0.4, l1 * np.sqrt(share))
            for i, g in enumerate(self.gradients(X, Y, l2 * share)):
                means[i], squares[i] = 0.85 * means[i] + 0.15 * g, 0.97 * squares[i] + 0.03 * g * g
                move = means[i] / (1 - 0.85**t) / np.sqrt(squares[i] / (1 - 0.97**t))
                self.weights[i] = self.weights[i] * (1 - now * decay) - now * move
                self.weights[i] -= np.clip(self.weights[i], -pull, pull)


OBJECTIVES = [
    ("logistic", "squared"),
    ("linear", "squared"),
    ("tanh", "squared"),
    ("logistic", "cross_entropy"),
    ("softmax", "cross_entropy"),
]


def layered(sizes, hidden="logistic", objective=OBJECTIVES[0], link=core.Rprop_Link):
    node, bias = core.Input_Node(sizes[0]), core.Bias_Node()
    for units in sizes[1:-1]:
        source, node = node, core.BP_Middle_Node(units, hidden)
        link([source, bias], node)
    output = core.BP_Output_Node(sizes[-1], *objective)
    link([node, bias], output)
    network = core.Network(output).randomise(1, spread=1.5 / max(sizes[:-1]) ** 0.5)
    return network, Twin([each.weights for each in network.links], hidden, *objective)


def problem(rows, inputs, outputs):
    rng = np.random.default_rng(rows)
    X = rng.normal(size=(rows, inputs)).astype(np.float32).astype(float)
    return X, np.eye(outputs)[rng.integers(outputs, size=rows)]
