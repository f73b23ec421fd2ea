"""A tree of orders beside chains that are extended one stage at a time."""

from itertools import permutations

import numpy as np
import pytest

from ialcore.core import (
    Adam,
    Cancelled,
    Chain,
    Data,
    Growth,
    Layout,
    Muon,
    Objective,
    Rows,
    Schedule,
    Watch,
    assess,
)
from ialcore.core.measures import mean_net
from ialcore.core.tree import Tree

STEPS = [((0,), True), ((3, 1), True), ((2,), False), ((4,), True)]
ORDERS = list(permutations(range(4)))
BATCHES = Schedule.patient(6, 3, 1, batch_rows=128)
GROWTHS = {
    "rprop": Growth(rounds=4),
    "adam": Growth("relu", 3, 2, 2, joint=True, rule=Adam(0.1), schedule=BATCHES),
    "muon": Growth("tanh", 1, 16, 2, rule=Muon(averaged=0.3), schedule=BATCHES),
}


def rows_of_three_parts(width=5):
    random = np.random.default_rng(0)
    layout = Layout([300, 90, 140])
    parts = [random.normal(size=(size, width)) for size in layout.sizes]
    targets = [np.column_stack([X[:, 0] * X[:, 1] > 0, X[:, 3] ** 2 > X[:, 4]]) for X in parts]
    train, validation, test = (Rows(layout.weights(each)) for each in np.eye(3))
    return Data(layout.pack(parts), layout.pack(targets), train, validation), test


@pytest.mark.parametrize("growth", GROWTHS.values(), ids=list(GROWTHS))
@pytest.mark.parametrize(("members", "reads_all"), [(1, False), (1, True), (3, False)])
def test_every_figure_has_the_bits_of_a_lone_chain(growth, members, reads_all):
    data, test = rows_of_three_parts()
    objective = Objective(error_scale=(1.0, 0.5)) if reads_all else Objective()
    empty = [Chain(data, objective, growth, (7, member), reads_all) for member in range(members)]
    roots = [chain.extend(STEPS[1][0]) for chain in empty] if members > 1 else empty
    marked = np.arange(len(ORDERS)) % 3 > 0
    options = {"collapse": growth, "collapsed": marked, "kept": ~marked, "with_nets": True}
    tree = Tree(roots, STEPS, ORDERS, test, **options).grow()

    def figures(nets, grown):
        net = mean_net(nets)
        return [
            *assess(net, data.targets, data.validation, objective),
            assess(net, data.targets, test, objective)[1],
            sum(each.n_units for each in grown),
            sum(each.report.direct.epochs for each in grown),
            sum(each.report.pool.epochs for each in grown),
        ]

    found = tree.figures[..., [0, 1, 2, 3, 5, 8]].tolist()
    for i, order in enumerate(ORDERS):
        chains = roots
        for depth, step in enumerate(order):
            chains = [chain.extend(STEPS[step][0], units=STEPS[step][1]) for chain in chains]
            nets = [chain.net for chain in chains]
            assert found[i][depth] == figures(nets, [c.stages[-1].subnetwork for c in chains])
        assert np.array_equal(tree.nets[i, 0], mean_net(nets).tiles[test.tiles])
        if marked[i]:
            tops, nets = zip(*(chain.collapse(growth) for chain in chains), strict=True)
            assert found[i][-1] == figures(nets, tops)
            assert np.array_equal(tree.nets[i, 1], mean_net(nets).tiles[test.tiles])
        else:
            for kept, chain in zip(tree.chains[i], chains, strict=True):
                assert (kept.columns, kept.loss) == (chain.columns, chain.loss)
                assert np.array_equal(kept.network().run(data.inputs).tiles, chain.net.tiles)
                assert np.array_equal(kept.net.tiles, chain.net.tiles)
    assert (4 - tree.shared).sum() == 4 + 12 + 24 + 24


def test_a_long_chain_that_reads_all_and_orders_that_repeat():
    data, test = rows_of_three_parts(40)
    chain = Chain(data, growth=Growth(rounds=1, candidates=2), reads_all=True)
    orders = [range(40), range(39, -1, -1), range(39, -1, -1)]
    tree = Tree([chain], [((j,), True) for j in range(40)], orders, test).grow()
    for column in orders[1]:
        chain = chain.extend([column])
    assert tree.figures[1:, -2, 0].tolist() == [chain.loss] * 2


@pytest.mark.parametrize(
    ("steps", "orders"),
    [
        (STEPS, [[4]]),
        (STEPS, [[-1]]),
        (STEPS, [[]]),
        (STEPS, [0, 1]),
        ([((5,), True)], [[0]]),
        ([((0,), True), ((), True)], [[1]]),
    ],
)
def test_positions_that_do_not_exist_are_refused(steps, orders):
    data, test = rows_of_three_parts()
    with pytest.raises(ValueError, match=r"positions among|columns"):
        Tree([Chain(data)], steps, orders, test)


def test_a_tree_can_be_cancelled():
    data, test = rows_of_three_parts()
    with pytest.raises(Cancelled):
        Tree([Chain(data)], STEPS, ORDERS, test, watch=Watch(0)).grow()


@pytest.mark.parametrize("growth", GROWTHS.values(), ids=list(GROWTHS))
def test_collecting_curves_changes_nothing(growth):
    data, _ = rows_of_three_parts()
    chain, curves = Chain(data, growth=growth, seed=3), []
    watched = chain.extend([0, 1], watch=Watch(curves=curves))
    assert np.array_equal(watched.net.tiles, chain.extend([0, 1]).net.tiles)
    report = watched.stages[0].subnetwork.report
    assert len(curves) == report.direct.candidates + report.pool.candidates / growth.candidates
    kept = [curve.losses[curve.best_epoch].tolist() for curve in curves]
    assert [report.train_loss, report.validation_loss] in kept
    assert {curve.seed for curve in curves} == {(3, 0)}
