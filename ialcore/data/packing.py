"""Packing rows into tiles, once, for all members of a fit."""

from collections.abc import Sequence
from copy import copy
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ialcore.core import TILE_ROWS, Data, Layout, Rows, Table
from ialcore.core.columns import Columns, InfiniteValue, permutation
from ialcore.data.encoding import Encoding
from ialcore.data.frames import Numbers, check_size
from ialcore.data.splitting import TRAIN, VALIDATE, Indices, Roles
from ialcore.data.targets import Target

SHUFFLE = (0, 0)  # a seed that no caller's equals


class Source(NamedTuple):
    """One of the caller's tables (X, X_val, ...) as numbers, with its target's numbers."""

    inputs: Numbers
    targets: NDArray[Any]


class Packed:
    """Several sources in one table. Row numbers run through the sources, one after the other.

    Rows that the same member validates lie together, so a member's views are whole tiles. Within
    such a part they are shuffled, always alike, so that any tile is a fair batch.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        encoding: Encoding,
        target: Target,
        roles: Roles,
        weights: NDArray[np.float64] | None = None,
        level: str | None = None,
    ) -> None:
        check_size(roles.shape[1], len(encoding.codes) + len(target.codes))
        self.roles, self.weights = roles, weights
        validator = np.zeros(roles.shape[1], np.min_scalar_type(len(roles)))
        for member, role in enumerate(roles):
            validator[role == VALIDATE] = member + 1
        self.parts: list[tuple[int, int, Indices]] = []  # source, its first row, rows within it
        first = 0
        for index, source in enumerate(sources):
            order = permutation(len(source.targets), SHUFFLE)
            owners = validator[first : first + len(order)][order]
            for owner in np.bincount(owners).nonzero()[0]:
                self.parts.append((index, first, order[owners == owner]))
            first += len(order)
        self.layout = Layout([len(rows) for _, _, rows in self.parts], level)
        try:
            self.inputs = self.encode([source.inputs for source in sources], encoding.codes)
        except InfiniteValue as error:
            raise encoding.infinite(error) from None
        self.targets = self.encode([source.targets for source in sources], target.codes)
        self.members = self.member_views()
        self.shared = len(roles) == 1 or bool(((roles == VALIDATE) == (roles[0] == VALIDATE)).all())

    def member_views(self) -> tuple[Data, ...]:
        return tuple(
            Data(self.inputs, self.targets, self.view(role == TRAIN), self.held_out(role))
            for role in self.roles
        )

    def sample(self, train_rows: int) -> "Packed":
        """The first rows of each part, about `train_rows` to train a member on (0: all)."""
        n_tiles = -(-train_rows // (1 if self.shared else len(self.roles) - 1) // TILE_ROWS)
        if not train_rows or max(self.layout.sizes) <= n_tiles * TILE_ROWS:
            return self
        sample = copy(self)
        sample.parts = [(*part[:2], part[2][: n_tiles * TILE_ROWS]) for part in self.parts]
        sample.layout = Layout([len(rows) for _, _, rows in sample.parts], self.layout.level)
        edges = [start // TILE_ROWS for start in self.layout.starts]
        tiles = [tile for span in pairwise(edges) for tile in range(*span)[:n_tiles]]
        sample.inputs, sample.targets = self.inputs.take(tiles), self.targets.take(tiles)
        sample.members = sample.member_views()
        return sample

    def encode(self, sources: Sequence[Numbers], codes: NDArray[Any]) -> Table:
        table = self.layout.table(len(codes))
        columns = [Columns(source) for source in sources]
        for (source, _, rows), start in zip(self.parts, self.layout.starts, strict=False):
            columns[source].encode(codes, table, start, rows)
        return table

    def view(self, chosen: NDArray[np.bool_]) -> Rows:
        weights = chosen if self.weights is None else chosen * self.weights
        return Rows(self.layout.weights([weights[first:][rows] for _, first, rows in self.parts]))

    def held_out(self, role: NDArray[np.int8]) -> Rows | None:
        chosen = role == VALIDATE
        return self.view(chosen) if chosen.any() else None

    def some_inputs(self, first: int, n_rows: int) -> NDArray[np.float32]:
        """[inputs from `first`, rows] of about `n_rows` rows; the parts' first, so random."""
        most, pieces = max(TILE_ROWS, n_rows // len(self.parts)), []
        for start, size in zip(self.layout.starts, self.layout.sizes, strict=False):
            for at in range(0, min(size, most), TILE_ROWS):
                pieces.append(self.inputs.tiles[(start + at) // TILE_ROWS, first:, : size - at])
        return np.concatenate(pieces, axis=1)

    def positions(self) -> Indices:
        """Where each row lies in the tables."""
        positions = np.empty(self.roles.shape[1], np.intp)
        for part, (_, first, rows) in enumerate(self.parts):
            positions[first:][rows] = self.layout.positions(part)
        return positions
