"""Plain networks and their solvers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression, Ridge

from ialcore import (
    NetworkClassifier,
    NetworkRegressor,
)


@pytest.mark.parametrize("hidden", [(), 8, (8, 5)])
@pytest.mark.parametrize(
    "solver",
    ["rprop", "adam", "backprop", "batch-backprop", "annealing", "cg", ["annealing", "cg"]],
)
def test_every_solver_learns(numbers, solver, hidden):
    X = numbers[0][:, :2]
    y = X[:, 0] + X[:, 1] * (X[:, 0] if hidden else 1)
    regressor = NetworkRegressor(hidden, solver, random_state=0).fit(X[:300], y[:300])
    assert regressor.score(X[300:], y[300:]) > (0.7 if solver == "annealing" else 0.9)
    classifier = NetworkClassifier(hidden, solver, random_state=0).fit(X[:300], y[:300] > 0.5)
    assert classifier.score(X[300:], y[300:] > 0.5) > 0.85
    assert len(classifier.coefs_) == np.size(hidden) + 1


def test_conjugate_gradient_finds_known_optima(numbers):
    X, y, target = numbers
    settings = {
        "hidden": (),
        "solver": "cg",
        "early_stopping": False,
        "l2": 20,
        "input_range": (-0.9, 0.9),
    }
    for ours, theirs, wanted in (
        (NetworkClassifier(**settings), LogisticRegression(C=1 / 20, tol=1e-10), y),
        (NetworkRegressor(**settings), Ridge(20), target / target.std()),
    ):
        assert_allclose(
            ours.fit(X, wanted).coefs_[0].ravel(), theirs.fit(X, wanted).coef_.ravel(), atol=1e-4
        )


def test_declared_ranges(numbers):
    X = numbers[0][:, :1].clip(-2, 2)
    model = NetworkRegressor(4, "cg", input_range=(-2, 2), output_range=(10, 30), random_state=0)
    y = 20 + 5 * X[:, 0]
    assert model.fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.999
    assert 8.8 < model.predict([[-1e6], [1e6]]).min() < model.predict([[1e6]])[0] < 31.2
    for changes, cause in (
        ({"output_range": (0, 1)}, "within output_range"),
        ({"input_range": (1, 1)}, "low below high"),
        ({"solver": "adam", "learning_rate": 0}, "above 0"),
        ({"hidden": (0,)}, "hidden"),
        ({"solver": "cg+rpop"}, "did you mean 'rprop'"),
        ({"solver": "backprop", "learning_rate": 1e6, "early_stopping": False}, "diverged"),
    ):
        with pytest.raises(ValueError, match=cause):
            NetworkRegressor(**changes).fit(X, 20 + 5 * X[:, 0])
