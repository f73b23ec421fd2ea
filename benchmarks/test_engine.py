"""epoch, pool and grow; the time that a fit spends in Python, and its memory."""

import warnings
from dataclasses import replace
from itertools import count
from time import perf_counter

import fann
import numpy as np
import pytest
from sklearn.neural_network import MLPRegressor
from timing import data_path, extra_megabytes, race, seconds

import ialcore
from ialcore import core

SHAPES = [
    (384, 8, 8, 2),
    (128, 9, 16, 6),
    (3584, 21, 16, 3),
    (768, 256, 32, 10),
    (102400, 50, 32, 4),
]


ODD_SHAPES = [
    (101, 5, 7, 3),
    (211, 173, 67, 13),
    (997, 13, 19, 2),
    (1531, 301, 45, 11),
    (4999, 37, 23, 7),
    (7001, 499, 51, 9),
    (20011, 107, 13, 5),
    (99991, 11, 29, 3),
]


def problem(rows, inputs, outputs):
    """Noisy classes, so that no trainer runs out of error."""
    rng = np.random.default_rng(0)
    X = rng.random((rows, inputs), np.float32)
    scores = (X - 0.5) @ rng.normal(size=(inputs, outputs)) * (12 / inputs) ** 0.5
    labels = (scores + rng.normal(size=scores.shape)).argmax(axis=1)
    return X, np.eye(outputs, dtype=np.float32)[labels]


def layered(sizes, link, hidden="logistic", *objective, candidates=1):
    node, bias = core.Input_Node(sizes[0]), core.Bias_Node()
    for units in sizes[1:-1]:
        source, node = node, core.BP_Middle_Node(units, hidden, candidates=candidates)
        link([source, bias], node)
    output = core.BP_Output_Node(sizes[-1], *objective, candidates=candidates)
    link([node, bias], output)
    return core.Network(output).randomise()


def trainer_of(data, hidden, link, candidates=1):
    sizes = data.inputs[0].n_columns, hidden, data.targets.n_columns
    return core.Trainer(layered(sizes, link, candidates=candidates), data)


def torch_epochs(X, Y, hidden):
    torch = pytest.importorskip("torch")
    torch.set_num_threads(1)
    nn, X, Y = torch.nn, torch.from_numpy(X), torch.from_numpy(Y)
    model = nn.Sequential(
        nn.Linear(X.shape[1], hidden), nn.Sigmoid(), nn.Linear(hidden, Y.shape[1]), nn.Sigmoid()
    )
    optimiser = torch.optim.Rprop(model.parameters(), lr=0.1)

    def train(epochs):
        for _ in range(epochs):
            optimiser.zero_grad()
            nn.functional.mse_loss(model(X), Y).backward()
            optimiser.step()

    return train


def quietly_fit(model, X, Y):
    with warnings.catch_warnings(action="ignore"):
        return model.fit(X, Y)


def epoch_flops(rows, inputs, hidden, outputs):
    return 2 * rows * (2 * (inputs + 1) * hidden + 2 * (hidden + 1) * outputs + hidden * outputs)


def percent_of_peak(trainer, shape):
    """Both are timed in short bursts of like length."""
    flops = epoch_flops(*shape)
    burst = max(1, int(5e8 / flops))
    pairs = [(seconds(lambda: trainer.train(burst)), core.peak_flops()) for _ in range(200)]
    return 100 * flops * burst / min(p[0] for p in pairs) / max(p[1] for p in pairs)


@pytest.mark.parametrize("shape", SHAPES + ODD_SHAPES, ids=str)
def test_epoch_beside_jax(benchmark, record, shape):
    jax_peer = pytest.importorskip("jax_peer")
    rows, inputs, hidden, outputs = shape
    X, Y = problem(rows, inputs, outputs)
    epochs = int(np.clip(1e9 / epoch_flops(*shape), 5, 500))
    ours = trainer_of(core.Data(X, Y), hidden, core.Rprop_Link)
    ours.train(epochs)  # as JAX does while it compiles
    usual, turned = (jax_peer.rprop_epochs(X, Y, hidden, epochs, flag) for flag in (False, True))
    time, peers = race(benchmark, lambda: ours.train(epochs), usual=usual, turned=turned)
    ours.train(epochs)
    losses = {"E": ours.loss()[0], "JAX_E": turned()}
    record(
        "epoch beside JAX" if shape in SHAPES else "epoch on odd sizes",
        str(shape),
        µs=time / epochs * 1e6,
        x_JAX=min(peers.values()) / time,
        x_JAX_by_rows=peers["usual"] / time,
        percent_of_peak=percent_of_peak(ours, shape),
        **losses,
    )


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_epoch(benchmark, record, tmp_path, shape):
    rows, inputs, hidden, outputs = shape
    X, Y = problem(rows, inputs, outputs)
    epochs = 100 if rows < 1000 and inputs < 100 else 20 if rows < 10_000 else 5
    ours, torch_train = (
        trainer_of(core.Data(X, Y), hidden, core.Rprop_Link),
        torch_epochs(X, Y, hidden),
    )
    data, network = fann.train_data(X, Y, tmp_path), fann.layered(shape[1:], fann.RPROP)
    mlp = MLPRegressor(
        hidden_layer_sizes=hidden, activation="logistic", batch_size=rows, shuffle=False,
        max_iter=epochs, n_iter_no_change=epochs,
    )  # fmt: skip
    time, peers = race(
        benchmark,
        lambda: ours.train(epochs),
        fann=lambda: [fann.epoch(network, data) for _ in range(epochs)],
        torch=lambda: torch_train(epochs),
        sklearn=lambda: quietly_fit(mlp, X, Y),
    )
    record(
        "epoch",
        str(shape),
        x_FANN=peers["fann"] / time,
        x_PyTorch=peers["torch"] / time,
        x_sklearn=peers["sklearn"] / time,
        E=ours.loss()[0],
        FANN_E=100 * fann.epoch(network, data),
    )


def numpy_pool(x, Y, base, epochs):
    """8 candidates as one batched float32 program; rows on the last axis, which is fastest."""
    rng = np.random.default_rng(0)
    weights = rng.uniform(-0.25, 0.25, (8, 2 + 2 * len(Y))).astype(np.float32)
    steps, last, gradient = (
        np.full_like(weights, 0.1),
        np.zeros_like(weights),
        np.empty_like(weights),
    )
    w, b = weights[:, :1], weights[:, 1:2]
    v, c = weights[:, 2 : 2 + len(Y), None], weights[:, 2 + len(Y) :, None]
    for _ in range(epochs):
        h = 1 / (1 + np.exp(-(w * x + b)))
        out = 1 / (1 + np.exp(-(base + v * h[:, None] + c)))
        delta = (out - Y) * out * (1 - out)
        back = (v.transpose(0, 2, 1) @ delta)[:, 0] * h * (1 - h)
        gradient[:, 0], gradient[:, 1] = back @ x, back.sum(axis=1)
        gradient[:, 2 : 2 + len(Y)] = (delta @ h[:, :, None])[:, :, 0]
        gradient[:, 2 + len(Y) :] = delta.sum(axis=2)
        agreement = np.sign(gradient) * last
        steps *= np.where(agreement > 0, 1.2, np.where(agreement < 0, 0.5, 1))
        np.clip(steps, 1e-6, 50, out=steps)
        last = np.where(agreement < 0, 0, np.sign(gradient))
        weights -= last * steps
    return 100 * np.square(out - Y).mean(axis=(1, 2)).min()


def proben(name):
    return ialcore.load_dataset(data_path(f"{name}.dt")).split()


@pytest.mark.parametrize("name", ["diabetes1", "glass1", "thyroid1"])
def test_pool(benchmark, record, name):
    (X, y), _, _ = proben(name)
    x = X[:, ialcore.order_features(X, y).order[:1]].astype(np.float32)
    Y = np.eye(y.max() + 1, dtype=np.float32)[y]
    base = np.zeros_like(Y)
    data, trainers = core.Data(x, Y, base=core.pack(base)), []

    def ours():
        trainers[:] = [trainer_of(data, 1, core.Rprop_Link, 8)]
        trainers[0].train(100)

    arguments = x[:, 0].copy(), Y.T.copy(), base.T.copy(), 100
    with np.errstate(over="ignore"):
        time, peers = race(benchmark, ours, 60, numpy=lambda: numpy_pool(*arguments))
        losses = {"E": min(trainers[0].loss()), "NumPy_E": float(numpy_pool(*arguments))}
    record("pool", name, ms=time * 1e3, x_NumPy=peers["numpy"] / time, **losses)


@pytest.mark.parametrize("name", ["diabetes1", "cancer1", "glass1", "thyroid1"])
def test_grow(benchmark, record, tmp_path, name):
    (X, y), (X_val, y_val), (X_test, y_test) = proben(name)
    n_classes, seeds = y.max() + 1, range(3)
    always_eight = core.Growth(rounds=8, good_enough=0, least_progress=-np.inf)
    recipe = replace(ialcore.THESIS, top=always_eight)
    data, models, networks = fann.train_data(X, np.eye(n_classes)[y], tmp_path), {}, {}

    def ours():
        for seed in seeds:
            model = ialcore.IALClassifier("batch", recipe, random_state=seed)
            models[seed] = model.fit(X, y, X_val=X_val, y_val=y_val)

    def theirs():
        for seed in seeds:
            networks[seed] = fann.cascade(data, X.shape[1], int(n_classes), 8)

    time, peers = race(benchmark, ours, 3, fann=theirs)
    fann_labels = [fann.outputs(n, X_test, n_classes).argmax(axis=1) for n in networks.values()]
    record(
        "grow",
        name,
        ms=time / len(seeds) * 1e3,
        x_FANN=peers["fann"] / time,
        test_error=100 * np.mean([m.predict(X_test) != y_test for m in models.values()]),
        FANN_test_error=100 * np.mean(np.array(fann_labels) != y_test),
    )


def test_time_in_python(benchmark, record, monkeypatch):
    """All but the three compiled calls of a stage counts as Python, these timers included."""
    (X, y), (X_val, y_val), _ = proben("diabetes1")
    seeds, growing, evaluating = count(), [], []

    def timed(call, times):
        def wrapper(*arguments, **options):
            start = perf_counter()
            result = call(*arguments, **options)
            times.append(perf_counter() - start)
            return result

        return wrapper

    class TimedNetwork:
        def __init__(self, output):
            self.output = output

        run = timed(lambda self, *a, **k: core.Network(self.output).run(*a, **k), evaluating)

    def fit():
        model = ialcore.IALClassifier("ilia2", "thesis", random_state=next(seeds))
        model.fit(X, y, X_val=X_val, y_val=y_val)

    fit()
    monkeypatch.setattr(core.subnetwork, "grow_weights", timed(core.pool.grow_weights, growing))
    monkeypatch.setattr(core.subnetwork, "Network", TimedNetwork)
    monkeypatch.setattr(core.chain, "assess", timed(core.assess, evaluating))
    benchmark.pedantic(fit, rounds=500)
    total = benchmark.stats.stats.total
    record(
        "thesis fit",
        "diabetes1",
        ms=total / 500 * 1e3,
        percent_growing=100 * sum(growing) / total,
        percent_evaluating=100 * sum(evaluating) / total,
        percent_in_Python=100 * (1 - sum(growing + evaluating) / total),
    )


@pytest.mark.parametrize(("rows", "inputs", "classes"), [(400_000, 100, 2), (400_000, 4, 40)])
def test_memory(record, rows, inputs, classes):
    setup = f"""
import numpy as np, ialcore
from dataclasses import replace
from ialcore.core import Growth, Schedule
X = np.random.default_rng(0).normal(size=({rows}, {inputs}))
y = (np.abs(X[:, 0] + X[:, 1]) * 30).astype(int) % {classes}
short = Growth(rounds=1, schedule=Schedule(max_epochs=2))
recipe = replace(ialcore.THESIS, chain=short, collapse=short)
model = ialcore.IALClassifier("ilia2", recipe).fit(X[:2000], y[:2000])
"""
    record(
        "memory of a thesis fit",
        f"{rows:,} × {inputs}, {classes} classes",
        extra_MB=extra_megabytes(setup, "model.fit(X, y)"),
        bound_MB=rows * 4 * (2 * inputs + 4 * classes) / 1e6 + 50,
    )
