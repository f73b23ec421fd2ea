"""Where the ordering ends: which inputs each member's deep top reads, and which get curves.

A member chooses by its own training rows alone. Columns that were picked with the validation rows'
help would flatter the validation figures, the more so the wider the table.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ialcore.core import Growth, Table
from ialcore.core.columns import KINDS
from ialcore.core.threads import ThreadPool
from ialcore.data.cells import Mask
from ialcore.data.folds import TRAIN
from ialcore.data.losses import Floats
from ialcore.data.packing import Packed
from ialcore.data.schema import Schema
from ialcore.data.splitting import Indices
from ialcore.data.targets import ClassTarget, LabelsTarget, Target
from ialcore.ial.deep import Reading, knots_for, train_deep_top
from ialcore.model.deep import Deep
from ialcore.model.recipe import Recipe
from ialcore.ordering.relevance import MOST_ROWS, binned, of_bins
from ialcore.ordering.sample import binned_targets

KNOT_ROWS = 8192
SURE = 3.3  # a relevance that noise reaches about once in a thousand columns
FEWEST = 8  # columns that a top reads
STEP = 4  # from one trial's number of columns to the next
TRIAL_ROWS, TRIAL_UNITS, TRIAL_EPOCHS, TRIAL_MEMBERS = 8192, 32, 8, 2
MARGIN = 0.01  # by which fewer columns must do better, since trials see only some of the rows


class InputSorts(NamedTuple):
    """Masks over a schema's inputs. One that is neither says nothing."""

    plain: Mask  # it can be read as it is
    curved: Mask  # it can be read through a curve

    @classmethod
    def of(cls, schema: Schema) -> "InputSorts":
        codes = schema.codes
        kinds = codes["kind"]
        is_first = np.diff(codes["column"], prepend=-1) > 0
        is_rank = is_first & (kinds == KINDS["lookup"])
        is_number = np.isin(kinds, [KINDS["number"], KINDS["bounded"], KINDS["wave"]])
        is_number &= ~np.take(schema.two_valued, codes["column"])
        varies = codes["scale"] != 0
        return cls(varies & ~is_rank, varies & (is_number | is_rank))


def input_relevance(packed: Packed, target: Target) -> Floats:
    """[members, inputs]"""
    sample = packed.sample(MOST_ROWS)
    trains = [data.train.weights.tiles.ravel() > 0 for data in sample.members]
    has_classes = isinstance(target, ClassTarget) and not isinstance(target, LabelsTarget)
    bins = binned(sample.inputs, np.flatnonzero(np.any(trains, axis=0)))
    scores = []
    for rows in map(np.flatnonzero, trains):
        wanted = sample.targets.unpack(rows)[:, : len(target.distinct_codes)]
        is_one_hot = has_classes and wanted.shape[1] > 1
        scores.append(of_bins(bins, [wanted.argmax(axis=1)] if is_one_hot else binned_targets(wanted), rows))
    return np.array(scores)


class Screen(NamedTuple):
    """`rankings` has each member's columns, the most relevant first."""

    packed: Packed
    target: Target
    sorts: InputSorts
    scores: Floats  # [members, inputs]
    rankings: list[Indices]

    def inputs(self, member: int, n_columns: int, n_curves: int) -> tuple[Indices, Indices]:
        """The plain and the curved inputs of the member's first columns."""
        is_chosen = np.isin(self.packed.schema.codes["column"], self.rankings[member][:n_columns])
        candidates = np.flatnonzero(is_chosen & self.sorts.curved)
        best = np.argsort(-self.scores[member, candidates], kind="stable")[:n_curves]
        curved = np.sort(candidates[best])
        is_plain = is_chosen & self.sorts.plain
        is_plain[curved] = False
        if not len(curved) and not is_plain.any():  # every column is constant
            is_plain[0] = True
        return np.flatnonzero(is_plain), curved

    def trial_loss(self, sample: Packed, bases: Sequence[Table], member: int, n_columns: int, growth: Growth, deep: Deep, threads: ThreadPool) -> float:
        plain, _ = self.inputs(member, n_columns, 0)
        reading = Reading(tuple(plain.tolist()), (), np.empty((0, 0), np.float32))
        data = sample.members[member]
        top, _ = train_deep_top(data, reading, (), self.target.loss, growth, deep, member, threads.watch)
        return top.report.validation_loss

    def best_count(self, sure: int, recipe: Recipe, threads: ThreadPool) -> int:
        """Of columns: the `sure` ones, a few times as many, or all."""
        assert recipe.deep is not None
        every = min(map(len, self.rankings))
        counts = [every]
        count = max(FEWEST, sure)
        while 2 * count <= every and len(counts) < 3:
            counts.append(count)
            count *= STEP
        if len(counts) == 1:
            return every
        sample = self.packed.sample(TRIAL_ROWS)
        schedule = replace(recipe.top.schedule, max_epochs=TRIAL_EPOCHS, batch_rows=128, strip=1)
        growth = recipe.deep.fitted(recipe.top, recipe.deep.size(sample.members[0].train.total), 12, 0)
        growth = replace(growth, units=TRIAL_UNITS, schedule=schedule)
        members = range(min(TRIAL_MEMBERS, len(self.rankings)))
        trials = [(member, count) for count in counts for member in members]
        losses = threads.map(lambda t: self.trial_loss(sample, (), *t, growth, recipe.deep, threads), trials)
        by_count = np.reshape(losses, (len(counts), -1)).mean(axis=1)
        by_count[0] *= 1 - MARGIN
        return counts[int(by_count.argmin())]


def readings_for(
    packed: Packed,
    target: Target,
    recipe: Recipe,
    threads: ThreadPool,
    first_new: int = 0,
    allowed: Mask | None = None,
) -> tuple[Reading, ...]:
    """Each member's. In an addition, a few columns from `first_new` on are read in any case.

    `allowed` is [members, columns], from an earlier screening of a sparse table.
    """
    if recipe.deep is None:
        return ()
    deep = recipe.deep.at(recipe.deep.size(packed.members[0].train.total))
    schema = packed.schema
    sorts = InputSorts.of(schema)
    owners = schema.codes["column"]
    members = len(packed.members)
    is_wide = len(schema.read) > deep.narrow
    scores = np.zeros((members, len(owners)))
    if is_wide or np.count_nonzero(sorts.curved) > deep.curves:
        scores = input_relevance(packed, target)
    if first_new and len(schema.kinds) - first_new <= deep.narrow:
        scores[:, owners >= first_new] += 1e6
    by_column = np.maximum.reduceat(scores, [schema.inputs[j].start for j in schema.read], axis=1)
    rankings = [np.take(schema.read, np.argsort(-own, kind="stable")) for own in by_column]
    if allowed is not None:
        rankings = [ranking[may[ranking]] for ranking, may in zip(rankings, allowed, strict=True)]
    screen = Screen(packed, target, sorts, scores, rankings)
    count = len(schema.read)
    if is_wide:
        count = screen.best_count(round(np.count_nonzero(by_column > SURE) / members), recipe, threads)
    chosen = [screen.inputs(member, count, deep.curves) for member in range(members)]

    curved = np.unique(np.concatenate([own for _, own in chosen]))
    rows = np.flatnonzero(np.any([data.train.weights.tiles.ravel() > 0 for data in packed.members], axis=0))
    rows = rows[:: -(-len(rows) // KNOT_ROWS)]
    values = np.sort(packed.inputs.tiles[rows // 128, curved[:, None], rows % 128], axis=1)
    knots = np.array([knots_for(ordered, deep.knots) for ordered in values], np.float32)
    return tuple(
        Reading(tuple(plain.tolist()) + (tuple(own[sorts.plain[own]].tolist()) if deep.raw == 1 else ()), tuple(own.tolist()), knots[curved.searchsorted(own)])
        for plain, own in chosen
    )
