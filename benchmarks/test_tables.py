"""tables, add, scale and prediction, all through the public estimators."""

import warnings
from copy import copy

import numpy as np
import pytest
import tables
from timing import extra_megabytes, race, seconds

from ialcore import IALClassifier, IALRegressor

pytestmark = pytest.mark.filterwarnings("ignore")
PEERS = ("MLP", "LightGBM", "CatBoost")


def ours(name, seed=0):
    return (IALClassifier if name in tables.CLASSIFICATION else IALRegressor)(random_state=seed)


def best_times(contenders, rounds=3):
    """They take turns; one that needs over two seconds runs once."""
    best = {}
    for turn in range(rounds):
        for name, work in contenders.items():
            if not turn or best[name] < 2:
                best[name] = min(best.get(name, np.inf), seconds(work))
    return best


@pytest.mark.parametrize("name", tables.NAMES)
def test_tables(record, name):
    results = []
    for seed, (X, X_test, y, y_test) in enumerate(tables.splits(name)):
        models = {"ours": ours(name, seed), **{kind: tables.peer(kind, name) for kind in PEERS}}
        times = best_times({k: lambda m=m, X=X, y=y: m.fit(X, y) for k, m in models.items()})
        scores = tables.error_of, tables.log_loss_of
        results.append(
            [[times[k], *(f(name, m, X_test, y_test) for f in scores)] for k, m in models.items()]
        )
    (time, error, loss), *peers = np.mean(results, axis=0)
    figures = {"error": error, "ms": time * 1e3}
    for kind, (their_time, their_error, _) in zip(PEERS, peers, strict=True):
        figures[f"of_{kind}_error"] = (error + 1) / (their_error + 1)
        figures[f"x_{kind}"] = their_time / time
    record("tables", name, **figures, beats_LightGBM=bool(error < peers[1][1]))
    if name in tables.CLASSIFICATION:
        record("log loss", name, ours=loss, LightGBM=peers[1][2], of_LightGBM=loss / peers[1][2])


@pytest.mark.parametrize("name", tables.NAMES)
def test_add(record, name):
    results = []
    for seed, (X, X_test, y, y_test) in enumerate(tables.splits(name)):
        order = np.random.default_rng(seed).permutation(X.shape[1])
        X, X_test, n_old = X[:, order], X_test[:, order], len(order) - round(len(order) / 4)
        old, models = ours(name, seed).fit(X[:, :n_old], y), {}

        def add(force, old=old, models=models, X=X, y=y):
            models[force] = copy(old).add_features(X, y, force=force)

        refit = models["refit"] = ours(name, seed)
        contenders = {"refit": lambda m=refit, X=X, y=y: m.fit(X, y)}
        times = best_times({**contenders, False: lambda: add(False), True: lambda: add(True)})
        before, after = (m.predict(X_test[:, :n_old]) for m in (old, models[True].restrict(n_old)))
        assert before.tobytes() == after.tobytes()
        results.append(
            [[times[k], tables.error_of(name, models[k], X_test, y_test)] for k in times]
        )
    (time, error), judged, forced = np.mean(results, axis=0)
    record(
        "add",
        name,
        refit_error=error,
        of_refit_error=(judged[1] + 1) / (error + 1),
        x_refit=time / judged[0],
        of_refit_error_forced=(forced[1] + 1) / (error + 1),
        x_refit_forced=time / forced[0],
    )


GENERATE = """
import numpy as np
def generate(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, columns), np.float32)
    score = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + np.abs(X[:, 3]) + (X[:, 4] > 0.5) * X[:, 5]
    score += X[:, 6:20] @ np.linspace(0.5, 0.05, 14)
    return X, (score + 0.5 * rng.standard_normal(rows) > 0.8).astype(int)
"""
SCOPE = {}
exec(GENERATE, SCOPE)  # the same text serves the processes that measure memory
generate = SCOPE["generate"]


@pytest.mark.parametrize(
    "size", [(200_000, 20), (2_000_000, 20), (20_000, 100), (20_000, 1000)], ids=str
)
def test_scale(record, size):
    (X, y), (X_test, y_test) = generate(*size), generate(50_000, size[1], seed=1)
    models = {"ours": ours("adult"), "LightGBM": tables.peer("LightGBM", "adult")}
    times = best_times({k: lambda m=m: m.fit(X, y) for k, m in models.items()})
    errors = {k: 100 * np.mean(m.predict(X_test) != y_test) for k, m in models.items()}
    setup = f"{GENERATE}\nimport ialcore\nX, y = generate{size}\nmodel = ialcore.IALClassifier()"
    record(
        "scale",
        "{:,} × {:,}".format(*size),
        seconds=times["ours"],
        LightGBM_seconds=times["LightGBM"],
        error=errors["ours"],
        LightGBM_error=errors["LightGBM"],
        extra_MB=extra_megabytes(setup, "model.fit(X, y)"),
        bound_MB=4 * X.nbytes / 1e6 + 100,
    )


@pytest.mark.parametrize("name", ["adult", "magic", "satimage", "concrete", "california_housing"])
def test_prediction(benchmark, record, name):
    X, X_test, y, _ = next(tables.splits(name))
    with warnings.catch_warnings(action="ignore"):
        model, mlp, trees = (
            m.fit(X, y) for m in (ours(name), *(tables.peer(k, name) for k in PEERS[:2]))
        )
    mlp = getattr(mlp[-1], "regressor_", mlp[-1])  # without the time of its scalers
    batch, row = np.tile(X_test, (20_000 // len(X_test), 1)), X_test[:1]
    time, peers = race(
        benchmark, lambda: model.predict(batch), 7, trees=lambda: trees.predict(batch)
    )
    single = best_times(
        {m: lambda m=m: [m.predict(row) for _ in range(200)] for m in (model, mlp)}, 15
    )
    record(
        "prediction",
        name,
        batch_µs_per_row=time / len(batch) * 1e6,
        x_LightGBM=peers["trees"] / time,
        one_row_µs=single[model] / 200 * 1e6,
        x_MLP=single[mlp] / single[model],
    )
