"""Fitting an IAL model: from examples to packed rows, through the chain and its top, to a Model."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ialcore.core import Table
from ialcore.core.measures import mean_net
from ialcore.core.threads import ThreadPool
from ialcore.data.cells import Mask
from ialcore.data.examples import ClassWeight, Examples
from ialcore.data.folds import TRAIN, Roles
from ialcore.data.groups import FeatureGroups, Group, find_groups
from ialcore.data.levels import statistics_for
from ialcore.data.packing import Packed, TrainingSet
from ialcore.data.schema import TypedColumns
from ialcore.data.targets import Target
from ialcore.ial.freezing import freeze
from ialcore.ial.ilia import Finished, Learner, Variant, find_variant
from ialcore.ial.itid import Ensemble
from ialcore.ial.progress import Progress
from ialcore.ial.screening import readings_for
from ialcore.model.history import Method
from ialcore.model.recipe import Recipe, StagePlan
from ialcore.model.scores import with_units
from ialcore.model.typical import typical_rows
from ialcore.model.version import Version
from ialcore.ordering.ranking import Ordering, rank
from ialcore.ordering.relevance import enough_rows
from ialcore.ordering.sample import Sample


class FitOptions(NamedTuple):
    """What the caller chose for one fit or addition."""

    order: Ordering
    feature_groups: FeatureGroups
    class_weight: ClassWeight
    folds: int | None
    threads: ThreadPool
    progress: Progress | None

    def members_and_folds(self, recipe: Recipe) -> tuple[int, int]:
        return (recipe.members, recipe.folds) if self.folds is None else (self.folds, self.folds)


def learner_for(
    variant: Variant,
    recipe: Recipe,
    packed: Packed,
    target: Target,
    threads: ThreadPool,
    allowed: Mask | None = None,
) -> Learner:
    """With the inputs of any deep tops chosen, as `readings_for` does it."""
    if variant.top != "grow":
        return Learner(variant, recipe, packed, target, threads)
    readings = readings_for(packed, target, recipe, threads, allowed)
    return Learner(variant, recipe, packed, target, threads, readings)


def grow_chains(
    learner: Learner, ensemble: Ensemble, groups: Sequence[Group], progress: Progress | None
) -> Ensemble:
    """Take the groups one at a time: freeze what is learned, and grow on the newcomers."""
    for group in groups if learner.variant.chain else ():
        plan = StagePlan.of(group, learner.packed.schema, learner.recipe)
        ensemble = ensemble.extend(plan, learner.threads)
        if progress:
            progress.learned(group.name, ensemble.scores[-1], learner.target)
    return ensemble


def learn(
    learner: Learner,
    ensemble: Ensemble,
    groups: Sequence[Group],
    progress: Progress | None,
    bases: Sequence[Table] = (),
) -> Finished:
    """The groups' stages, and then any top."""
    first = len(ensemble.chains[0].stages)
    ensemble = grow_chains(learner, ensemble, groups, progress)
    if progress:
        learner = learner._replace(on_epoch=partial(progress.training, len(ensemble.chains)))
    finished = learner.finish(ensemble, bases, first)
    if progress and learner.variant.top:
        progress.learned("top", finished.score, learner.target)
    return finished


def ordered_groups(
    examples: Examples, columns: TypedColumns, roles: Roles, options: FitOptions, method: Method
) -> tuple[Group, ...]:
    """Ordered on the rows that some member trains on."""
    groups = find_groups(options.feature_groups, columns.header.names)
    is_auto = isinstance(options.order, str) and options.order == "auto"
    order = method.recipe.order if is_auto else options.order
    trained = (roles[:, : len(examples.y)] == TRAIN).any(axis=0)
    if isinstance(order, str) and order == "relevance":  # spares a copy of the rows that it skips
        rows = np.flatnonzero(trained)
        trained = np.zeros_like(trained)
        trained[rows[enough_rows(len(rows))]] = True
    sample = Sample(examples.only(trained), columns.only(trained), groups)
    return rank(order, sample, method.recipe, method.seed, options.threads).groups


def fit_version(
    examples: Examples,
    validation: Examples | None,
    target: Target,
    options: FitOptions,
    method: Method,
    allowed: Mask | None = None,
) -> Version:
    """`allowed` says which columns each member's deep top may read; by default all."""
    variant = find_variant(method.variant)
    recipe = method.recipe
    columns = TypedColumns.of(examples.frame)
    schema = columns.schema(recipe.scaling, statistics_for(target, recipe.one_hot), examples.y)
    data = TrainingSet(schema, target, [examples, validation], columns.numbers)
    roles, folds = data.roles(*options.members_and_folds(recipe), method.seed)
    if variant.chain:
        groups = ordered_groups(examples, columns, roles, options, method)
    else:
        groups = tuple(find_groups(options.feature_groups, schema.names))

    data.learn_levels(roles, folds)
    packed = Packed(data, roles, options.class_weight)
    learner = learner_for(variant, recipe, packed, target, options.threads, allowed)
    entering = learner.entering(groups)
    finished = learn(learner, learner.start(method.seed), entering, options.progress)
    nets = [mean_net(finished.nets)] if packed.shared else finished.nets
    answered = zip(nets, [member.validation for member in packed.members], strict=False)
    finished = finished._replace(score=with_units(finished.score, target, packed.targets, answered))
    start = Version(
        packed.schema,
        target,
        typical=typical_rows(packed, target),
        folds=folds,
        n_rows=len(examples.y),
        last_time=None if examples.times is None else float(examples.times.max()),
    )
    return freeze(start, finished, variant, groups, entering)
