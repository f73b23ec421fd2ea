"""Fitting a wide sparse table at the cost of its non-zeros.

Its columns are screened as they are stored, and only the most relevant are made dense.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from ialcore.core.columns import CODE, Columns
from ialcore.data.cells import Mask
from ialcore.data.examples import Examples
from ialcore.data.folds import COPIES, TRAIN, Folds, Roles, RowValues, hashed_roles
from ialcore.data.frames import check_size
from ialcore.data.groups import Group
from ialcore.data.headers import Header
from ialcore.data.losses import Floats
from ialcore.data.splitting import Indices
from ialcore.data.targets import Target
from ialcore.ial.fitting import FitOptions, fit_version
from ialcore.ial.freezing import ended
from ialcore.ial.ilia import VARIANTS, Variant
from ialcore.ial.screening import SURE
from ialcore.model.history import Method
from ialcore.model.recipe import Recipe
from ialcore.model.version import Version
from ialcore.ordering.relevance import dependence
from ialcore.ordering.sample import labels_of

COLUMNS_PER_VALUE, FEWEST_COLUMNS, MOST_COLUMNS = 16, 256, 1024
COLUMNS_PER_SURE = 4  # beside those that are relevant beyond doubt, there are weaker ones


def room_in(cells: sparse.csr_matrix) -> int:
    """How many columns a member may read: a multiple of the values that a row has."""
    return int(
        np.clip(COLUMNS_PER_VALUE * cells.nnz // cells.shape[0], FEWEST_COLUMNS, MOST_COLUMNS)
    )


def is_wide_sparse(examples: Examples, options: FitOptions, recipe: Recipe) -> bool:
    """The caller's own order or groups speak of every column, so none can be left out first."""
    cells = examples.frame.cells
    is_free = isinstance(options.order, str) and options.feature_groups is None
    if recipe.deep is None or not is_free or not sparse.issparse(cells):
        return False
    return examples.frame.n_columns > 2 * room_in(cells)


def with_row_groups(examples: Examples, n_columns: int) -> Examples:
    """Unless it has groups: a hash of each row's first columns, shared by a few copies of the row.

    Folds must be known before the columns are chosen, so they cannot go by the chosen ones.
    """
    if examples.groups is not None:
        return examples
    cells = sparse.csr_matrix(examples.frame.select(range(n_columns)).cells)
    values = np.nan_to_num(cells.data).astype(np.float32).view(np.uint32).astype(np.uint64)
    keys = pd.util.hash_array(values | cells.indices.astype(np.uint64) << np.uint64(32))
    sums = np.append(np.uint64(0), np.cumsum(keys * (values != 0)))
    rows = pd.Series(np.diff(sums[cells.indptr]))
    turns = rows.groupby(rows).cumcount().to_numpy(np.uint64) // np.uint64(COPIES)
    return examples._replace(groups=pd.util.hash_array(rows.to_numpy() + turns) | np.uint64(1))


def roles_by_groups(
    examples: Examples, members: int, folds: int, seed: int
) -> tuple[Roles, Folds | None]:
    groups = with_row_groups(examples, examples.frame.n_columns).groups
    nothing = Columns([np.zeros(len(examples.y))]), np.empty(0, CODE)
    return hashed_roles(
        RowValues(*nothing, *nothing, groups), examples.strata, members, folds, seed
    )


def sparse_relevance(cells: sparse.csr_matrix, labels: list[Indices]) -> Floats:
    """A column's bins are zero, its other values up to their mean, and those above."""
    n_columns = cells.shape[1]
    columns = cells.indices.astype(np.intp)
    values = np.nan_to_num(cells.data)
    filled = np.bincount(columns, minlength=n_columns)
    means = np.bincount(columns, values, n_columns) / np.maximum(filled, 1)
    bins = 1 + (values > means[columns] + 1e-9 * np.abs(means[columns]))
    scores = []
    for own in labels:
        n_labels = own.max() + 1
        places = (columns * n_labels + own.repeat(np.diff(cells.indptr))) * 3 + bins
        counts = np.bincount(places, minlength=n_columns * n_labels * 3).reshape(n_columns, -1, 3)
        counts[..., 0] = np.bincount(own) - counts.sum(axis=2)
        scores.append(dependence(counts, ordered=False))
    return np.where(filled > 1, np.max(scores, axis=0), -np.inf)


def most_relevant(examples: Examples, cells: sparse.csr_matrix, rows: Mask) -> Mask:
    scores = sparse_relevance(cells[rows], labels_of(examples, rows))
    chosen = np.zeros(len(scores), bool)
    wanted = COLUMNS_PER_SURE * np.count_nonzero(scores > SURE)
    count = np.clip(wanted, FEWEST_COLUMNS, room_in(cells))
    chosen[np.argsort(-scores, kind="stable")[:count]] = True
    return chosen


def of_whole_table(version: Version, header: Header, read: list[int], variant: Variant) -> Version:
    """From a version of the columns `read`."""
    groups = [Group(name, tuple([read[j] for j in columns])) for name, columns in version.groups]
    version = replace(version, schema=version.schema.among(header, read), groups=tuple(groups))
    unread = np.setdiff1d(np.arange(len(header.names)), read).tolist()
    return ended(version, [Group(header.names[j], (j,)) for j in unread], variant)


def fit_wide_sparse(
    examples: Examples,
    validation: Examples | None,
    target: Target,
    options: FitOptions,
    method: Method,
) -> Version:
    check_size(0, examples.frame.n_columns)
    header = examples.frame.header
    cells = sparse.csr_matrix(examples.frame.cells, copy=True)
    cells.sum_duplicates()
    cells.eliminate_zeros()
    if np.isinf(cells.data).any():
        name = header.names[cells.indices[np.isinf(cells.data).argmax()]]
        raise ValueError(f"column {name!r} holds an infinite value")
    members, n_folds = options.members_and_folds(method.recipe)
    folds = None
    if validation is not None:
        chosen = most_relevant(examples, cells, np.ones(len(examples.y), bool))
        allowed = np.tile(chosen, (members, 1))
    else:
        roles = examples.roles
        if roles is None:
            roles, folds = roles_by_groups(examples, members, n_folds, method.seed)
        examples = examples._replace(roles=roles)
        allowed = np.array([most_relevant(examples, cells, role == TRAIN) for role in roles])
    read = np.flatnonzero(allowed.any(axis=0)).tolist()

    def narrowed(rows: Examples) -> Examples:
        return rows._replace(frame=rows.frame._replace(given_header=header).select(read))

    validation = validation and narrowed(validation)
    version = fit_version(narrowed(examples), validation, target, options, method, allowed[:, read])
    return of_whole_table(replace(version, folds=folds), header, read, VARIANTS[method.variant])


def fit_any(
    examples: Examples,
    validation: Examples | None,
    target: Target,
    options: FitOptions,
    method: Method,
) -> Version:
    """A table of any storage."""
    fit = fit_wide_sparse if is_wide_sparse(examples, options, method.recipe) else fit_version
    return fit(examples, validation, target, options, method)
