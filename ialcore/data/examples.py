"""The rows of one call to fit: checked, weighted, and dealt to the members."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ialcore.data.encoding import Encoding
from ialcore.data.frames import Frame, Numbers
from ialcore.data.packing import Source
from ialcore.data.splitting import TRAIN, VALIDATE, Indices, Roles, cv_roles, fold_roles, strata_of
from ialcore.data.targets import Target, checked_y
from ialcore.messages import listed


def checked_weights(weights: Any, n_rows: int) -> NDArray[np.float64]:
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


def checked_groups(groups: Any, n_rows: int) -> Indices:
    values = np.asarray(groups)
    if values.shape != (n_rows,):
        raise ValueError(f"groups has shape {values.shape}, but X has {n_rows} rows")
    codes = pd.factorize(values)[0]
    return np.where(codes < 0, n_rows + np.arange(n_rows), codes)  # no group: a group of its own


def aligned(frame: Frame, like: Frame) -> Frame:
    """Further rows, with their columns in the order of the first."""
    if frame.names and like.names:
        if set(frame.names) != set(like.names):
            odd = sorted(set(frame.names) ^ set(like.names))
            raise ValueError(f"X and X_val differ in these columns: {listed(odd)}")
        position = {name: j for j, name in enumerate(frame.names)}
        return frame.select([position[name] for name in like.names])
    if frame.n_columns != like.n_columns:
        raise ValueError(f"X has {like.n_columns} columns, but X_val has {frame.n_columns}")
    return frame


class Examples(NamedTuple):
    """Rows with their targets. `roles` is set when the caller's `cv` has already dealt them."""

    frame: Frame
    y: NDArray[Any]
    classify: bool
    weights: NDArray[np.float64] | None = None
    groups: Indices | None = None
    roles: Roles | None = None

    @classmethod
    def of(
        cls, X: Any, y: Any, classify: bool, weights: Any = None, groups: Any = None, cv: Any = None
    ) -> "Examples":
        """Rows of weight zero are dropped."""
        frame = Frame.of(X)
        n_rows = frame.n_rows
        y = checked_y(y, n_rows, classify)
        examples = cls(
            frame,
            y,
            classify,
            None if weights is None else checked_weights(weights, n_rows),
            None if groups is None else checked_groups(groups, n_rows),
            None if cv is None or isinstance(cv, Integral) else cv_roles(cv, X, y, groups),
        )
        return examples if examples.weights is None else examples.only(examples.weights > 0)

    def only(self, keep: NDArray[np.bool_]) -> "Examples":
        if keep.all():
            return self
        return Examples(
            self.frame.rows(keep),
            self.y[keep],
            self.classify,
            None if self.weights is None else self.weights[keep],
            None if self.groups is None else self.groups[keep],
            None if self.roles is None else self.roles[:, keep],
        )

    def further(self, X_val: Any, y_val: Any) -> "Examples | None":
        if X_val is None and y_val is None:
            return None
        if X_val is None or y_val is None:
            raise ValueError("X_val and y_val must be given together")
        rows = Examples.of(X_val, y_val, self.classify)
        return rows._replace(frame=aligned(rows.frame, self.frame))

    def source(self, encoding: Encoding, target: Target, numbers: Numbers | None = None) -> Source:
        numbers = self.frame.numbers(encoding.categories) if numbers is None else numbers
        return Source(numbers, target.numbers(self.y))

    def deal(self, members: int, folds: int, seed: int, held_out: "Examples | None") -> Roles:
        """Which member trains and validates on which row, of these and then of `held_out`."""
        if held_out is not None:
            roles = np.full((members, len(self.y) + len(held_out.y)), TRAIN, np.int8)
            roles[:, len(self.y) :] = VALIDATE
            return roles
        if self.roles is not None:
            return self.roles
        if folds < 2:
            raise ValueError(f"cv needs at least 2 folds, got {folds}")
        return fold_roles(strata_of(self.y, self.classify), members, folds, seed, self.groups)


def joint_weights(parts: Sequence[Examples], class_weight: Any = None) -> NDArray[Any] | None:
    """The weights of all parts' rows. They average 1 in the first part, which L2 relies on."""
    if class_weight is None and all(part.weights is None for part in parts):
        return None
    first = parts[0]
    own = [np.ones(len(p.y)) if p.weights is None else p.weights / p.weights.max() for p in parts]
    weights = np.concatenate([each / each.mean() for each in own])
    if class_weight is not None:
        labels, classes = pd.factorize(np.concatenate([part.y for part in parts]))
        totals = np.bincount(labels[: len(first.y)], own[0], len(classes))
        if isinstance(class_weight, str) and class_weight == "balanced":
            factors = 1 / np.where(totals > 0, totals, np.inf)
        elif isinstance(class_weight, dict):
            known = classes.tolist()
            strangers = [label for label in class_weight if label not in known]
            if strangers and any(label not in class_weight for label in known):
                raise ValueError(f"class_weight names classes that y lacks: {listed(strangers)}")
            factors = checked_weights([class_weight.get(c, 1.0) for c in known], len(known))
        else:
            raise ValueError(f"class_weight must be 'balanced' or a dict, got {class_weight!r}")
        weights *= factors[labels]
    return weights / weights[: len(first.y)].mean()
