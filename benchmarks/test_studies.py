"""study, the ordering rules, and forward selection on the public chain."""

import runpy
from itertools import permutations
from pathlib import Path
from time import process_time

import numpy as np
import pytest
from sklearn.feature_selection import SequentialFeatureSelector, f_classif, mutual_info_classif
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from timing import data_path, extra_megabytes, race, seconds

import ialcore


def test_all_orderings(record):
    distributed = pytest.importorskip("distributed")
    data = ialcore.load_dataset(data_path("diabetes1.dt"))
    (X, y), (X_val, y_val), _ = data.split()
    orders = np.random.default_rng(0).permutation(list(permutations(range(8))))[:1500].tolist()

    def loop():
        for order in orders:
            model = ialcore.IALClassifier("ilia2", "thesis", order, random_state=0)
            model.fit(X, y, X_val=X_val, y_val=y_val)

    def study(**where):
        return seconds(lambda: ialcore.run_study(data, "all", ["ilia1", "ilia2"], 1, **where))

    loops = [seconds(loop)]
    start = process_time()
    two = study(n_jobs=2)
    busy = (process_time() - start) / two
    loops.append(seconds(loop))
    one = study(n_jobs=1)
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, dashboard_address=None
    ) as cluster:
        cluster.get_client().run(exec, "import ialcore.study")
        dask = study(scheduler=cluster.scheduler_address)
    work = "import ialcore; ialcore.run_study('diabetes1', 'all', ['ilia1', 'ilia2'], 1)"
    record(
        "study",
        "40,320 orderings",
        seconds=two,
        x_loop=np.mean(loops) / len(orders) * 40_320 / two,
        x_one_thread=one / two,
        cores_busy=busy,
        Dask_over_threads=dask / two,
        MB_with_imports=extra_megabytes("", work),
    )


@pytest.fixture(scope="module")
def wide():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=100_000)
    return rng.normal(size=(100_000, 200)) + y[:, None] * rng.normal(0, 0.1, 200), y


@pytest.mark.parametrize("method", ["sd", "ad", "fisher", "correlation"])
def test_statistical_rules(benchmark, record, wide, method):
    time, peers = race(
        benchmark, lambda: ialcore.order_features(*wide, method), 7, peer=lambda: f_classif(*wide)
    )
    record("rule on 100,000 × 200", method, seconds=time, x_sklearn=peers["peer"] / time)


def test_information_rules(record, wide):
    peer = seconds(lambda: mutual_info_classif(*wide))
    for method in ("information", "mrmr"):
        time = seconds(lambda method=method: ialcore.order_features(*wide, method))
        record("rule on 100,000 × 200", method, seconds=time, x_sklearn=peer / time)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["diabetes1", "cancer1", "glass1"])
def test_forward_selection(record, name):
    """Each picks four columns; the same MLP then judges both choices on the test rows."""
    example = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "forward_selection.py"))
    train, validation, (X_test, y_test) = ialcore.load_dataset(data_path(f"{name}.dt")).split()
    scaler = StandardScaler().fit(train.X)
    X, y = scaler.transform(np.vstack([train.X, validation.X])), np.append(train.y, validation.y)
    selector = SequentialFeatureSelector(MLPClassifier(random_state=0), n_features_to_select=4)
    peer = seconds(lambda: selector.fit(X, y))
    time = min(seconds(lambda: example["select"](X, y, 4)) for _ in range(3))

    def error(columns):
        judges = (MLPClassifier(random_state=s).fit(X[:, columns], y) for s in range(5))
        return 100 * np.mean(
            [j.predict(scaler.transform(X_test)[:, columns]) != y_test for j in judges]
        )

    record(
        "forward selection",
        name,
        ms=time * 1e3,
        x_sklearn=peer / time,
        test_error=error(example["select"](X, y, 4)),
        sklearn_test_error=error(selector.get_support()),
    )
