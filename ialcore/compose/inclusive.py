"""Inclusive classification: one more class, for rows that belong to none of the real ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator

from ialcore._utils.messages import listed
from ialcore.data.headers import Header
from ialcore.data.kinds import Kind
from ialcore.data.spelling import spelled
from ialcore.data.tasks import checked_y, find_classes, positions_in


@dataclass(frozen=True, eq=False)
class InclusiveModel:
    """`classes` ends with the "none" label if `inclusive`."""

    estimator: BaseEstimator
    classes: np.ndarray
    inclusive: bool

    @property
    def header(self) -> Header:
        return self.estimator.model_.header

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return self.estimator.model_.kinds

    def positions(self, y: ArrayLike, n_rows: int) -> NDArray[np.intp]:
        """Each row's position in `classes`."""
        named = self.classes[: len(self.classes) - self.inclusive].tolist()
        return class_positions(y, n_rows, named, self.classes[-1])

    @property
    def sorting(self) -> NDArray[np.intp]:
        """scikit-learn's metrics expect sorted classes. Text among numbers stays where it is."""
        is_mixed = self.classes.dtype == object
        return np.arange(len(self.classes)) if is_mixed else self.classes.argsort()

    @property
    def inner_labels(self) -> np.ndarray:
        """The classes as the inner classifier knows them: as text, if they mix text and numbers."""
        labels = self.classes.tolist()
        return np.array(list(map(spelled, labels)) if mixes_types(labels) else labels)

    @property
    def from_inner(self) -> NDArray[np.intp]:
        """For each of the inner classifier's classes, its position in `classes`."""
        return np.asarray(pd.Index(self.inner_labels).get_indexer(self.estimator.classes_))


def is_indicator(y: ArrayLike) -> bool:
    return np.asarray(y).ndim == 2 and np.asarray(y).shape[1] > 1


def class_positions(
    y: ArrayLike, n_rows: int, classes: list[object], other: object
) -> NDArray[np.intp]:
    """From labels or 0/1 rows; a row of none of the classes gets len(classes).

    Such a row is all zeros, or has its 1 in one further column: the last, unless they are named.
    """
    if not is_indicator(y):
        positions = positions_in(classes, checked_y(y, n_rows, classify=True))
        return np.where(positions < 0, len(classes), positions)
    if not isinstance(y, pd.DataFrame) and {*classes, other} == set(range(np.shape(y)[1])):
        y = pd.DataFrame(y)  # `other` is the position of its column
    if isinstance(y, pd.DataFrame) and set(y.columns) >= set(classes):
        y = y[[*classes, *(name for name in y.columns if name not in classes)]]
    rows = checked_y(y, n_rows, classify=False)
    is_one_hot = np.isin(rows, (0, 1)).all() and rows.sum(axis=1).max() <= 1
    if rows.shape[1] - len(classes) not in (0, 1) or not is_one_hot:
        raise ValueError(
            f"each row of the target must have {len(classes)} values, or one more for the other "
            "rows; one of them may be 1, and the rest must be 0"
        )
    return np.where(rows.any(axis=1), rows.argmax(axis=1), len(classes))


def mixes_types(labels: Sequence[object]) -> bool:
    return len({isinstance(label, str) for label in labels}) > 1


def real_classes(y: ArrayLike, n_rows: int, given: ArrayLike | None, other: object) -> list[object]:
    if given is not None:
        classes = np.asarray(given, dtype=object).tolist()
        if not classes or len(set(map(spelled, [*classes, other]))) <= len(classes):
            raise ValueError(f"classes must be distinct, and not include {other!r}")
        return classes
    if is_indicator(y):
        found = list(getattr(y, "columns", range(np.asarray(y).shape[1])))
    else:
        found = find_classes(checked_y(y, n_rows, classify=True)).tolist()
    return [label for label in found if label != other]


def unfitted_model(
    y: ArrayLike, n_rows: int, given: ArrayLike | None, other: object, by_threshold: bool
) -> InclusiveModel:
    classes = real_classes(y, n_rows, given, other)
    counts = np.bincount(class_positions(y, n_rows, classes, other), minlength=len(classes) + 1)
    if absent := [classes[k] for k in np.flatnonzero(counts[:-1] == 0)]:
        raise ValueError(f"no row belongs to the classes {listed(absent)}")
    inclusive = bool(counts[-1]) or by_threshold
    if not inclusive and given is not None:
        raise ValueError(
            f"every row belongs to one of the classes, so there is nothing to learn {other!r} "
            "from; add such rows, or give a threshold"
        )
    labels = [*classes, other] if inclusive else classes
    return InclusiveModel(
        None, np.array(labels, object if mixes_types(labels) else None), inclusive
    )
