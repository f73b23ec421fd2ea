"""Which member of a model trains on which row. A row's fold is a keyed hash of the row, so a later
step finds it again although the model stores nothing for any row."""

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ialcore.core.columns import Columns
from ialcore.data.encoding import Codes
from ialcore.data.splitting import Indices, deal_folds

Roles: TypeAlias = NDArray[np.int8]  # [members, rows] of UNUSED, TRAIN and VALIDATE
Hashes: TypeAlias = NDArray[np.uint64]
Splitter: TypeAlias = "int | Iterable[tuple[ArrayLike, ArrayLike]] | object"

UNUSED, TRAIN, VALIDATE = 0, 1, 2
ROWS_PER_FOLD = 4  # fewer than this, and the folds shrink in number
COPIES = 10  # of one row that stay together; more than that are a kind of row, not an accident
FEW_ROWS = 100  # distinct ones; a member cannot spare a fifth of so few
FIRST_COLUMNS = 16
KEYS, KEY_WORK = 256, 16_384  # the most keys that are tried, and keys times rows


class Folds(NamedTuple):
    """The hash is of a row's first `n_columns` columns, less the `skipped` ones, which were
    empty or constant then. In a `discrete` table, rows are equal by chance, and equal ones are
    spread over the folds.
    """

    n_folds: int
    key: int
    n_columns: int
    discrete: bool
    skipped: tuple[int, ...] = ()


def count_repeats(hashes: Hashes, copies: int = 1) -> int:
    """The rows that follow so many equal ones."""
    in_order = np.sort(hashes)
    return int(np.count_nonzero(in_order[copies:] == in_order[:-copies]))


class RowValues(NamedTuple):
    """What identifies rows: their groups' hashes if any, or else their values."""

    inputs: Columns
    input_codes: Codes
    targets: Columns
    target_codes: Codes
    groups: Hashes | None

    def is_discrete(self, hashes: Hashes) -> bool:
        repeats = count_repeats(hashes)
        if 20 * repeats <= len(hashes):
            return False
        if len(hashes) - repeats < min(FEW_ROWS, repeats):
            return True
        first = self.input_codes[self.input_codes["column"] < FIRST_COLUMNS]
        # Further columns only make chance rarer, so a wide table's first few often settle it.
        steps = [first, self.input_codes] if len(first) < len(self.input_codes) else [first]
        by_chance = (
            count_repeats(self.inputs.row_hashes(codes, scrambled=True)) for codes in steps
        )
        return all(3 * count > repeats for count in by_chance)

    def units(self, discrete: bool | None) -> tuple[Hashes, Indices, bool]:
        """Each row's hash, and by how many folds it moves on from the first row of that hash."""
        hashes = self.inputs.row_hashes(self.input_codes)
        turns = np.zeros(len(hashes), np.intp)
        if self.groups is not None:
            return np.where(self.groups > 0, self.groups, hashes), turns, False
        if discrete is None:
            discrete = self.is_discrete(hashes)
        if discrete:  # rows that agree in the target too can stand for each other
            hashes += self.targets.row_hashes(self.target_codes) >> np.uint64(1)
        together = 1 if discrete else COPIES
        if count_repeats(hashes, together):
            patterns = pd.factorize(hashes)[0]
            counts = np.bincount(patterns)
            order = np.argsort(patterns.astype(np.min_scalar_type(len(counts))), kind="stable")
            turns[order] = np.arange(len(order)) - np.repeat(counts.cumsum() - counts, counts)
        return hashes, turns // together, discrete


def fold_of(hashes: Hashes, turns: Indices, count: int, keys: Hashes) -> Indices:
    """[keys, rows]"""
    mixed = (hashes ^ keys[:, None]) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
    share = mixed >> np.uint64(32)  # of 2**32; scaling it is faster than a remainder
    fold = (share * np.uint64(count) >> np.uint64(32)).view(np.intp)
    return (fold + turns) % count if turns.any() else fold


def balanced_key(
    hashes: Hashes, turns: Indices, strata: Indices, sizes: Indices | None, count: int, seed: int
) -> int | None:
    """Of a few keys, the one that shares each stratum most evenly and fills every fold."""
    n_keys = min(KEYS, KEY_WORK // len(hashes) + 1)
    n_strata = strata.max() + 1
    keys = np.random.SeedSequence(seed).generate_state(n_keys, np.uint64) >> np.uint64(11)
    cells = (np.arange(n_keys)[:, None] * count + fold_of(hashes, turns, count, keys)) * n_strata
    weights = None if sizes is None else np.tile(sizes, n_keys)
    table = np.bincount((cells + strata).ravel(), weights, n_keys * count * n_strata)
    table = table.reshape(n_keys, count, n_strata)
    stratum_sizes = np.maximum(table[0].sum(axis=0), 1)
    chi_square = (table**2 / stratum_sizes).sum(axis=(1, 2))
    is_full = table.sum(axis=2).min(axis=1) > 0
    best = np.where(is_full, chi_square, np.inf).argmin()
    return int(keys[best]) if is_full[best] else None


def roles_of(fold: Indices, members: int) -> Roles:
    """Each member validates on a fold of its own and trains on the rest, and on fold -1."""
    return (fold == np.arange(members)[:, None]) + np.int8(TRAIN)


def is_usable(roles: Roles) -> bool:
    return all(VALIDATE in role and TRAIN in role for role in roles)


def fold_count(wanted: int, n_rows: int) -> int:
    if wanted < 2:
        raise ValueError(f"cv needs at least 2 folds, got {wanted}")
    return min(wanted, max(2, n_rows // ROWS_PER_FOLD))


def sparing_lone_classes(fold: Indices, strata: Indices, count: int) -> Indices:
    """A class that lies in one fold could not be learned by that fold's member, so all train on it.

    That does not hold if most classes lie so, as when each group has a class of its own.
    """
    table = np.bincount(strata * count + fold, minlength=(strata.max() + 1) * count)
    is_lone = np.count_nonzero(table.reshape(-1, count), axis=1) == 1
    if not is_lone.any():
        return fold
    spared = np.where(is_lone[strata], -1, fold)
    return spared if len(np.unique(spared)) > count else fold


def hashed_roles(
    rows: RowValues, strata: Indices, members: int, count: int, seed: int
) -> tuple[Roles, Folds | None]:
    """So few groups that no key fills every fold are dealt to the folds instead."""
    count = fold_count(count, len(strata))
    hashes, turns, discrete = rows.units(None)
    units = hashes, turns, strata, None
    if rows.groups is not None:  # counted by group, so that a few large ones can try many keys
        sizes = pd.DataFrame({"hash": hashes, "stratum": strata}).value_counts(sort=False)
        group, stratum = (sizes.index.get_level_values(k).to_numpy() for k in (0, 1))
        units = group, turns[: len(sizes)], stratum, sizes.to_numpy()
    key = balanced_key(*units, count, seed)
    if key is None:
        return dealt_roles(strata, members, count, seed, rows.groups), None
    (fold,) = fold_of(hashes, turns, count, np.array([key], np.uint64))
    fold = sparing_lone_classes(fold, strata, count)
    return roles_of(fold, min(members, count)), Folds(count, key, rows.inputs.n_columns, discrete)


def recalled_roles(rows: RowValues, strata: Indices, members: int, folds: Folds) -> Roles:
    """The roles that the fit gave these rows, or would have given them."""
    hashes, turns, _ = rows.units(folds.discrete)
    (fold,) = fold_of(hashes, turns, folds.n_folds, np.array([folds.key], np.uint64))
    return roles_of(sparing_lone_classes(fold, strata, folds.n_folds), members)


def dealt_roles(
    strata: Indices, members: int, count: int, seed: int, groups: Hashes | None = None
) -> Roles:
    """Exactly stratified folds, which depend on the order of the rows."""
    count = fold_count(count, len(strata))
    fold = deal_folds(strata, count, seed, None if groups is None else group_numbers(groups))
    if fold.max() < 1:
        raise ValueError(
            f"cannot hold rows out for validation from {len(strata)} sample(s) with these classes "
            "and groups; give more rows, or validation rows of your own"
        )
    return roles_of(fold, min(members, fold.max() + 1))


def group_numbers(groups: Hashes) -> Indices:
    """Numbered as they appear. A row without a group, whose hash is 0, is a group of its own."""
    on_its_own = len(groups) + np.arange(len(groups))
    return np.where(groups > 0, pd.factorize(groups)[0], on_its_own)


def cv_roles(cv: Splitter, X: ArrayLike, y: np.ndarray, groups: ArrayLike | None) -> Roles:
    """One member for each (train, validation) pair of a scikit-learn splitter or a list."""
    from sklearn.model_selection import check_cv

    members = []
    for train, validation in check_cv(cv).split(X, y, groups):
        roles = np.full(len(y), UNUSED, np.int8)
        roles[validation] = VALIDATE
        if roles[train].any():
            raise ValueError("cv gave a split whose training and validation rows overlap")
        roles[train] = TRAIN
        members.append(roles)
    if not members:
        raise ValueError("cv gave no splits")
    return np.array(members)
