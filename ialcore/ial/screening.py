"""Where the ordering ends: which inputs each member's deep top reads, and which get curves.

A member chooses by its own training rows alone. Columns that were picked with the validation rows'
help would flatter the validation figures, the more so the wider the table.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ialcore.core import TILE_ROWS, Growth, Schedule
from ialcore.core.columns import KINDS
from ialcore.core.statistics import joint_counts
from ialcore.core.subnetwork import Weights
from ialcore.core.threads import ThreadPool
from ialcore.data.cells import Mask
from ialcore.data.losses import Floats
from ialcore.data.packing import Packed
from ialcore.data.schema import Schema
from ialcore.data.splitting import Indices
from ialcore.data.targets import ClassTarget, Target
from ialcore.ial.curves import knots_for
from ialcore.ial.deep import Reading, TopPlan
from ialcore.model.deep import Deep
from ialcore.model.recipe import Recipe
from ialcore.ordering.relevance import EDGE_ROWS, MOST_ROWS, binned, of_bins, of_pairs
from ialcore.ordering.sample import binned_targets

KNOT_ROWS = 8192
RARE_ROWS = 20  # an input that has its usual value in all but fewer rows, and 1% of them, is rare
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


def trained_rows(packed: Packed) -> Indices:
    """Where the rows that some member trains on lie in the tiles."""
    trains = [data.train.weights.tiles.ravel() > 0 for data in packed.members]
    return np.flatnonzero(np.any(trains, axis=0))


def input_relevance(packed: Packed, target: Target, is_wide: bool) -> tuple[Floats, Mask]:
    """[members, inputs], and which inputs are rare.

    Where many may be left out, one that matters only in a pair counts too.
    """
    sample = packed.sample(MOST_ROWS)
    trained = trained_rows(sample)
    all_bins = binned(sample.inputs, trained[:: -(-len(trained) // EDGE_ROWS)])
    wanted = sample.targets.unpack(trained)[:, : len(target.distinct_codes)]
    is_one_hot = type(target) is ClassTarget and wanted.shape[1] > 1
    labels = [wanted.argmax(axis=1)] if is_one_hot else binned_targets(wanted)
    scores = []
    for data, places in zip(sample.members, sample.places, strict=True):
        bins = all_bins[places[: len(packed.schema.codes)]]
        is_own = data.train.weights.tiles.ravel()[trained] > 0
        own = of_bins(bins, [each[is_own] for each in labels], trained[is_own])
        if is_wide and np.mean(own > SURE) < 0.5:
            own = np.maximum(own, of_pairs(bins, labels[0][is_own], trained[is_own]))
        scores.append(own)
    n_inputs = len(packed.schema.codes)
    counts = joint_counts(all_bins.take(trained, axis=1), np.arange(n_inputs), 0 * trained, 1)
    unusual = len(trained) - counts[:, 0].max(axis=1)
    return np.array(scores), unusual < min(RARE_ROWS, len(trained) // 100)


def knots_of(packed: Packed, inputs: Indices, size: int) -> Weights:
    """[inputs, size]"""
    rows = trained_rows(packed)
    tiles, places = np.divmod(rows[:: -(-len(rows) // KNOT_ROWS)], TILE_ROWS)
    values = np.sort(packed.inputs.tiles[tiles, inputs[:, None], places], axis=1)
    return np.array([knots_for(ordered, size) for ordered in values], np.float32)


class Screen(NamedTuple):
    """`rankings` has each member's columns, the most relevant first."""

    packed: Packed
    sorts: InputSorts
    scores: Floats  # [members, inputs]
    is_doubtful: Mask  # [members, inputs]: rare and not surely relevant, so its weights are chance
    rankings: list[Indices]
    n_sure: int  # columns that are relevant beyond doubt

    @classmethod
    def of(cls, packed: Packed, target: Target, deep: Deep, allowed: Mask | None) -> "Screen":
        schema = packed.schema
        sorts = InputSorts.of(schema)
        scores = np.zeros((len(packed.members), len(schema.codes)))
        is_offered = np.ones(len(schema.kinds), bool)
        if allowed is not None:
            is_offered &= allowed.any(axis=0)
        is_rare = np.zeros(len(schema.codes), bool)
        is_wide = int(is_offered[schema.read].sum()) > deep.narrow
        n_curved = np.count_nonzero(sorts.curved & is_offered[schema.codes["column"]])
        if is_wide or n_curved > deep.curves > 0:
            scores, is_rare = input_relevance(packed, target, is_wide)
        starts = [schema.inputs[j].start for j in schema.read]
        by_column = np.maximum.reduceat(scores, starts, axis=1)
        rankings = [np.take(schema.read, np.argsort(-own, kind="stable")) for own in by_column]
        if allowed is not None:
            rankings = [own[may[own]] for own, may in zip(rankings, allowed, strict=True)]
        n_sure = round(np.count_nonzero(by_column[:, is_offered[schema.read]] > SURE) / len(scores))
        is_doubtful = is_wide & is_rare & (scores < SURE)
        return cls(packed, sorts, scores, is_doubtful, rankings, n_sure)

    def chosen(self, member: int, n_columns: int) -> Mask:
        """The inputs of the member's first columns."""
        schema = self.packed.schema
        is_first = np.zeros(len(schema.kinds), bool)
        is_first[self.rankings[member][:n_columns]] = True
        return is_first[schema.codes["column"]] & ~self.is_doubtful[member]

    def plain(self, member: int, n_columns: int) -> tuple[int, ...]:
        inputs = np.flatnonzero(self.chosen(member, n_columns) & self.sorts.plain)
        return tuple(inputs.tolist()) or (0,)  # if every column is constant

    def curved(self, member: int, n_columns: int, n_curves: int) -> Indices:
        inputs = np.flatnonzero(self.chosen(member, n_columns) & self.sorts.curved)
        return np.sort(inputs[np.argsort(-self.scores[member, inputs], kind="stable")[:n_curves]])

    def best_count(self, target: Target, top: Growth, deep: Deep, threads: ThreadPool) -> int:
        """Of columns, by short trials: all, the sure ones, or a few times as many as those."""
        every = min(map(len, self.rankings))
        fewest = max(FEWEST, self.n_sure)
        counts = [every, *(count for count in (fewest, STEP * fewest) if 2 * count <= every)]
        if every <= deep.narrow or len(counts) == 1:
            return every
        sample = self.packed.sample(TRIAL_ROWS)
        shares = deep.shares(sample.members[0].train.total)
        schedule = Schedule.patient(TRIAL_EPOCHS, 0, 1, TILE_ROWS)

        def trial(member: int, count: int) -> float:
            reading = Reading(self.plain(member, count))
            growth = deep.fitted(top, shares, reading.width, 0)
            growth = replace(growth, units=TRIAL_UNITS, schedule=schedule)
            plan = TopPlan(reading, target.loss, growth, deep, member)
            return plan.train(sample.members[member], (), threads.watch)[0].report.validation_loss

        members = range(min(TRIAL_MEMBERS, len(self.rankings)))
        pairs = [(member, count) for count in counts for member in members]
        losses = np.reshape(threads.map(lambda pair: trial(*pair), pairs), (len(counts), -1))
        losses[0] *= 1 - MARGIN
        return counts[int(losses.mean(axis=1).argmin())]


def readings_for(
    packed: Packed, target: Target, recipe: Recipe, threads: ThreadPool, allowed: Mask | None = None
) -> tuple[Reading, ...]:
    """Each member's. `allowed` is [members, columns], from a screening of a sparse table."""
    if recipe.deep is None:
        return ()
    deep = recipe.deep.at(recipe.deep.shares(packed.members[0].train.total))
    screen = Screen.of(packed, target, deep, allowed)
    return readings_of(screen, screen.best_count(target, recipe.top, deep, threads), deep)


def further_readings(
    packed: Packed, target: Target, deep: Deep, columns: Sequence[int], read: Sequence[int]
) -> tuple[Reading, ...]:
    """Of some columns, for tops that `read` others already: all of a few, or the most relevant."""
    partners = read if len(columns) > deep.narrow and len(read) <= 2 * deep.narrow else ()
    shown = sorted({*columns, *partners})  # a column may matter only in a pair
    inputs = packed.schema.inputs_at(shown)
    packed = packed.select(packed.schema.select(shown), inputs)
    allowed = np.tile(np.isin(shown, columns), (len(packed.members), 1))
    screen = Screen.of(packed, target, deep, allowed)
    count = len(columns) if len(columns) <= deep.narrow else max(FEWEST, 2 * screen.n_sure)
    return tuple(
        Reading(tuple(inputs[list(plain)].tolist()), tuple(inputs[list(curved)].tolist()), knots)
        for plain, curved, knots in readings_of(screen, count, deep)
    )


def readings_of(screen: Screen, count: int, deep: Deep) -> tuple[Reading, ...]:
    packed = screen.packed
    curved = [screen.curved(member, count, deep.curves) for member in range(len(packed.members))]
    every = np.unique(np.concatenate(curved))
    knots = knots_of(packed, every, deep.knots)
    varies = np.array([own[0] != own[-1] for own in knots], bool)
    curved = [own[varies[every.searchsorted(own)]] for own in curved]
    return tuple(
        Reading(screen.plain(member, count), tuple(own.tolist()), knots[every.searchsorted(own)])
        for member, own in enumerate(curved)
    )
