"""The caller's own loss, against the built-in ones and finite differences."""

import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from twin import VALUE, layered, problem, with_ones

from ialcore import core


def percent_squared(outputs, targets):
    miss, unit = outputs - targets, 100 / outputs.shape[1]
    return unit * miss**2, 2 * unit * miss


def log_loss(outputs, targets):
    return -(targets * np.log(outputs)).sum(axis=1), -targets / outputs


def deviance(outputs, targets):
    losses = outputs - targets - targets * np.log(outputs)  # for targets of 0 and 1
    return 2 * losses / outputs.shape[1], 2 * (1 - targets / outputs) / outputs.shape[1]


PAIRS = [
    *[(activation, "squared", percent_squared) for activation in ("linear", "logistic", "tanh")],
    ("softmax", "cross_entropy", log_loss),
    ("exp", "poisson", deviance),
]


@given(
    st.sampled_from([1, 17, 128, 129, 400]),
    st.lists(st.sampled_from([2, 3, 9, 14, 16, 33]), min_size=2, max_size=4),
    st.sampled_from(PAIRS),
    st.sampled_from(["none", "mask", "rows", "outputs"]),
)
def test_it_gives_what_the_built_in_loss_gives(level, rows, sizes, pair, weighing):
    activation, name, function = pair
    X, Y = problem(rows, sizes[0], sizes[-1])
    weights = np.random.default_rng(0).random(Y.shape) * (X[:, :1] <= X[0, 0])
    forms = {"none": np.ones(rows), "mask": weights[:, 0] > 0}
    if weighing != "outputs" or activation == "softmax":
        weights = forms.get(weighing, weights[:, 0])
    data = core.Data(core.pack(X, level), Y, core.Rows(weights))
    built_in, own = (
        core.Trainer(layered(sizes, "tanh", (activation, loss))[0], data)
        for loss in (name, function)
    )
    loss, gradient = built_in.gradient()
    for _ in range(2):
        assert own.loss()[0] == pytest.approx(loss, rel=1e-4)
        assert own.gradient()[0] == pytest.approx(loss, rel=1e-4)
        assert_allclose(own.gradient()[1], gradient, atol=1e-4 * np.abs(gradient).max())


def test_a_loss_may_couple_rows_and_have_other_targets_than_outputs(level):
    """Through curves and two output nodes, in a step."""

    def spread(outputs, targets):
        miss = outputs - outputs.mean(axis=0) - targets
        return (miss**2).sum(), 2 * (miss - miss.mean(axis=0))

    X, y = problem(300, 2, 1)[0], np.linspace(-1, 1, 300)
    knots = np.tile(np.linspace(-3, 3, 32), (2, 1))
    curves, bias = core.Curve_Node(knots, 1), core.Bias_Node()
    outputs = [core.BP_Output_Node(n, kind, spread) for n, kind in [(2, "tanh"), (1, "linear")]]
    core.Epoch_BP_Link(core.Input_Node(2), curves, rate=1)
    for output in outputs:
        core.Epoch_BP_Link([curves, bias], output, rate=1)
    network = core.Network(outputs).randomise(0, 1)
    trainer = core.Trainer(network, level=level)

    def loss(vector):
        heights, first, second = np.split(vector, [64, 70])
        columns = [np.interp(X[:, j], knots[j], heights.reshape(2, 32)[j]) for j in range(2)]
        values = with_ones(np.column_stack(columns))
        answers = np.c_[VALUE["tanh"](values @ first.reshape(3, 2)), values @ second]
        return spread(answers, y[:, None])[0] / 300

    start = trainer.weights
    assert trainer.step(X, y) == pytest.approx(loss(start), rel=1e-4)
    slopes = [(loss(start + move) - loss(start - move)) / 2e-6 for move in 1e-6 * np.eye(73)]
    assert_allclose(start - trainer.weights, slopes, atol=1e-4)


def test_it_sees_just_the_rows_that_count_in_their_order_with_the_callers_arithmetic():
    seen = []

    def spy(outputs, targets):
        seen.append((targets[:, 0].tolist(), sys.float_info.min / len(outputs) > 0))
        targets[...] = outputs[...] = 0  # they are copies
        return 0, outputs

    chosen = np.arange(700) % 5 > 1
    chosen[128:256] = False
    data = core.Data(np.ones(700), np.arange(700), core.Rows(chosen))
    core.Trainer(layered([1, 1], objective=("linear", spy))[0], data).train(2)
    assert seen == [(np.flatnonzero(chosen).tolist(), True)] * 2


def test_nonsense_for_a_missing_target_is_passed_over():
    def log_ratio(outputs, targets):
        with np.errstate(all="ignore"):
            miss = outputs - np.log(targets)
        return miss**2, 2 * miss

    X, Y = np.ones((2, 1)), np.array([[np.e, np.nan], [np.nan, 1]])
    network = layered([1, 2], objective=("linear", log_ratio))[0]
    core.Trainer(network, core.Data(X, Y, core.Rows(Y > 0))).train(100)
    assert_allclose(network.predict(X[:1]), [[1, 0]], atol=1e-3)


def test_growth_in_pools_and_early_stopping_take_a_negative_loss():
    def lowered(outputs, targets):
        losses, gradient = percent_squared(outputs, targets)
        return losses - 100, gradient

    X, _ = problem(600, 2, 1)
    y = np.abs(X[:, 0]) + X[:, 1]
    data = core.pack_split(X[:400], y[:400], X[400:], y[400:])
    growth = core.Growth("tanh", 3, rounds=6, schedule=core.Schedule.patient(150, 20))
    chain = core.Chain(data, core.Objective("linear", lowered), growth).extend([0, 1])
    squares = np.mean((chain.network().predict(X[400:])[:, 0] - y[400:]) ** 2)
    assert squares < 0.1  # a straight line leaves 0.36
    assert chain.loss == pytest.approx(100 * squares - 100, abs=1e-3)


X, Y = problem(20, 3, 2)
BAD_LOSSES = {
    r"return \(losses, gradient\)": (lambda out, _: out, None),
    r"gradient of shape \(20,\)": (lambda out, _: (out, out[:, 0]), None),
    r"losses of shape \(2,\)": (lambda out, _: (out[0], out), None),
    "neither may be None": (lambda out, _: (None, out), None),
    "gradient that is not finite": (lambda out, _: (out, out * np.inf), None),
    "not their sum": (lambda out, _: (out.sum(), out), X[:, 0] ** 2),
    "a loss for each output": (lambda out, _: (out.sum(axis=1), out), Y),
    "division by zero": (lambda *_: 1 / 0, None),
}


@pytest.mark.parametrize("cause", BAD_LOSSES)
def test_a_bad_loss_names_its_cause_and_teaches_nothing(cause):
    function, weights = BAD_LOSSES[cause]
    trainer = core.Trainer(layered([3, 4, 2], objective=("linear", function))[0])
    before = trainer.weights
    with pytest.raises((ValueError, TypeError, ZeroDivisionError), match=cause):
        trainer.step(X, Y, weights)
    assert np.array_equal(trainer.weights, before)


def test_a_loss_may_predict_but_not_train_its_own_network():
    def meddling(outputs, targets):
        assert np.array_equal(network.predict(X), outputs)
        trainer.step(np.tile(X, (50, 1)), np.tile(Y, (50, 1)))

    network = layered([3, 4, 2], objective=("linear", meddling))[0]
    trainer = core.Trainer(network)
    with pytest.raises(RuntimeError, match="being trained"):
        trainer.step(X, Y)
