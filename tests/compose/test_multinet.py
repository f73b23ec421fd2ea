"""Specialists and their integrator."""

import runpy
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ialcore
from ialcore import (
    MultiNetworkClassifier,
    MultiNetworkRegressor,
    NetworkClassifier,
)

EXAMPLES = Path(__file__).parents[2] / "examples"


GROUPS = {"first": [0, 1], "second": [2, 3], "third": [5, 6]}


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
def test_an_integrator_reproduces_its_rules(numbers, unseen, rules):
    X, targets = numbers[0], own_targets(numbers[0])
    model = MultiNetworkClassifier(GROUPS, "rprop", rules=rules, random_state=0)
    model.fit(X, targets=targets)
    X = unseen[0]
    targets = own_targets(X)
    assert (
        model.integrate(TABLE).tolist() == model.integrate(FRAME).tolist() == list(TABLE.values())
    )
    report = model.report(X)
    assert np.mean(report["answer"] == list(map(parity, *targets.values()))) > 0.9
    assert np.mean(report["first"] == targets["first"]) > 0.97
    assert np.array_equal(report["answer"], model.predict(X))


def test_numeric_rules_over_numeric_specialists(numbers, unseen):
    X = numbers[0].clip(-2, 2)
    model = MultiNetworkRegressor(
        {"a": [0], "b": [1]}, rules=lambda a, b: max(a, b), random_state=0
    )
    model.fit(X, targets={"a": X[:, 0], "b": -X[:, 1]})
    X = unseen[0].clip(-2, 2)
    assert model.score(X, np.maximum(X[:, 0], -X[:, 1])) > 0.99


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


def test_one_specialist_changes_without_a_bit_of_the_others(numbers, unseen, tmp_path):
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
        assert model.score(unseen[0], unseen[2]) > 0.7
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
