"""Answering none of these."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import ialcore
from ialcore import (
    InclusiveClassifier,
    MultiNetworkClassifier,
    NetworkClassifier,
)

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def animals():
    X = np.random.default_rng(0).uniform(-1, 1, (1200, 2))
    return X, np.select([X[:, 0] > 0.4, X[:, 0] < -0.4, X[:, 1] > 0], ["dog", "cat", "ant"], "eel")


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"estimator": NetworkClassifier()},
        {"threshold": 0.5},
        {"estimator": MultiNetworkClassifier({"a": [0], "b": [1]})},
    ],
)
def test_none_of_these(animals, settings, tmp_path):
    (X_train, X), (y_train, y) = (np.split(each, 2) for each in animals)
    model = InclusiveClassifier(
        classes=["dog", "cat"], other="none", random_state=0, **settings
    ).fit(X_train, y_train)
    assert model.predict([[0.9, 0], [-0.9, 0], [0, 0.5], [0, -0.5]]).tolist() == [
        "dog",
        "cat",
        "none",
        "none",
    ]
    assert log_loss(model.labels(y), model.predict_proba(X)) < 0.5
    matrix = model.confusion_matrix(X, y)
    assert list(matrix) == list(matrix.index) == ["dog", "cat", "none"]
    assert matrix.loc["none"].sum() == np.isin(y, ["ant", "eel"]).sum()
    assert model.score(X, y) == np.trace(matrix) / 600 > 0.96
    errors = model.output_errors(X, y)
    assert list(errors) == ["dog", "cat", "none"][: 3 - ("threshold" in settings)]
    assert errors.abs().mean().max() < 0.1
    rows = np.column_stack([y_train == "dog", y_train == "cat"])
    assert np.array_equal(
        ialcore.InclusiveClassifier(**model.get_params(False)).fit(X_train, rows).predict_proba(X),
        model.predict_proba(X),
    )


def test_inclusive_pictures_and_errors(animals, tmp_path):
    X, y = animals
    model = InclusiveClassifier(classes=["dog"]).fit(X, y, X_val=X, y_val=y)
    model.plot_confusion(X, y, tmp_path / "c.svg")
    model.plot_output_errors(X, y, tmp_path / "e.pdf")
    assert b"<svg" in (tmp_path / "c.svg").read_bytes()
    assert (tmp_path / "e.pdf").read_bytes().startswith(b"%PDF")
    for classes, cause in (
        (["dog", "cow"], "'cow'"),
        (["dog", "other"], "not include"),
        (list(set(y)), "nothing to learn"),
    ):
        with pytest.raises(ValueError, match=cause):
            InclusiveClassifier(classes=classes).fit(X, y)


@pytest.mark.parametrize(("hidden", "most"), [(3, 5), (6, 0.2)])
def test_the_divisibility_example(hidden, most):
    assert (
        np.median(runpy.run_path(str(EXAMPLES / "divisible.py"))["validation_errors"](hidden))
        <= most
    )


def test_a_target_may_have_a_column_for_the_other_rows():
    X = np.random.default_rng(0).normal(size=(200, 3))
    hot = np.eye(3)[X.argmax(axis=1)]
    named = pd.DataFrame(hot, columns=["a", "b", "other"])[["other", "b", "a"]]

    def chances(y, **options):
        model = ialcore.InclusiveClassifier(random_state=0, **options).fit(X, y)
        assert model.score(X, y) > 0.9
        return model.predict_proba(X)

    expected = chances(named[["a", "b"]])
    assert np.array_equal(chances(named), expected)
    assert np.array_equal(chances(hot, classes=["a", "b"]), expected)
    assert np.array_equal(
        chances(hot[:, [2, 0, 1]], other=0), chances(hot[:, :2], classes=[1, 2], other=0)
    )
