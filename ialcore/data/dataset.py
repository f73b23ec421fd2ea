"""A data set with its task and, if it comes with one, its split."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ialcore.data.examples import group_hashes
from ialcore.data.folds import group_numbers
from ialcore.data.frames import Frame
from ialcore.data.splitting import Indices, split_three_ways, strata_of, subsample
from ialcore.data.tasks import checked_y, is_classification


class Part(NamedTuple):
    X: np.ndarray | pd.DataFrame
    y: np.ndarray


def take(rows: np.ndarray | pd.DataFrame, positions: Indices) -> np.ndarray | pd.DataFrame:
    return rows.iloc[positions] if hasattr(rows, "iloc") else rows[positions]


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table with its target, its task and, if it comes with one, its own split.

    Parameters
    ----------
    X : table
        The features. They are kept as a DataFrame if the columns have names or hold text, and
        otherwise as an array.
    y : array-like
        The target of each row.
    name : str
        The name under which a study lists the data set.
    task : str, optional
        Either "classification" or "regression". By default it is guessed: text, or up to 15
        distinct whole numbers, are taken for classes.
    sizes : tuple of three int, optional
        For a set with its own split, the numbers of training, validation and test rows, which stand
        in that order.
    groups : array-like, optional
        A label for each row, such as its customer. A drawn split never parts rows with the same
        label.
    sampled_from : int, optional
        For a subsample, the number of rows of the whole set. `subsample` sets it.
    """

    X: np.ndarray | pd.DataFrame
    y: np.ndarray
    name: str = "data"
    task: str | None = None
    sizes: tuple[int, int, int] | None = None
    groups: ArrayLike | None = None
    sampled_from: int | None = None

    def __post_init__(self) -> None:
        classify = is_classification(self.y, self.task)
        object.__setattr__(self, "task", "classification" if classify else "regression")
        if not isinstance(self.X, pd.DataFrame):
            object.__setattr__(self, "X", Frame.of(self.X).as_given())
        object.__setattr__(self, "y", checked_y(self.y, self.X.shape[0], classify))

    def __repr__(self) -> str:
        rows, columns = self.X.shape
        return f"<Dataset {self.name}: {rows} rows of {columns} columns, {self.task}>"

    @property
    def classify(self) -> bool:
        """Whether the task is classification."""
        return self.task == "classification"

    @property
    def feature_names(self) -> list[str]:
        """The names of the columns of X. Columns without names are called x1, x2 and so on."""
        return list(Frame.of(self.X).header.names)

    def group_numbers(self) -> Indices | None:
        """A number for each row's group; a row without one is a group of its own."""
        if self.groups is None:
            return None
        return group_numbers(group_hashes(self.groups, len(self.y)))

    def split_rows(self, random_state: int = 0, resample: bool = False) -> list[Indices]:
        """Find the rows that `split` would give.

        Parameters
        ----------
        random_state, resample
            These are as for `split`.

        Returns
        -------
        list of ndarray
            The positions of the training, the validation and the test rows.
        """
        if self.sizes and not resample:
            return np.split(np.arange(len(self.y)), np.cumsum(self.sizes)[:2])
        strata = strata_of(self.y, self.classify)
        return split_three_ways(strata, random_state, self.group_numbers())

    def split(self, random_state: int = 0, resample: bool = False) -> tuple[Part, Part, Part]:
        """Split the rows into a training, a validation and a test part.

        A set without its own split is shuffled and divided into 50%, 25% and 25%. That split is
        stratified, so each part has a like share of the classes, or of low and high targets.

        Parameters
        ----------
        random_state : int
            The seed of a drawn split.
        resample : bool
            Whether to draw a split even if the set has its own.

        Returns
        -------
        train, validation, test : tuple
            Each is a pair (X, y), which also has these two as attributes.
        """
        train, validation, test = (
            Part(take(self.X, rows), self.y[rows])
            for rows in self.split_rows(random_state, resample)
        )
        return train, validation, test

    def subsample(self, n_rows: int, random_state: int = 0) -> "Dataset":
        """Draw a smaller, stratified sample. A set's own split shrinks in proportion.

        Parameters
        ----------
        n_rows : int
            The most rows to keep.
        random_state : int
            The seed of the sample.

        Returns
        -------
        Dataset
            The sample, or this data set itself if it has no more rows than that.
        """
        if n_rows >= len(self.y):
            return self
        parts = self.split_rows() if self.sizes else [np.arange(len(self.y))]
        ends = np.cumsum([0, *map(len, parts)])
        edges = np.round(ends * n_rows / len(self.y)).astype(int)
        kept = [
            part[subsample(strata_of(self.y[part], self.classify), int(size), random_state)]
            for part, size in zip(parts, np.diff(edges), strict=True)
        ]
        rows = np.concatenate(kept)
        return replace(
            self,
            X=take(self.X, rows),
            y=self.y[rows],
            sizes=self.sizes and (len(kept[0]), len(kept[1]), len(kept[2])),
            groups=None if self.groups is None else np.asarray(self.groups)[rows],
            sampled_from=self.sampled_from or len(self.y),
        )
