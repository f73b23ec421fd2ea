"""How much a trained trial relies on a group: its held-out loss, with other rows' values there."""

from collections.abc import Sequence

import numpy as np

from ialcore.core import TILE_ROWS
from ialcore.data.losses import Floats
from ialcore.data.splitting import Indices
from ialcore.ial.held_out import HeldOut
from ialcore.model.version import Version

REGRESSION_ROWS, MOST_PREDICTORS, RIDGE = 4096, 256, 1e-3
LEAST_EXPLAINED = 0.1  # of a group's variance by the old inputs, for donors to be matched
ALIKE_ROWS = 40  # from which a row's donor is drawn


def likenesses(
    held_out: HeldOut, old: Indices, groups: Sequence[Indices], random: np.random.Generator
) -> list[list[Floats] | None]:
    """For each group and member, a number for each row: what the `old` inputs say of the group.

    It is a linear regression's guess at a random sum of the group's inputs, or None if poor.
    """
    tables = held_out.inputs
    old = old[:: len(old) // MOST_PREDICTORS + 1]
    mixtures = [random.uniform(1, 2, len(inputs)).astype(np.float32) for inputs in groups]
    pairs = zip(tables, held_out.places, strict=True)
    rows = np.vstack([table.unpack(own[: REGRESSION_ROWS // len(tables)]) for table, own in pairs])
    rows -= rows.mean(axis=0)
    x = rows[:, old].astype(float)
    y = np.column_stack([rows[:, own] @ mix for own, mix in zip(groups, mixtures, strict=True)])
    weights = np.linalg.solve(x.T @ x + RIDGE * len(x) * np.eye(len(old)), x.T @ y)
    unexplained = np.square(y - x @ weights).sum(axis=0) * len(x) / max(1, len(x) - 2 * len(old))
    is_matched = (len(x) > 2 * len(old)) & (
        unexplained < (1 - LEAST_EXPLAINED) * np.square(y).sum(axis=0)
    )
    if not is_matched.any():
        return [None] * len(groups)
    matrix = weights.T.astype(np.float32)
    guesses = [
        (matrix @ table.tiles[:, old]).transpose(1, 0, 2).reshape(len(groups), -1)
        for table in tables
    ]
    return [
        [guess[g, own] for guess, own in zip(guesses, held_out.places, strict=True)]
        if matched
        else None
        for g, matched in enumerate(is_matched)
    ]


def matched_donors(n_rows: int, likeness: Floats | None, random: np.random.Generator) -> Indices:
    """For each row another one; with a `likeness`, one that is close in it."""
    if likeness is None:
        order = random.permutation(n_rows)
    else:
        places = (
            np.arange(0, n_rows, ALIKE_ROWS)[:, None] + random.permutation(ALIKE_ROWS)
        ).ravel()
        order = np.argsort(likeness)[places[places < n_rows]]
    donors = np.empty(n_rows, np.intp)
    donors[order] = np.append(order[1:], order[-2:][:1])
    return donors


class Run:
    """A trial's version, a copy of the held-out inputs as it had them, and their losses."""

    def __init__(self, version: Version, held_out: HeldOut) -> None:
        self.version, self.held_out = version, held_out
        self.inputs = held_out.copied_inputs()
        self.losses = self.measured()

    def measured(self) -> Floats:
        return self.held_out.scale.losses(self.held_out.net(self.version, self.inputs))

    def values(self, inputs: Indices) -> list[np.ndarray]:
        """Each member's, as [tiles, columns, rows]."""
        columns = self.held_out.packed.columns_of(inputs)
        return [table.tiles[:, columns] for table in self.inputs]

    def donated(self, inputs: Indices, donors: Sequence[Indices]) -> list[np.ndarray]:
        """As `values`, but each row has its donor's."""
        values = self.values(inputs)
        for own, places, donor in zip(values, self.held_out.places, donors, strict=True):
            source = np.arange(len(own) * TILE_ROWS)
            source[places] = places[donor]
            by_column = own.transpose(1, 0, 2)
            by_column[...] = by_column.reshape(len(by_column), -1)[:, source].reshape(
                by_column.shape
            )
        return values

    def reliance(self, changes: Sequence[tuple[Indices, list[np.ndarray]]]) -> Floats:
        """Half of each row's rise in loss, when some inputs get other values.

        A wrong value misleads about twice as much as having none would.
        """
        kept = [(inputs, self.values(inputs)) for inputs, _ in changes]
        self.put(changes)
        losses = self.measured()
        self.put(kept)
        return (losses - self.losses) / 2

    def put(self, changes: Sequence[tuple[Indices, list[np.ndarray]]]) -> None:
        for inputs, values in changes:
            columns = self.held_out.packed.columns_of(inputs)
            for table, own in zip(self.inputs, values, strict=True):
                table.tiles[:, columns] = own
