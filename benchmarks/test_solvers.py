"""Per-pattern backpropagation beside FANN, and conjugate gradient beside L-BFGS."""

from functools import partial

import fann
import numpy as np
import pytest
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier
from test_engine import SHAPES, problem, quietly_fit, trainer_of
from timing import race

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
def test_conjugate_gradient(benchmark, record, shape):
    """Ours gets as many iterations as it needs to reach the loss of L-BFGS's default 200."""
    rows, inputs, hidden, outputs = shape
    X, Y = problem(rows, inputs, outputs)
    X, y = (X - X.mean(0)) / X.std(0), Y.argmax(axis=1)
    theirs, ours = [], []
    for seed in range(5):
        mlp = MLPClassifier(
            hidden_layer_sizes=hidden, activation="tanh", solver="lbfgs", alpha=0, random_state=seed
        )
        theirs.append(quietly_fit(mlp, X, y))
        goal = log_loss(y, mlp.predict_proba(X))
        for epochs in np.geomspace(20, 5000, 40).astype(int):
            model = NetworkClassifier(hidden, "cg", int(epochs), False, random_state=seed)
            if model.fit(X, y).loss_ <= goal:
                break
        ours.append(model)
    time, peers = race(
        benchmark,
        lambda: [model.fit(X, y) for model in ours],
        5,
        lbfgs=lambda: [quietly_fit(mlp, X, y) for mlp in theirs],
    )
    record(
        "conjugate gradient",
        str(shape),
        ms=time / 5 * 1e3,
        x_L_BFGS=peers["lbfgs"] / time,
        iterations=np.mean([model.n_iter_ for model in ours]),
        loss=np.mean([model.loss_ for model in ours]),
        L_BFGS_loss=np.mean([log_loss(y, mlp.predict_proba(X)) for mlp in theirs]),
    )
