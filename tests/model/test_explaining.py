"""explain, against exact Shapley values, and other libraries' ways of explaining."""

from copy import copy
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.inspection import partial_dependence, permutation_importance

from ialcore import IALClassifier, IALRegressor
from ialcore.ial.ilia import VARIANTS
from ialcore.model import explaining


@pytest.fixture(params=["sampling", "deep"])
def method(request, monkeypatch):
    monkeypatch.setattr(explaining, "FEW_COLUMNS", 99 if request.param == "sampling" else 0)


def test_parts_are_close_to_exact_shapley_values(numbers, method):
    X, y = numbers[0][:, :4], numbers[2] - 1.5 * numbers[0][:, 5]
    model, rows, background = IALRegressor(random_state=0).fit(X, y), X[:30], X[100:140]
    exact = np.zeros_like(rows)
    for order in permutations(range(4)):
        mixed = np.tile(background, (len(rows), 1, 1))
        worth = model.predict(background).mean()
        for j in order:
            mixed[..., j] = rows[:, j, None]
            before, worth = worth, model.predict(mixed.reshape(-1, 4)).reshape(30, -1).mean(axis=1)
            exact[:, j] += (worth - before) / 24
    parts = model.explain(rows, background)
    assert_allclose(parts["(base)"], model.predict(background).mean(), atol=1e-4)
    assert_allclose(parts.iloc[:, :4], exact, atol=0.35)
    assert (
        np.corrcoef(model.explain(rows).iloc[:, :4].to_numpy().ravel(), exact.ravel())[0, 1] > 0.95
    )


@pytest.mark.parametrize("recipe", ["modern", "thesis"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_parts_add_up_for_classes_and_earlier_versions(customers, method, variant, recipe):
    X, y = (
        customers.drop(columns="city").set_index(customers.index + 7),
        customers["city"].to_numpy(),
    )
    X["income"] = (X["income"] + 3000 * (y == "Malmö")).mask(X.index < 50)
    model = IALClassifier(variant, recipe, cv=2, random_state=0)
    model.fit(X.drop(columns="income"), y, time="joined").add_features(
        X, y, time=X.index, force=True
    )
    parts = model.explain(X)
    assert parts.index.equals(X.index)
    logits = np.column_stack([parts[label].sum(axis=1) for label in model.classes_])
    logits = logits if recipe == "modern" else -np.logaddexp(0, -logits)
    assert_allclose(softmax(logits, axis=1), model.predict_proba(X), atol=2e-4)
    assert not parts["Malmö", "income"][X.index < 50].any() and parts["Malmö", "income"].any()
    assert_allclose(model.explain(X[60:61]), parts[60:61], atol=1e-4)


@pytest.mark.parametrize("loss", ["squared", "poisson", "quantile", "thesis"])
def test_parts_add_up_to_a_prediction(numbers, method, loss):
    X, y = numbers[0], np.exp(numbers[2] / 2) + 5
    settings = {"recipe": loss} if loss == "thesis" else {"loss": loss}
    model = IALRegressor(random_state=0, **settings).fit(X, y)
    total = model.explain(X).to_numpy().reshape(len(X), -1, 9).sum(axis=2).squeeze()
    assert_allclose(np.exp(total) if loss == "poisson" else total, model.predict(X), rtol=1e-3)


def test_the_plotted_effect_is_scikit_learns_partial_dependence(customers):
    X, y = customers.drop(columns="churn"), customers["churn"]
    model = IALClassifier("batch", random_state=0).fit(X, y)
    incomes, shown = model.plot_features("income").axes[0].lines[0].get_data()
    theirs = partial_dependence(model, X, ["income"], grid_resolution=10)
    assert_allclose(
        np.interp(theirs["grid_values"][0], incomes, shown), theirs["average"][0], atol=0.08
    )
    drops = permutation_importance(model, X, y, n_repeats=2, random_state=0).importances_mean
    assert X.columns[drops.argmax()] == "income"


def test_shap_may_clear_the_names_of_a_copy(customers):
    X = customers.drop(columns="churn")
    model = IALClassifier(effort="fast").fit(X, customers["churn"])
    other = copy(model)
    other.feature_names_in_ = None
    with pytest.warns(UserWarning, match="valid feature names"):
        assert np.array_equal(other.predict(X.to_numpy()), model.predict(X))
    with pytest.raises(AttributeError, match="from the fit"):
        model.feature_names_in_ = pd.Index(list("abcdef"))
