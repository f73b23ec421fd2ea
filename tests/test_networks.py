"""Plain networks and their solvers, multi-networks, and inclusive classification."""

import runpy
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss

import ialcore
from ialcore import (
    InclusiveClassifier,
    MultiNetworkClassifier,
    MultiNetworkRegressor,
    NetworkClassifier,
    NetworkRegressor,
)

EXAMPLES = Path(__file__).parents[1] / "examples"
GROUPS = {"first": [0, 1], "second": [2, 3], "third": [5, 6]}


@pytest.mark.parametrize("hidden", [(), 8, (8, 5)])
@pytest.mark.parametrize(
    "solver", ["rprop", "backprop", "batch-backprop", "annealing", "cg", ["annealing", "cg"]]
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
    assert model.fit(X, 20 + 5 * X[:, 0]).score(X, 20 + 5 * X[:, 0]) > 0.999
    assert 8.8 < model.predict([[-1e6], [1e6]]).min() < model.predict([[1e6]])[0] < 31.2
    for changes, cause in (
        ({"output_range": (0, 1)}, "within output_range"),
        ({"input_range": (1, 1)}, "low below high"),
        ({"hidden": (0,)}, "hidden"),
        ({"solver": "cg+rpop"}, "did you mean 'rprop'"),
        ({"solver": "backprop", "learning_rate": 1e6, "early_stopping": False}, "diverged"),
    ):
        with pytest.raises(ValueError, match=cause):
            NetworkRegressor(**changes).fit(X, 20 + 5 * X[:, 0])


def test_the_integrator_never_sees_in_sample_outputs():
    """One specialist can only memorise noise; in-sample, it would look perfect."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 41))
    y = X[:, 0] + 0.7 * rng.normal(size=1200) > 0
    memoriser = NetworkClassifier(64, max_epochs=150, early_stopping=False)
    model = MultiNetworkClassifier(
        {"signal": [0], "noise": range(1, 41)}, {"noise": memoriser}, random_state=0
    ).fit(X[:200], y[:200])
    assert model.specialists_["noise"].score(X[:200, 1:], y[:200]) == 1
    assert (
        model.score(X[200:], y[200:])
        > model.specialists_["signal"].score(X[200:, :1], y[200:]) - 0.03
    )


def test_composition_matches_its_best_specialist_on_student_records(public):
    public("student-por.csv")
    example = runpy.run_path(str(EXAMPLES / "students.py"))
    X, y, _ = example["records"]()
    errors, _ = example["compare"](X, y, 5)
    best = errors[errors[list(example["GROUPS"])].mean().idxmin()]
    assert errors["composition"].mean() <= best.mean() + best.sem()


def own_targets(X):
    return {
        "first": np.where(X[:, 0] > 0, "hi", "lo"),
        "second": np.digitize(X[:, 2], [-0.5, 0.5]),
        "third": X[:, 5] > 0,
    }


def parity(first, second, third):
    return "ABC"[((first == "hi") + second + third) % 3]


TABLE = {c: parity(*c) for c in product(["hi", "lo"], [0, 1, 2], [False, True])}
FRAME = pd.DataFrame([(*c, answer) for c, answer in TABLE.items()], columns=[*GROUPS, "answer"])


@pytest.mark.parametrize(
    "rules", [parity, TABLE, FRAME.iloc[::-1, ::-1]], ids=["function", "dict", "frame"]
)
def test_an_integrator_reproduces_its_rules(numbers, rules):
    X, targets = numbers[0], own_targets(numbers[0])
    model = MultiNetworkClassifier(GROUPS, "rprop", rules=rules, random_state=0).fit(
        X, targets=targets
    )
    assert (
        model.integrate(TABLE).tolist() == model.integrate(FRAME).tolist() == list(TABLE.values())
    )
    report = model.report(X)
    assert np.mean(report["answer"] == list(map(parity, *targets.values()))) > 0.9
    assert np.mean(report["first"] == targets["first"]) > 0.97
    assert np.array_equal(report["answer"], model.predict(X))


def test_numeric_rules_over_numeric_specialists(numbers):
    X = numbers[0].clip(-2, 2)
    model = MultiNetworkRegressor(
        {"a": [0], "b": [1]}, rules=lambda a, b: max(a, b), random_state=0
    )
    assert (
        model.fit(X, targets={"a": X[:, 0], "b": -X[:, 1]}).score(X, np.maximum(X[:, 0], -X[:, 1]))
        > 0.99
    )


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        (FRAME.drop(index=3), "incomplete.*first='hi', second=1, third=True"),
        (
            {**TABLE, ("lo", "*", False): "A"},
            "contradicts itself: first='lo', second=1, third=False",
        ),
        ({**TABLE, ("mid", 0, False): "A"}, "first never answers 'mid'"),
        (FRAME.drop(columns="third"), "needs the columns"),
        (lambda *answers: None, "no answer for first='hi'"),
    ],
)
def test_a_faulty_table_names_the_combination(numbers, rules, cause):
    with pytest.raises(ValueError, match=cause):
        MultiNetworkClassifier(GROUPS, "rprop", rules=rules).fit(
            numbers[0], targets=own_targets(numbers[0])
        )


def test_one_specialist_changes_without_a_bit_of_the_others(numbers, tmp_path):
    X, _, y = numbers

    def bits(model):
        return {n: s.predict(X[:, GROUPS[n]]).tobytes() for n, s in model.specialists_.items()}

    whole = MultiNetworkRegressor(GROUPS, n_jobs=2, random_state=0).fit(X, y)
    model = MultiNetworkRegressor({n: GROUPS[n] for n in ("first", "second")}, random_state=0).fit(
        X[:, :4], y
    )
    ialcore.save(model, tmp_path / "all")
    model = ialcore.load(tmp_path / "all").add_specialist("third", [5, 6], X, y)
    assert bits(model) == bits(whole)
    assert np.array_equal(model.predict(X), whole.predict(X))
    for change in (
        lambda: model.retrain_specialist("first", X[:200], y[:200]),
        lambda: model.replace_specialist("first", "backprop", X, y),
    ):
        change()
        assert [bits(model)[name] == bits(whole)[name] for name in GROUPS] == [False, True, True]
        assert model.score(X, y) > 0.85
    ialcore.save(whole.specialists_["first"], tmp_path / "one")
    assert bits(model.replace_specialist("first", ialcore.load(tmp_path / "one"), X, y)) == bits(
        whole
    )


def test_a_specialists_own_target_is_not_forgotten(numbers):
    X, y, _ = numbers
    targets = own_targets(X)
    model = MultiNetworkClassifier(GROUPS, "rprop").fit(X, y, targets=targets)
    with pytest.raises(ValueError, match="'second' its own target"):
        model.retrain_specialist("first", X, y, targets={"first": targets["first"]})


@pytest.fixture
def animals():
    X = np.random.default_rng(0).uniform(-1, 1, (600, 2))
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
    X, y = animals
    model = InclusiveClassifier(
        classes=["dog", "cat"], other="none", random_state=0, **settings
    ).fit(X, y)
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
    assert model.score(X, y) == np.trace(matrix) / 600 > 0.97
    errors = model.output_errors(X, y)
    assert list(errors) == ["dog", "cat", "none"][: 3 - ("threshold" in settings)]
    assert errors.abs().mean().max() < 0.1
    rows = np.column_stack([y == "dog", y == "cat"])
    assert np.array_equal(
        ialcore.InclusiveClassifier(**model.get_params(False)).fit(X, rows).predict_proba(X),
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
