"""Adding columns to a trained model, and judging them against a shuffled control."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ialcore.core import TILE_ROWS, Table
from ialcore.core.columns import permutation
from ialcore.data.encoding import Survey
from ialcore.data.examples import Examples, joint_weights
from ialcore.data.groups import Group
from ialcore.data.packing import Packed, Source
from ialcore.data.splitting import TRAIN, UNUSED, VALIDATE, Roles
from ialcore.fitting import (
    Finished,
    Request,
    learn_groups,
    marginals,
    new_committee,
    ordered_groups,
    resumed,
)
from ialcore.ilia import VARIANTS, Member
from ialcore.ledger import Ledger, fingerprints
from ialcore.model import Addition, Layer, Model

STANDARD_ERRORS = 2.0  # that the gain must exceed


def with_new_columns(examples: Examples, n_old: int) -> Examples:
    """Without the rows that lack all of the new columns."""
    new = examples.frame.select(range(n_old, examples.frame.n_columns))
    lacking = new.lacks_all()
    if lacking.all():
        raise ValueError("the new columns are empty in every row")
    return examples.only(~lacking)


def inherited_roles(model: Model, request: Request, sources: Sequence[Source], folds: int) -> Roles:
    """Rows that the members have seen keep their roles; so do new rows of the same row group."""
    examples, members = request.examples, len(model.members)
    fresh = examples.deal(members, max(members, folds), model.seed, request.held_out)
    roles = fresh[np.arange(members) % len(fresh)]
    trained = np.zeros(roles.shape, bool)
    known = np.zeros(roles.shape[1], bool)
    for layer in reversed(model.layers):
        unknown = np.flatnonzero(~known)
        if not len(unknown):
            break
        hashes = fingerprints(sources, model.encoding.head(layer.n_columns))[:, unknown]
        # Among folds, a new row that is mistaken for an old one merely gets that row's fold.
        in_folds = (layer.ledger.roles == VALIDATE).any(axis=0).all() and request.held_out is None
        places = layer.ledger.find(hashes, coarsely=bool(in_folds))
        rows, before = unknown[places >= 0], layer.ledger.roles[:, places[places >= 0]]
        known[rows], trained[:, rows] = True, before == TRAIN
        if request.held_out is None:
            roles[:, rows] = before
    if request.held_out is not None:
        roles[trained & (roles == VALIDATE)] = UNUSED
    elif examples.groups is not None:
        model_row = np.full(examples.groups.max() + 1, -1)
        model_row[examples.groups[known]] = np.flatnonzero(known)
        followers = ~known & (model_row[examples.groups] >= 0)
        roles[:, followers] = roles[:, model_row[examples.groups[followers]]]
    if not ((roles == VALIDATE).any(axis=1) & (roles == TRAIN).any(axis=1)).all():
        raise ValueError(
            "the model has trained on these rows, so too few are left to validate the addition; "
            "give more rows, or X_val and y_val that it has not trained on"
        )
    return roles


class Judge:
    """Compares whole models row by row, each row answered by the members that validate on it."""

    def __init__(self, model: Model, packed: Packed, groups: NDArray[Any] | None) -> None:
        rows = np.flatnonzero((packed.roles == VALIDATE).any(axis=0))
        self.positions = packed.positions()[rows]
        self.validates = packed.roles[:, rows] == VALIDATE
        self.target, self.wanted = model.target, packed.targets.unpack(self.positions)
        weights = np.ones(len(rows)) if packed.weights is None else packed.weights[rows]
        self.shares = weights / weights.sum()
        self.clusters = np.arange(len(rows)) if groups is None else groups[rows]

    def losses(self, nets: Sequence[Table]) -> NDArray[np.float64]:
        total = np.zeros_like(self.wanted)
        for net, validates in zip(nets, self.validates, strict=True):
            total[validates] += net.unpack(self.positions[validates])
        total /= self.validates.sum(axis=0)[:, None]
        return self.target.row_losses(total, self.wanted)

    def mean(self, values: NDArray[np.float64]) -> float:
        return float((self.shares * values).sum())

    def standard_error(self, values: NDArray[np.float64]) -> float:
        """Rows of one row group count as one observation."""
        sums = np.bincount(self.clusters, self.shares * (values - self.mean(values)))
        count = np.count_nonzero(np.bincount(self.clusters))
        return float(np.sqrt(np.square(sums).sum() * count / (count - 1))) if count > 1 else np.inf


def shuffle_inputs(packed: Packed, first: int, seed: int) -> None:
    """Shuffle the inputs from `first` on across rows, together."""
    positions = packed.positions()
    values = packed.inputs.tiles[:, first:]
    tiles, rows = np.divmod(positions, TILE_ROWS)
    order = permutation(len(positions), (seed, first))
    values[tiles, :, rows] = values[tiles[order], :, rows[order]]


def add_columns(model: Model, request: Request, names: tuple[str, ...], verdict: bool) -> Model:
    """The model with the addition on record, and with its columns if they were accepted.

    The request's frames hold the model's columns, then the new ones, called `names`.
    """
    n_old, variant = len(model.encoding.names), VARIANTS[model.variant]
    examples = with_new_columns(request.examples, n_old)
    held_out = request.held_out and with_new_columns(request.held_out, n_old)
    request = request._replace(examples=examples, held_out=held_out)
    new = examples._replace(frame=examples.frame.select(range(n_old, n_old + len(names))))
    survey = Survey(new.frame, names)
    encoding = model.encoding + survey.encoding(model.recipe.scaling)
    recipe = model.recipe
    sources = [part.source(encoding, model.target) for part in request.parts]
    roles = inherited_roles(model, request, sources, recipe.folds)
    groups = tuple(
        Group(group.name, tuple(column + n_old for column in group.columns))
        for group in ordered_groups(request, new, survey, roles, model.recipe, model.seed)
    )

    weights = joint_weights(request.parts, request.class_weight)
    packed = Packed(sources, encoding, model.target, roles, weights)
    before = [model.network_of((member,)).run(packed.inputs) for member in model.members]
    bases = before if variant.top == "grow" else None

    def learn(request: Request) -> Finished:
        committee = new_committee(variant, packed, model.target, recipe, model.seed)
        committee = resumed(committee, [member.stages for member in model.members])
        return learn_groups(variant, committee, groups, encoding, recipe, request, bases)

    real = learn(request)
    layer = Layer(
        len(encoding.names),
        len(real.committee.chains[0].stages),
        groups,
        real.committee.scores,
        real.score,
        Ledger.of(sources, encoding, roles),
        marginals(packed, encoding, n_old),
    )

    judge = Judge(model, packed, None if held_out else examples.groups)
    losses = judge.losses(real.nets)
    control_losses = np.full(len(losses), np.nan)
    if verdict:
        shuffle_inputs(packed, len(model.encoding.codes), model.seed)
        control_losses = judge.losses(learn(request._replace(progress=None)).nets)
    gain = judge.mean(control_losses - losses)
    margin = STANDARD_ERRORS * judge.standard_error(control_losses - losses)
    loss, loss_before = judge.mean(losses), judge.mean(judge.losses(before))
    addition = Addition(
        names,
        not verdict or (gain > margin and loss < loss_before),
        gain,
        (gain - margin, gain + margin),
        loss_before,
        loss,
        judge.mean(control_losses),
        len(examples.y),
    )
    model = replace(model, additions=(*model.additions, addition))
    if not addition.accepted:
        return model
    members = [
        Member(chain.stages, member.tops + real.tops[i : i + 1])
        for i, (member, chain) in enumerate(zip(model.members, real.committee.chains, strict=True))
    ]
    return replace(model, encoding=encoding, members=tuple(members), layers=(*model.layers, layer))
