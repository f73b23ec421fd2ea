"""Living in other people's processes: threads, signals, imports, memory and old CPUs."""

import gc
import os
import platform
import shutil
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest
from twin import layered, problem

import ialcore
from ialcore import IALClassifier, core
from ialcore._utils.cpus import count_workers


def test_core_imports_only_numpy(python):
    loaded = python(
        "import sys, ialcore.core; print(*{m.split('.')[0] for m in sys.modules})"
    ).split()
    assert "numpy" in loaded
    assert not {"scipy", "pandas", "sklearn", "joblib", "matplotlib", "pyarrow"} & set(loaded)
    assert python("import sys, ialcore.cli; print('numpy' in sys.modules)") == "False\n"


def test_the_source_folder_says_that_it_is_not_built(python, tmp_path):
    shutil.copytree(
        Path(ialcore.__file__).parent, tmp_path / "ialcore", ignore=shutil.ignore_patterns("*.so")
    )
    code = "import sys; sys.path.insert(0, '.')\ntry: import ialcore.core\nexcept ImportError as e: print(e)"
    assert "source folder" in python(code)


def test_ialcore_cpu_lowers_the_level(python):
    code = "import sys, ialcore.core as c; print(c.pack([1]).level, [m for m in sys.modules if 'kernels' in m])"
    assert python(code, IALCORE_CPU="baseline") == "baseline ['ialcore.core.kernels_baseline']\n"


@pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("qemu-x86_64") or "LD_PRELOAD" in os.environ,
    reason="needs qemu-x86_64",
)
def test_an_old_cpu_imports_and_fits(python):
    code = """
import numpy as np, ialcore
X, new = np.random.default_rng(0).normal(size=(2, 80, 2))
model = ialcore.IALClassifier("ilia2", "thesis", random_state=0).fit(X, X[:, 0] > 0)
print(ialcore.core.default_level(), model.score(new, new[:, 0] > 0) > 0.9)"""
    output = python(code, prefix=["qemu-x86_64", "-cpu", "Nehalem"], OPENBLAS_CORETYPE="Nehalem")
    assert output == "baseline True\n"


def test_subnormal_arithmetic_is_unchanged(numbers):
    X, y, _ = numbers
    IALClassifier().fit(X, y).predict(X)
    with pytest.raises(core.Cancelled):
        core.Trainer(layered([8, 1])[0], core.Data(X, y), watch=core.Watch(0)).train(5)
    assert sys.float_info.min / 4 * len(X) > 0


LONG = """
import os, signal, threading, time, numpy as np, ialcore
from dataclasses import replace
from ialcore.core import Growth, Schedule
X = np.random.default_rng(0).normal(size=(3000, 4)); y = X[:, 0] > 0
forever = Growth(schedule=Schedule.patient(10**9, 0))
endless = replace(ialcore.THESIS, members=3, chain=forever)
model = ialcore.IALClassifier("ilia1", replace(endless, chain=Growth(rounds=1)), random_state=0).fit(X[:, :3], y)
model.model_ = before = replace(model.model_, method=model.model_.method._replace(recipe=endless))
network = ialcore.NetworkClassifier(max_epochs=10**9, early_stopping=False)
ialcore.run_study, ialcore.MultiNetworkClassifier
threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    {call}
except KeyboardInterrupt:
    print(model.model_ is before, len(model.predict(X[:, :3])), sum(t.name != "MainThread" and not isinstance(t, threading.Timer) for t in threading.enumerate()))
"""


@pytest.mark.parametrize(
    "call",
    [
        "model.set_params(recipe=endless).fit(X, y)",
        "model.set_params(n_jobs=2).add_features(X, y)",
        "ialcore.run_study((X, y), recipe=endless)",
        "ialcore.MultiNetworkClassifier({'a': [0], 'b': [1]}, network, n_jobs=2).fit(X, y)",
    ],
)
def test_ctrl_c_ends_endless_work_and_keeps_the_earlier_model(python, call):
    assert python(LONG.format(call=call)) == "True 3000 0\n"


def test_workers_never_exceed_the_usable_cpus(python):
    assert count_workers(None) == 1
    assert count_workers(1000) <= os.cpu_count()
    if hasattr(os, "sched_setaffinity"):
        code = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])\n"
        assert (
            python(code + "from ialcore._utils.cpus import count_workers as c; print(c(-1), c(7))")
            == "1 1\n"
        )


def test_any_number_of_workers_gives_the_same_bits(numbers, monkeypatch):
    X, y, _ = numbers
    monkeypatch.setattr("ialcore._utils.cpus.cpu_count", lambda: 8)
    models = [IALClassifier(n_jobs=n, random_state=0).fit(X, y) for n in (1, 2, 7)]
    assert len({model.predict_proba(X).tobytes() for model in models}) == 1


def test_many_threads_fit_and_predict(numbers):
    X, y, _ = numbers

    def fit(seed):
        return IALClassifier(random_state=seed % 2).fit(X, y).predict_proba(X).tobytes()

    model = IALClassifier(random_state=0).fit(X, y)
    batch = np.tile(X, (5, 1))
    expected = model.predict_proba(batch)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(fit, range(8))) == [fit(0), fit(1)] * 4
        answers = pool.map(lambda n: model.predict_proba(batch[:n]), [1, 2000, 300] * 40)
        assert all(np.array_equal(each, expected[: len(each)]) for each in answers)


def test_two_threads_cannot_train_one_network():
    network, watch = layered([3, 4, 2])[0], core.Watch()
    data = core.Data(*problem(500, 3, 2))
    first, second = core.Trainer(network, data, watch=watch), core.Trainer(network, data)
    start = first.weights
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(first.train, 10**9)
        while np.array_equal(first.weights, start):
            pass
        with pytest.raises(RuntimeError, match="another thread"):
            second.train(1)
        watch.cancel()
        assert isinstance(running.exception(), core.Cancelled)
    assert second.train(1)[0].epochs == 1


def test_two_threads_cannot_train_one_estimator(numbers, unseen):
    X, y, _ = numbers
    inside, go_on = threading.Event(), threading.Event()

    def order(X, y):
        inside.set()
        go_on.wait()
        return range(8)

    model = IALClassifier(order=order, random_state=0)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(model.fit, X, y)
        inside.wait()
        with pytest.raises(RuntimeError, match="another thread"):
            model.fit(X, y)
        copy = deepcopy(model)
        go_on.set()
    assert running.result().score(*unseen[:2]) > 0.8
    assert copy.fit(X, y).score(*unseen[:2]) > 0.8


def test_fits_leave_no_objects_behind(numbers):
    """Even with the cycle collector off. The benchmarks watch the whole process over 10,000."""
    X, y, _ = numbers
    sizes = []
    gc.disable()
    tracemalloc.start()
    try:
        for _ in range(3):
            for _ in range(40):
                IALClassifier("ilia2", "thesis", random_state=0).fit(X[:60, :2], y[:60]).predict(
                    X[:1, :2]
                )
            sizes.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
        gc.enable()
    assert sizes[2] - sizes[1] < 40_000
