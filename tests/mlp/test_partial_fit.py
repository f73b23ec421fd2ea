"""Adam, partial fits and warm starts."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.neural_network import MLPRegressor

import ialcore
from ialcore import NetworkClassifier, NetworkRegressor

RNG = np.random.default_rng(0)
X = RNG.normal(size=(3000, 3))
y = X[:, 0] * X[:, 1] + X[:, 2]
LABELS = np.array(["low", "mid", "high"])[np.digitize(y, [-0.7, 0.7])]


def streamed(model, X, y, rows, epochs=1, **options):
    for _ in range(epochs):
        for first in range(0, len(y), rows):
            model.partial_fit(X[first : first + rows], y[first : first + rows], **options)
    return model


def test_updates_are_those_of_scikit_learns_adam():
    """Declared as they are, the inputs are not rescaled; the targets are standard already."""
    target = (y[:100] - y[:100].mean()) / y[:100].std()
    ours = NetworkRegressor(5, "adam", learning_rate=0.01, l2=2.0, input_range=(-0.9, 0.9))
    ours.set_params(max_epochs=0, early_stopping=False, random_state=0).fit(X[:100], target)
    theirs = MLPRegressor(hidden_layer_sizes=5, activation="tanh", alpha=2, learning_rate_init=0.01)
    theirs.partial_fit(X[:100], target)
    del theirs._optimizer
    theirs.coefs_ = [matrix.astype(float) for matrix in ours.coefs_]
    theirs.intercepts_ = [vector.astype(float) for vector in ours.intercepts_]
    for model in (ours, theirs):
        streamed(model, X[:100], target, 25, epochs=10)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-3)


@pytest.mark.parametrize("batch_size", [32, 1000])
@pytest.mark.parametrize(("kind", "target"), [(NetworkRegressor, y), (NetworkClassifier, LABELS)])
def test_partial_fits_on_the_same_rows_equal_a_fit(kind, target, batch_size):
    model = kind(8, "adam", 7, False, batch_size=batch_size, random_state=0)
    options = {"classes": np.unique(target)} if kind is NetworkClassifier else {}
    in_parts = streamed(copy.copy(model), X[:500], target[:500], 500, 7, **options)
    assert np.array_equal(in_parts.outputs(X), model.fit(X[:500], target[:500]).outputs(X))
    assert in_parts.n_iter_ == model.n_iter_ == 7


@pytest.mark.parametrize("solver", ["rprop", "adam", "backprop", "batch-backprop"])
def test_a_stream_of_raw_rows_is_learned_from_its_first_single_row(solver):
    raw, target = X * [1000, 0.001, 1] + [5e4, 0, -7], 300 * y + 1e4
    model = NetworkRegressor(solver=solver, random_state=0)
    streamed(model, raw[:20], target[:20], 1)
    streamed(model, raw[:2000], target[:2000], 20, epochs=15)
    assert model.score(raw[2000:], target[2000:]) > 0.9


def test_a_stream_that_is_sorted_is_not_judged_by_its_beginning():
    order = X[:2000, 2].argsort()
    model = streamed(NetworkRegressor(random_state=0), X[order], y[order], 50, epochs=40)
    assert model.score(X[2000:], y[2000:]) > 0.85
    assert model.predict(X[2000:]).min() < -2


@given(st.floats(-5, 5), st.floats(-8, 8))
def test_a_new_scale_of_the_target_leaves_the_answers_as_they_were(shift, factor):
    model = streamed(NetworkRegressor(random_state=0), X[:1000], y[:1000], 1000, epochs=5)
    before = model.predict(X[:50])
    model.set_params(learning_rate=1e-12).partial_fit(X[:1000], y[:1000] * factor + shift)
    assert_allclose(model.predict(X[:50]), before, atol=1e-4)


@pytest.mark.parametrize("rows", [1, 20])
def test_columns_that_only_rise_do_no_harm(rows):
    table = pd.DataFrame(X).add_prefix("x").assign(counter=np.arange(3000) ** 2)
    table["time"] = pd.Timestamp("2020") + pd.to_timedelta(np.arange(3000), "h")
    target, model = X[:, 0] > X[:, 1], NetworkClassifier(learning_rate=0.01, random_state=0)
    streamed(model, table[:200], target[:200], rows, classes=[False, True])
    streamed(model, table[200:2500], target[200:2500], 20)
    assert model.score(table[2500:], target[2500:]) > 0.93


def test_levels_gaps_and_columns_that_come_late_are_learned():
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"x": X[:, 0], "late": X[:, 1], "flag": 1.0 * (X[:, 2] > 0)})
    table["city"], table["id"] = rng.choice([*"abcdef"], 3000), [f"row_{k:x}z" for k in range(3000)]
    table.loc[:99, ["late", "flag", "city"]] = np.nan, 0, "a"
    table.loc[rng.integers(200, 3000, 900), "x"] = np.nan
    target = (
        table["x"].fillna(3)
        + table["late"].fillna(0)
        + 2 * table["flag"]
        + 3 * (table["city"] == "e")
    )
    model = NetworkRegressor(learning_rate=0.01, random_state=0)
    with pytest.warns(UserWarning, match="identifier.*'id'"):
        streamed(model, table[:250], target[:250], 1)
    streamed(model, table[250:2500], target[250:2500], 25, epochs=5)
    assert model.score(table[2500:], target[2500:]) > 0.97
    assert sorted(model.schema_.loc["city", "levels"]) == [*"abcdef"]
    assert model.ignored_columns_ == ["id"]


def test_a_partial_fit_goes_on_from_a_fit_and_from_a_file(tmp_path):
    wider = np.c_[X, np.arange(3000) >= 2000]  # constant in the fit
    model = NetworkRegressor(solver="cg", random_state=0).fit(wider[:2000], y[:2000])
    ialcore.save(model.set_params(solver="adam", learning_rate=1e-4), tmp_path / "model")
    loaded = ialcore.load(tmp_path / "model")
    for each in (model, loaded):
        assert each.partial_fit(wider[1990:2020], y[1990:2020]).score(wider, y) > 0.99
    assert np.array_equal(model.predict(wider), loaded.predict(wider))
    ialcore.save(loaded, tmp_path / "model")
    assert np.array_equal(ialcore.load(tmp_path / "model").predict(wider), model.predict(wider))


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))]
)
def test_a_copy_keeps_the_optimisers_memory(duplicate):
    model = streamed(NetworkRegressor(random_state=0), X[:500], y[:500], 50)
    twin = duplicate(model)
    answers = [streamed(each, X[500:], y[500:], 300).predict(X) for each in (model, twin)]
    assert np.array_equal(*answers)


@pytest.mark.parametrize("rows_before", [20, 3000])
def test_an_outlier_does_not_take_over_a_scale(rows_before):
    model = streamed(NetworkRegressor(random_state=0), X[:rows_before], y[:rows_before], 20)
    model.partial_fit(np.vstack([X[:49], [1e5, 0, 0]]), y[:50])
    assert streamed(model, X, y, 20, epochs=8).score(X, y) > 0.9
    assert model.partial_fit(X[:50], np.r_[y[:49], 1e5]).score(X, y) > 0.85


@pytest.mark.parametrize(("dtype", "rows"), [("category", 200), (object, 700)])
def test_hundreds_of_levels_are_no_identifier(dtype, rows):
    rng = np.random.default_rng(2)
    levels = rng.integers(300, size=8000)
    table = pd.DataFrame({"shop": [f"shop {k:x}z" for k in levels]}).astype(dtype)
    target = rng.normal(size=300)[levels]
    model = streamed(NetworkRegressor(learning_rate=0.02, random_state=0), table, target, rows, 4)
    assert model.score(table, target) > 0.98


def test_a_refused_call_changes_nothing():
    table, classes = pd.DataFrame(X[:40], columns=[*"abc"]), ["high", "low", "mid"]
    with pytest.raises(ValueError, match="classes must be passed"):
        NetworkClassifier().partial_fit(table, LABELS[:40])
    hit, spared = (
        NetworkClassifier(random_state=0).partial_fit(table[:1], LABELS[:1], classes)
        for _ in range(2)
    )
    for arguments, cause in [
        ((table, LABELS[:40], ["low", "mid"]), "same classes"),
        ((table, ["other"] * 40), "not in the training rows"),
        ((table[["b", "a", "c"]], LABELS[:40]), "same order"),
        ((table.assign(a=np.inf), LABELS[:40]), "'a' holds an infinite"),
        ((table, LABELS[:39]), "40 rows"),
    ]:
        with pytest.raises(ValueError, match=cause):
            hit.partial_fit(*arguments)
    with pytest.raises(ValueError, match="cannot change"):
        hit.set_params(hidden=3).partial_fit(table, LABELS[:40])
    hit.set_params(hidden=(16,))
    answers = [each.partial_fit(table, LABELS[:40]).predict_proba(table) for each in (hit, spared)]
    assert np.array_equal(*answers)


def test_solvers_that_need_all_rows_have_no_partial_fit():
    assert not any(hasattr(NetworkRegressor(solver=s), "partial_fit") for s in ("cg", "adam+cg"))


def test_weights_and_several_labels():
    several, flipped = np.c_[X[:, 0] > 0, X[:, 1] > 0], np.arange(3000) % 2 == 0
    noisy, model = several ^ flipped[:, None], NetworkClassifier(random_state=0)
    for _ in range(30):
        model.partial_fit(X, noisy, sample_weight=np.where(flipped, 0.1, 1))
    assert model.score(X, several) > 0.9


@pytest.mark.parametrize("solver", ["rprop", "adam", "batch-backprop", "cg"])
def test_a_warm_start_goes_on_and_a_cold_one_does_not(solver):
    settings = {"solver": solver, "max_epochs": 5, "early_stopping": False, "random_state": 0}
    warm, cold = (NetworkRegressor(warm_start=flag, **settings) for flag in (True, False))
    losses = [(warm.fit(X, y).loss_, cold.fit(X, y).loss_) for _ in range(6)]
    assert losses[0][0] == losses[0][1] == losses[-1][1] > losses[-1][0]
    before = warm.predict(X)  # other rows are read as the first were
    assert np.array_equal(
        warm.set_params(max_epochs=0).fit(X[:99] / 9, y[:99] + 5).predict(X), before
    )


def test_a_warm_start_needs_the_same_shape():
    model = NetworkClassifier(max_epochs=5, warm_start=True).fit(X, LABELS)
    for call, cause in [
        (lambda: model.fit(X, y > 0), "same classes"),
        (lambda: model.fit(X[:, :2], LABELS), "expecting 3 features"),
        (lambda: model.set_params(activation="relu").fit(X, LABELS), "cannot change"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()


def test_a_warm_start_widens_scales_that_its_first_rows_made_too_narrow():
    model = NetworkRegressor(solver="adam", warm_start=True, random_state=0)
    model.fit(X[:30] / 100, y[:30] / 100)
    assert model.fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]) > 0.97
