"""Rules that score features by training on them. They validate on a third of the training rows."""

from functools import partial

import numpy as np

from ialcore.core import Chain
from ialcore.core.threads import ThreadPool
from ialcore.data.folds import dealt_roles
from ialcore.data.packing import Packed, TrainingSet
from ialcore.data.targets import find_target
from ialcore.model.recipe import Recipe, StagePlan
from ialcore.ordering.sample import Sample
from ialcore.ordering.searches import Order

FORWARD_BUDGET = 2000  # stages that the search may train, beyond one for each group
WIDEST_BEAM = 8


def empty_chain(sample: Sample, recipe: Recipe) -> tuple[Chain, list[StagePlan]]:
    examples = sample.examples
    schema = sample.columns.schema(recipe.scaling)
    target = find_target(examples.y, examples.classify, recipe.outputs)
    data = TrainingSet(schema, target, [examples], sample.columns.numbers)
    packed = Packed(data, dealt_roles(examples.strata, 1, 3, 0, examples.groups))
    rows = packed.sample(recipe.stage_rows).members[0]
    chain = Chain(rows, target.objective, recipe.chain_for(rows))
    return chain, [StagePlan.of(group, schema, recipe) for group in sample.groups]


def contribution(sample: Sample, recipe: Recipe, threads: ThreadPool) -> Order:
    """Validation loss of a network on each group alone, ascending."""
    chain, plans = empty_chain(sample, recipe)
    losses = np.array(threads.map(lambda plan: plan.extend(chain, threads.watch).loss, plans))
    order = np.argsort(losses, kind="stable")
    return order.tolist(), losses[order]


def forward(sample: Sample, recipe: Recipe, threads: ThreadPool) -> Order:
    """Beam search on the chain's validation loss.

    The beam is as wide as the budget allows. If even a beam of one is too dear, each step tries
    only the groups that did best when they were last tried.
    """
    empty, plans = empty_chain(sample, recipe)
    n = len(plans)
    width = max(1, min(WIDEST_BEAM, 2 * FORWARD_BUDGET // (n * (n + 1))))
    tried = n if n * (n + 1) <= 2 * FORWARD_BUDGET else max(1, FORWARD_BUDGET // n)
    change = np.zeros(n)  # in loss, when the group was last tried
    beam: list[tuple[list[int], Chain]] = [([], empty)]
    for position in range(n):
        promising = np.argsort(change, kind="stable").tolist()
        grown: list[tuple[list[int], Chain]] = []
        for order, chain in beam:
            taken = set(order)
            left = sorted([g for g in promising if g not in taken][: tried if position else n])
            for start in range(0, len(left), WIDEST_BEAM):  # few at a time: each holds a net input
                some = left[start : start + WIDEST_BEAM]
                extend = partial(StagePlan.extend, chain=chain, watch=threads.watch)
                forks = threads.map(extend, [plans[g] for g in some])
                change[some] = [fork.loss - (chain.loss if position else 0) for fork in forks]
                grown += [([*order, g], fork) for g, fork in zip(some, forks, strict=True)]
                grown = sorted(grown, key=lambda path: path[1].loss)[:width]
        if not position:
            change -= change.max()
        beam = grown
    order, chain = beam[0]
    return order, np.array([stage.loss for stage in chain.stages])
