"""The training rows as the ordering rules see them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ialcore.core import Table
from ialcore.core.columns import Columns
from ialcore.core.statistics import class_moments
from ialcore.data.examples import Examples
from ialcore.data.groups import Group
from ialcore.data.schema import Schema, TypedColumns
from ialcore.data.splitting import Indices, strata_of

Floats = NDArray[np.float64]

TARGET_BINS = 5
COLUMN_BINS = 10


def quantile_bins(values: np.ndarray, n_bins: int) -> NDArray[np.uint8]:
    """Bins of about equal size. Equal values go by their middle rank, so ties never fill all."""
    ranked = np.sort(values)
    starts = np.flatnonzero(np.append(True, ranked[1:] != ranked[:-1]))
    if len(starts) > n_bins:
        ends = np.append(starts[1:], len(ranked))
        bins = (starts + ends) * n_bins // (2 * len(ranked))
        starts = starts[np.append(True, bins[1:] != bins[:-1])]
    result = np.zeros(len(values), np.uint8)
    for edge in ranked[starts[1:]]:
        result += values >= edge
    return result


def binned_targets(y: np.ndarray) -> list[Indices]:
    columns = y.reshape(len(y), -1).T
    return [quantile_bins(column, TARGET_BINS).astype(np.intp) for column in columns]


def labels_of(examples: Examples, rows: np.ndarray | slice) -> list[Indices]:
    y = examples.y[rows]
    return [strata_of(y, True)] if examples.has_classes else binned_targets(y)


class Sample:
    """Inputs scaled as in the thesis recipe; each view is computed when a rule first asks."""

    def __init__(self, examples: Examples, columns: TypedColumns, groups: Sequence[Group]) -> None:
        self.examples, self.columns, self.groups = examples, columns, groups

    @cached_property
    def schema(self) -> Schema:
        return self.columns.schema("range")

    @cached_property
    def table(self) -> Table:
        return self.schema.encode(Columns(self.columns.numbers))

    @cached_property
    def labels(self) -> list[Indices]:
        """The classes; for regression or several labels, quantile bins of each target."""
        return labels_of(self.examples, slice(None))

    @cached_property
    def moments(self) -> list[tuple[Floats, Floats, Floats]]:
        """For each set of labels: class sizes [classes], means and variances [classes, inputs]."""
        columns = Columns(self.columns.numbers)
        codes = self.schema.codes
        return [class_moments(columns, codes, labels, labels.max() + 1) for labels in self.labels]

    @cached_property
    def bins(self) -> NDArray[np.uint8]:
        """[inputs, rows]"""
        table = self.table
        columns = (table.tiles[:, j].ravel()[: table.n_rows] for j in range(table.n_columns))
        return np.array([quantile_bins(column, COLUMN_BINS) for column in columns])

    @cached_property
    def inputs(self) -> list[list[int]]:
        return [group.inputs(self.schema) for group in self.groups]

    def group_sums(self, values: Floats) -> Floats:
        """From [..., inputs] to [..., groups]."""
        if len(self.groups) == values.shape[-1]:
            return values
        sizes = [len(inputs) for inputs in self.inputs]
        gathered = values[..., [i for inputs in self.inputs for i in inputs]]
        return np.add.reduceat(gathered, np.cumsum(sizes) - sizes, axis=-1)

    def group_means(self, values: Floats) -> Floats:
        return self.group_sums(values) / [len(inputs) for inputs in self.inputs]
