"""What a study runs: orders, recipes, splits and curves."""

import os
import pickle
from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, mean_absolute_error
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, StratifiedKFold

import ialcore
from ialcore import THESIS, Dataset, Prefix, run_study
from ialcore.ial.ilia import VARIANTS
from ialcore.study.plan.orderings import Pool


@pytest.mark.parametrize(
    "recipe", ["thesis", replace(ialcore.MODERN, stage_rows=128)], ids=["thesis", "modern"]
)
@pytest.mark.parametrize("classify", [True, False])
def test_a_run_equals_a_lone_fit(customers, recipe, classify, monkeypatch):
    monkeypatch.setattr("ialcore.study.run.tasks.TASK_CELLS", 1)  # every branch becomes a task
    table = pd.concat([customers] * 2)
    data = Dataset(
        table[["city", "visits", "rate", "joined"]], table["churn" if classify else "income"]
    )
    groups = {"use": ["rate", "visits"]}
    metric = "log_loss" if classify else "mean_absolute_error"
    options = {"splits": [0], "feature_groups": groups, "metrics": metric}
    study = run_study(data, ["sd", "random", 3], list(VARIANTS), [5], recipe, **options)
    (X, y), (X_val, y_val), (X_test, y_test) = data.split(0)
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
        if classify:
            assert run.log_loss == pytest.approx(log_loss(y_test, model.predict_proba(X_test)))
        else:
            assert run.mean_absolute_error == pytest.approx(mean_absolute_error(y_test, predicted))


@pytest.mark.parametrize("cells", [1, 10**9])
def test_each_prefix_is_trained_once(data, trained, monkeypatch, cells):
    monkeypatch.setattr("ialcore.study.run.tasks.TASK_CELLS", cells)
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


def lone_loss(data, recipe="thesis", variant="ilia2", seed=0, **options):
    (X, y), (X_val, y_val), _ = data.split()
    model = ialcore.IALClassifier(variant, recipe, random_state=seed, **options)
    return model.fit(X, y, X_val=X_val, y_val=y_val).validation_loss_


def test_each_recipe_of_a_grid_equals_its_lone_fit(data, trained):
    grid = THESIS.grid({"chain.candidates": [2, 8], "chain.rule.l2": [0, 1]})
    assert grid["thesis with chain.candidates=2, chain.rule.l2=1"].chain == replace(
        THESIS.chain, candidates=2, rule=ialcore.core.Rprop(l2=1.0)
    )
    recipes = {"thesis": THESIS, **grid}
    study = run_study(data, "original", "ilia2", 1, recipes)
    assert len(trained) == 4 * 4  # one of the grid is the thesis recipe
    assert dict(zip(study.runs["recipe"], study.runs["validation_loss"], strict=True)) == {
        name: lone_loss(data, recipe, order="original") for name, recipe in recipes.items()
    }


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"chain.candidate": [2]}, "did you mean 'chain.candidates'"),
        ({"chain.candidates": 2}, "list of values for chain.candidates"),
        ({"chain.candidates": [0]}, "chain.candidates must be a whole number"),
        ({"chain.spread": ["wide"]}, "chain.spread must be of type float"),
        ({"deep.layers": [1]}, "deep is None"),
        ({"members": range(1, 200), "folds": range(200, 400)}, "the limit is"),
    ],
)
def test_bad_grids_are_refused(values, cause):
    with pytest.raises(ValueError, match=cause):
        THESIS.grid(values)


def test_settings_that_limit_one_another_move_together():
    assert THESIS.varied({"members": np.int64(5), "folds": 5}).members == 5


def test_orders_that_fix_only_their_beginning(data, trained):
    orderings = [[3, ...], Prefix(["x3"], "sd"), Prefix([1], "all"), "sd"]
    study = run_study(data, orderings, "ilia1", 1)
    orders = study.runs.groupby("ordering")["order"].agg(list)
    assert orders["3, then original"] == [(3, 0, 1, 2)]
    assert orders["x3, then sd"] == [(2, *(j for j in orders["sd"][0] if j != 2))]
    assert orders["1, then all"] == [(1, *rest) for rest in permutations([0, 2, 3])]
    assert len(trained) == len(set(trained))
    assert study.percentiles().empty  # those six are no fair sample of all orders
    assert "not computed from training rows: 3, then original" in study.caption("data")


@pytest.mark.parametrize("cells", [1, 10**9])
def test_features_that_enter_together_equal_a_fit_with_groups(numbers, monkeypatch, cells):
    monkeypatch.setattr("ialcore.study.run.tasks.TASK_CELLS", cells)
    data = Dataset(numbers[0][:200, :5], numbers[1][:200])
    study = run_study(data, "all", ["ilia2", "ilia3"], 1, at_a_time=2)
    assert len(study.runs) == 2 * 30
    for run in study.runs[::7].itertuples():
        groups = [run.order[:2], run.order[2:4]]
        options = {"feature_groups": groups, "order": list(run.order)}
        assert run.validation_loss == lone_loss(data, variant=run.variant, **options)
    assert study.stages.query("chain == 'new'").groupby("stage").size().tolist() == [10, 30, 30]
    assert (
        study.stages["feature"].str.count(" [+] ").tolist() == (study.stages["stage"] < 3).tolist()
    )
    assert study.by_position().query("feature == 'x1'")["orders"].tolist() == [12, 12, 6]
    assert "thesis, 2 at a time" in study.caption("data")


@given(st.integers(1, 6), st.integers(0, 6), st.integers(1, 4), st.none() | st.integers(1, 30))
def test_a_pool_holds_distinct_ways_to_fill_the_stages(n, n_fixed, step, size):
    start = tuple(range(n))[::-1][:n_fixed]

    def stages(order):
        return tuple(frozenset(order[i : i + step]) for i in range(0, n, step))

    every = {stages(order) for order in permutations(range(n)) if order[: len(start)] == start}
    found = [stages(order) for order in Pool(size).orders(n, start, step)]
    assert len(found) == len(set(found)) == min(len(every), size or len(every))
    assert len(found) == Pool(size).n_orders(n, len(start), step)
    assert set(found) <= every


def test_random_is_another_order_on_each_split(numbers):
    runs = run_study(numbers[:2], "random", "ilia1", 2, splits=3).runs
    assert runs["order"].nunique() == 6


def test_a_rule_gets_copies(data):
    def vandal(X, y):
        X[...], y[...] = 0, 0
        return range(4)

    def score(X, y):
        vandal(X, y)
        return 0

    def last(orderings):
        return run_study(data, orderings, "ilia1", 1).runs.iloc[-1]

    assert last([vandal, ialcore.SetScore(score), "contribution"]).equals(last(["contribution"]))
    X, y = data.X.copy(), data.y.copy()
    ialcore.order_features(X, y, vandal)
    assert np.array_equal(X, data.X)
    assert np.array_equal(y, data.y)


def test_a_rule_is_never_taken_for_the_built_in_one_of_its_name(data, tmp_path):
    def sd(X, y):
        return [3, 2, 1, 0]

    assert list(run_study(data, [sd, "sd"], "ilia1", 1).runs["ordering"]) == ["own sd", "sd"]
    for orderings in ({"sd": sd, "random forest": sd}, ["sd"]):
        run_study(data, orderings, "ilia1", 1, store=tmp_path / "s.db")
    labels = ialcore.open_study(tmp_path / "s.db").datasets["data"]["orderings"]
    kinds = {name: label["kind"] for name, label in labels.items()}
    assert kinds == {"sd (earlier)": "function", "random forest": "function", "sd": "method"}


def rows_seen(data, **options):
    """The rows that a rule is given on each split. The first column numbers them."""
    seen = []
    X = np.column_stack([np.arange(len(data.y)), data.X])

    def rule(X, y):
        seen.append(X[:, 0].astype(int))
        return range(X.shape[1])

    return run_study({"numbered": (X, data.y)}, rule, "ilia1", 1, **options), seen


def test_a_splitter_s_training_rows_are_shared_with_validation(data):
    splitter = StratifiedKFold(4)
    study, seen = rows_seen(data, splits=splitter)
    for rows, (train, _) in zip(seen, splitter.split(data.X, data.y), strict=True):
        assert set(rows) < set(train)
        assert len(rows) == 100
    assert study.datasets["numbered"]["test_to_training"] == pytest.approx(1 / 3)
    assert "4 splits of StratifiedKFold(n_splits=4" in study.caption("numbered")
    listed, _ = rows_seen(data, splits=splitter.split(data.X, data.y))
    assert_frame_equal(listed.runs, study.runs)


@pytest.mark.parametrize("splits", [GroupKFold(3), 3])
def test_row_groups_are_never_parted(data, splits):
    groups = np.arange(200) // 5
    study, seen = rows_seen(data, splits=splits, groups=groups)
    assert all(set(np.bincount(groups[rows])) == {0, 5} for rows in seen)
    assert "whole row groups" in study.caption("numbered")


@pytest.mark.parametrize("splitter", [KFold(3, shuffle=True), ShuffleSplit(2)])
def test_a_splitter_without_a_seed_still_resumes(data, splitter, trained, tmp_path):
    for _ in range(2):
        run_study(data, "sd", "ilia1", 1, store=tmp_path / "s.db", splits=splitter)
    assert len(trained) == 4 * splitter.get_n_splits()
    assert splitter.random_state is None


@pytest.mark.parametrize("recipe", ["thesis", "modern"])
def test_a_class_that_only_the_test_rows_have_counts_as_wrong(data, recipe):
    rows = np.arange(200)
    y = np.where(rows >= 190, 2, data.y)
    options = {"splits": [(rows[:150], rows[150:])], "metrics": "accuracy", "recipe": recipe}
    runs = run_study((data.X, y), "sd", ["ilia1", "ilia2", "ilia5"], 1, **options).runs
    assert runs["test_error"].min() >= 20
    assert runs["test_error"].tolist() == pytest.approx(100 * (1 - runs["accuracy"]))


@pytest.mark.parametrize(("recipe", "variant"), [("thesis", "ilia2"), ("modern", "ilia5")])
def test_curves_end_where_the_run_did(data, recipe, variant, tmp_path):
    choice = {"ordering": "sd", "variant": variant, "seed": 1}
    store = tmp_path / "s.db"
    study = run_study(data, ["ad", "sd"], [variant, "batch"], 2, recipe, store=store, curves=choice)
    curves = study.curves()
    assert_frame_equal(curves, pickle.loads(pickle.dumps(study)).curves(**choice))
    assert_frame_equal(curves, ialcore.open_study(store).curves(seed=1, ordering="sd"))
    run = study.runs.query("ordering == 'sd' and seed == 1").iloc[0]
    assert list(curves["feature"].unique()) == [*study.order_names("data", run.order), "top"]
    for _, training in curves.groupby(["member", "stage", "round"]):
        assert training["epoch"].tolist() == list(range(len(training)))
    if recipe == "thesis":
        ends = curves[curves["best"] & curves["kept"]].groupby("stage")["validation_loss"].last()
        lone = run_study(data, "sd", variant, [1])
        expected = [*lone.stages["validation_loss"], run.validation_loss]
        assert ends.tolist() == pytest.approx(expected, rel=1e-5)
    assert set(study.curves(variant="batch")["feature"]) == {"top"}
    with pytest.raises(ValueError, match="no curves of that run"):
        ialcore.open_study(store).curves(variant="batch")


def test_a_data_set_that_fails_is_recorded_and_the_rest_goes_on(data, tmp_path):
    sets = {"gone": "no-such.csv", "tiny": (data.X[:2], [0, 1]), "short": (data.X, [0, 1])}
    sets |= {
        "many": Dataset(np.arange(9000.0)[:, None], np.arange(9000) // 4, task="classification")
    }
    with pytest.warns(UserWarning, match="failed"):
        study = run_study({**sets, "good": data}, "original", "ilia1", 2, store=tmp_path / "s.db")
    reasons = dict(study.failures[["dataset", "reason"]].to_numpy())
    causes = {"gone": "no file", "tiny": "too few", "short": "y has shape", "many": "the limit"}
    assert reasons.keys() == causes.keys()
    assert all(causes[name] in reason for name, reason in reasons.items())
    assert list(study.datasets) == ["good"]
    assert_frame_equal(ialcore.open_study(tmp_path / "s.db").failures, study.failures)
    run_study({"gone": data}, "original", "ilia1", 1, store=tmp_path / "s.db")
    assert "gone" not in set(ialcore.open_study(tmp_path / "s.db").failures["dataset"])


def test_a_rule_that_fails_on_one_data_set_takes_nothing_along(data):
    def fussy(X, y):
        return [0, 1, 2, 3]

    with pytest.warns(UserWarning, match="ordering fussy failed on wine: the order leaves out"):
        study = run_study(["wine", data], ["sd", fussy], ["ilia1", "batch"], 1)
    assert study.runs["ordering"].tolist() == ["sd", "conventional", "sd", "fussy", "conventional"]


def test_a_cluster_that_loses_a_worker_gives_the_same_results():
    distributed = pytest.importorskip("distributed")
    request = {"data": "iris", "orderings": "all", "seeds": 4}
    request |= {
        "recipe": ["thesis", THESIS.varied({"chain.candidates": 2})],
        "splits": KFold(3, shuffle=True),
    }
    request |= {
        "baselines": {"linear": LogisticRegression(max_iter=999)},
        "metrics": "log_loss",
        "curves": True,
    }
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
    local = run_study(**request)
    assert_frame_equal(study.runs, local.runs)
    assert_frame_equal(study.curves(), local.curves())


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"data": "wine", "orderings": "all"}, "6,227,020,800 orderings.*random:1000"),
        ({"data": "digits", "orderings": "all"}, r"1.3e\+89 orderings"),
        ({"seeds": 10**9}, "too large"),
        ({"orderings": ["fischer"]}, "did you mean 'fisher'"),
        ({"orderings": [2, 0, 1]}, "list of its own"),
        ({"variants": ["ilia9"]}, "unknown variant"),
        ({"variants": []}, "at least one variant or baseline"),
        ({"orderings": [Prefix(["stem"])]}, "unknown column 'stem'"),
        ({"at_a_time": 0}, "at_a_time"),
        (
            {"recipe": [THESIS.varied({"name": "a"}), replace(THESIS, name="a", folds=4)]},
            "two recipes",
        ),
        ({"metrics": ["auc_roc"]}, "unknown metric"),
        ({"metrics": ["r2"]}, "r2 is for regression"),
        ({"baselines": {"sd": LogisticRegression()}}, "names an ordering"),
        ({"baselines": {"a": LogisticRegression}}, "not a scikit-learn estimator"),
        ({"curves": {"ordering": "fisher"}}, "ordering 'fisher', which the study lacks"),
        ({"splits": [([0, 1, 2], [2, 3])]}, "tests on rows that it trains on"),
        ({"splits": KFold(4), "groups": np.arange(150) % 10}, "GroupKFold"),
        ({"splits": KFold}, "not its class"),
        ({"groups": "sepal"}, "a value for each row"),
        ({"orderings": []}, "at least one"),
        (
            {"data": Dataset(np.eye(12), [0, 1] * 6, sizes=(4, 4, 4), groups=[1, 2, 3] * 4)},
            "own split has rows of one group",
        ),
        ({"splits": "ten"}, "splits must be"),
        ({"data": "irs"}, "did you mean 'iris'"),
        ({"seeds": 0}, "at least 1"),
        ({"data": ["iris", "iris"]}, "two data sets"),
    ],
)
def test_bad_requests_are_refused(changes, cause):
    with pytest.raises(ValueError, match=cause):
        run_study(**{"data": "iris", **changes})
