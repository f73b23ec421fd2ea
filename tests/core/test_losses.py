"""The Poisson and quantile losses and several labels, against scikit-learn's metrics."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn import metrics

from ialcore import core
from ialcore.data.losses import Pinball, Poisson

LEVELS = (0.8, 0.1)


def deviance(Y, net, weights):
    each = [
        metrics.mean_poisson_deviance(y, np.exp(z), sample_weight=weights)
        for y, z in zip(Y.T, net.T, strict=True)
    ]
    return np.mean(each)


def pinball(Y, net, weights):
    columns = zip(Y.T, net.T, LEVELS, strict=True)
    return np.mean(
        [metrics.mean_pinball_loss(y, z, alpha=q, sample_weight=weights) for y, z, q in columns]
    )


@pytest.mark.parametrize(
    ("loss", "reference"), [(Poisson("exp"), deviance), (Pinball("linear", LEVELS), pinball)]
)
def test_loss_and_gradient(level, loss, reference):
    rng = np.random.default_rng(0)
    X, Y, weights = rng.normal(size=(150, 3)), rng.poisson(1.0, (150, 2)), rng.random(150)
    start = rng.normal(size=6) / 3
    output = core.BP_Output_Node(2, loss.activation, loss.name, quantiles=loss.quantiles)
    core.Adam_Link(core.Input_Node(3), output)
    network = core.Network(output)
    data = core.Data(core.pack(X, level), Y, core.Rows(weights))
    value, gradient = core.Trainer(network, data).gradient(start)

    def wanted(vector):
        return reference(Y, X @ vector.reshape(3, 2), weights)

    assert value == pytest.approx(wanted(start), rel=1e-5)
    assert np.allclose(gradient, approx_fprime(start, wanted, 1e-7), atol=1e-4)
    net = network.run(data.inputs, raw=True)
    assert np.average(loss.by_row(net.unpack(), Y), weights=weights) == pytest.approx(value, 1e-5)
    objective = core.Objective(loss.activation, loss.name, (1.0, 1.0), loss.quantiles)
    squares = np.square(network.predict(data.inputs) - Y).mean(axis=1)
    figures = value, 100 * np.average(squares, weights=weights)
    assert core.assess(net, data.targets, data.train, objective) == pytest.approx(figures, 1e-5)


def test_the_error_of_several_labels_is_their_share_wrong(level):
    rng = np.random.default_rng(0)
    net, Y = rng.normal(size=(200, 3)), rng.integers(2, size=(200, 3))
    objective = core.Objective("logistic", "cross_entropy", multilabel=True)
    _, error = core.assess(core.pack(net, level), core.pack(Y), core.Rows(np.ones(200)), objective)
    assert error == pytest.approx(100 * metrics.hamming_loss(Y, net > 0))


def test_quantiles_must_fit_the_outputs():
    with pytest.raises(ValueError, match="as many quantiles"):
        core.BP_Output_Node(3, "linear", "quantile", quantiles=LEVELS)
    with pytest.raises(ValueError, match="between 0 and 1"):
        core.BP_Output_Node(1, "linear", "quantile", quantiles=[1.0])
    table = core.pack(np.ones((4, 3)))
    objective = core.Objective("linear", "quantile", (1.0,) * 3, LEVELS)
    with pytest.raises(ValueError, match="as many quantiles"):
        core.assess(table, table, core.Rows(np.ones(4)), objective)
