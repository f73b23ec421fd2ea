"""The kernels and update rules, at every CPU level, against the twin and finite differences."""

from functools import partial
from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from twin import OBJECTIVES, VALUE, Twin, layered, problem

from ialcore import core

ROWS = st.sampled_from([1, 2, 15, 16, 17, 63, 64, 65, 127, 128, 129, 257])
WIDTHS = st.sampled_from([1, 2, 3, 4, 5, 7, 8, 9, 13, 15, 16, 17, 31, 32, 33, 48, 65, 112])


def assert_same_weights(network, twin, tolerance=2e-4):
    for link, matrix in zip(network.links, twin.weights, strict=True):
        assert_allclose(link.weights, matrix, atol=tolerance)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("hidden", ["logistic", "tanh", "relu", "linear"])
def test_gradient_is_the_finite_difference(level, hidden, objective):
    X, Y = problem(150, 3, 3)
    weights = np.random.default_rng(0).random(150) * (np.arange(150) % 7 > 0)
    network, twin = layered([3, 5, 4, 3], hidden, objective)
    loss, gradient = core.Trainer(
        network, core.Data(core.pack(X, level), Y, core.Rows(weights))
    ).gradient()
    expected = []
    for matrix in twin.weights:
        for cell in np.ndindex(matrix.shape):
            ends = []
            for move in (1e-6, -2e-6, 1e-6):
                matrix[cell] += move
                ends.append(twin.loss(X, Y, weights))
            expected.append((ends[0] - ends[1]) / 2e-6)
    assert loss == pytest.approx(twin.loss(X, Y, weights), rel=1e-5)
    assert_allclose(gradient, expected, atol=2e-5 * np.abs(expected).max())


@given(ROWS, st.lists(WIDTHS, min_size=2, max_size=4), st.sampled_from(OBJECTIVES))
def test_sizes_around_tiles_and_vectors(level, rows, sizes, objective):
    X, Y = problem(rows, sizes[0], sizes[-1])
    network, twin = layered(sizes, "tanh", objective)
    table = core.pack(X, level)
    assert_allclose(network.predict(table), twin.values(X)[-1], atol=2e-5)
    unit = 200 / sizes[-1] if objective[1] == "squared" else 1
    expected = np.concatenate(twin.gradients(X, Y), axis=None) * unit / rows
    trainer = core.Trainer(network, core.Data(table, Y))
    for _ in range(2):  # the second finds no leftovers of the first
        assert_allclose(trainer.gradient()[1], expected, atol=1e-6 + 1e-4 * np.abs(expected).max())


@pytest.mark.parametrize("rows", [100, 900])  # a long batch goes other ways than a short one
@pytest.mark.parametrize("inputs", [8, 21, 43, 150])
def test_each_way_of_summing_a_gradient(level, rows, inputs):
    X, Y = problem(rows, inputs, 2)
    for hidden in (13, 16, 19, 29, 45, 51, 67, 80):
        network, twin = layered([inputs, hidden, 2], "tanh")
        expected = np.concatenate(twin.gradients(X, Y), axis=None) * 100 / rows
        trainer = core.Trainer(network, core.Data(core.pack(X, level), Y))
        trainer.gradient()
        assert_allclose(trainer.gradient()[1], expected, atol=1e-4 * np.abs(expected).max())


@given(st.data(), ROWS)
def test_odd_graphs(level, draw, rows):
    """Skips, repeated and shuffled columns, frozen parts, several links and several outputs."""
    rng = np.random.default_rng(0)
    nodes = [
        core.Input_Node(draw.draw(st.lists(st.integers(0, 5), min_size=1, max_size=9))),
        core.Bias_Node(),
    ]
    frozen = core.BP_Node(draw.draw(WIDTHS), "tanh")
    core.Base_Link(nodes[0], frozen, rng.normal(size=(nodes[0].width, frozen.width)))
    nodes.append(frozen)
    middles = [core.BP_Middle_Node(w, "tanh") for w in draw.draw(st.lists(WIDTHS, max_size=3))]
    outputs = [
        core.BP_Output_Node(w)
        for w in draw.draw(st.lists(st.integers(1, 5), min_size=1, max_size=2))
    ]
    for node in middles + outputs:
        for kind in (
            core.Rprop_Link,
            *draw.draw(st.lists(st.sampled_from([core.Base_Link, core.Epoch_BP_Link]), max_size=2)),
        ):
            link = kind(draw.draw(st.lists(st.sampled_from(nodes), min_size=1, max_size=3)), node)
            link.weights = rng.normal(size=link.weights.shape) / len(link.weights) ** 0.5
        nodes = [*nodes, node] if node in middles else nodes
    network = core.Network(outputs)
    X, Y = problem(rows, 6, network.n_outputs)

    def loss(vector):
        values, at = {}, 0
        for node in network.nodes:
            if isinstance(node, core.Input_Node):
                values[node] = X[:, list(node.columns)] if node.columns else np.ones((rows, 1))
                continue
            net = 0
            for link in node.incoming:
                matrix = link.weights
                if isinstance(link, core.BP_Link):
                    matrix, at = (
                        vector[at : at + matrix.size].reshape(matrix.shape),
                        at + matrix.size,
                    )
                net = net + np.hstack([values[source] for source in link.sources]) @ matrix
            values[node] = VALUE[node.activation](net)
        return 100 * np.mean((np.hstack([values[node] for node in outputs]) - Y) ** 2)

    trainer = core.Trainer(network, core.Data(core.pack(X, level), Y))
    point, (value, gradient) = trainer.weights, trainer.gradient()
    way = rng.normal(size=len(point))
    assert value == pytest.approx(loss(point), rel=1e-4)
    slope = (loss(point + 1e-6 * way) - loss(point - 1e-6 * way)) / 2e-6
    assert gradient @ way == pytest.approx(slope, abs=1e-4 * np.linalg.norm(gradient) + 1e-4)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("sizes", [[4, 5, 3], [12, 32, 3]])
def test_rprop_trajectory(level, objective, sizes):
    X, Y = problem(200, sizes[0], 3)
    network, twin = layered(sizes, "logistic", objective, partial(core.Rprop_Link, l2=0.5))
    trainer = core.Trainer(network, core.Data(core.pack(X, level), Y))
    for _ in range(4):
        trainer.train(2)
    twin.rprop(X, Y, 8, l2=0.5)
    assert_same_weights(network, twin)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("link", [core.BP_Link, core.Epoch_BP_Link])
def test_backpropagation_trajectory(level, link, objective):
    X, Y = problem(140, 4, 3)
    network, twin = layered(
        [4, 19, 5, 3], "tanh", objective, partial(link, rate=0.01, momentum=0.6, l2=2)
    )
    core.Trainer(network, core.Data(core.pack(X, level), Y)).train(3)
    batches = [(X, Y)] if link is core.Epoch_BP_Link else [(X[[i]], Y[[i]]) for i in range(140)]
    twin.descend(batches * 3, 0.01, 0.6, l2=2 / len(batches))
    assert_same_weights(network, twin)


def test_adam_trajectory(level):
    X, Y = problem(200, 4, 3)
    network, twin = layered(
        [4, 6, 3], "tanh", OBJECTIVES[4], partial(core.Adam_Link, rate=0.02, decay=0.1)
    )
    core.Trainer(network, core.Data(core.pack(X, level), Y)).train(30)
    twin.adam([(X, Y)] * 30, 0.02, 0.1)
    assert_same_weights(network, twin)


def test_l1_zeroes_the_weights_of_noise():
    X, _ = problem(2000, 20, 1)
    network, _ = layered([20, 1], objective=OBJECTIVES[1], link=partial(core.Adam_Link, l1=2.0))
    y = X[:, 0] + np.random.default_rng(5).normal(size=2000)
    core.Trainer(network, core.Data(X, y)).train(
        core.Schedule(40, batch_rows=128, early_stopping=False)
    )
    weights = network.links[0].weights[:20, 0]
    assert weights[0] > 0.8
    assert np.median(np.abs(weights[1:])) < 0.002  # least squares would leave about 0.015


@pytest.mark.parametrize("source", [core.Input_Node, core.Bias_Node])
def test_rprop_moves_of_a_known_trace(level, source):
    output = core.Rprop_Output_Node(1, "linear")
    link = core.connect(source(), output)
    network, moves = core.Network(output), []
    for sign in (1, 1, 1, -1, 1):
        before = link.weights.item()
        core.Trainer(network, core.Data(core.pack([1.0], level), [-100.0 * sign])).train(1)
        moves.append(before - link.weights.item())
    assert_allclose(moves, [0.1, 0.12, 0.144, 0, 0.072], atol=1e-6)


def test_weights_of_an_all_zero_column_never_move(level):
    X, Y = problem(100, 3, 2)
    X[:, 1] = 0
    network, twin = layered([3, 4, 2])
    core.Trainer(network, core.Data(core.pack(X, level), Y)).train(30)
    assert (network.links[0].weights == twin.weights[0]).all(axis=1).tolist() == [
        False,
        True,
        False,
        False,
    ]


@pytest.mark.parametrize("activation", ["logistic", "tanh", "softmax"])
def test_activations_over_the_whole_range(level, activation):
    z = np.r_[np.linspace(-120, 120, 4001), -1e30, 1e30].astype(np.float32)
    net = np.column_stack([z, np.zeros_like(z)])
    values = core.activated(core.pack(net, level), activation).unpack()
    assert_allclose(values, VALUE[activation](net.astype(float)), atol=1e-6)


def orders_that_fit(network, X, Y, tiles_in_batch, epochs, learn):
    """The orders of the three tiles, one for each epoch, under which the twin ends as it did."""
    tiles, found = np.split(np.arange(len(X)), [128, 256]), []
    for orders in product(permutations(range(3)), repeat=epochs):
        batches = [
            np.concatenate([tiles[k] for k in order[start : start + tiles_in_batch]])
            for order in orders
            for start in range(0, 3, tiles_in_batch)
        ]
        _, twin = layered([4, 6, 3], "tanh", OBJECTIVES[4])
        learn(twin, [(X[rows], Y[rows]) for rows in batches])
        pairs = zip(network.links, twin.weights, strict=True)
        if all(np.allclose(link.weights, matrix, rtol=0, atol=2e-5) for link, matrix in pairs):
            found.append(orders)
    return found


def test_adam_in_minibatches_takes_each_tile_once_in_an_order_that_the_seed_shuffles(level):
    (X, Y), orders = problem(300, 4, 3), []
    settings = {"rate": 0.05, "decay": 0.1, "l1": 0.3, "l2": 2.0}
    for seed in range(4):
        network, _ = layered([4, 6, 3], "tanh", OBJECTIVES[4], partial(core.Adam_Link, **settings))
        schedule = core.Schedule(2, batch_rows=100, early_stopping=False)
        core.Trainer(network, core.Data(core.pack(X, level), Y), seed=seed).train(schedule)
        (order,) = orders_that_fit(network, X, Y, 1, 2, partial(Twin.adam, **settings, n_rows=300))
        orders.append(order)
    assert len(set(orders)) > 2
    assert any(first != second for first, second in orders)


@pytest.mark.parametrize(("batch_rows", "tiles"), [(128, 1), (129, 2)])
def test_descent_in_minibatches_follows_each_batchs_mean_gradient(level, batch_rows, tiles):
    (X, Y), settings = problem(300, 4, 3), {"rate": 0.5, "momentum": 0.6}
    network, _ = layered([4, 6, 3], "tanh", OBJECTIVES[4], partial(core.Epoch_BP_Link, **settings))
    schedule = core.Schedule(1, batch_rows=batch_rows, early_stopping=False)
    core.Trainer(network, core.Data(core.pack(X, level), Y)).train(schedule)
    found = orders_that_fit(network, X, Y, tiles, 1, partial(Twin.descend, **settings))
    assert len(found) == tiles  # the order within a batch does not matter


def test_one_row_has_the_bits_of_a_batch(level):
    X, _ = problem(140, 120, 3)
    network, _ = layered([120, 70, 5, 3], "tanh")
    rows = [network.predict(core.pack(X[[i]], level))[0] for i in range(140)]
    assert np.array_equal(rows, network.predict(core.pack(X, level)))
