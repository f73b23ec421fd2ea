"""Studies: their runs, their store, and a cluster."""

import os
import shutil
import sqlite3
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import ialcore
from ialcore import Dataset, run_study
from ialcore.ial.ilia import VARIANTS


@pytest.fixture
def data(numbers):
    return Dataset(numbers[0][:200, :4], numbers[1][:200])


@pytest.fixture
def trained(monkeypatch):
    """The prefixes that were trained, with their seeds."""
    prefixes, extend = [], ialcore.core.Chain.extend

    def counted(chain, columns, **options):
        prefixes.append((chain.seed, *chain.columns, *columns))
        return extend(chain, columns, **options)

    monkeypatch.setattr(ialcore.core.Chain, "extend", counted)
    return prefixes


@pytest.mark.parametrize(
    "recipe", ["thesis", replace(ialcore.MODERN, stage_rows=128)], ids=["thesis", "modern"]
)
@pytest.mark.parametrize("classify", [True, False])
def test_a_run_equals_a_lone_fit(customers, recipe, classify, monkeypatch):
    monkeypatch.setattr("ialcore.study.tasks.TASK_CELLS", 1)  # every branch becomes a task
    table = pd.concat([customers] * 2)
    data = Dataset(
        table[["city", "visits", "rate", "joined"]], table["churn" if classify else "income"]
    )
    groups = {"use": ["rate", "visits"]}
    study = run_study(
        data, ["sd", "random", 3], list(VARIANTS), [5], recipe, splits=[2], feature_groups=groups
    )
    (X, y), (X_val, y_val), (X_test, y_test) = data.split(2)
    assert len(study.runs) == 5 * 5 + 1
    for run in study.runs.itertuples():
        order = run.ordering if run.ordering in ("sd", "random") else list(run.order)
        kind = ialcore.IALClassifier if classify else ialcore.IALRegressor
        model = kind(run.variant, recipe, order, groups, random_state=5).fit(
            X, y, X_val=X_val, y_val=y_val
        )
        predicted = model.predict(X_test)
        misses = predicted != y_test if classify else ((predicted - y_test) / np.ptp(y)) ** 2
        assert run.validation_loss == model.validation_loss_
        assert run.test_error == pytest.approx(100 * misses.mean(), rel=1e-4)


@pytest.mark.parametrize("cells", [1, 10**9])
def test_each_prefix_is_trained_once(data, trained, monkeypatch, cells):
    monkeypatch.setattr("ialcore.study.tasks.TASK_CELLS", cells)
    study = run_study(data, ["all", "sd"], ["ilia1", "ilia2", "ilia5"], seeds=1)
    assert len(trained) == len(set(trained)) == len(study.stages) == 4 + 12 + 24 + 24
    assert len(study.runs) == 25 * 3
    profile = study.profile().set_index(["part", "phase", "stage"]).sort_index()
    assert profile.loc[("chain", "direct"), "trained"].tolist() == [4, 12, 24, 24]
    assert profile.loc[("ilia2", "direct"), "trained"].tolist() == [24]
    final = study.by_stage().query("stage == 4").set_index("ordering")["test_error"]
    assert dict(final) == pytest.approx(
        dict(study.runs.query("variant == 'ilia1'").groupby("ordering")["test_error"].mean())
    )
    positions = study.by_position().set_index(["feature", "stage"])
    first_is_x2 = study.runs[(study.runs["ordering"] == "all") & (study.runs["order"].str[0] == 1)]
    assert positions.loc[("x2", 1), "test_error"] == pytest.approx(first_is_x2["test_error"].mean())


def test_test_rows_influence_nothing(data):
    seen = []

    def rule(X, y):
        seen.append(X)
        return np.argsort(X.std(axis=0))

    fixed = replace(data, sizes=(100, 50, 50))
    X, y = data.X.copy(), data.y.copy()
    X[150:], y[150:] = X[150:] * 100, 1 - y[150:]
    a, b = (
        run_study(d, ["ad", "forward", rule], seeds=1).runs
        for d in (fixed, replace(fixed, X=X, y=y))
    )
    assert_frame_equal(a.drop(columns="test_error"), b.drop(columns="test_error"))
    run_study(data, rule, seeds=2, splits=2)
    expected = [data.X[:100]] * 2 + [data.split(s)[0].X for s in (0, 1)]
    assert all(np.array_equal(*pair) for pair in zip(seen, expected, strict=True))


def test_a_store_adds_only_the_missing_runs(data, trained, tmp_path):
    store = tmp_path / "s.db"
    run_study(data, ["original", 3], seeds=1, store=store)
    trained.clear()
    run_study(data, ["original", 2], seeds=1, store=store)
    assert not trained
    more = run_study(data, ["original", 3], seeds=2, store=store)
    assert {prefix[0] for prefix in trained} == {(1, 0)}
    assert_frame_equal(more.runs, run_study(data, ["original", 3], seeds=2).runs)
    assert_frame_equal(more.runs, ialcore.open_study(store).runs)


def test_an_own_split_is_never_pooled_with_resampled_ones(data, tmp_path):
    for splits in (None, 2):
        run_study(
            replace(data, sizes=(100, 50, 50)),
            "sd",
            "ilia1",
            1,
            store=tmp_path / "s",
            splits=splits,
        )
    study = ialcore.open_study(tmp_path / "s")
    assert dict(study.summary()[["dataset", "runs"]].to_numpy()) == {
        "data (own split)": 1,
        "data": 2,
    }
    assert len(study.stages) == 12


def test_an_edited_rule_never_resumes_stale_runs(data, tmp_path):
    run_study(data, {"mine": lambda X, y: [0, 1, 2, 3]}, "ilia1", 2, store=tmp_path / "s.db")
    edited = {"mine": lambda X, y: [3, 2, 1, 0]}
    again = run_study(data, edited, "ilia1", 1, store=tmp_path / "s.db")
    assert_frame_equal(again.runs, run_study(data, edited, "ilia1", 1).runs)
    assert_frame_equal(again.runs, ialcore.open_study(tmp_path / "s.db").runs)


def test_other_data_or_settings_are_never_mixed_in(data, tmp_path, python):
    store = tmp_path / "s.db"
    code = "import ialcore; ialcore.run_study('iris', 'sd', seeds=1, store='s.db')"
    python(code, IALCORE_CPU="baseline")
    pinned = run_study(["iris", data], "sd", seeds=1, store=store)
    assert pinned.settings["level"] == "baseline"
    for changes, cause in (
        ({"recipe": "modern"}, "the thesis recipe"),
        ({"recipe": replace(ialcore.THESIS, stage_rows=9)}, "recipe.stage_rows"),
        ({"data": replace(data, X=data.X + 1e-9)}, "other data"),
        ({"feature_groups": [[0, 1]]}, "feature groups"),
    ):
        with pytest.raises(ValueError, match=cause):
            run_study(**{"data": data, "seeds": 1, "store": store, **changes})
    (tmp_path / "notes.txt").write_text("precious " * 200)
    with pytest.raises(ValueError, match="not a sound study store"):
        run_study(data, store=tmp_path / "notes.txt")
    with sqlite3.connect(store) as db:
        db.execute("PRAGMA user_version = 2")
    with pytest.raises(ValueError, match="newer"):
        ialcore.open_study(store)


def test_store_format_1_still_opens(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "stored" / "study-1.db", tmp_path / "s.db")
    study = ialcore.open_study(tmp_path / "s.db")
    assert (len(study.runs), len(study.stages), study.by_stage()["stage"].max()) == (10, 16, 4)
    assert study.order_names("iris", study.runs["order"][0])[0] == "sepal length (cm)"


def test_store_format_1_takes_more_runs(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "stored" / "study-1.db", tmp_path / "s.db")
    with sqlite3.connect(tmp_path / "s.db") as db:  # so that it runs on any processor
        db.execute("""UPDATE settings SET value = '"baseline"' WHERE name = 'level'""")
    run_study("iris", ["fisher"], "ilia1", seeds=[7], store=tmp_path / "s.db")
    assert len(ialcore.open_study(tmp_path / "s.db").runs) == 11


def test_a_killed_study_resumes_to_the_same_results(tmp_path):
    request = {"data": "iris", "orderings": "all", "seeds": 4}
    code = f"""
import os, ialcore
ialcore.run_study(**{request}, store="s.db", progress=lambda done, _: done > 60 and os.kill(os.getpid(), 9))"""
    assert subprocess.run([sys.executable, "-P", "-c", code], cwd=tmp_path).returncode == -9
    totals = []
    resumed = run_study(**request, store=tmp_path / "s.db", progress=lambda _, n: totals.append(n))
    assert 0 < totals[0] < len(resumed.runs) - 60
    whole = run_study(**request)
    assert_frame_equal(resumed.runs, whole.runs)
    assert_frame_equal(resumed.by_stage(), whole.by_stage())


def test_a_cluster_that_loses_a_worker_gives_the_same_results():
    distributed = pytest.importorskip("distributed")
    request = {"data": "iris", "orderings": "all", "seeds": 12}
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        cluster.get_client() as client,
    ):
        victims = list(client.run(os.getpid).values())[:1]

        def kill_one(done, total):
            if victims and done > total / 5:
                os.kill(victims.pop(), 9)

        study = run_study(**request, scheduler=cluster.scheduler_address, progress=kill_one)
    assert not victims
    assert_frame_equal(study.runs, run_study(**request).runs)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"data": "wine", "orderings": "all"}, "6,227,020,800 orderings.*random:1000"),
        ({"data": "digits", "orderings": "all"}, r"1.3e\+89 orderings"),
        ({"seeds": 10**9}, "too large"),
        ({"orderings": ["fischer"]}, "did you mean 'fisher'"),
        ({"orderings": [2, 0, 1]}, "list of its own"),
        ({"variants": ["ilia9"]}, "unknown variant"),
        ({"seeds": 0}, "at least 1"),
        ({"data": ["iris", "iris"]}, "two data sets"),
    ],
)
def test_bad_requests_are_refused(changes, cause):
    with pytest.raises(ValueError, match=cause):
        run_study(**{"data": "iris", **changes})
