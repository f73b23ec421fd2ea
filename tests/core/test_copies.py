"""Copies and pickles of networks and trainers go on exactly as their originals do."""

import copy
import pickle
from functools import partial

import numpy as np
import pytest
from twin import layered, problem

from ialcore import core

X, Y = problem(500, 4, 3)
RATES = core.RateSchedule("cosine", 30, warm_up=5)
SETTINGS = {"rate": 0.03, "momentum": 0.7, "l2": 0.2, "rate_schedule": RATES}
ADAM = {**SETTINGS, "decay": 0.1, "l1": 0.1, "averaged": 0.3, "square_momentum": 0.9}


def pickled(original):
    return pickle.loads(pickle.dumps(original))


def absolute(outputs, targets):
    return np.abs(outputs - targets), np.sign(outputs - targets)


def curved():
    x, bias = core.Input_Node([3, 0], name="x"), core.Bias_Node()
    curves = core.Curve_Node(np.tile(np.linspace(-3, 3, 64), (2, 1)), 2)
    frozen = core.BP_Node(2, "tanh", rescale=([2, 3], [1, 0]))
    output = core.BP_Output_Node(3, "linear", "quantile", quantiles=(0.2, 0.5, 0.9))
    core.Curve_Link(x, curves, shapes=np.random.default_rng(0).random((5, 64)), **ADAM)
    core.Base_Link(x, frozen, np.eye(2))
    core.Adam_Link([curves, frozen, bias], output)
    return core.Network(output).randomise()


def pool():
    middle, output = (
        core.Rprop_Middle_Node(2, candidates=3),
        core.Rprop_Output_Node(3, candidates=3),
    )
    core.connect(core.Input_Node(4), middle, first_step=0.02, most_step=0.03)
    core.connect(middle, output)
    return core.Network(output).randomise()


NETWORKS = {
    "by pattern": lambda: layered([4, 5, 3], link=partial(core.BP_Link, **SETTINGS))[0],
    "by epoch": lambda: layered([4, 5, 3], link=partial(core.Epoch_BP_Link, **SETTINGS))[0],
    "adam": lambda: layered([4, 5, 3], link=partial(core.Adam_Link, **ADAM))[0],
    "muon": lambda: layered([4, 5, 3], link=partial(core.Muon_Link, **ADAM))[0],
    "own loss": lambda: layered([4, 5, 3], "relu", ("linear", absolute))[0],
    "curves": curved,
    "pool": pool,
}
DUPLICATES = [copy.copy, copy.deepcopy, pickled]


@pytest.mark.parametrize("duplicate", DUPLICATES)
@pytest.mark.parametrize("name", NETWORKS)
def test_a_trainer_goes_on_alike_and_apart(name, duplicate):
    data = core.pack_split(X[:400], Y[:400], X[400:], Y[400:])
    batches = core.Schedule(3, batch_rows=128, early_stopping=False)
    trainer = core.Trainer(NETWORKS[name](), data, seed=5)
    trainer.train(batches)
    twin, before = duplicate(trainer), trainer.weights
    outcomes = twin.train(batches), twin.train(core.Schedule(4, strip=1))
    assert np.array_equal(trainer.weights, before)
    assert (trainer.train(batches), trainer.train(core.Schedule(4, strip=1))) == outcomes
    assert np.array_equal(trainer.weights, twin.weights)
    assert not np.array_equal(trainer.weights, before)


@pytest.mark.parametrize("duplicate", DUPLICATES)
def test_a_stream_goes_on_alike(level, duplicate):
    trainer = core.Trainer(NETWORKS["adam"](), level=level)
    trainer.step(X, Y)
    twin = duplicate(trainer)
    assert [twin.step(X, Y) for _ in range(3)] == [trainer.step(X, Y) for _ in range(3)]


def test_a_pickle_trains_on_where_its_cpu_level_does_not_run(python, tmp_path):
    trainer = core.Trainer(NETWORKS["adam"](), core.Data(core.pack(X, "baseline"), Y))
    (tmp_path / "trainer").write_bytes(pickle.dumps(trainer).replace(b"baseline", b"avx_1024"))
    code = "import pickle; t = pickle.load(open('trainer', 'rb')); t.train(5); print(t.loss()[0])"
    trainer.train(5)
    assert float(python(code)) == pytest.approx(trainer.loss()[0], rel=1e-4)


def test_a_copy_keeps_the_wiring_that_its_original_was_made_with():
    network = layered([4, 5, 3])[0]
    core.Base_Link(network.outputs[0], network.nodes[2], 1.0)  # a cycle, which it does not have
    twin = pickled(network)
    assert len(twin.links) == 2
    assert np.array_equal(twin.predict(X), network.predict(X))


def test_nodes_and_links_that_are_copied_with_their_network_belong_to_the_copy():
    network = curved()
    link, x, twin = pickled((network.links[-1], network.nodes[0], network))
    assert (link, x, x.name) == (twin.links[-1], twin.nodes[0], "x")


def test_a_deep_network_takes_no_deep_recursion():
    network = layered([4] * 3000)[0]
    for twin in (pickled(network), network.copy()):
        assert np.array_equal(twin.predict(X), network.predict(X))


class Labelled(core.BP_Output_Node):
    def __init__(self, labels):
        super().__init__(len(labels), "softmax", "cross_entropy")
        self.labels = labels


def test_a_subclass_keeps_its_class_and_attributes():
    output = Labelled("abc")
    core.Adam_Link(core.Input_Node(4), output)
    (twin,) = pickled(core.Network(output)).outputs
    assert (type(twin), twin.labels, twin.activation) == (Labelled, "abc", "softmax")
