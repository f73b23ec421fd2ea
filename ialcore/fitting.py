"""Fitting an IAL model: from examples to packed rows, through the chain and its top, to a Model."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ialcore.core import Chain, Stage, Table
from ialcore.crew import Crew
from ialcore.data.encoding import Encoding, Survey
from ialcore.data.examples import Examples, joint_weights
from ialcore.data.groups import Group, find_groups
from ialcore.data.packing import Packed
from ialcore.data.splitting import TRAIN, Roles
from ialcore.data.targets import Target
from ialcore.ilia import Member, Top, Variant, find_variant, train_top
from ialcore.itid import Committee, Score, Step, itid
from ialcore.ledger import Ledger
from ialcore.model import Layer, Model
from ialcore.ordering import rank
from ialcore.ordering.sample import Sample
from ialcore.recipes import Recipe

QUANTILES = 256
MARGINAL_CELLS = 2**19  # the sample that they are taken from

Progress = Callable[[str, Score], None]  # gets a group's name, or "top"


class Request(NamedTuple):
    """What the caller gave to one fit or addition."""

    examples: Examples
    held_out: Examples | None
    order: Any
    feature_groups: Any
    class_weight: Any
    folds: int | None
    crew: Crew
    progress: Progress | None

    @property
    def parts(self) -> list[Examples]:
        return [self.examples] if self.held_out is None else [self.examples, self.held_out]


class Finished(NamedTuple):
    """A committee with its tops, if the variant has any, and each member's whole net input."""

    committee: Committee
    tops: tuple[Top, ...]
    nets: Sequence[Table]
    score: Score


def new_committee(
    variant: Variant, packed: Packed, target: Target, recipe: Recipe, seed: int
) -> Committee:
    chains = [
        Chain(data, target.objective, recipe.chain, (seed, member), variant.reads_all)
        for member, data in enumerate(packed.sample(recipe.stage_rows).members)
    ]
    return Committee(tuple(chains), packed)


def resumed(empty: Committee, trained: Sequence[tuple[Stage, ...]]) -> Committee:
    """With each member's trained stages. Their net input has the bits that growing gave it."""
    if not trained or not trained[0]:
        return empty
    chains = []
    for chain, stages in zip(empty.chains, trained, strict=True):
        net = chain._replace(stages=stages).network().run(chain.data.inputs)
        chains.append(chain._replace(data=chain.data.on(net), stages=stages))
    return empty._replace(chains=tuple(chains))


def finish(
    variant: Variant,
    committee: Committee,
    recipe: Recipe,
    crew: Crew,
    bases: Sequence[Table | None] | None = None,
    first: int = 0,
) -> Finished:
    whole = committee.packed.members
    is_sample = committee.chains[0].data.targets is not whole[0].targets
    if is_sample:
        chains = [c._replace(data=data) for c, data in zip(committee.chains, whole, strict=True)]
        committee = committee._replace(chains=tuple(chains))
        if variant.top != "grow":  # which never reads the chain's net input
            committee = resumed(committee, [chain.stages for chain in chains])
    if variant.top is None:
        nets = [chain.net for chain in committee.chains if chain.net]
        score = committee.pooled(nets) if is_sample else committee.scores[-1]
        return Finished(committee, (), nets, score)
    pairs = zip(committee.chains, bases or [None] * len(committee.chains), strict=True)
    trained = crew.map(
        lambda pair: train_top(variant, pair[0], recipe, pair[1], first, crew.watch), pairs
    )
    nets = [net for _, net in trained]
    return Finished(committee, tuple([top for top, _ in trained]), nets, committee.pooled(nets))


def learn_groups(
    variant: Variant,
    committee: Committee,
    groups: Sequence[Group],
    encoding: Encoding,
    recipe: Recipe,
    request: Request,
    bases: Sequence[Table | None] | None = None,
) -> Finished:
    """The chain over the groups, then the top."""
    progress, first = request.progress, len(committee.chains[0].stages) if bases else 0
    if variant.chain:
        steps = [Step.of(group, encoding, recipe) for group in groups]
        committee = itid(committee, steps, request.crew, progress)
    finished = finish(variant, committee, recipe, request.crew, bases, first)
    if progress and variant.top:
        progress("top", finished.score)
    return finished


def ordered_groups(
    request: Request, examples: Examples, survey: Survey, roles: Roles, recipe: Recipe, seed: int
) -> tuple[Group, ...]:
    """Ordered on the rows that some member trains on."""
    groups = find_groups(request.feature_groups, survey.names)
    trained = (roles[:, : len(examples.y)] == TRAIN).any(axis=0)
    if not trained.all():
        examples = examples.only(trained)
        survey = Survey(examples.frame, survey.names)
    is_auto = isinstance(request.order, str) and request.order == "auto"
    method = recipe.order if is_auto else request.order
    return rank(method, Sample(examples, survey, groups), recipe, seed, request.crew).groups


def marginals(packed: Packed, encoding: Encoding, first_column: int = 0) -> NDArray[np.float32]:
    """Evenly spaced quantiles of each column, with its extremes, so that a rare flag is among them.

    Columns are sorted apart, so no row can be read back.
    """
    first = encoding.inputs[first_column].start
    values = packed.some_inputs(first, MARGINAL_CELLS // (len(encoding.codes) - first))
    count = min(QUANTILES, values.shape[1])
    ranks = np.arange(count) * (values.shape[1] - 1) // (count - 1)
    if len(values) == len(encoding.names) - first_column:
        values.sort()
        return values.take(ranks, axis=1).T
    owners = encoding.codes["column"][first:] - first_column
    starts = [inputs.start - first for inputs in encoding.inputs[first_column:]]
    keys = np.add.reduceat(
        values * np.arange(1, len(values) + 1, dtype=np.float32)[:, None], starts
    )
    return np.take_along_axis(values, keys.argsort()[:, ranks][owners], axis=1).T


def fit_model(request: Request, variant_name: str, recipe: Recipe, seed: int) -> Model:
    variant, examples = find_variant(variant_name), request.examples
    survey = Survey(examples.frame)
    encoding = survey.encoding(recipe.scaling)
    target = Target.of(examples.y, examples.classify, recipe.outputs)
    members, folds = (
        (recipe.members, recipe.folds) if request.folds is None else [request.folds] * 2
    )
    roles = examples.deal(members, folds, seed, request.held_out)
    if variant.chain:
        groups = ordered_groups(request, examples, survey, roles, recipe, seed)
    else:
        groups = tuple(find_groups(request.feature_groups, survey.names))

    sources = [examples.source(encoding, target, survey.numbers)]
    sources += [part.source(encoding, target) for part in request.parts[1:]]
    weights = joint_weights(request.parts, request.class_weight)
    packed = Packed(sources, encoding, target, roles, weights)
    committee = new_committee(variant, packed, target, recipe, seed)
    committee, tops, _, score = learn_groups(variant, committee, groups, encoding, recipe, request)

    n_columns = len(encoding.names)
    ledger = Ledger.of(sources, encoding, roles)
    scores = committee.scores
    layer = Layer(
        n_columns, len(scores), groups, scores, score, ledger, marginals(packed, encoding)
    )
    trained = [Member(c.stages, tops[i : i + 1]) for i, c in enumerate(committee.chains)]
    return Model(variant_name, recipe, seed, encoding, target, tuple(trained), (layer,))
