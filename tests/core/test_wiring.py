"""Networks wired by hand, rightly and wrongly."""

import pickle

import numpy as np
import pytest

from ialcore import core
from ialcore.core import (
    Base_Link,
    Bias_Node,
    BP_Link,
    BP_Middle_Node,
    BP_Node,
    BP_Output_Node,
    Data,
    Epoch_BP_Link,
    Feed_Forward_Node,
    Input_Node,
    Network,
    Rprop_Link,
    Rprop_Output_Node,
    Trainer,
)

X, XOR = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])


def test_the_hierarchy():
    parents = {
        "Input_Node": "Base_Node",
        "Bias_Node": "Input_Node",
        "Feed_Forward_Node": "Base_Node",
        "BP_Node": "Feed_Forward_Node",
        "BP_Output_Node": "BP_Node",
        "Rprop_Output_Node": "BP_Output_Node",
        "BP_Middle_Node": "BP_Output_Node",
        "Rprop_Middle_Node": "BP_Middle_Node",
        "BP_Link": "Base_Link",
        "Epoch_BP_Link": "BP_Link",
        "Rprop_Link": "Epoch_BP_Link",
    }
    assert {name: getattr(core, name).__base__.__name__ for name in parents} == parents


@pytest.mark.parametrize(
    ("link", "settings"),
    [
        (BP_Link, {"rate": 0.5, "momentum": 0.9}),
        (Epoch_BP_Link, {"rate": 4, "momentum": 0.9}),
        (Rprop_Link, {}),
    ],
)
def test_textbook_neurons_learn_xor(link, settings):
    inputs, bias = [Input_Node([0]), Input_Node([1])], Bias_Node()
    middle, output = [BP_Middle_Node() for _ in range(4)], BP_Output_Node()
    for node in [*middle, output]:
        for source in [*(middle if node is output else inputs), bias]:
            link(source, node, **settings)
    network = Network(output).randomise(0, spread=1)
    Trainer(network, Data(X, XOR)).train(1500)
    assert np.abs(network.predict(X)[:, 0] - XOR).max() < 0.1


def chain(*nodes, link=Rprop_Link):
    for source, target in zip((Input_Node(2), *nodes), nodes, strict=False):
        (link if isinstance(target, BP_Output_Node) else Base_Link)(source, target)
    return nodes[-1]


def train(output, inputs=X, targets=XOR):
    return Trainer(Network(output), Data(inputs, targets)).train(1)


def softmax(targets, rows=None):
    network = Network(chain(BP_Output_Node(2, "softmax", "cross_entropy")))
    return Trainer(network, Data(X, targets, rows))


def cycle():
    a, b = BP_Middle_Node(), BP_Middle_Node()
    Rprop_Link(b, a)
    return Network(chain(a, b, BP_Output_Node()))


def mixed():
    output = chain(BP_Output_Node())
    BP_Link(Bias_Node(), output)
    return train(output)


WRONG = {
    "cycle": cycle,
    "cannot be mixed": mixed,
    "no link leads to": lambda: Network(BP_Output_Node()),
    "cannot be a link's target": lambda: Base_Link(Input_Node(), Bias_Node()),
    "joins nodes": lambda: Base_Link("x", BP_Node()),
    "joins nodes, not": lambda: Base_Link(BP_Node.__new__(BP_Node), BP_Node()),
    "no error to learn from": lambda: BP_Link(Input_Node(), BP_Node()),
    "learns by Rprop_Link": lambda: BP_Link(Input_Node(), Rprop_Output_Node()),
    "cannot be an output": lambda: Network(Input_Node()),
    "cannot be trained as an output": lambda: train(chain(BP_Middle_Node())),
    "output node inside": lambda: train(chain(BP_Output_Node(), BP_Output_Node())),
    "passes no error back": lambda: train(
        chain(BP_Middle_Node(), Feed_Forward_Node(), BP_Output_Node())
    ),
    "no link of the network learns": lambda: train(chain(BP_Output_Node(), link=Base_Link)),
    "8 candidates": lambda: chain(BP_Middle_Node(candidates=8), BP_Output_Node(candidates=4)),
    "needs 4 candidates": lambda: train(chain(BP_Middle_Node(), BP_Output_Node(candidates=4))),
    "cannot learn per pattern": lambda: train(chain(BP_Output_Node(candidates=2), link=BP_Link)),
    "reads column 1": lambda: train(chain(BP_Output_Node()), inputs=X[:, :1]),
    "has 3 outputs": lambda: train(chain(BP_Output_Node(3))),
    "has 3 rows": lambda: train(chain(BP_Output_Node()), targets=XOR[:3]),
    "row 1, column 0 holds nan": lambda: Data(X, [0, np.nan, 1, 1]),
    "holds inf": lambda: core.pack([[1, np.inf]]),
    "holds 1e": lambda: core.pack([[1e300]]),
    "empty": lambda: core.pack(np.empty((0, 3))),
    "every weight is zero": lambda: core.Rows([0, 0]),
    "not be negative": lambda: core.Rows([1, -1]),
    "needs validation rows": lambda: Trainer(Network(chain(BP_Output_Node())), Data(X, XOR)).train(
        core.Schedule()
    ),
    "need shape": lambda: Base_Link(Input_Node(2), BP_Node(3), np.zeros((3, 2))),
    "unknown activation": lambda: BP_Node(1, "swish"),
    "softmax": lambda: BP_Middle_Node(2, "softmax"),
    "1 to 1,000,000 units": lambda: BP_Node(0),
    "count from 0": lambda: Input_Node([-1]),
    "initialised twice": lambda: BP_Node(2).__init__(9),
    "momentum": lambda: BP_Link(Input_Node(), BP_Output_Node(), momentum=1),
    "still 0.*randomise": lambda: train(chain(BP_Middle_Node(3, "tanh"), BP_Output_Node())),
    "spread must": lambda: Network(chain(BP_Output_Node())).randomise(spread=0),
    "must be finite": lambda: Base_Link(Input_Node(), BP_Node(), np.nan),
    "one softmax unit": lambda: BP_Output_Node(1, "softmax", "cross_entropy"),
    "row 0 sum to 0": lambda: softmax(X),
    "from 0 to 1, but row 0, column 0 holds 2": lambda: softmax([[2, -1]] * 4),
    "one weight for each row": lambda: softmax(np.eye(2)[XOR], core.Rows(X)),
    "3 weights for each row": lambda: Data(X, X, core.Rows(np.ones((4, 3)))),
    "poisson needs targets": lambda: train(chain(BP_Output_Node(1, "exp", "poisson")), X, -XOR),
    "quantiles are for": lambda: BP_Output_Node(1, "linear", quantiles=[0.5]),
    "unknown loss": lambda: BP_Output_Node(1, "linear", "huber"),
    "rate must": lambda: setattr(BP_Link(Input_Node(), BP_Output_Node()), "rate", np.nan),
    "RPROP has no rate": lambda: setattr(Rprop_Link(Input_Node(), BP_Output_Node()), "rate", 1),
    "unknown rate schedule": lambda: core.Adam(rate_schedule="step"),
    "needs the epochs": lambda: core.RateSchedule("cosine"),
    "does not fall": lambda: core.RateSchedule("constant", 100),
    "warm_up must": lambda: core.RateSchedule("linear", 10, warm_up=10),
    "needs a floor": lambda: core.RateSchedule("exponential", 10),
    "not NaN": lambda: core.Schedule(progress=np.nan),
    "takes no steps": lambda: Trainer(Network(chain(BP_Output_Node(candidates=2)))),
    "does not run here": lambda: core.pack(X, "avx1024"),
}


@pytest.mark.parametrize("cause", WRONG)
def test_wrong_use_names_its_cause(cause):
    with pytest.raises((ValueError, TypeError, RuntimeError), match=cause):
        WRONG[cause]()


def test_a_network_keeps_the_wiring_that_it_was_made_with():
    output = chain(BP_Output_Node())
    network = Network(output)
    Base_Link(Bias_Node(), output, 5.0)
    assert network.predict(X)[0, 0] == 0.5
    assert Network(output).predict(X)[0, 0] > 0.99


def test_input_nodes_follow_a_redirected_table():
    table = core.pack(np.arange(6.0).reshape(2, 3))
    output = core.Feed_Forward_Node(2)
    core.Base_Link(core.Input_Node([0, 1]), output, np.eye(2))
    network, view = core.Network(output), table.redirected([2, 1, 1])
    for same in (view, view.copy(), view.take([0]), pickle.loads(pickle.dumps(view))):
        assert network.predict(same)[:2].tolist() == [[2, 1], [5, 4]]
    assert network.predict(table).tolist() == [[0, 1], [3, 4]]
    for bad in ([0, 1], [0, 1, 3], [0, -1, 2]):
        with pytest.raises(ValueError, match="a place for each"):
            table.redirected(bad)
