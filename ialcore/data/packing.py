"""Packing rows into tiles, once, for all members of a fit."""

from collections.abc import Sequence
from copy import copy
from itertools import pairwise
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ialcore.core import TILE_ROWS, Data, Layout, Rows
from ialcore.core.columns import Columns, permutation
from ialcore.data import levels
from ialcore.data.cells import Mask
from ialcore.data.encoding import Numbers
from ialcore.data.examples import ClassWeight, Examples, joint_weights
from ialcore.data.folds import (
    TRAIN,
    UNUSED,
    VALIDATE,
    Folds,
    Roles,
    RowValues,
    fold_of,
    hashed_roles,
)
from ialcore.data.frames import check_size
from ialcore.data.schema import FoldLookups, Schema
from ialcore.data.splitting import Indices
from ialcore.data.targets import Target

SHUFFLE = (0, 0)  # a seed that no caller's equals


class TrainingSet:
    """The caller's tables (X, then any X_val and test rows), converted by one schema and target.

    `numbers` are the first table's, if they are already at hand.
    """

    def __init__(
        self,
        schema: Schema,
        target: Target,
        tables: Sequence[Examples | None],
        numbers: Numbers | None = None,
    ) -> None:
        self.schema, self.target = schema, target
        self.tables = [table for table in tables if table is not None]
        self.numbers = schema.convert(self.tables[0].frame) if numbers is None else numbers
        self.inputs = [Columns(self.numbers)]
        self.inputs += [Columns(schema.convert(table.frame)) for table in self.tables[1:]]
        self.by_fold: list[FoldLookups] = []  # for the first table: each member's, or one for all
        self.targets = [Columns(target.numbers(table.y)) for table in self.tables]

    def row_values(self, folds: Folds | None = None) -> RowValues:
        """Of the columns that the folds go by, or else of all."""
        codes = self.schema.codes
        if folds:
            columns = codes["column"]
            codes = codes[(columns < folds.n_columns) & ~np.isin(columns, folds.skipped)]
        groups = self.tables[0].groups
        return RowValues(self.inputs[0], codes, self.targets[0], self.target.codes, groups)

    def roles(self, members: int, folds: int, seed: int) -> tuple[Roles, Folds | None]:
        """Of the rows of all tables: by X_val, by the caller's `cv`, or else by hashed folds."""
        first = self.tables[0]
        if len(self.tables) > 1:
            sizes = [len(table.y) for table in self.tables]
            by_table = np.array([TRAIN, VALIDATE, 0], np.int8)[: len(sizes)]
            return np.tile(by_table.repeat(sizes), (members, 1)), None
        if first.roles is not None:
            return first.roles, None
        return hashed_roles(self.row_values(), first.strata, members, folds, seed)

    def learn_levels(self, roles: Roles, known: Folds | None) -> None:
        """Take these rows into the schema's lookups, and fill those that training rows read.

        `known` are any of the model's own folds.
        """
        schema = self.schema
        if not schema.lookups.size:
            return
        hashes, turns, _ = self.row_values().units(known.discrete if known else None)
        (folds,) = fold_of(hashes, turns, levels.FOLDS, np.zeros(1, np.uint64))
        weights = joint_weights(self.tables[:1])
        targets = self.targets[0].encode(self.target.distinct_codes).unpack()

        def rows_of(chosen: Mask) -> levels.LevelRows:
            return levels.LevelRows.of(
                targets, folds, chosen * (1.0 if weights is None else weights)
            )

        trains = np.asarray(roles[:, : len(folds)] == TRAIN)
        self.schema, self.by_fold = levels.learn_levels(schema, self.numbers, rows_of, trains)


class Part(NamedTuple):
    """Rows of one table that the same member validates on, or else leaves out."""

    table: int
    first: int  # the table's first row among the rows of all tables
    rows: Indices


class Packed:
    """A training set in tiles. Row numbers run through its tables, one after the other.

    Each part begins a tile, so a member's views are whole tiles. Within a part rows are shuffled,
    always alike, so that any tile is a fair batch.

    Members read the same inputs, except for the means of levels. Those of the members after the
    first lie beyond the schema's inputs, and `sources` says which input each column stands for.
    """

    def __init__(
        self,
        data: TrainingSet,
        roles: Roles,
        class_weight: ClassWeight = None,
        level: str | None = None,
    ) -> None:
        schema = data.schema
        target = data.target
        means = levels.mean_inputs(schema.codes)
        further = data.by_fold[1:]
        self.sources = np.concatenate([np.arange(len(schema.codes)), *[means] * len(further)])
        check_size(roles.shape[1], len(self.sources) + len(target.codes))
        self.schema = schema
        self.roles = roles
        self.weights = joint_weights(data.tables, class_weight)
        validator = np.zeros(roles.shape[1], np.min_scalar_type(2 * len(roles)))
        for member, role in enumerate(roles):
            validator[role == UNUSED] = len(roles) + member + 1
        for member, role in enumerate(roles):
            validator[role == VALIDATE] = member + 1
        self.parts: list[Part] = []
        first = 0
        for position, table in enumerate(data.tables):
            order = permutation(len(table.y), SHUFFLE)
            owners = validator[first : first + len(order)][order]
            for owner in np.bincount(owners).nonzero()[0]:
                self.parts.append(Part(position, first, order[owners == owner]))
            first += len(order)
        self.layout = Layout([len(part.rows) for part in self.parts], level)
        self.inputs = self.layout.table(len(self.sources))
        self.targets = self.layout.table(len(target.codes))
        for part, start in zip(self.parts, self.layout.starts, strict=False):
            by_fold = data.by_fold[0] if data.by_fold and not part.table else None
            schema.encode(data.inputs[part.table], part.rows, self.inputs, start, by_fold)
            data.targets[part.table].encode(target.codes, self.targets, start, part.rows)
        self.places = [np.arange(len(self.sources)) for _ in roles]  # of each member's inputs
        for member, by_fold in enumerate(further, 1):
            own = len(schema.codes) + (member - 1) * len(means) + np.arange(len(means))
            self.places[member][means] = own
            encoded = self.layout.table(len(means))
            for part, start in zip(self.parts, self.layout.starts, strict=False):
                data.inputs[0].encode(schema.codes[means], encoded, start, part.rows, *by_fold)
            self.inputs.tiles[:, own] = encoded.tiles
        self.members = self.member_views()
        validates = roles == VALIDATE
        self.shared = bool((validates == validates[0]).all())

    def member_views(self) -> tuple[Data, ...]:
        views = []
        is_shared = len(self.sources) == len(self.schema.codes)
        for role, places in zip(self.roles, self.places, strict=True):
            inputs = self.inputs if is_shared else self.inputs.redirected(places)
            validation = self.view(role == VALIDATE) if (role == VALIDATE).any() else None
            views.append(Data(inputs, self.targets, self.view(role == TRAIN), validation))
        return tuple(views)

    def view(self, chosen: np.ndarray) -> Rows:
        """From a mask, or a factor of each row's weight."""
        weights = chosen if self.weights is None else chosen * self.weights
        by_part = [weights[part.first :][part.rows] for part in self.parts]
        return Rows(self.layout.weights(by_part))

    def sample(self, train_rows: int) -> "Packed":
        """The first rows of each part, about `train_rows` to train a member on (0: all)."""
        share = train_rows / np.count_nonzero(self.roles[0] == TRAIN)
        if not 0 < share < 1 or self.members[0].targets is not self.targets:
            return self
        counts = [  # of tiles; a small part, which validates, keeps more than its share
            ceil(max(share * len(part.rows), train_rows / 8) / TILE_ROWS) for part in self.parts
        ]
        sample = copy(self)
        sample.parts = [
            part._replace(rows=part.rows[: count * TILE_ROWS])
            for part, count in zip(self.parts, counts, strict=True)
        ]
        sample.layout = Layout([len(part.rows) for part in sample.parts], self.layout.level)
        edges = [start // TILE_ROWS for start in self.layout.starts]
        spans = zip(pairwise(edges), counts, strict=True)
        tiles = [tile for span, count in spans for tile in range(*span)[:count]]
        sample.inputs = self.inputs.take(tiles)
        sample.targets = self.targets.take(tiles)
        sample.members = sample.member_views()
        return sample

    def columns_of(self, inputs: Indices) -> Indices:
        """Of the tiles: all that stand for these inputs."""
        is_wanted = np.zeros(len(self.schema.codes), bool)
        is_wanted[inputs] = True
        return np.flatnonzero(is_wanted[self.sources])

    def with_members(self, members: Sequence[Data]) -> "Packed":
        """For training on other rows of the same inputs, of which no sample can be taken."""
        packed = copy(self)
        packed.members = tuple(members)
        return packed

    def select(self, schema: Schema, inputs: Indices) -> "Packed":
        """For a schema of just these inputs, in ascending order."""
        columns = self.columns_of(inputs)
        packed = copy(self)
        packed.schema = schema
        packed.sources = inputs.searchsorted(self.sources[columns])
        packed.places = [columns.searchsorted(places[columns]) for places in self.places]
        packed.inputs = self.layout.table(len(columns))
        self.inputs.tiles.take(columns, 1, packed.inputs.tiles, "clip")
        packed.members = packed.member_views()
        return packed

    def some_rows(self, n_rows: int) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """[inputs, rows] and [outputs, rows] of about `n_rows`; the parts' first, so random."""
        share = n_rows / sum(self.layout.sizes)
        inputs, targets = [], []
        for start, size in zip(self.layout.starts, self.layout.sizes, strict=False):
            for at in range(0, min(size, ceil(share * size)), TILE_ROWS):
                tile = (start + at) // TILE_ROWS
                inputs.append(self.inputs.tiles[tile, : len(self.schema.codes), : size - at])
                targets.append(self.targets.tiles[tile, :, : size - at])
        return np.hstack(inputs), np.hstack(targets)

    def positions(self) -> Indices:
        """Where each row lies in the tiles."""
        positions = np.empty(self.roles.shape[1], np.intp)
        for k, part in enumerate(self.parts):
            positions[part.first :][part.rows] = self.layout.positions(k)
        return positions
