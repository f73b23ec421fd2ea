"""Every model is blocks, and one piece of code runs them."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from twin import VALUE

import ialcore
from ialcore import IALRegressor, NetworkRegressor
from ialcore.core.columns import Columns
from ialcore.data.frames import Frame
from ialcore.ial.ilia import VARIANTS
from ialcore.model.blocks import BIAS, Block
from ialcore.model.importance import Probe, importances
from ialcore.model.inspection import typical_inputs


def twin_net(model, X, inputs=None):
    """The definition of blocks, in float64."""
    inputs = (model.schema.encode(Columns(X)).unpack() if inputs is None else inputs).astype(float)
    of_column = dict(zip(model.schema.names, model.schema.inputs, strict=True))
    values = {BIAS: np.ones((len(inputs), 1))}
    for name, reads, weights, activation, knots in model.blocks.values():
        parts = [
            values[read]
            if isinstance(read, str)
            else np.hstack([inputs[:, of_column.get(item, [item])] for item in read])
            for read in reads
        ]
        if knots is not None:
            heights = weights.reshape(len(knots), -1, knots.shape[1])
            curves = zip(parts[0].T, knots, heights, strict=True)
            values[name] = np.array([np.interp(x, k, h) for x, k, own in curves for h in own]).T
        else:
            net = sum(parts) if weights is None else np.hstack(parts) @ weights
            values[name] = VALUE[activation](net)
    members = model.versions[-1].members
    return np.mean([sum(values[name] for name in member) for member in members], axis=0)


@pytest.mark.parametrize("kind", [*VARIANTS, "plain"])
def test_every_kind_of_model_computes_its_blocks(numbers, unseen, kind):
    X, _, y = numbers
    if kind == "plain":
        model = NetworkRegressor((7, 6, 5, 4), random_state=0).fit(X, y)
    else:
        model = IALRegressor(kind, feature_groups=[[3, 1]], random_state=0).fit(X[:, :5], y)
        model.add_features(X, y, force=True)
    model = model.model_
    assert_allclose(model.net(Frame(unseen[0])), twin_net(model, unseen[0]), atol=1e-4)


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_probe_gives_what_running_the_whole_model_again_would(customers, variant):
    X = customers.drop(columns="churn").assign(
        customer_id=lambda X: "c" + (X.index % 20).astype(str)
    )
    estimator = IALRegressor(variant, cv=2, random_state=0).fit(X.iloc[:, :4], X["visits"])
    model = estimator.add_features(X, X["visits"], force=True).model_
    inputs, other = (typical_inputs(model, 64, seed) for seed in (0, 1))
    probe = Probe(model, inputs, other)
    for column, own in enumerate(model.schema.inputs):
        swapped = inputs.copy()
        swapped[:, own] = other[:, own]
        assert_allclose(probe.net_with(column), twin_net(model, None, swapped), atol=1e-4)
    assert importances(model) is importances(model)
    assert importances(model).argmax() == 4


def test_an_ial_model_of_any_depth_runs_and_is_saved(numbers, tmp_path):
    X, _, y = numbers
    estimator, rng = IALRegressor(cv=2, random_state=0).fit(X, y), np.random.default_rng(0)
    model, source = estimator.model_, "member 1 top 1 layer 2"
    blocks = dict(model.blocks)
    for name, width, activation in (("a", 9, "tanh"), ("b", 5, "relu"), ("c", 1, "linear")):
        weights = rng.normal(size=(len(blocks[source].weights.T) + 3, width)).astype(np.float32)
        blocks[name], source = Block(name, (source, ("x2", "x1"), BIAS), weights, activation), name
    (step,), (first, second) = model.history, model.versions[0].members
    step = step._replace(version=step.version._replace(members=((*first, "c"), second)))
    estimator.model_ = replace(model, blocks=blocks, history=(step,))
    ialcore.save(estimator, tmp_path / "m")
    net = ialcore.load(tmp_path / "m").model_.net(Frame(X))
    assert_allclose(net, twin_net(estimator.model_, X), atol=1e-3)
    assert np.abs(net - model.net(Frame(X))).max() > 1


def test_versions_share_blocks_and_run_only_their_own(numbers):
    X, _, y = numbers
    estimator = IALRegressor("ilia2", "thesis", random_state=0).fit(X[:, :5], y)
    old, new = estimator.model_, estimator.add_features(X, y, force=True).model_
    assert all(new.blocks[name] is block for name, block in old.blocks.items())
    assert new.earlier.blocks.keys() == old.blocks.keys()
    weighted = [block for block in new.blocks.values() if block.weights is not None]
    assert len(new.network.links) == len(weighted) - 1  # the first top is not needed
