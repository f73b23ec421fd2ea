"""Learning step by step, with weights for rows and outputs, and at a rate that follows a schedule."""

import pickle
import tracemalloc
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from twin import OBJECTIVES, layered, problem

from ialcore import core

LINKS = [core.BP_Link, core.Epoch_BP_Link, core.Rprop_Link, core.Adam_Link, core.Muon_Link]


def weights_of(network):
    return np.concatenate([link.weights for link in network.links], None)


@given(st.lists(st.sampled_from([1, 2, 16, 17, 32, 50, 128, 129, 300]), min_size=1, max_size=5))
def test_steps_of_changing_size_follow_the_twin(level, sizes):
    link = partial(core.Adam_Link, rate=0.02, decay=0.1, l2=0.5)
    network, twin = layered([5, 32, 7, 3], "tanh", OBJECTIVES[4], link)
    trainer, batches = core.Trainer(network, level=level), [problem(n, 5, 3) for n in sizes]
    losses = [trainer.step(X, Y) for X, Y in batches]
    assert losses[0] == pytest.approx(twin.loss(*batches[0]), rel=1e-5)
    twin.adam(batches, 0.02, 0.1, l2=0.5)
    assert_allclose(weights_of(network), np.concatenate(twin.weights, None), atol=3e-4)


@pytest.mark.parametrize("link", LINKS)
def test_a_step_has_the_bits_of_an_epoch_on_its_rows(level, link):
    X, Y = problem(150, 4, 3)
    weights = np.random.default_rng(0).random((150, 3))
    stepped, trained = (layered([4, 16, 3], link=link)[0] for _ in range(2))
    stream = core.Trainer(stepped, level=level)
    packed = core.Trainer(trained, core.Data(core.pack(X, level), Y, core.Rows(weights)))
    for _ in range(3):
        assert stream.step(X, Y, weights) == pytest.approx(packed.loss()[0], rel=1e-6)
        packed.train(1)
    assert np.array_equal(stream.weights, packed.weights)


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        lambda a: a[::-1].copy()[::-1],
        lambda a: np.repeat(a, 2, axis=1)[:, ::2],
        *[partial(np.asarray, dtype=t) for t in ("f4", "f2", ">f8", "i8", "i4", "i2", "u1")],
    ],
)
def test_any_layout_and_type_gives_the_same_step(form):
    X, Y = np.random.default_rng(0).integers(5, size=(140, 4)) * 1.0, problem(140, 4, 2)[1]
    plain, other = (core.Trainer(layered([4, 3, 2])[0]) for _ in range(2))
    assert other.step(form(X), form(Y)) == plain.step(X, Y)
    assert np.array_equal(other.network.predict(form(X)), plain.network.predict(core.pack(X)))


def test_rows_are_picked_where_they_lie():
    X, Y = problem(500, 4, 2)
    weights, rows = np.random.default_rng(0).random(500), np.arange(499, 0, -3)
    X[0] = np.nan  # never picked
    picked, copied = (core.Trainer(layered([4, 3, 2])[0]) for _ in range(2))
    assert picked.step(X, Y, weights, rows=rows) == copied.step(X[rows], Y[rows], weights[rows])
    assert np.array_equal(picked.weights, copied.weights)


def test_later_steps_allocate_nothing():
    X, Y = problem(300, 8, 4)
    trainer, short = core.Trainer(layered([8, 64, 4], link=core.Adam_Link)[0]), np.arange(20)
    trainer.step(X, Y)
    tracemalloc.start()
    try:
        trainer.step(X, Y)
        trainer.step(X, Y, Y, rows=short)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 200  # the call's own keywords; one tile's column is 512 bytes


X, Y = problem(40, 4, 2)
BAD_STEPS = {
    "X has 40 rows, but Y has 39": (X, Y[1:]),
    "reads column 3": (X[:, :3], Y),
    "X has 5 columns, but the network takes 4": (np.c_[X, X[:, 0]], Y),
    "a vector is one column": (X[0], Y[0]),
    "has 2 outputs": (X, Y[:, 0]),
    "at least one row": (X[:0], Y[:0]),
    "inputs, row 39, column 0 holds inf": (np.vstack([X[1:], [np.inf] * 4]), Y),
    "inputs, row 0, column 0 holds nan": (np.ma.masked_array(X, X[0, 0] == X), Y),
    "targets, row 0, column 0 holds nan": (X, Y * np.nan),
    "weights need shape": (X, Y, np.ones((40, 3))),
    "must not be negative": (X, Y, -Y),
    "matrix of numbers": (X.astype(str), Y),
    "needs targets from 0 to 1": (X, 2 * Y),
    "loss of these rows is not finite": (np.full((40, 4), 3e38), Y, np.full(40, 1e30)),
}


@pytest.mark.parametrize("cause", BAD_STEPS)
def test_a_bad_step_names_its_cause_and_leaves_no_trace(cause):
    spared, hit = (
        core.Trainer(layered([4, 16, 2], "relu", OBJECTIVES[3], core.Adam_Link)[0])
        for _ in range(2)
    )
    for trainer in (spared, hit):
        trainer.step(X, Y)
    with pytest.raises(ValueError, match=cause):
        hit.step(*BAD_STEPS[cause])
    for _ in range(2):
        assert hit.step(X[:20], Y[:20]) == spared.step(X[:20], Y[:20])
    assert np.array_equal(hit.weights, spared.weights)


def test_wrong_use_of_a_stream():
    trainer = core.Trainer(layered([4, 2])[0])
    for call in (trainer.loss, trainer.gradient, lambda: trainer.train(1)):
        with pytest.raises(ValueError, match="no data"):
            call()
    with pytest.raises(IndexError, match="no row 40"):
        trainer.step(X, Y, rows=[40])
    with pytest.raises(ValueError, match="positions"):
        trainer.step(X, Y, rows=Y[:, 0] > 0)
    with pytest.raises(ValueError, match="base"):
        core.Trainer(trainer.network, core.Data(X, Y, base=core.pack(Y))).step(X, Y)
    before = trainer.weights
    assert np.isnan(trainer.step(X, Y * np.nan, np.zeros(40)))
    assert np.array_equal(trainer.weights, before)


@pytest.mark.parametrize(
    "objective", [*OBJECTIVES[:4], ("exp", "poisson"), ("linear", "quantile")], ids=str
)
def test_each_output_learns_from_its_own_weights_alone(level, objective):
    """As two networks of one output each do, which have a weight for each row."""
    X, Y = problem(300, 3, 2)
    weights = np.random.default_rng(0).random((300, 2)) * (X[:, :2] > -0.5)

    def summed(columns, targets):
        levels = [0.3] * len(columns) if objective[1] == "quantile" else ()
        output = core.BP_Output_Node(len(columns), *objective, quantiles=levels)
        core.Rprop_Link(core.Input_Node(3), output, np.arange(6).reshape(3, 2)[:, columns] / 10)
        rows = core.Rows(weights[:, columns])
        data = core.Data(core.pack(X, level), targets[:, columns], rows)
        loss, gradient = core.Trainer(core.Network(output), data).gradient()
        factor = rows.total * (1 if objective[1] == "cross_entropy" else len(columns))
        return loss * factor, gradient.reshape(3, -1) * factor

    loss, gradient = summed([0, 1], np.where(weights > 0, Y, np.nan))
    losses, gradients = zip(summed([0], Y), summed([1], Y), strict=True)
    assert loss == pytest.approx(sum(losses), rel=1e-5)
    assert_allclose(gradient, np.hstack(gradients), rtol=1e-4)


@pytest.mark.parametrize("link", [core.BP_Link, core.Adam_Link])
def test_an_output_without_weight_stays_as_it_is(link):
    network, twin = layered([4, 2], link=link)
    core.Trainer(network).step(X, np.c_[Y[:, 0], np.full(40, np.nan)], np.tile([1, 0], (40, 1)))
    assert (network.links[0].weights == twin.weights[0]).all(axis=0).tolist() == [False, True]


def test_a_chain_grows_and_is_assessed_with_missing_targets():
    X, _ = problem(600, 2, 2)
    Y, is_known = np.tanh(X), np.random.default_rng(0).random((600, 2)) < 0.6
    first = np.arange(600)[:, None] < 400
    views = core.Rows(is_known & first), core.Rows(is_known & ~first)
    objective = core.Objective("linear", error_scale=(1.0, 1.0))
    chain = core.Chain(core.Data(X, np.where(is_known, Y, np.nan), *views), objective).extend(
        [0, 1]
    )
    misses = (chain.network().predict(X) - Y) ** 2
    assert chain.stages[0][2:] == pytest.approx([100 * misses[is_known & ~first].mean()] * 2, 1e-3)
    assert misses[~is_known].mean() < 0.01
    for data in (chain.data, pickle.loads(pickle.dumps(chain.data))):
        with pytest.raises(ValueError, match="weight to targets that are missing"):
            core.Data(data.inputs, data.targets)
    with pytest.raises(ValueError, match="holds nan"):  # where the validation rows need a target
        core.Data(X, np.where(is_known & first, Y, np.nan), *views)


@pytest.mark.parametrize(
    ("rates", "shares"),
    [
        (core.RateSchedule(), [1, 1, 1, 1, 1, 1]),
        (core.RateSchedule(warm_up=2), [0.02, 0.52, 1, 1, 1, 1]),
        (core.RateSchedule("linear", 4, floor=0.2), [1, 0.8, 0.6, 0.4, 0.2, 0.2]),
        (core.RateSchedule("linear", 6, warm_up=2), [0.02, 0.52, 4 / 6, 3 / 6, 2 / 6, 1 / 6]),
        (core.RateSchedule("cosine", 3, floor=0.2), [1, 0.8, 0.4, 0.2, 0.2, 0.2]),
        (core.RateSchedule("exponential", 3, floor=1 / 8), [1, 1 / 2, 1 / 4, 1 / 8, 1 / 8, 1 / 8]),
    ],
    ids=str,
)
@pytest.mark.parametrize("kind", [core.BP_Link, core.Epoch_BP_Link, core.Adam_Link])
def test_moves_under_a_steady_gradient_show_the_schedule(kind, rates, shares):
    output = core.BP_Output_Node(1, "linear")
    link = kind(core.Input_Node(), output, rate=1e-4, rate_schedule=rates)
    trainer, path = core.Trainer(core.Network(output)), [0]
    for _ in shares:
        trainer.step([1.0], [1.0])
        path.append(link.weights.item())
    assert_allclose(np.diff(path) / 1e-4, shares, rtol=2e-3)
    assert_allclose([rates(epoch) for epoch in range(6)], shares, rtol=1e-6)
    assert link.epochs == 6


@pytest.mark.parametrize("batch_rows", [0, 128])
@pytest.mark.parametrize("link", LINKS)
@given(calls=st.lists(st.integers(0, 4), min_size=2, max_size=4))
def test_several_calls_equal_one_and_randomise_starts_afresh(link, batch_rows, calls):
    if link is not core.Rprop_Link:
        link = partial(link, rate_schedule=core.RateSchedule("cosine", 16, warm_up=2), momentum=0.5)
    network = layered([4, 5, 3], link=link)[0].randomise(3)
    trainer = core.Trainer(network, core.Data(*problem(500, 4, 3)))
    schedule = core.Schedule(sum(calls), batch_rows=batch_rows, early_stopping=False)
    trainer.train(schedule)
    at_once = trainer.weights
    network.randomise(3)
    for epochs in calls:
        trainer.train(replace(schedule, max_epochs=epochs))
        trainer.loss(), trainer.gradient()  # looking changes nothing
    assert np.array_equal(trainer.weights, at_once)


def test_training_past_the_end_of_a_schedule_is_refused():
    link = partial(core.Adam_Link, rate_schedule=core.RateSchedule("linear", 10))
    trainer = core.Trainer(layered([4, 2], link=link)[0], core.Data(X, Y))
    trainer.train(9)
    with pytest.raises(ValueError, match=r"reaches 0 after 10 .* go on to 11"):
        trainer.train(2)
    trainer.step(X, Y)
    with pytest.raises(ValueError, match="reaches 0"):
        trainer.step(X, Y)


def test_a_rule_spans_its_growths_epochs():
    def rates(rule):
        growth = core.Growth(rule=rule, schedule=core.Schedule(40))
        return growth.link([core.Input_Node()], core.BP_Middle_Node()).rate_schedule

    assert rates(core.Adam()) == core.RateSchedule("linear", 40, warm_up=2)
    assert rates(core.Muon(rate_schedule="constant")) == core.RateSchedule()


def test_divergence_is_reported_without_early_stopping():
    network, _ = layered(
        [4, 2], objective=OBJECTIVES[1], link=partial(core.Epoch_BP_Link, rate=1e6)
    )
    assert core.Trainer(network, core.Data(X, Y)).train(50)[0].reason == "diverged"


def test_a_step_that_diverges_between_its_patterns_is_undone():
    link = partial(core.BP_Link, rate=0.01, momentum=0.5)
    trainer = core.Trainer(layered([4, 2], objective=OBJECTIVES[1], link=link)[0])
    trainer.step(X, Y)
    spared = trainer.copy()
    with pytest.raises(ValueError, match="diverged"):
        trainer.step(1000 * X, Y)
    trainer.step(X, Y), spared.step(X, Y)
    assert np.array_equal(trainer.weights, spared.weights)


def test_early_stopping_ends_with_the_rate_schedule():
    link = partial(core.Adam_Link, rate_schedule=core.RateSchedule("linear", 12))
    trainer = core.Trainer(layered([4, 2], link=link)[0], core.pack_split(X, Y, X, Y))
    assert trainer.train(core.Schedule.patient(500, 100))[0][2:] == (12, "epoch limit")


def test_an_error_names_a_picked_row_by_its_own_position():
    wrong = Y + (np.arange(40) == 33)[:, None]
    with pytest.raises(ValueError, match="row 33"):
        core.Trainer(layered([4, 2], objective=OBJECTIVES[4])[0]).step(X, wrong, rows=[3, 33])
