"""Every model is blocks, and one piece of code runs them."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import spearmanr
from twin import VALUE

import ialcore
from ialcore import IALClassifier, IALRegressor, NetworkRegressor
from ialcore.core.columns import Columns
from ialcore.data.frames import Frame
from ialcore.data.revising import Revision, output_origin, revised, revised_target
from ialcore.ial.ilia import VARIANTS
from ialcore.model.blocks import BIAS, Block
from ialcore.model.carrying import carried
from ialcore.model.importance import Probe, importances
from ialcore.model.tracing import Trace
from ialcore.model.typical import independent_rows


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
    members = model.members
    return np.mean([sum(values[name] for name in member) for member in members], axis=0)


@pytest.mark.parametrize("kind", [*VARIANTS, "plain"])
def test_every_kind_of_model_computes_its_blocks(numbers, unseen, kind):
    X, _, y = numbers
    if kind == "plain":
        model = NetworkRegressor((7, 6, 5, 4), random_state=0).fit(X, y)
    else:
        model = IALRegressor(kind, feature_groups=[[3, 1]], random_state=0).fit(X[:, :5], y)
        model.add_features(X, y, force=True)
    model = model.model_.latest
    assert_allclose(model.net(Frame(unseen[0])), twin_net(model, unseen[0]), atol=1e-4)


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_probe_gives_what_running_the_whole_model_again_would(customers, variant):
    X = customers.drop(columns="churn").assign(
        customer_id=lambda X: "c" + (X.index % 20).astype(str)
    )
    estimator = IALRegressor(variant, cv=2, random_state=0).fit(X.iloc[:, :4], X["visits"])
    model = estimator.add_features(X, X["visits"], force=True).model_.latest
    inputs, other = (independent_rows(model, 64, seed) for seed in (0, 1))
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
    model, source = estimator.model_.latest, "member 1 top 1 layer 2"
    blocks = dict(model.blocks)
    for name, width, activation in (("a", 9, "tanh"), ("b", 5, "relu"), ("c", 1, "linear")):
        weights = rng.normal(size=(len(blocks[source].weights.T) + 3, width)).astype(np.float32)
        blocks[name], source = Block(name, (source, ("x2", "x1"), BIAS), weights, activation), name
    (step,), (first, second) = estimator.model_.history, model.members
    version = replace(model, blocks=blocks, members=((*first, "c"), second))
    estimator.model_ = replace(estimator.model_, history=(step._replace(version=version),))
    ialcore.save(estimator, tmp_path / "m")
    net = ialcore.load(tmp_path / "m").model_.net(Frame(X))
    assert_allclose(net, twin_net(version, X), atol=1e-3)
    assert np.abs(net - model.net(Frame(X))).max() > 1


def test_versions_share_blocks_and_run_only_their_own(numbers, tmp_path):
    X, _, y = numbers
    estimator = IALRegressor("ilia2", "thesis", random_state=0).fit(X[:, :5], y)
    ialcore.save(estimator.add_features(X, y, force=True), tmp_path / "m")
    for each in (estimator, ialcore.load(tmp_path / "m")):
        old, new = (step.version for step in each.model_.history)
        shared = {name for name, block in old.blocks.items() if new.blocks.get(name) is block}
        assert shared == {name for name in old.blocks if "stage" in name}
        assert new.earlier is old
        weighted = [block for block in new.blocks.values() if block.weights is not None]
        assert len(new.network.links) == len(weighted)


@pytest.mark.parametrize("variant", VARIANTS)
def test_carrying_over_to_new_levels_and_classes_changes_no_answer(customers, variant):
    X, y = customers.drop(columns="churn"), customers["churn"].to_numpy()
    X["shop"] = "s" + (X.index % 12).astype(str)
    old = IALClassifier(variant, cv=2, random_state=0).fit(X, y).model_.latest
    later = X.assign(city=X["city"].mask(X.index < 9, "Accra"), income=X["income"].shift())
    later["shop"] = later["shop"].mask(X.index < 5, "new")
    target = revised_target(old.target, np.array(["maybe"]), "natural")
    revision, _ = revised(old.schema, Frame.of(later), "standard")
    assert len(revision.schema.codes) == len(old.schema.codes) + 2
    same = carried(old, revision, old.target)
    assert_allclose(same.net(Frame.of(later))[5:], old.net(Frame.of(later))[5:], atol=1e-5)
    if variant not in ("ilia2", "ilia4"):  # whose tops read the chain's probabilities
        revision, _ = revised(
            old.schema, Frame.of(X), "standard", output_origin(old.target, target)
        )
        _, no, yes = carried(old, revision, target).net(Frame.of(X)).T
        assert_allclose(yes - no, old.net(Frame.of(X))[:, 0], atol=1e-5)


@pytest.mark.parametrize("variant", ["ilia1", "ilia5", "batch"])
def test_a_lost_column_is_held_at_its_mean(numbers, variant):
    X, _, y = numbers
    old = IALRegressor(variant, cv=2, random_state=0).fit(X, y + 5 * (X[:, 5] > 1)).model_.latest
    kept = [0, 1, 2, 3, 4, 6, 7]
    new = carried(old, Revision.unchanged(old.schema).select(kept), old.target)
    before, after = (Trace(each.blocks, each.schema, each.typical).nets for each in (old, new))
    if variant == "ilia1":
        before, after = (
            sum(nets[n] for n in v.members[0]) for nets, v in ((before, old), (after, new))
        )
    else:
        before, after = (nets["member 1 top 1 layer 1"] for nets in (before, after))
    assert_allclose(after.mean(axis=0), before.mean(axis=0), atol=1e-4)
    assert np.abs(after - before).max() > 0.1


def test_typical_rows_resemble_the_rows_without_being_any():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 4))
    X[:, 1] += 2 * X[:, 0]
    X[0] = 30  # a row that stands out in every column
    version = IALRegressor("ilia1", "thesis", random_state=0).fit(X, X[:, 2]).model_.latest
    typical, rows = version.typical, version.schema.encode(Columns(X)).unpack()
    assert np.isin(typical, rows).all()
    assert not (typical[:, None] == rows).all(axis=2).any()
    assert_allclose(spearmanr(typical).statistic, spearmanr(rows).statistic, atol=0.25)
