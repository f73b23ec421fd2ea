"""Fitting IAL models."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.metrics import log_loss
from twin import with_ones

import ialcore
from ialcore import IALClassifier, IALRegressor
from ialcore.ial.ilia import VARIANTS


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
    blocks, x = model.model_.latest.blocks, X[:, [2, 0, 3, 1]]

    def units(name, reads):
        block = blocks.get(f"member 1 {name} units")
        return expit(with_ones(reads) @ block.weights) if block else reads[:, :0]

    net, frozen = 0, []
    for i in range(4 * (variant != "batch")):
        frozen.append(
            units(f"stage {i + 1}", x[:, : i + 1] if variant in ("ilia3", "ilia4") else x[:, [i]])
        )
        weights = blocks[f"member 1 stage {i + 1}"].weights
        net = net + np.hstack([with_ones(x[:, [i]]), frozen[-1]]) @ weights
    if variant in ("ilia2", "ilia4"):
        net = with_ones(np.hstack([x, expit(net)])) @ blocks["member 1 top 1"].weights
    if variant in ("ilia5", "batch"):
        reads = np.hstack([x, *frozen]) if frozen else X
        net = (
            np.hstack([with_ones(reads), units("top 1", reads)]) @ blocks["member 1 top 1"].weights
        )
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


def test_a_real_table(customers):
    X, y = customers.drop(columns="churn"), customers["churn"]
    X["note"] = [f"call {i} about the order" for i in range(len(X))]
    with pytest.warns(UserWarning, match="free text.*'note'"):
        model = IALClassifier(random_state=0).fit(X[:180], y[:180])
    assert model.score(X[180:], y[180:]) > 0.85
    assert sorted(model.stages_["group"]) == sorted(X)  # a categorical column is one group
    assert len(model.model_.schema.codes) == 14  # the date gives a trend and two cycles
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


def test_outliers_on_both_sides(numbers, unseen):
    X = numbers[0].copy()
    y = X[:, 0] > 0
    X[:2, 0] = 40000, -40000
    assert IALClassifier(random_state=0).fit(X, y).score(unseen[0], unseen[0][:, 0] > 0) > 0.9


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
    model = IALRegressor(random_state=0).fit(X[:2400], np.sin(level[:2400]))
    assert model.score(X[2400:], np.sin(level[2400:])) > 0.9


def test_missingness_is_information():
    X = np.random.default_rng(0).normal(size=(300, 2))
    y = np.arange(300) % 2
    X[y == 1, 0] = np.nan
    assert IALClassifier(random_state=0).fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.98


def test_rare_classes_tiny_data_and_constant_targets(numbers):
    X, y, _ = numbers
    model = IALClassifier(random_state=0).fit(X, np.r_[["lone"], np.array(["a", "b"])[y[1:]]])
    assert model.classes_.tolist() == ["a", "b", "lone"]
    assert len(IALClassifier().fit(X[:6], [0, 1] * 3).model_.latest.members) == 2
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
