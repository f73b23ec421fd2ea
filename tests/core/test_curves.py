"""Curves and their link, against NumPy's interpolation and a float64 twin."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ialcore import core


def tents(x, knots):
    """[rows, knots]: each knot's share in each row."""
    return np.column_stack([np.interp(x, knots, unit) for unit in np.eye(len(knots))])


def problem(size, values, rows=300, curves=3):
    rng = np.random.default_rng(size + values)
    knots = np.sort(rng.normal(size=(curves, size)), axis=1).astype(np.float32)
    X = 1.5 * rng.normal(size=(rows, curves)).astype(np.float32)
    X[:3] = knots[:, [0, 7, -1]].T
    heights = rng.normal(size=(curves, values * size)).astype(np.float32)
    return knots, X, heights, rng.normal(size=(rows, 2)), rng.normal(size=(curves * values, 2))


def twin_values(X, knots, heights):
    heights = heights.reshape(len(knots), -1, knots.shape[1])
    return np.hstack([tents(x, k) @ h.T for x, k, h in zip(X.T, knots, heights, strict=True)])


def twin_gradient(X, Y, knots, heights, onward):
    """Of half the summed squares."""
    deltas = (twin_values(X, knots, heights) @ onward - Y) @ onward.T
    by_curve = zip(X.T, knots, np.hsplit(deltas, len(knots)), strict=True)
    return np.array([(own.T @ tents(x, k)).ravel() for x, k, own in by_curve])


def network(knots, heights, onward, link=core.Adam_Link, **settings):
    curves = core.Curve_Node(knots, heights.shape[1] // knots.shape[1])
    own = link(core.Input_Node(len(knots)), curves, heights, **settings)
    output = core.BP_Output_Node(onward.shape[1], "linear")
    core.Base_Link(curves, output, onward)
    return core.Network(output), own


@pytest.mark.parametrize(("size", "values"), [(32, 4), (64, 1), (128, 3), (256, 2)])
def test_values_and_gradient_match_the_twin(level, size, values):
    knots, X, heights, Y, onward = problem(size, values)
    net, _ = network(knots, heights, onward)
    predicted = net.predict(core.pack(X, level))
    assert np.allclose(predicted, twin_values(X, knots, heights) @ onward, atol=1e-3)
    for row in (0, 1, 2, 9):
        assert np.array_equal(net.predict(core.pack(X[[row]], level)), predicted[[row]])
    trainer = core.Trainer(net, core.Data(core.pack(X, level), Y))
    wanted = twin_gradient(X, Y, knots, heights, onward) * 100 / len(X)
    for _ in range(2):  # nothing is left over from the first time
        assert np.allclose(trainer.gradient()[1], wanted.ravel(), atol=2e-3)


@given(st.integers(1, 32), st.lists(st.floats(-1e6, 1e6, width=32), min_size=2, max_size=20))
def test_repeated_last_knots_leave_the_curve_flat(used, xs):
    knots = np.minimum(np.arange(32.0), used - 1)
    node = core.Curve_Node(knots[None], 1)
    core.Base_Link(core.Input_Node(1), node, np.arange(32.0)[None] ** 2)
    wanted = np.interp(xs, knots[:used], knots[:used] ** 2)
    assert np.allclose(core.Network(node).predict(np.array(xs))[:, 0], wanted, atol=1e-3)


def test_an_input_that_is_not_finite_stays_within_the_knots(level):
    table = core.Table(3, 1, level)
    table.tiles[0, 0, :3] = np.nan, np.inf, -np.inf
    node = core.Curve_Node(np.arange(32.0)[None], 1)
    core.Base_Link(core.Input_Node(1), node, np.arange(32.0)[None])
    assert core.Network(node).predict(table)[:, 0].tolist() == [0, 31, 0]


def test_the_link_moves_shapes_and_details_as_the_twin_does(level):
    knots, X, heights, Y, onward = problem(32, 2, rows=2000)
    shapes = np.random.default_rng(0).random((5, 32))
    settings = {"shapes": shapes, "rate": 0.05, "l1": 0.3, "decay": 0.1}
    settings["rate_schedule"] = core.RateSchedule("linear", 8)
    net, link = network(knots, heights, onward, core.Curve_Link, **settings)
    core.Trainer(net, core.Data(core.pack(X, level), Y)).train(8)

    parts = [np.zeros((6, 5)), np.zeros((6, 32))]
    means, squares = [0, 0], [0, 0]
    now = heights.astype(float)
    for t in range(1, 9):
        rate = 0.05 * (1 - (t - 1) / 8)
        gradient = twin_gradient(X, Y, knots, now, onward).reshape(6, 32)
        for i, (g, own, pull) in enumerate([(gradient @ shapes.T, rate, 0), (gradient, rate, 0.3)]):
            means[i], squares[i] = 0.85 * means[i] + 0.15 * g, 0.97 * squares[i] + 0.03 * g * g
            move = means[i] / (1 - 0.85**t) / np.sqrt(squares[i] / (1 - 0.97**t) + 1e-12)
            parts[i] = parts[i] * (1 - own * 0.1) - own * move
            parts[i] -= np.clip(parts[i], -own * pull, own * pull)
        now = heights + (parts[0] @ shapes + parts[1]).reshape(3, -1)
    assert np.abs(now - heights).max() > 0.1
    assert np.allclose(link.weights, now, atol=2e-3)


def test_wrong_wiring_is_refused():
    knots = np.arange(32.0)[None]
    for bad, message in [
        (knots[:, :20], "length"),
        (-knots, "ascending"),
        (knots + np.inf, "finite"),
    ]:
        with pytest.raises(ValueError, match=message):
            core.Curve_Node(bad)
    with pytest.raises(ValueError, match="1 to 4 values"):
        core.Curve_Node(knots, 5)
    with pytest.raises(ValueError, match="from 1 units"):
        core.Base_Link(core.Input_Node(2), core.Curve_Node(knots))
    with pytest.raises(ValueError, match="weighted sums"):
        core.Muon_Link(core.Input_Node(1), core.Curve_Node(knots))
    with pytest.raises(ValueError, match="rows of 32 heights"):
        core.Curve_Link(core.Input_Node(1), core.Curve_Node(knots), shapes=np.ones((2, 5)))

    data = core.Data(np.ones((4, 1)), np.ones((4, 1)))
    net, _ = network(knots, np.ones((1, 32)), np.ones((1, 1)), core.BP_Link)
    with pytest.raises(ValueError, match="cannot learn per pattern"):
        core.Trainer(net, data)
    middle, curves, output = core.BP_Middle_Node(1), core.Curve_Node(knots), core.BP_Output_Node(1)
    for source, target in [(core.Input_Node(1), middle), (middle, curves), (curves, output)]:
        core.Adam_Link(source, target)
    with pytest.raises(ValueError, match="passes no error back"):
        core.Trainer(core.Network(output), data)
