"""Baselines and metrics, beside scikit-learn's own cross-validation."""

import os

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer_names
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from ialcore import Dataset, open_study, run_study
from ialcore.study.plan.metrics import known_metrics


def alone(data, baselines, seeds=1, **options):
    return run_study(
        data, variants=[], seeds=seeds, baselines=baselines, **{"n_jobs": 1, **options}
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "task", ["two classes", "labels 1 and 2", "three classes", "one target", "two targets"]
)
def test_every_scorer_gives_what_cross_validate_gives(numbers, task):
    X, labels, target = (each[:150] for each in numbers)
    y = {
        "two classes": labels,
        "labels 1 and 2": labels + 1,
        "three classes": np.digitize(target, [0, 2]),
        "one target": target + 20,
        "two targets": np.column_stack([target + 20, np.exp(X[:, 0]) + 5]),
    }[task]
    classify = "target" not in task
    estimator = LogisticRegression() if classify else Ridge()
    names = [name for name in get_scorer_names() if known_metrics()[name].suits(classify)]
    study = alone((X, y), {"linear": estimator}, splits=KFold(2), metrics=names)
    for name in names:
        scorer = "roc_auc_ovr" if (name, task) == ("roc_auc", "three classes") else name
        expected = cross_validate(estimator, X, y, cv=KFold(2), scoring=scorer)["test_score"]
        assert study.runs[name].tolist() == pytest.approx(expected, nan_ok=True), name
    failed = [part.split()[1] for part in study.failures["part"]]
    assert study.runs[failed].isna().any().all()
    assert len(failed) < len(names) / 2


def test_baselines_get_the_study_s_splits_and_seeds(data):
    forest = make_pipeline(StandardScaler(), RandomForestClassifier(5))
    splitter = StratifiedKFold(3)
    baselines = {"forest": forest, "svm": SVC()}
    study = alone(
        data, baselines, [3, 4], splits=splitter, metrics=["roc_auc", "f1_score"], n_jobs=2
    )
    for (name, seed), runs in study.runs.groupby(["ordering", "seed"]):
        model = baselines[name]
        if name == "forest":
            model = make_pipeline(StandardScaler(), RandomForestClassifier(5, random_state=seed))
        scores = cross_validate(
            model, data.X, data.y, cv=splitter, scoring=["accuracy", "roc_auc", "f1"]
        )
        assert runs["test_error"].tolist() == pytest.approx(100 - 100 * scores["test_accuracy"])
        assert runs["roc_auc"].tolist() == pytest.approx(scores["test_roc_auc"])
        assert runs["f1_score"].tolist() == pytest.approx(scores["test_f1"])
    assert forest[-1].random_state is None
    assert not hasattr(forest[-1], "estimators_")


def test_a_regression_baseline_is_measured_as_the_networks_are(numbers):
    data = Dataset(numbers[0], 100 * numbers[2])
    (_, y), (_, y_val), (_, y_test) = data.split()
    study = alone(
        data, {"mean": [DummyClassifier(), DummyRegressor()]}, metrics="mean_squared_error"
    )
    squares = np.mean((np.append(y, y_val).mean() - y_test) ** 2)
    assert study.runs["mean_squared_error"][0] == pytest.approx(squares)
    assert study.runs["test_error"][0] == pytest.approx(100 * squares / np.ptp(y) ** 2)


def test_one_name_serves_both_tasks():
    study = alone(
        ["iris", "diabetes"],
        {"dummy": [DummyClassifier(), DummyRegressor()]},
        metrics=["r2", "accuracy"],
    )
    assert study.runs["ordering"].tolist() == ["dummy", "dummy"]
    assert study.runs[["r2", "accuracy"]].isna().to_numpy().tolist() == [
        [True, False],
        [False, True],
    ]


def test_baselines_resume_and_an_edited_one_starts_anew(data, tmp_path):
    def missing(estimator, **options):
        totals = []
        options |= {"store": tmp_path / "s.db", "progress": lambda _, total: totals.append(total)}
        alone(data, {"b": estimator}, 2, **options)
        return totals[0]

    assert missing(KNeighborsClassifier()) == 2
    assert missing(KNeighborsClassifier(n_jobs=1)) == 0
    assert missing(KNeighborsClassifier(), metrics="log_loss") == 2
    assert missing(KNeighborsClassifier(3)) == 2
    assert set(open_study(tmp_path / "s.db").runs["ordering"]) == {"b", "b (earlier)"}
    steps = [lambda X: X * 2, lambda X: X * 2, lambda X: X**2]
    pipelines = [make_pipeline(FunctionTransformer(step), KNeighborsClassifier()) for step in steps]
    assert list(map(missing, pipelines)) == [2, 0, 2]


def test_a_baseline_that_fails_or_kills_its_process_takes_no_other_along(data):
    if os.cpu_count() < 2:
        pytest.skip("baselines would run in this process")
    parent = os.getpid()
    killer = FunctionTransformer(lambda X: X if os.getpid() == parent else os._exit(1))
    baselines = {
        "killer": make_pipeline(killer, DummyClassifier()),
        "broken": KNeighborsClassifier(999),
        "ridge": Ridge(),
        "svm": SVC(),
    }
    with pytest.warns(UserWarning, match="failed on data"):
        study = run_study(data, "sd", "ilia1", 2, n_jobs=2, baselines=baselines, metrics="log_loss")
    assert set(study.runs["ordering"]) == {"sd", "svm"}
    reasons = dict(study.failures[["part", "reason"]].to_numpy())
    assert "TerminatedWorkerError" in reasons["baseline killer"]
    assert "n_neighbors" in reasons["baseline broken"]
    assert "is a regressor" in reasons["baseline ridge"]
    assert "no probabilities" in reasons["metric log_loss of baseline svm"]


COLUMN = 0


def picked(X):
    return X[:, [COLUMN]]


def test_a_global_value_that_a_step_reads_is_part_of_the_baseline(data, tmp_path, monkeypatch):
    baselines = {"b": make_pipeline(FunctionTransformer(picked), LogisticRegression())}
    first = alone(data, baselines, store=tmp_path / "s.db").runs
    monkeypatch.setitem(globals(), "COLUMN", 3)
    second = alone(data, baselines, store=tmp_path / "s.db").runs
    assert second.equals(alone(data, baselines).runs)
    assert not second.equals(first)


def test_an_inner_splitter_gets_the_seed(data):
    search = GridSearchCV(
        KNeighborsClassifier(), {"n_neighbors": range(1, 20, 2)}, cv=KFold(2, shuffle=True)
    )
    first, second = (alone(data, [search], 4).runs for _ in range(2))
    assert first.equals(second)
    assert first["test_error"].nunique() > 1


@pytest.mark.filterwarnings("ignore")
def test_a_failure_does_not_outlive_its_fix(data, tmp_path):
    options = {"store": tmp_path / "s.db", "metrics": "log_loss"}
    for _ in range(2):
        assert len(alone(data, {"a": SVC(), "b": SVC(C=-1)}, **options).failures) == 2
    alone(data, {"a": DummyClassifier(), "b": LogisticRegression()}, **options)
    assert open_study(tmp_path / "s.db").failures.empty
    assert "missing" not in open_study(tmp_path / "s.db").caption("data")
