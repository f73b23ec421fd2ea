"""Per-pattern backpropagation beside FANN, and conjugate gradient beside L-BFGS."""

from functools import partial

import fann
import numpy as np
import pytest
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier
from test_engine import SHAPES, problem, quietly_fit, trainer_of
from timing import race, seconds

from ialcore import NetworkClassifier, core


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_per_pattern(benchmark, record, tmp_path, shape):
    rows, inputs, hidden, outputs = shape
    X, Y = problem(rows, inputs, outputs)
    epochs = max(1, 20_000 // rows)
    ours = trainer_of(core.Data(X, Y), hidden, partial(core.BP_Link, rate=0.1, momentum=0.5))
    data, network = fann.train_data(X, Y, tmp_path), fann.layered(shape[1:], fann.INCREMENTAL)
    fann.call("set_learning_rate", network, 0.1)
    fann.call("set_learning_momentum", network, 0.5)
    time, peers = race(
        benchmark,
        lambda: ours.train(epochs),
        fann=lambda: [fann.epoch(network, data) for _ in range(epochs)],
    )
    record(
        "per-pattern backpropagation",
        str(shape),
        ns_per_row=time / epochs / rows * 1e9,
        x_FANN=peers["fann"] / time,
        E=ours.loss()[0],
        FANN_E=100 * fann.epoch(network, data),
    )


@pytest.mark.parametrize("shape", SHAPES[:3], ids=str)
def test_conjugate_gradient(record, shape):
    """Each seed finds its own local minimum, so medians of 15 seeds are compared: the time of
    L-BFGS's default run, and ours to reach its median loss (infinite if it never does)."""
    rows, inputs, hidden, outputs = shape
    X, Y = problem(rows, inputs, outputs)
    X, y = (X - X.mean(0)) / X.std(0), Y.argmax(axis=1)
    settings = {"hidden_layer_sizes": hidden, "activation": "tanh", "solver": "lbfgs", "alpha": 0}
    peers = [MLPClassifier(**settings, random_state=seed) for seed in range(100, 115)]
    goal = np.median([log_loss(y, quietly_fit(mlp, X, y).predict_proba(X)) for mlp in peers])
    times = []
    for mlp in peers:
        ours = np.inf
        for epochs in np.geomspace(20, 2000, 30).astype(int):
            model = NetworkClassifier(
                hidden, "cg", int(epochs), False, random_state=mlp.random_state
            )
            if model.fit(X, y).loss_ <= goal:
                ours = min(seconds(partial(model.fit, X, y)) for _ in range(3))
                break
        times.append((ours, min(seconds(partial(quietly_fit, mlp, X, y)) for _ in range(3))))
    time, peer = np.median(times, axis=0)
    reached = f"{np.isfinite(times).all(axis=1).sum()} of 15"
    figures = {
        "ms": time * 1e3,
        "x_L_BFGS": peer / time,
        "loss": goal,
        "seeds_that_reach_it": reached,
    }
    record("conjugate gradient", str(shape), **figures)
