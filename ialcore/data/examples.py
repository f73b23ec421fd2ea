"""The rows of one call to fit, checked and weighted."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ialcore._utils.messages import listed, warn
from ialcore.data.cells import Mask
from ialcore.data.folds import Hashes, Roles, Splitter, cv_roles
from ialcore.data.frames import Frame, TableLike
from ialcore.data.spelling import spelled
from ialcore.data.splitting import Indices, strata_of
from ialcore.data.tasks import checked_y

ClassWeight: TypeAlias = str | Mapping[object, float] | None


def checked_weights(weights: ArrayLike, n_rows: int) -> NDArray[np.float64]:
    values = np.asarray(weights, np.float64)
    if values.ndim == 0:
        values = np.full(n_rows, values)
    if values.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {values.shape}, but X has {n_rows} rows")
    if not np.isfinite(values).all() or (values < 0).any():
        raise ValueError("sample_weight must be finite and not negative")
    if not values.any():
        raise ValueError("sample_weight is zero for every row; some weight must be non-zero")
    return values


def group_hashes(groups: ArrayLike, n_rows: int) -> Hashes:
    """The same for a group in every table; 0 for a row without one."""
    values = np.asarray(groups)
    if values.shape != (n_rows,):
        raise ValueError(f"groups has shape {values.shape}, but X has {n_rows} rows")
    positions, distinct = pd.factorize(values)
    texts = np.array([spelled(value) for value in distinct.tolist()], dtype=object)
    return np.append(pd.util.hash_array(texts, categorize=False), np.uint64(0))[positions]


def check_index(X: object, **others: object) -> None:
    """Rows go by position, which is a mistake if they were meant to go by their index."""
    for name, other in others.items():
        if not isinstance(X, pd.DataFrame) or not isinstance(other, pd.Series | pd.DataFrame):
            continue
        if not X.index.equals(other.index) and X.index.isin(other.index).all():
            warn(
                f"X and {name} have the same index in another order, but rows are paired by "
                f"position; pass {name}.loc[X.index] to pair them by the index"
            )


def aligned(frame: Frame, like: Frame) -> Frame:
    """Further rows, with their columns in the order of the first."""
    labels = like.header.labels or ()
    if places := like.header.places_in(frame.given_header):
        if odd := sorted(places.keys() ^ set(labels)):
            raise ValueError(f"X and X_val differ in these columns: {listed(odd)}")
        return frame.select([places[label] for label in labels])
    if frame.n_columns != like.n_columns:
        raise ValueError(f"X has {like.n_columns} columns, but X_val has {frame.n_columns}")
    return frame


class Examples(NamedTuple):
    """Rows with their targets. `roles` is set when the caller's `cv` has already dealt them."""

    frame: Frame
    y: np.ndarray
    classify: bool
    weights: NDArray[np.float64] | None = None
    groups: Hashes | None = None
    roles: Roles | None = None
    times: NDArray[np.float64] | None = None

    @classmethod
    def of(
        cls,
        X: TableLike,
        y: ArrayLike | None,
        classify: bool,
        weights: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        cv: Splitter = None,
        multilabel: bool = False,
        times: NDArray[np.float64] | None = None,
    ) -> "Examples":
        """Rows of weight zero are dropped."""
        frame = Frame.of(X)
        values = checked_y(y, frame.n_rows, classify, multilabel)
        examples = cls(frame, values, classify, times=times)
        check_index(X, y=y, sample_weight=weights, groups=groups)
        if groups is not None:
            examples = examples._replace(groups=group_hashes(groups, frame.n_rows))
        if cv is not None and not isinstance(cv, Integral):
            examples = examples._replace(roles=cv_roles(cv, frame.as_given(), examples.y, groups))
        if weights is not None:
            checked = checked_weights(weights, frame.n_rows)
            examples = examples._replace(weights=checked).only(checked > 0)
        return examples

    @property
    def has_classes(self) -> bool:
        """Whether each row is of one class, and has neither numbers nor several labels."""
        return self.classify and self.y.ndim == 1

    @property
    def strata(self) -> Indices:
        return strata_of(self.y, self.classify)

    def only(self, keep: Mask) -> "Examples":
        if keep.all():
            return self
        return Examples(
            self.frame.rows(keep),
            self.y[keep],
            self.classify,
            None if self.weights is None else self.weights[keep],
            None if self.groups is None else self.groups[keep],
            None if self.roles is None else self.roles[:, keep],
            None if self.times is None else self.times[keep],
        )

    def select(self, columns: Sequence[int]) -> "Examples":
        return self._replace(frame=self.frame.select(columns))

    def validation(self, X_val: "TableLike | None", y_val: ArrayLike | None) -> "Examples | None":
        if X_val is None and y_val is None:
            return None
        if X_val is None or y_val is None:
            raise ValueError("X_val and y_val must be given together")
        rows = Examples.of(X_val, y_val, self.classify, multilabel=self.y.ndim > 1)
        return rows._replace(frame=aligned(rows.frame, self.frame))


def check_class_weight(class_weight: ClassWeight, y: np.ndarray) -> None:
    """Of a fit: a class that is named but absent, beside one that is not named, is a slip."""
    if isinstance(class_weight, dict) and y.ndim == 1:
        known = pd.unique(y).tolist()
        strangers = [label for label in class_weight if label not in known]
        if strangers and any(label not in class_weight for label in known):
            raise ValueError(f"class_weight names classes that y lacks: {listed(strangers)}")


def joint_weights(parts: Sequence[Examples], class_weight: ClassWeight = None) -> np.ndarray | None:
    """The weights of all parts' rows. They average 1 in the first part, which L2 relies on."""
    if class_weight is None and all(part.weights is None for part in parts):
        return None
    first = parts[0]
    own = []
    for part in parts:
        given = np.ones(len(part.y)) if part.weights is None else part.weights
        own.append(given / given.max())
    weights = np.concatenate([each / each.mean() for each in own])
    if class_weight is not None:
        if first.y.ndim > 1:
            raise ValueError("class_weight is not for rows with several labels; use sample_weight")
        labels, classes = pd.factorize(np.concatenate([part.y for part in parts]))
        totals = np.bincount(labels[: len(first.y)], own[0], len(classes))
        if isinstance(class_weight, str) and class_weight == "balanced":
            factors = 1 / np.where(totals > 0, totals, np.inf)
        elif isinstance(class_weight, dict):
            known = classes.tolist()
            factors = checked_weights([class_weight.get(c, 1.0) for c in known], len(known))
        else:
            raise ValueError(f"class_weight must be 'balanced' or a dict, got {class_weight!r}")
        weights *= factors[labels]
    return weights / weights[: len(first.y)].mean()
