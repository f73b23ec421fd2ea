"""Early stopping, pools, growth and the chain."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from twin import layered, problem, with_ones

from ialcore import core


def noisy_split(level=None, rows=150):
    rng = np.random.default_rng(2)
    X = rng.random((2 * rows, 3))
    Y = np.eye(2)[(np.sin(6 * X[:, 0]) + X[:, 1] + 0.4 * rng.normal(size=2 * rows) > 0.5) * 1]
    return core.pack_split(X[:rows], Y[:rows], X[rows:], Y[rows:], level), X, Y


def history(data, epochs):
    """Training loss before, and validation loss and weights after, each epoch of an unstopped run."""
    trainer = core.Trainer(layered([3, 12, 2])[0], data)
    train, validation, weights = [], [trainer.loss(data.validation)[0]], [trainer.weights]
    for _ in range(epochs):
        train += trainer.loss()
        trainer.train(1)
        validation += trainer.loss(data.validation)
        weights.append(trainer.weights)
    return np.array(train), np.array(validation), weights


@pytest.mark.parametrize(("gl", "progress"), [(5, 0.1), (1e9, 4), (1, 0)])
def test_stops_where_prechelts_criteria_say(gl, progress):
    data, _, _ = noisy_split()
    train, validation, weights = history(data, 600)
    for epoch in range(25, 601, 5):
        strip, checks = train[epoch - 5 : epoch], validation[: epoch + 1 : 5]
        overfits = 100 * (checks[-1] / checks.min() - 1) > gl
        if overfits or 1000 * (strip.mean() / strip.min() - 1) < progress:
            break
    trainer = core.Trainer(layered([3, 12, 2])[0], data)
    (outcome,) = trainer.train(core.Schedule(generalisation_loss=gl, progress=progress))
    reason = "generalisation loss" if overfits else "no progress"
    assert outcome == (checks.min(), 5 * checks.argmin(), epoch, reason)
    assert np.array_equal(trainer.weights, weights[outcome.best_epoch])


def test_best_weights_are_kept_at_the_epoch_cap():
    data, _, _ = noisy_split()
    _, validation, weights = history(data, 300)
    best = 5 * int(validation[::5].argmin())
    trainer = core.Trainer(layered([3, 12, 2])[0], data)
    (outcome,) = trainer.train(core.Schedule.patient(best + 5, 0))
    assert outcome[1:] == (best, best + 5, "epoch limit")
    assert np.array_equal(trainer.weights, weights[best])


def pool_of(candidates, width):
    x, bias = core.Input_Node(3), core.Bias_Node()
    middle = core.Rprop_Middle_Node(width, candidates=candidates)
    output = core.Rprop_Output_Node(2, candidates=candidates)
    core.connect([x, bias], middle)
    core.connect([x, bias, middle], output)
    return core.Network(output).randomise(3)


@pytest.mark.parametrize("width", [1, 3])
def test_each_candidate_trains_as_if_alone(level, width):
    data, _, _ = noisy_split(level)
    data = data.on(core.pack(np.random.default_rng(0).normal(size=(data.targets.n_rows, 2)), level))
    pool, alone = pool_of(8, width), [pool_of(1, width) for _ in range(8)]
    for c, network in enumerate(alone):
        for own, shared in zip(network.links, pool.links, strict=True):
            own.weights = np.hsplit(shared.weights, 8)[c]
    outcomes = core.Trainer(pool, data).train(core.Schedule())
    assert len({outcome.epochs for outcome in outcomes}) > 1  # some left the bank early
    for c, network in enumerate(alone):
        assert core.Trainer(network, data).train(core.Schedule()) == [outcomes[c]]
        for own, shared in zip(network.links, pool.links, strict=True):
            assert np.array_equal(own.weights, np.hsplit(shared.weights, 8)[c])


def test_a_candidate_that_turns_nan_spares_the_rest(level):
    data, _, _ = noisy_split(level)
    sound, broken = pool_of(4, 1), pool_of(4, 1)
    broken.links[0].weights[0, 1] = np.nan
    expected, outcomes = (core.Trainer(n, data).train(core.Schedule()) for n in (sound, broken))
    assert outcomes.pop(1) == (np.inf, 0, 0, "diverged")
    assert outcomes == [expected[c] for c in (0, 2, 3)]


def test_a_perfect_fit_stops():
    output = core.Rprop_Output_Node(1, "linear")
    core.connect(core.Input_Node(), output)
    data = core.pack_split([[1.0]], [0.0], [[1.0]], [0.0])
    assert core.Trainer(core.Network(output), data).train(core.Schedule())[0].epochs == 25


@pytest.mark.parametrize("joint", [False, True])
def test_growth_reports_what_its_weights_give(level, joint):
    data, X, Y = noisy_split(level)
    direct, hidden = [core.Input_Node([1])], [core.Input_Node([0, 2])]
    grown, net = core.grow(data, direct, hidden, core.Objective(), core.Growth(joint=joint))
    units = expit(with_ones(X[:, [0, 2]]) @ grown.hidden)
    expected = np.hstack([with_ones(X[:, [1]]), units]) @ grown.output
    losses = 100 * ((expit(expected) - Y) ** 2).reshape(2, -1).mean(axis=1)
    assert grown.n_units >= 1
    assert_allclose(net.unpack(np.r_[0:150, 256:406]), expected, rtol=1e-3, atol=1e-3)
    assert_allclose(grown.report[:2], losses, rtol=1e-4)
    wrong = 100 * np.mean(expected[150:].argmax(1) != Y[150:].argmax(1))
    assert core.assess(net, data.targets, data.validation, core.Objective()) == pytest.approx(
        (losses[1], wrong), rel=1e-4
    )


def test_growth_goes_back_to_its_best_size_and_says_why_it_stopped():
    data, _, _ = noisy_split()
    x, unstopped = [core.Input_Node(3)], core.Growth(least_progress=-np.inf)
    sizes = [
        core.grow(data, x, x, core.Objective(), replace(unstopped, rounds=n))[0] for n in range(12)
    ]
    losses = [each.report.validation_loss for each in sizes]
    assert losses == sorted(losses, reverse=True)
    assert [each.n_units for each in sizes] == [losses.index(loss) for loss in losses]
    assert len(set(losses)) < 12
    assert sizes[-1].report.pool.candidates == 88
    for growth, reason in (
        (core.Growth(rounds=1), "unit limit"),
        (core.Growth(), "no gain"),
        (core.Growth(good_enough=50), "good enough"),
    ):
        assert core.grow(data, x, x, core.Objective(), growth)[0].report.reason == reason


def test_forks_of_a_chain_do_not_touch_each_other():
    data, _, _ = noisy_split()
    trunk = core.Chain(data, seed=4).extend([1])
    before = trunk.net.unpack()
    first, _, again = trunk.extend([0]), trunk.extend([2]), trunk.extend([0])
    assert np.array_equal(trunk.net.unpack(), before)
    assert np.array_equal(first.net.unpack(), again.net.unpack())
    assert first.columns == (1, 0)
    assert np.array_equal(first.network().predict(data.inputs), first.net.unpack())
    assert first.loss < trunk.loss
    assert pickle.loads(pickle.dumps(trunk)).extend([0]).loss == first.loss
    assert core.Chain(data, seed=5).extend([1]).extend([0]).loss != first.loss


def test_rows_outside_a_view_have_no_influence():
    X, Y = problem(300, 3, 2)
    chosen, trained = np.arange(300) % 3 > 0, []
    for inputs in (X, np.where(chosen[:, None], X, 1e6)):
        trainer = core.Trainer(layered([3, 4, 2])[0], core.Data(inputs, Y, core.Rows(chosen)))
        trainer.train(20)
        trained.append(trainer.weights)
    assert np.array_equal(*trained)
