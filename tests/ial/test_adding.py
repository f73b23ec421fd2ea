"""add_features, its verdict, and restrict."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import TimeSeriesSplit

import ialcore
from ialcore import IALClassifier, IALRegressor
from ialcore.data.folds import VALIDATE
from ialcore.ial.ilia import VARIANTS


def weights_of(model):
    return {
        b.weights.tobytes() for b in model.model_.latest.blocks.values() if b.weights is not None
    }


@pytest.mark.parametrize("recipe", ["modern", "thesis"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_fit_save_load_add(numbers, unseen, tmp_path, variant, recipe):
    X, _, y = numbers
    old = IALRegressor(variant, recipe, random_state=0).fit(X[:, :5], y)
    ialcore.save(old, tmp_path / "m")
    model = ialcore.load(tmp_path / "m").add_features(X, y)
    (addition,) = model.additions_
    assert addition.accepted
    assert addition.columns == ("x6", "x7", "x8")
    assert addition.verdicts["accepted"][["x6", "x8"]].tolist() == [True, False]
    assert 0 < addition.interval[0] < addition.gain < addition.interval[1]
    assert addition.loss == pytest.approx(model.validation_loss_, rel=1e-4)
    assert addition.loss_before == pytest.approx(old.validation_loss_, rel=1e-4)
    assert model.score(unseen[0], unseen[2]) > old.score(unseen[0][:, :5], unseen[2]) + 0.2
    assert weights_of(old) == weights_of(model.version(0))
    before = old.predict(X[:, :5])
    assert np.array_equal(model.restrict(range(5)).predict(X[:, :5]), before)
    assert np.array_equal(model.predict(X[:, :5]), before)
    gaps = X.copy()
    gaps[::2, 5:] = np.nan
    assert np.array_equal(
        model.predict(gaps), np.where(np.arange(400) % 2, model.predict(X), before)
    )
    assert np.array_equal(list(model.staged_predict(gaps))[-1], model.predict(gaps))
    assert model.feature_importances_.argmax() == 5


@pytest.mark.parametrize("recipe", ["modern", "thesis"])
@pytest.mark.parametrize("variant", ["ilia1", "ilia2", "ilia3", "ilia4"])
def test_adding_call_by_call_gives_the_bits_of_one_fit(numbers, variant, recipe):
    X, y, _ = numbers

    def rows(width):
        return {"X": X[:300, :width], "y": y[:300], "X_val": X[300:, :width], "y_val": y[300:]}

    whole = IALClassifier(variant, recipe, "original", random_state=3).fit(**rows(8))
    model = IALClassifier(variant, recipe, "original", random_state=3).fit(**rows(2))
    for width in (3, 6, 8):
        model.add_features(**rows(width), force=True)
    assert np.array_equal(model.predict_proba(X), whole.predict_proba(X))
    assert [len(model.restrict(n).additions_) for n in (2, 3, 6, 8)] == [0, 1, 2, 3]


def labelled(rng, rows, cut=0.0):
    X = rng.normal(size=(rows, 5))
    return X, X[:, 0] + X[:, 1] * X[:, 2] + 0.5 * rng.normal(size=rows) > cut


UNDERFIT = replace(
    ialcore.MODERN, top=replace(ialcore.MODERN.top, schedule=ialcore.core.Schedule.patient(1, 0))
)


@pytest.mark.parametrize(
    ("rows", "recipe", "shifted"),
    [(600, "modern", False), (100, "modern", False), (400, UNDERFIT, False), (400, "modern", True)],
)
def test_noise_is_rejected(rows, recipe, shifted):
    accepted = 0
    for seed in range(20):
        rng = np.random.default_rng(1000 + seed)
        X, y = labelled(rng, rows)
        model = IALClassifier(recipe=recipe, random_state=seed).fit(X[:, :4], y)
        X, y = labelled(rng, rows, cut=1.2) if shifted else (X, y)
        accepted += model.add_features(X, y).additions_[-1].accepted
    assert accepted <= 2


def test_a_column_that_matters_only_with_an_old_one_is_accepted():
    for seed in range(5):
        X = np.random.default_rng(seed).normal(size=(800, 4))
        y = (X[:, 0] > 0) ^ (X[:, 3] > 0)
        model = IALClassifier(random_state=seed).fit(X[:500, :3], y[:500])
        model.add_features(X[:500], y[:500])
        assert model.additions_[-1].accepted
        assert model.score(X[500:], y[500:]) > 0.9


def test_after_a_rejection_the_columns_are_never_needed(customers):
    X, y = customers[["city", "income", "visits"]], customers["churn"]
    wider = X.assign(noise=np.random.default_rng(0).random(len(X)))
    model = IALClassifier(random_state=0).fit(X, y)
    before = model.predict_proba(X)
    assert not model.add_features(wider, y).additions_[-1].accepted
    assert model.n_features_in_ == 3
    assert np.array_equal(model.predict_proba(X), before)
    assert np.array_equal(model.predict_proba(wider), before)
    assert model.add_features(wider, y, force=True).feature_names_in_[-1] == "noise"


def test_columns_go_by_name_and_failures_leave_the_model_alone(customers):
    X, y = customers.drop(columns="churn"), customers["churn"]
    model = IALClassifier(random_state=0).fit(X[["visits", "rate"]], y)
    before = model.model_
    for bad, cause in (
        (X.drop(columns="rate"), "'rate'"),
        (X[["rate", "visits"]], "no new columns"),
        (X.assign(income=np.inf), "'income' holds an inf"),
        (X[["visits", "rate"]].assign(new=np.nan), "empty in every row"),
    ):
        with pytest.raises(ValueError, match=cause):
            model.add_features(bad, y)
        assert model.model_ is before
    groups, order = {"who": ["city", "joined"]}, ["income", "who", "customer_id"]
    model.add_features(X, y, feature_groups=groups, order=order, force=True)
    assert list(model.stages_["group"][2:]) == ["income", "who", "customer_id"]
    assert np.array_equal(model.predict_proba(X), model.predict_proba(X[X.columns[::-1]]))
    for bad, name in (
        (X.rename(columns={"city": "town"}), "town"),
        (X.drop(columns="city"), "city"),
    ):
        with pytest.raises(ValueError, match=name):
            model.predict(bad)
    with pytest.raises(ValueError, match="first 2 or 6"):
        model.restrict(["visits"])


def test_no_member_validates_on_a_row_that_it_trained_on(numbers, roles):
    X, y, _ = numbers
    model = IALClassifier(random_state=0).fit(X[:300, :5], y[:300])
    rows = np.random.default_rng(0).permutation(np.arange(100, 400))  # some gone, some new
    wider = pd.DataFrame(X.astype(np.float32)[rows])
    wider.iloc[:20, 5:] = np.nan
    model.add_features(wider, y[rows], force=True)
    (first, second), rows = roles, rows[20:]
    assert model.additions_[0].n_rows == 280
    assert np.array_equal(second[:, rows < 300], first[:, rows[rows < 300]])
    assert ((second == VALIDATE).sum(axis=0) == 1).all()


def test_rows_are_known_again_after_saving_rounding_and_another_addition(numbers, roles, tmp_path):
    X, _, y = numbers
    ialcore.save(IALRegressor(random_state=0).fit(X[:, :5], y), tmp_path / "m")
    model = ialcore.load(tmp_path / "m").add_features(X[:, :6], y, force=True)
    model.add_features(X[::-1].round(6), y[::-1].round(6), force=True)
    assert np.array_equal(roles[0], roles[1])
    assert np.array_equal(roles[0], roles[2][:, ::-1])


def test_new_rows_of_a_known_customer_follow_the_old_ones(numbers, roles):
    X, y, _ = numbers
    customer = np.arange(400) % 50
    model = IALClassifier(random_state=0).fit(X[:200, :5], y[:200], groups=customer[:200])
    model.add_features(X[::-1], y[::-1], groups=customer[::-1].astype(str), force=True)
    assert (roles[1][:, ::-1].reshape(6, 8, 50) == roles[0][:, None, :50]).all()


def test_a_splitter_deals_the_same_rows_alike(numbers, roles):
    X, y, _ = numbers
    model = IALClassifier(cv=TimeSeriesSplit(3)).fit(X[:, :5], y)
    model.add_features(X[:, :6], y, force=True).add_features(X[:300], y[:300], force=True)
    assert np.array_equal(roles[0], roles[1])
    assert (roles[2] == VALIDATE).sum(axis=0).max() == 1 < len(roles[2])


def test_rows_that_the_model_has_trained_on_do_not_let_noise_in():
    accepted = 0
    for seed in range(50):
        X, y = labelled(np.random.default_rng(seed), 400)
        model = IALClassifier(random_state=seed)
        model.fit(X[:300, :4], y[:300], X_val=X[300:, :4], y_val=y[300:])
        accepted += model.add_features(X[:300], y[:300]).additions_[-1].accepted
    assert accepted <= 5
