"""IALClassifier and IALRegressor, and every estimator's standing in scikit-learn."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit
from sklearn.base import clone
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, ShuffleSplit, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks
from twin import with_ones

import ialcore
from ialcore import IALClassifier, IALRegressor
from ialcore.data.splitting import TRAIN, VALIDATE
from ialcore.ilia import VARIANTS

ESTIMATORS = [
    IALClassifier(),
    IALRegressor(),
    ialcore.NetworkClassifier(),
    ialcore.NetworkRegressor(),
    ialcore.MultiNetworkClassifier(specialists="rprop"),
    ialcore.MultiNetworkRegressor(specialists="rprop"),
    ialcore.InclusiveClassifier(),
]
REPEATS = "repeated rows are dealt to folds one by one, a weighted row as a whole"


def expected_failures(estimator):
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": REPEATS for kind in ("dense", "sparse")
    }


@estimator_checks.parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda e: type(e).__name__)
def test_column_names_check(estimator):
    estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize(
    ("name", "most"), [("diabetes1", 23.5), ("cancer1", 2.0), ("glass1", 33), ("thyroid1", 2.4)]
)
def test_the_thesis_recipe_is_faithful(public, name, most):
    study = ialcore.run_study(public(f"{name}.dt"), "sd", "ilia2", seeds=20)
    assert study.runs["test_error"].mean() <= most


@pytest.mark.parametrize("recipe", ["thesis", "modern"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_reported_errors_are_those_of_the_returned_model(numbers, variant, recipe):
    X, y, target = numbers
    train, held_out = slice(300), slice(300, None)
    model = IALClassifier(variant, recipe, random_state=0).fit(
        X[train], y[train], X_val=X[held_out], y_val=y[held_out]
    )
    staged = [100 * np.mean(p != y[held_out]) for p in model.staged_predict(X[held_out])]
    assert staged[-1] == 100 * (model.predict(X[held_out]) != y[held_out]).mean() < 30
    assert_allclose(model.stages_["validation_error"].astype(float), staged[: len(model.stages_)])
    assert model.validation_error_ == pytest.approx(staged[-1])
    assert len(staged) == 8 * (variant != "batch") + (variant not in ("ilia1", "ilia3"))
    if recipe == "modern":
        assert model.validation_loss_ == pytest.approx(
            log_loss(y[held_out], model.predict_proba(X[held_out])), rel=1e-4
        )
    model = IALRegressor(variant, recipe, random_state=0).fit(
        X[train], target[train], X_val=X[held_out], y_val=target[held_out]
    )
    misses = (model.predict(X[held_out]) - target[held_out]) / np.ptp(target[train])
    assert model.validation_error_ == pytest.approx(100 * np.mean(misses**2), rel=1e-3)


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_compute_their_definitions(numbers, variant):
    X, y, _ = numbers
    X = expit(X[:, :4])  # the thesis recipe leaves 0..1 alone
    model = IALClassifier(variant, "thesis", [2, 0, 3, 1], random_state=0).fit(X, y)
    (member,), x = model.model_.members, X[:, [2, 0, 3, 1]]
    net, frozen = 0, []
    for i, stage in enumerate(member.stages):
        reads = x[:, : i + 1] if variant in ("ilia3", "ilia4") else x[:, [i]]
        frozen.append(expit(with_ones(reads) @ stage.subnetwork.hidden))
        net = net + np.hstack([with_ones(x[:, [i]]), frozen[-1]]) @ stage.subnetwork.output
    if variant in ("ilia2", "ilia4"):
        net = with_ones(np.hstack([x, expit(net)])) @ member.tops[0].subnetwork.output
    if variant in ("ilia5", "batch"):
        reads, top = with_ones(np.hstack([x, *frozen]) if frozen else X), member.tops[0].subnetwork
        net = np.hstack([reads, expit(reads @ top.hidden)]) @ top.output
    assert_allclose(
        model.predict_proba(X), expit(net) / expit(net).sum(1, keepdims=True), atol=2e-3
    )


def test_a_sampled_chain_still_gives_exact_final_figures(numbers):
    X, y, _ = numbers
    for variant in ("ilia1", "ilia2", "ilia5"):
        model = IALClassifier(variant, replace(ialcore.MODERN, stage_rows=128), random_state=0)
        model.fit(X[:200], y[:200], X_val=X[200:], y_val=y[200:])
        assert model.validation_loss_ == pytest.approx(
            log_loss(y[200:], model.predict_proba(X[200:])), rel=1e-4
        )


def test_containers_and_layouts_give_the_same_model(numbers):
    X, y, _ = numbers
    X = np.round(4 * X)
    forms = [
        X,
        X.astype(np.float32),
        X.astype(np.int16),
        X.astype(int),
        np.asfortranarray(X),
        X.astype(">f8"),
        X.tolist(),
        X.astype(object),
        sparse.csc_matrix(X),
        sparse.coo_array(X),
        pd.DataFrame(X),
        pd.DataFrame(X).astype({0: "Int64", 1: int}),
        np.repeat(X, 2, axis=1)[:, ::2],
    ]
    assert (
        len({IALClassifier(random_state=0).fit(f, y).predict_proba(f).tobytes() for f in forms})
        == 1
    )


def test_a_real_table(customers):
    X, y = customers.drop(columns="churn"), customers["churn"]
    X["note"] = [f"call {i} about the order" for i in range(len(X))]
    model = IALClassifier(random_state=0).fit(X[:180], y[:180])
    assert model.score(X[180:], y[180:]) > 0.85
    assert sorted(model.stages_["group"]) == sorted(X)  # a categorical column is one group
    assert len(model.model_.encoding.codes) == 10
    assert set(X.columns[np.argsort(model.feature_importances_)[-3:]]) == {
        "city",
        "income",
        "visits",
    }
    assert model.feature_importances_[-1] == 0
    assert model.ignored_columns_ == ["note"]
    strange = X[:3].assign(city=["Oslo", None, "Malmö"], income=[np.nan, 1e300, -5], joined=pd.NaT)
    assert_allclose(model.predict_proba(strange).sum(axis=1), 1)
    assert np.array_equal(
        model.predict_proba(X.astype({"city": "category"})), model.predict_proba(X)
    )


def test_scale_and_offset_do_not_matter(numbers):
    X, _, y = numbers
    scaled = X * np.logspace(-12, 12, 8) + [0, 0, 0, 0, 1.7e9, 0, 0, 0]
    assert (
        IALRegressor(random_state=0)
        .fit(scaled[:300], y[:300] * 1e9)
        .score(scaled[300:], y[300:] * 1e9)
        > 0.9
    )


def test_long_tails_and_many_useless_columns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 200))
    y = X[:, 0] - X[:, 1] + np.abs(X[:, 2]) > 0.8
    X[:, 0], X[:, 1] = np.exp(4 * X[:, 0]), -np.exp(3 * X[:, 1])
    assert IALClassifier(random_state=0).fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]) > 0.92


def test_outliers_on_both_sides(numbers):
    X = numbers[0].copy()
    y = X[:, 0] > 0
    X[:2, 0] = 99999, -99999
    assert IALClassifier(random_state=0).fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.9


def test_a_rare_flag_that_dominates_is_important():
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = np.column_stack([rng.normal(size=3000), rng.random(3000) < 0.003])
        assert IALRegressor(random_state=0).fit(X, X @ [1, 100]).feature_importances_[1] > 0.8


def test_dates_in_any_container_and_many_categories(customers):
    dates, y = customers[["joined"]], customers["joined"] > "2023-09-01"
    forms = dates, dates.assign(joined=dates["joined"].dt.date), dates.astype(str)
    assert (
        len({IALClassifier(random_state=0).fit(f, y).predict_proba(f).tobytes() for f in forms})
        == 1
    )
    level = np.arange(3000) % 300
    X = pd.DataFrame({"zip": [f"z{k}" for k in level]})
    assert IALRegressor(random_state=0).fit(X, np.sin(level)).score(X, np.sin(level)) > 0.9


def test_missingness_is_information():
    X = np.random.default_rng(0).normal(size=(300, 2))
    y = np.arange(300) % 2
    X[y == 1, 0] = np.nan
    assert IALClassifier(random_state=0).fit(X, y).score(X, y) > 0.99


def test_rare_classes_tiny_data_and_constant_targets(numbers):
    X, y, _ = numbers
    model = IALClassifier(random_state=0).fit(X, np.r_[["lone"], np.array(["a", "b"])[y[1:]]])
    assert model.classes_.tolist() == ["a", "b", "lone"]
    assert (model.model_.layers[0].ledger.roles[:, 0] == TRAIN).all()
    assert len(IALClassifier().fit(X[:6], [0, 1] * 3).model_.members) == 2
    assert_allclose(IALRegressor().fit(X, np.full(400, 7.0)).predict(X), 7)


def test_several_targets(numbers):
    X, _, y = numbers
    Y = np.column_stack([y, 1000 * X[:, 4]])
    assert IALRegressor(random_state=0).fit(X[:300], Y[:300]).score(X[300:], Y[300:]) > 0.9


def test_weights(numbers):
    X, y, _ = numbers
    weights = np.arange(400) < 300
    plain = IALClassifier(random_state=0).fit(X[:300], y[:300]).predict_proba(X)
    flipped = np.where(weights, y, 1 - y)
    assert np.array_equal(
        IALClassifier(random_state=0).fit(X, flipped, 5.0 * weights).predict_proba(X), plain
    )
    rare, useless = np.arange(400) % 10 == 0, X[:, [7]]
    for class_weight, share in ((None, 0.1), ("balanced", 0.5), ({True: 27}, 0.75)):
        model = IALClassifier(class_weight=class_weight, random_state=0).fit(useless, rare)
        assert model.predict_proba(useless)[:, 1].mean() == pytest.approx(share, abs=0.08)


def test_row_groups_and_cv(numbers):
    X, y, _ = numbers
    groups = np.arange(400) // 8
    roles = IALClassifier(cv=4).fit(X, y, groups=groups).model_.layers[0].ledger.roles
    assert (roles.reshape(4, 50, 8) == roles[:, ::8, None]).all()
    assert ((roles == VALIDATE).sum(axis=0) == 1).all()
    for cv in (TimeSeriesSplit(3), ShuffleSplit(3, random_state=0)):
        roles = IALClassifier(cv=cv).fit(X, y).model_.layers[0].ledger.roles
        for role, (train, validation) in zip(roles, cv.split(X), strict=True):
            assert set(np.flatnonzero(role == TRAIN)) == set(train)
            assert set(np.flatnonzero(role == VALIDATE)) == set(validation)


def test_meta_estimators(numbers):
    X, y, target = numbers
    search = GridSearchCV(
        make_pipeline(StandardScaler(), IALClassifier(random_state=0)),
        {"ialclassifier__variant": ["ilia1", "ilia5"]},
        cv=2,
    )
    assert search.fit(X, y).best_params_ == {"ialclassifier__variant": "ilia5"}
    for selector in (
        RFE(IALRegressor(random_state=0), n_features_to_select=6),
        SelectFromModel(IALRegressor(random_state=0), max_features=6, threshold=0),
    ):
        assert np.flatnonzero(~selector.fit(X, target).get_support()).tolist() == [4, 7]
    model = search.best_estimator_[-1]
    for copy in (
        pickle.loads(pickle.dumps(model)),
        clone(model).fit(StandardScaler().fit_transform(X), y),
    ):
        assert np.array_equal(copy.predict_proba(X), model.predict_proba(X))


def test_verbose_and_plots(customers, capsys, tmp_path):
    X = customers.drop(columns="churn").rename(columns={"income": r"$\income$"})
    model = IALClassifier(verbose=True, random_state=0).fit(X, customers["churn"])
    assert [line.split(":")[0] for line in capsys.readouterr().out.splitlines()] == [
        *model.stages_["group"],
        "top",
    ]
    stages, features = model.plot_stages(), model.plot_features([r"$\income$", "city"])
    assert_allclose(stages.axes[0].lines[0].get_ydata(), model.stages_["validation_error"])
    income, effect = features.axes[0].lines[0].get_data()
    assert 0 < income[0] < 2000 < 6000 < income[-1] < 9000
    assert effect[-1] > effect[0]
    assert features.axes[1].lines[0].get_ydata().argmax() == 0  # Malmö
    for figure in (stages, features):
        figure.savefig(tmp_path / "figure.svg")


def changed(array, value):
    array = np.array(array, float)
    array.flat[3] = value
    return array


BAD = {
    "NaN": lambda X, y: IALRegressor().fit(X, changed(y, np.nan)),
    "y contains infinity": lambda X, y: IALRegressor().fit(X, changed(y, np.inf)),
    "'x4' holds an infinite": lambda X, y: IALClassifier().fit(changed(X, np.inf), y),
    "'x4' holds an infinite v": lambda X, y: IALClassifier().fit(X, y).predict(changed(X, -np.inf)),
    "too large": lambda X, y: IALClassifier().fit(X * 1e200, y),
    "0 sample": lambda X, y: IALClassifier().fit(X[:0], y[:0]),
    "X has 400 rows": lambda X, y: IALClassifier().fit(X, y[:5]),
    "X_val has 2": lambda X, y: IALClassifier().fit(X, y, X_val=X[:, :2], y_val=y),
    "together": lambda X, y: IALClassifier().fit(X, y, X_val=X),
    "not in the training rows": lambda X, y: IALClassifier().fit(X, y, X_val=X, y_val=y + 1),
    "1 class": lambda X, y: IALClassifier().fit(X, 0 * y),
    "limit is 2,000": lambda X, y: IALClassifier().fit(np.ones((3000, 1)), np.arange(3000)),
    "limit of 4,000,000,000": lambda X, y: IALClassifier().fit(sparse.csr_matrix((400, 10**8)), y),
    "did you mean 'ilia5'": lambda X, y: IALClassifier("ilia55").fit(X, y),
    "unknown recipe": lambda X, y: IALClassifier(recipe="new").fit(X, y),
    "leaves out 'x3'": lambda X, y: IALClassifier(order=[1, 0]).fit(X[:, :3], y),
    "twice": lambda X, y: IALClassifier(order=[1, 0, 1]).fit(X[:, :2], y),
    "overlap": lambda X, y: IALClassifier(feature_groups=[[0, 1], [1, 2]]).fit(X, y),
    "'a' is empty": lambda X, y: IALClassifier(feature_groups={"a": []}).fit(X, y),
    "at least 2 folds": lambda X, y: IALClassifier(cv=1).fit(X, y),
    "more than once: 'a'": lambda X, y: IALClassifier().fit(
        pd.DataFrame(X, columns=list("abcdefga")), y
    ),
    "holds numbers, but also 'oops'": lambda X, y: IALClassifier().fit(
        pd.DataFrame({"a": ["oops", *X[1:, 0]]}), y
    ),
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_input_names_its_cause(numbers, cause):
    with pytest.raises(ValueError, match=cause):
        BAD[cause](*numbers[:2])
