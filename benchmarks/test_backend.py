"""step, own losses, partial fits and the Q-learning example."""

import runpy
from itertools import cycle, pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.neural_network import MLPClassifier, MLPRegressor
from test_engine import layered, problem, quietly_fit
from timing import race

import ialcore
from ialcore import core

RATE = 0.001
CALLS = 300


def torch_layers(torch, sizes):
    torch.set_num_threads(1)
    torch.manual_seed(0)
    pairs = [(torch.nn.Linear(*pair), torch.nn.ReLU()) for pair in pairwise(sizes)]
    return torch.nn.Sequential(*[layer for pair in pairs for layer in pair][:-1])


def torch_step(sizes):
    torch = pytest.importorskip("torch")
    model = torch_layers(torch, sizes)
    optimiser = torch.optim.Adam(model.parameters(), RATE, (0.85, 0.97), fused=True)

    def step(X, Y):
        optimiser.zero_grad()
        loss = torch.nn.functional.mse_loss(model(torch.from_numpy(X)), torch.from_numpy(Y))
        loss.backward()
        optimiser.step()
        return loss.detach()

    return step


def feeding(call, batches):
    """CALLS calls, each with the next rows; it gives the last one's result."""
    batches = cycle(batches)

    def feed():
        for _ in range(CALLS):
            result = call(*next(batches))
        return result

    return feed


@pytest.mark.parametrize(
    "shape", [(32, 8, 64, 64, 4), (1, 4, 16, 2), (250, 37, 100, 50, 7)], ids=str
)
def test_step(benchmark, record, shape):
    jax_peer = pytest.importorskip("jax_peer")
    rows, *sizes = shape
    X, Y = problem(rows * CALLS, sizes[0], sizes[-1])
    batches = list(zip(np.split(X, CALLS), np.split(Y, CALLS), strict=True))

    def link(sources, target):
        return core.Adam_Link(sources, target, rate=RATE)

    trainer = core.Trainer(layered(sizes, link, "relu", "linear"))
    steps = [trainer.step, jax_peer.adam_step(sizes, RATE), torch_step(sizes)]
    ours, jax, torch = (feeding(step, batches) for step in steps)
    time, peers = race(benchmark, ours, jax=lambda: float(jax()), torch=torch)
    losses = [np.mean([float(step(*batch)) for batch in batches]) for step in steps]
    record(
        "step",
        str(shape),
        µs=time / CALLS * 1e6,
        x_JAX=peers["jax"] / time,
        x_PyTorch=peers["torch"] / time,
        E=float(losses[0]),
        JAX_E=float(100 * losses[1]),
        PyTorch_E=float(100 * losses[2]),
    )


def squares(outputs, targets):
    miss = outputs - targets
    return miss * miss, 2 * miss


@pytest.mark.parametrize("shape", [(3584, 21, 16, 3), (384, 8, 8, 2), (102400, 50, 32, 4)], ids=str)
def test_python_loss(benchmark, record, shape):
    rows, *sizes = shape
    data, epochs = core.Data(*problem(rows, sizes[0], sizes[-1])), 1 + 200_000 // rows
    own, built_in = (
        core.Trainer(layered(sizes, core.Rprop_Link, "logistic", "logistic", loss), data)
        for loss in (squares, "squared")
    )
    time, peers = race(
        benchmark, lambda: own.train(epochs), 40, built_in=lambda: built_in.train(epochs)
    )
    record(
        "Python loss",
        str(shape),
        µs=time / epochs * 1e6,
        times_built_in=time / peers["built_in"],
        E=own.loss()[0] * 100 / sizes[-1],
        built_in_E=built_in.loss()[0],
    )


@pytest.mark.parametrize("hidden", [(16,), (64, 64)], ids=str)
@pytest.mark.parametrize("task", ["numbers", "classes", "DataFrame"])
def test_partial_fit(benchmark, record, task, hidden):
    X = np.random.default_rng(0).normal(size=(32 * CALLS + 2000, 8))
    y = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2])
    X = pd.DataFrame(X).add_prefix("x") if task == "DataFrame" else X
    kinds, options = (ialcore.NetworkRegressor, MLPRegressor), {}
    if task == "classes":
        y, options = np.digitize(y, [-0.5, 0.5]), {"classes": [0, 1, 2]}
        kinds = ialcore.NetworkClassifier, MLPClassifier
    models = (
        kinds[0](hidden, "adam", activation="relu", learning_rate=RATE, random_state=0),
        kinds[1](hidden_layer_sizes=hidden, learning_rate_init=RATE, random_state=0),
    )
    batches = [(X[k : k + 32], y[k : k + 32]) for k in range(0, 32 * CALLS, 32)]
    ours, theirs = (
        feeding(lambda X, y, model=model: model.partial_fit(X, y, **options), batches)
        for model in models
    )
    time, peers = race(benchmark, ours, 8, sklearn=theirs)
    scores = [float(model.score(X[-2000:], y[-2000:])) for model in models]
    record(
        "partial_fit",
        f"{task}, {hidden}",
        µs=time / CALLS * 1e6,
        x_sklearn=peers["sklearn"] / time,
        score=scores[0],
        sklearn_score=scores[1],
    )


@pytest.mark.parametrize("shape", [(384, 8, 8, 2), (20011, 37, 100, 7)], ids=str)
def test_adam_fit(benchmark, record, shape):
    rows, inputs, hidden, outputs = shape
    X, Y = problem(rows + 2000, inputs, outputs)
    X, y, epochs = (X - 0.5) * 12**0.5, Y.argmax(axis=1), 200 if rows < 1000 else 20
    ours = ialcore.NetworkClassifier(
        hidden, "adam", epochs, False, activation="relu", random_state=0
    )
    ours.set_params(learning_rate=RATE)
    theirs = MLPClassifier(hidden, max_iter=epochs, n_iter_no_change=epochs, random_state=0)
    train = X[:rows], y[:rows]
    time, peers = race(
        benchmark, lambda: ours.fit(*train), 5, sklearn=lambda: quietly_fit(theirs, *train)
    )
    record(
        "fit by Adam",
        str(shape),
        ms=time * 1e3,
        x_sklearn=peers["sklearn"] / time,
        score=float(ours.score(X[rows:], y[rows:])),
        sklearn_score=float(theirs.score(X[rows:], y[rows:])),
    )


def test_q_learning(benchmark, record):
    """The same program with each library's Q-function, over five seeds."""
    pytest.importorskip("torch").set_num_threads(1)
    example = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "q_learning.py"))
    scores = {}

    def learn(name):
        policies = [example["learn"](example[name](seed), seed) for seed in range(5)]
        scores[name] = [example["evaluate"](policy) for policy in policies]

    time, peers = race(
        benchmark, lambda: learn("QFunction"), 1, torch=lambda: learn("TorchQFunction")
    )
    record(
        "Q-learning",
        "pole on a cart",
        s=time / 5,
        x_PyTorch=peers["torch"] / time,
        moves_balanced=float(np.median(scores["QFunction"])),
        PyTorch_moves_balanced=float(np.median(scores["TorchQFunction"])),
    )
