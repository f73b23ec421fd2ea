"""Muon and averaged weights, against a float64 twin that works on singular values."""

from functools import partial

import numpy as np
import pytest
from twin import layered, problem

from ialcore import core

QUINTICS = [(7.0383, -19.44004, 14.10214), (2.70111, -2.00966, 0.45623)]


def orthogonalised(matrix):
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    values /= np.sum(values**4) ** 0.25
    for a, b, c in QUINTICS:
        values = a * values + b * values**3 + c * values**5
    return left * values @ right


@pytest.mark.parametrize("sizes", [(5, 7, 2), (40, 16, 3), (21, 48, 80, 2), (70, 100, 3)])
def test_steps_match_the_twin(level, sizes):
    X, Y = problem(200, sizes[0], sizes[-1])
    rates = core.RateSchedule("linear", 5, warm_up=0.25)
    link = partial(core.Muon_Link, rate=0.05, decay=0.1, l1=0.2, rate_schedule=rates)
    network, twin = layered(sizes, "tanh", ("softmax", "cross_entropy"), link)
    first = [matrix.copy() for matrix in twin.weights]
    core.Trainer(network, core.Data(core.pack(X, level), Y)).train(5)
    means = [0] * len(twin.weights)
    for step in range(5):
        rate = 0.05 * min(0.02 + 4 * step, 1 - step / 5)
        for i, g in enumerate(twin.gradients(X, Y)):
            means[i] = 0.85 * means[i] + g
            moved = twin.weights[i] * (1 - 0.1 * rate) - rate * orthogonalised(0.85 * means[i] + g)
            pull = rate * 0.2 / np.sqrt(max(g.shape))
            twin.weights[i] = moved - np.clip(moved, -pull, pull)
    for link, wanted, start in zip(network.links, twin.weights, first, strict=True):
        assert np.abs(wanted - start).max() > 0.01
        assert np.allclose(link.weights, wanted, atol=2e-4)


def test_a_zero_gradient_moves_nothing(level):
    output = core.BP_Output_Node(2, "linear")
    link = core.Muon_Link(core.Input_Node(3), output)
    data = core.Data(core.pack(np.ones((9, 3)), level), np.zeros((9, 2)))
    core.Trainer(core.Network(output), data).train(3)
    assert not link.weights.any()


def test_early_stopping_judges_and_keeps_the_running_mean(level):
    X, Y = problem(200, 4, 2)
    data = core.pack_split(X, Y, X, Y, level)
    schedule = core.Schedule.patient(10, 0, strip=1)

    def trained(averaged):
        link = partial(core.Adam_Link, rate=0.02, averaged=averaged)
        network, twin = layered((4, 2), "tanh", ("softmax", "cross_entropy"), link)
        seen = []

        def on_review(epoch, loss):
            seen.append((network.links[0].weights.copy(), loss))

        core.Trainer(network, data, on_review=on_review).train(schedule)
        return network.links[0].weights, twin, seen

    _, _, plain = trained(0.0)
    kept, twin, seen = trained(0.5)
    mean = plain[0][0]
    for step in range(1, 11):
        assert np.array_equal(seen[step][0], plain[step][0])  # the path itself is the same
        mean = mean + (plain[step][0] - mean) * min(1, 2 / step)
        twin.weights = [mean]
        assert seen[step][1] == pytest.approx(twin.loss(X, Y), rel=1e-5)
    assert np.allclose(kept, mean, atol=1e-6)
    assert not np.allclose(kept, plain[-1][0], atol=1e-3)


def test_an_error_in_the_callback_ends_the_training():
    X, Y = problem(50, 4, 2)
    network, _ = layered((4, 2))
    trainer = core.Trainer(network, core.pack_split(X, Y, X, Y), on_review=lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        trainer.train(core.Schedule())
    assert np.isfinite(trainer.loss()[0])


def test_pools_are_refused():
    pool = core.BP_Middle_Node(4, candidates=2)
    with pytest.raises(ValueError, match="one candidate"):
        core.Muon_Link(core.Input_Node(2), pool)
    with pytest.raises(ValueError, match="cannot be averaged"):
        core.Adam_Link(core.Input_Node(2), pool, averaged=0.1)


def test_a_strong_l1_takes_no_more_of_adams_step_than_the_twins(level):
    X, Y = problem(200, 4, 2)
    link = partial(core.Adam_Link, rate=0.05, l1=5.0)
    network, twin = layered((4, 2), "tanh", ("softmax", "cross_entropy"), link)
    core.Trainer(network, core.Data(core.pack(X, level), Y)).train(5)
    twin.adam([(X, Y)] * 5, 0.05, 0.0, l1=5.0)
    assert np.allclose(network.links[0].weights, twin.weights[0], atol=1e-4)
