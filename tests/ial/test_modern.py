"""What the modern recipe promises, on tables whose answers are known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV

import ialcore
from ialcore import IALClassifier, IALRegressor, NetworkClassifier, NetworkRegressor


def reloaded(model, folder):
    ialcore.save(model, folder / "model")
    return ialcore.load(folder / "model")


def test_a_curve_finds_narrow_steps_that_layers_alone_miss():
    rng = np.random.default_rng(0)
    X = rng.random((12_000, 2))
    y = np.floor(X[:, 0] * 24) % 2 + 0.1 * rng.normal(size=len(X))
    flat = replace(ialcore.MODERN, deep=replace(ialcore.MODERN.deep, curves=0))
    with_curves, without = (
        IALRegressor(recipe=recipe, effort="fast", random_state=0)
        .fit(X[:9000], y[:9000])
        .score(X[9000:], y[9000:])
        for recipe in ("modern", flat)
    )
    assert with_curves > 0.75 > 0.4 > without


def test_the_top_builds_on_the_stages(numbers):
    X, _, y = numbers
    first, second = (
        IALRegressor(order=order, random_state=0).fit(X, y) for order in ("sd", "sd-reversed")
    )
    assert not np.array_equal(first.predict(X), second.predict(X))


def test_effort_is_a_parameter_and_threads_change_nothing(numbers):
    X, _, y = numbers
    search = GridSearchCV(
        IALRegressor(random_state=0), {"effort": ["fast", "normal", "best"]}, cv=2
    )
    scores = search.fit(X, y).cv_results_["mean_test_score"]
    assert scores.min() > 0.85 and len(set(scores)) == 3
    one, two = (IALRegressor(effort="best", n_jobs=n, random_state=0).fit(X, y) for n in (1, 2))
    assert_array_equal(one.predict(X), two.predict(X))
    thesis = [IALRegressor(recipe="thesis", effort=e, random_state=0) for e in ("fast", "best")]
    assert_array_equal(*(model.fit(X, y).predict(X) for model in thesis))


def test_verbose_says_how_far_a_long_top_is(numbers, capsys, monkeypatch):
    monkeypatch.setattr("ialcore.ial.progress.SECONDS_BETWEEN_LINES", 0)
    IALClassifier(verbose=True, cv=2).fit(*numbers[:2])
    assert "top, member 2 of 2, epoch 0 of at most" in capsys.readouterr().out


@pytest.mark.parametrize("kind", ["dense", "sparse", "identifiers"])
def test_the_validation_error_on_noise_is_a_coin_toss(kind):
    errors = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = {
            "dense": lambda rng: rng.normal(size=(200, 1000)),
            "sparse": lambda rng: sparse.csr_matrix(rng.random((200, 5000)) < 0.03, dtype=float),
            "identifiers": lambda rng: pd.DataFrame(rng.integers(60, size=(200, 20))).astype(
                "category"
            ),
        }[kind](rng)
        errors.append(IALClassifier(random_state=seed).fit(X, np.arange(200) % 2).validation_error_)
    assert np.mean(errors) > 42


def test_the_ordering_ends_where_columns_only_add_noise(tmp_path):
    X = np.random.default_rng(0).normal(size=(2000, 300))
    y = X[:, 7] + np.abs(X[:, 150]) + X[:, 299] * (1 + X[:, 7])
    model = IALRegressor(random_state=0).fit(X[:1500, :-1], y[:1500])
    stages = model.stages_
    is_left_out = stages["stop_reason"] == "left out"
    assert len(stages) == 299 and is_left_out.sum() > 200 and is_left_out.is_monotonic_increasing
    assert set(model.order_[:2]) == {7, 150}
    assert not model.feature_importances_[model.order_[-200:]].any()
    model = reloaded(model, tmp_path).add_features(X[:1500], y[:1500])
    assert model.score(X[1500:], y[1500:]) > 0.85
    staged = list(model.staged_predict(X[:5]))
    assert len(staged) == 301
    assert_array_equal(staged[297], staged[298])
    assert_array_equal(staged[-1], model.predict(X[:5]))


def test_columns_that_matter_only_in_a_pair_are_not_left_out():
    X = np.random.default_rng(0).normal(size=(2500, 200))
    y = X[:, 0] + 2 * X[:, 50] * X[:, 199] > 0
    model = IALClassifier(random_state=0).fit(X[:2000], y[:2000])
    assert model.score(X[2000:], y[2000:]) > 0.9
    assert (model.stages_["stop_reason"] == "left out").sum() > 100


def test_a_rare_flag_in_a_wide_table_is_read_only_if_it_surely_matters():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 40))
    X[:, :2] = 0
    X[:15, 0] = X[15:30, 1] = 1
    y = X[:, 2:].sum(axis=1) + 30 * X[:, 0]
    model = IALRegressor(random_state=0).fit(X, y)
    assert model.feature_importances_[0] > 0 == model.feature_importances_[1]
    assert np.abs(model.predict(X[:15]) - y[:15]).mean() < 10


def wide_sparse(rows=1500, columns=30_000):
    rng = np.random.default_rng(0)
    noise = sparse.random(rows, columns - 3, density=10 / columns, random_state=rng)
    useful = rng.normal(size=(rows, 3)) * (rng.random((rows, 3)) < 0.5)
    X = sparse.hstack([noise.tocsr()[:, :900], useful, noise.tocsr()[:, 900:]], format="csr")
    return X, useful @ [1, -1, 2] + 0.2 * rng.normal(size=rows)


@pytest.mark.parametrize("variant", ["ilia5", "ilia2", "batch"])
def test_a_wide_sparse_table_is_never_made_dense(variant, tmp_path, monkeypatch):
    X, y = wide_sparse()
    widths, toarray = [], sparse.csr_matrix.toarray
    monkeypatch.setattr(
        sparse.csr_matrix, "toarray", lambda X: widths.append(X.shape[1]) or toarray(X)
    )
    model = IALRegressor(variant, cv=2, random_state=0).fit(X[:1200], y[:1200])
    assert model.score(X[1200:], y[1200:]) > 0.85
    assert set(np.argsort(model.feature_importances_)[-3:]) == {900, 901, 902}
    assert sorted(model.order_) == list(range(X.shape[1]))
    assert "sparse" in model.schema_["set_aside"].iloc[model.order_[-1]]
    model = reloaded(model, tmp_path)
    wider = sparse.hstack([X, y[:, None]], format="csr")
    assert model.add_features(wider, y).additions_[-1].accepted
    assert 0 < max(widths) < 1000
    assert_array_equal(model.predict(wider[:4]), model.predict(toarray(wider[:4])))


def test_a_wide_sparse_table_with_validation_rows_or_infinity():
    X, y = wide_sparse()
    model = IALRegressor(effort="fast", random_state=0).fit(
        X[:900], y[:900], X_val=X[900:], y_val=y[900:]
    )
    assert model.score(X[900:], y[900:]) > 0.85
    X.data[0] = np.inf
    with pytest.raises(ValueError, match=f"'x{X.indices[0] + 1}' holds an infinite"):
        model.fit(X, y)


def test_poisson_finds_the_rates(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 3))
    rates = np.exp(X[:, 0] - np.abs(X[:, 1]))
    counts = rng.poisson(rates)
    model = IALRegressor(loss="poisson", effort="fast", random_state=0).fit(X[:, :1], counts)
    predicted = reloaded(model, tmp_path).add_features(X, counts).predict(X)
    assert predicted.min() > 0 and np.median(np.abs(np.log(predicted / rates))) < 0.15


@pytest.mark.parametrize("variant", ["ilia5", "ilia2"])
def test_quantiles_hold_their_share_and_never_cross(variant, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.random((6000, 2))
    y = 5 * X[:, 0] + (0.1 + X[:, 1]) * rng.normal(size=len(X))
    levels = (0.9, 0.1, 0.5, 0.501)
    model = IALRegressor(variant, loss="quantile", quantiles=levels, random_state=0)
    model = reloaded(model.fit(X[:2000], y[:2000]), tmp_path)
    assert_allclose((y[2000:, None] <= model.predict(X[2000:])).mean(axis=0), levels, atol=0.04)
    far = model.predict(20 * rng.normal(size=(500, 2)))
    assert (np.diff(far[:, np.argsort(levels)]) >= 0).all()
    assert 0.5 < model.score(X[2000:], y[2000:]) < 0.8
    assert model.set_params(quantiles=0.5).fit(X[:200], y[:200]).predict(X[:3]).shape == (3,)


@pytest.mark.parametrize(
    "model", [IALClassifier(), IALClassifier("ilia2", "thesis"), NetworkClassifier()], ids=repr
)
def test_several_labels(model, numbers, unseen, tmp_path):
    def labels(X):
        return np.c_[X[:, 0] > 0, X[:, 0] + X[:, 1] > 0, X[:, 2] > 1]

    model = model.set_params(random_state=0).fit(numbers[0], sparse.csr_matrix(labels(numbers[0])))
    model = reloaded(model, tmp_path)
    chances = model.predict_proba(unseen[0])
    assert_array_equal(model.predict(unseen[0]), chances > 0.5)
    assert model.score(unseen[0], labels(unseen[0])) > 0.85
    assert chances.sum(axis=1).min() < 0.2 and chances.sum(axis=1).max() > 2.5
    assert model.classes_.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "model", [IALRegressor(), IALRegressor("ilia1"), NetworkRegressor()], ids=repr
)
def test_only_a_target_that_was_never_negative_is_held_at_zero(model, numbers, tmp_path):
    X = numbers[0]
    Y = np.c_[np.maximum(X[:, 0], 0), X[:, 0]]
    predicted = reloaded(model.set_params(random_state=0).fit(X, Y), tmp_path).predict(3 * X)
    assert predicted[:, 0].min() == 0 and predicted[:, 1].min() < -1


@pytest.mark.parametrize("effort", ["fast", "normal", "best"])
@pytest.mark.parametrize(("rows", "classes"), [(100, 3), (400, 10), (3500, 10)])
def test_noisy_classes_are_learned_before_they_are_overfitted(effort, rows, classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows + 3000, 4))
    y = pd.qcut(X[:, 0] + X[:, 1] + rng.normal(size=len(X)), classes, labels=False)
    losses = [
        log_loss(y[rows:], model.fit(X[:rows], y[:rows]).predict_proba(X[rows:]))
        for model in (IALClassifier(effort=effort, random_state=0), LogisticRegression())
    ]
    assert losses[0] < (losses[1] + np.log(classes)) / 2


def test_one_wild_target_does_not_move_the_quantiles():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2))
    y = 10 + 3 * X[:, 0] + rng.normal(size=len(X))
    y[7] = 1e7
    predicted = (
        IALRegressor(loss="quantile", random_state=0).fit(X[:2000], y[:2000]).predict(X[2000:])
    )
    wanted = 10 + 3 * X[2000:, :1] + [-1.28, 0, 1.28]
    assert np.abs(predicted - wanted).mean() < 0.25
    with pytest.warns(UserWarning, match="only for loss='quantile'"):
        IALRegressor(quantiles=0.5).fit(X[:50], y[:50])
