"""study, the ordering rules, and forward selection on the public chain."""

import os
import runpy
import subprocess
import sys
from functools import partial
from itertools import permutations
from pathlib import Path
from time import perf_counter, process_time, thread_time

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SequentialFeatureSelector, f_classif, mutual_info_classif
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from timing import data_path, extra_megabytes, race, seconds

import ialcore
from ialcore.core.tree import Tree
from ialcore.study.run import tasks


class TimedTree:
    """Notes the processor time of each call that grows a subtree."""

    def __init__(self, times, *arguments, **options):
        self.times, self.tree = times, Tree(*arguments, **options)

    def grow(self):
        start = thread_time()
        self.tree.grow()
        self.times.append(thread_time() - start)
        return self.tree


ALL_ORDERS = """
import time, ialcore
data = ialcore.load_dataset("diabetes1")
ialcore.run_study(data, "sd", seeds=1)
start = time.perf_counter()
runs = ialcore.run_study(data, "all", ["ilia1", "ilia2"], 1, n_jobs=2).runs
took = time.perf_counter() - start
figures = runs.sort_values(["order", "variant"]).filter(regex="_loss|_error")
print(took, hash(tuple(figures.to_numpy().ravel().tolist())))
"""


def test_beside_the_first_release(record):
    """IALCORE_RELEASED is a folder that `pip install --no-deps --target` has put 0.1.0 in."""
    data_path("diabetes1.dt")
    released = os.environ.get("IALCORE_RELEASED") or pytest.skip("IALCORE_RELEASED is not set")

    def run(**environment):
        command = [sys.executable, "-P", "-c", ALL_ORDERS]
        took, digest = subprocess.check_output(command, env=os.environ | environment).split()
        return float(took), digest

    old, new = zip(*((run(PYTHONPATH=released), run()) for _ in range(3)), strict=True)
    record(
        "beside 0.1.0",
        "40,320 orderings",
        seconds=min(new)[0],
        x_released=min(old)[0] / min(new)[0],
        same_bits=len({digest for _, digest in old + new}) == 1,
    )


def test_all_orderings(record, monkeypatch):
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
    two = study(n_jobs=2)
    loops.append(seconds(loop))
    growing = []
    monkeypatch.setattr(tasks, "Tree", partial(TimedTree, growing))
    start = process_time()
    one = study(n_jobs=1)
    outside = 1 - sum(growing) / (process_time() - start)
    monkeypatch.undo()
    two = min(two, study(n_jobs=2))
    one = min(one, study(n_jobs=1))
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, dashboard_address=None
    ) as cluster:
        cluster.get_client().run(exec, "import ialcore.study.api")
        dask = study(scheduler=cluster.scheduler_address)
    work = "import ialcore; ialcore.run_study('diabetes1', 'all', ['ilia1', 'ilia2'], 1)"
    record(
        "study",
        "40,320 orderings",
        seconds=two,
        x_loop=np.mean(loops) / len(orders) * 40_320 / two,
        x_one_thread=one / two,
        percent_outside_the_subtree_calls=100 * outside,
        Dask_over_threads=dask / two,
        MB_with_imports=extra_megabytes("", work),
    )


def test_a_million_runs(record, tmp_path):
    store = tmp_path / "million.db"
    data = ialcore.load_dataset(data_path("diabetes1.dt"))
    request = {"orderings": ["sd", "ad", "all"], "variants": ["ilia1", "ilia2"], "seeds": 13}
    running = seconds(lambda: ialcore.run_study(data, **request, n_jobs=2, store=store))
    work = f"""
import ialcore
study = ialcore.open_study({str(store)!r})
for name in "summary thesis_table compare percentiles best variance by_stage by_position".split():
    getattr(study, name)()
study.report({str(tmp_path / "million.html")!r})
"""
    start = perf_counter()
    megabytes = extra_megabytes("", work)
    reading = perf_counter() - start
    record(
        "a store",
        f"{len(ialcore.open_study(store).runs):,} runs",
        seconds_to_run=running,
        seconds_to_report=reading,
        share=reading / running,
        MB_with_imports=megabytes,
        MB_on_disk=store.stat().st_size / 1e6,
    )


BASELINES = {
    "logistic, 569 rows": ("breast_cancer", LogisticRegression()),
    "logistic, 7,200 rows": ("thyroid1", LogisticRegression()),
    "MLP, 768 rows": ("diabetes1", MLPClassifier(random_state=0)),
    "forest, 569 rows": ("breast_cancer", RandomForestClassifier(random_state=0)),
    "forest, 3,175 rows": ("gene1", RandomForestClassifier(random_state=0)),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", BASELINES)
def test_a_baseline(record, name):
    """A whole study of that baseline alone, on ten folds with log loss."""
    data_path("diabetes1.dt")
    source, estimator = BASELINES[name]
    data = ialcore.load_dataset(source)
    model = make_pipeline(StandardScaler(), estimator)
    folds = StratifiedKFold(10)
    ratios = {}
    for workers in (1, 2):
        ours = partial(ialcore.run_study, data, variants=[], seeds=1, n_jobs=workers, splits=folds)
        ours = partial(ours, baselines={name: model}, metrics="log_loss")
        peer = partial(cross_validate, model, data.X, data.y, cv=folds, n_jobs=workers)
        peer = partial(peer, scoring=["accuracy", "neg_log_loss"])
        own, theirs = np.min([[seconds(ours), seconds(peer)] for _ in range(5)], axis=0)
        ratios |= {
            f"ms_with_{workers}": 1e3 * own,
            f"over_cross_validate_with_{workers}": own / theirs,
        }
    record("baseline", name, **ratios)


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
