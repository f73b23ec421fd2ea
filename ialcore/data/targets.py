"""The caller's y: checked, encoded for the outputs, and decoded from their net input."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ialcore.core import Objective
from ialcore.core.columns import CODE, KINDS, number_codes
from ialcore.data.encoding import SWING, checked_range, summarise
from ialcore.messages import listed, unknown

MAX_OUTPUTS = 2000
MOST_GUESSED_CLASSES = 15
TASKS = ("classification", "regression")


def positions_in(classes: Any, labels: Any) -> NDArray[np.intp]:
    """-1 for a label that is not among the classes."""
    return np.asarray(pd.Index(classes, dtype=object).get_indexer(np.asarray(labels, dtype=object)))


def is_classification(y: Any, task: str | None = None) -> bool:
    """Unless `task` says otherwise: text, or a few whole numbers, are classes."""
    if task is not None:
        if task not in TASKS:
            raise unknown("task", task, TASKS)
        return task == "classification"
    values = np.asarray(y)
    if values.ndim != 1 and values.shape[1:] != (1,):
        return False
    if values.dtype.kind not in "iuf" or isinstance(getattr(y, "dtype", 0), pd.CategoricalDtype):
        return True
    distinct = pd.unique(values.ravel())
    is_few = len(distinct) <= min(MOST_GUESSED_CLASSES, max(2, len(values) // 2))
    return is_few and bool((distinct == np.round(distinct)).all())


def checked_y(y: Any, n_rows: int, classify: bool) -> NDArray[Any]:
    """Labels as a vector, or numbers as a vector or matrix."""
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    values = np.asarray(y)
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported in y")
    if classify and values.ndim != 1:
        from sklearn.utils import column_or_1d

        values = column_or_1d(values, warn=True)
    if values.ndim not in (1, 2) or len(values) != n_rows or not values.size:
        raise ValueError(f"X has {n_rows} rows, but y has shape {values.shape}")
    if values.dtype.kind not in "biuUS" and (missing := pd.isna(values)).any():
        raise ValueError(
            f"y contains NaN or missing values, first in row {missing.nonzero()[0][0]}"
        )
    if not classify and values.dtype.kind != "f":
        try:
            values = values.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise ValueError(f"a regression target must hold numbers: {error}") from None
    if values.dtype.kind == "f":
        if np.isinf(values).any():
            raise ValueError("y contains infinity")
        if classify and (values != np.round(values)).any():
            raise ValueError("Unknown label type: continuous; use a regressor for such a target")
    return values


def find_classes(y: NDArray[Any]) -> NDArray[Any]:
    try:
        classes = np.unique(pd.unique(y) if y.dtype == object else y)
    except TypeError:
        raise ValueError("Unknown label type: y mixes text and numbers") from None
    if y.dtype == object and not isinstance(classes[0], str):
        classes = checked_y(classes.tolist(), len(classes), classify=True)
    if len(classes) < 2:
        raise ValueError(f"classification needs two classes, but y has 1 class: {listed(classes)}")
    return classes


@dataclass(frozen=True, eq=False)
class Target:
    """`classes` is None for regression; `flat` says that y was a vector.

    With a `threshold`, one class has no output: it is the answer when no output passes that.
    """

    classes: NDArray[Any] | None
    objective: Objective
    codes: NDArray[Any]
    flat: bool
    threshold: float | None = None

    @classmethod
    def of(cls, y: NDArray[Any], classify: bool, outputs: str) -> "Target":
        """`outputs` is "logistic" or "natural", as in a Recipe."""
        target = (
            cls.of_classes(find_classes(y), outputs) if classify else cls.of_numbers(y, outputs)
        )
        if len(target.codes) > MAX_OUTPUTS:
            what = "classes" if classify else "targets"
            raise ValueError(f"y has {len(target.codes):,} {what}; the limit is {MAX_OUTPUTS:,}")
        return target

    @classmethod
    def of_classes(cls, classes: NDArray[Any], outputs: str) -> "Target":
        one_logit = outputs == "natural" and len(classes) == 2
        shown = [1] if one_logit else range(len(classes))
        codes = np.array([(0, KINDS["equals"], label, 1, 0, 0, 0, 0) for label in shown], CODE)
        if outputs == "logistic":
            return cls(classes, Objective(), codes, True)
        objective = Objective("logistic" if one_logit else "softmax", "cross_entropy")
        return cls(classes, objective, codes, True)

    @classmethod
    def of_numbers(cls, y: NDArray[Any], outputs: str) -> "Target":
        matrix = y.reshape(len(y), -1)
        summary = summarise(matrix, ["y"] * matrix.shape[1])
        in_range = number_codes(summary, False, 0.0, 1.0)
        codes = in_range if outputs == "logistic" else number_codes(summary, True, 0.0, 0.0)
        to_range = in_range["scale"] / np.where(codes["scale"] > 0, codes["scale"], np.inf)
        activation = "logistic" if outputs == "logistic" else "linear"
        objective = Objective(activation, "squared", tuple(to_range.tolist()))
        return cls(None, objective, codes, y.ndim == 1)

    def bounded(self, y: NDArray[Any], limits: Any) -> "Target":
        """Logistic outputs whose declared (low, high) take SWING of their range.

        These are tanh units with targets within ±SWING, up to a linear map.
        """
        target = self if self.classes is None else Target.of_classes(self.classes, "logistic")
        codes = target.codes.copy()
        low, high = checked_range("output_range", limits, len(codes))
        scale = SWING / (high - low)
        offset = low - (1 - SWING) / 2 / scale
        values = np.array([[0], [1]]) if self.classes is not None else y.reshape(len(y), -1)
        if (values < low).any() or (values > high).any():
            raise ValueError(f"the targets do not all lie within output_range {limits!r}")
        if self.classes is not None:
            codes["fill"], codes["scale"] = (values - offset) * scale
            return replace(target, codes=codes)
        codes["offset"], codes["scale"] = offset, scale
        return replace(
            self, codes=codes, objective=Objective(error_scale=(1 / SWING,) * len(codes))
        )

    def rejecting(self, other: Any, threshold: float) -> "Target":
        """Without an output for the class `other`, whose rows get all-zero targets."""
        assert self.classes is not None
        if not 0 < threshold < 1:
            raise ValueError(f"threshold must lie between 0 and 1, got {threshold}")
        codes, objective = self.codes, self.objective
        if objective.loss == "cross_entropy":
            codes = Target.of_classes(self.classes, "logistic").codes
            objective = Objective("logistic", "cross_entropy")
        codes = codes[[label != other for label in self.classes.tolist()]]
        return replace(self, objective=objective, codes=codes, threshold=float(threshold))

    def scores(self, net: NDArray[np.float32]) -> NDArray[np.float64]:
        """The outputs by class, with the threshold in the place of the class that has none."""
        assert self.classes is not None
        scores = np.full((len(net), len(self.classes)), self.threshold)
        scores[:, self.codes["offset"].astype(int)] = self.outputs(net).clip(0, 1)
        return scores

    def numbers(self, y: NDArray[Any]) -> NDArray[Any]:
        """A matrix for `codes` to read: the values, or one column of class positions."""
        if self.classes is None:
            matrix = y.reshape(len(y), -1)
            if matrix.shape[1] != len(self.codes):
                raise ValueError(f"y has {matrix.shape[1]} columns, not {len(self.codes)}")
            return matrix
        labels = self.labels(y)
        if (labels < 0).any():
            unseen = pd.unique(y[labels < 0]).tolist()
            raise ValueError(f"y has classes that were not in the training rows: {listed(unseen)}")
        return labels[:, None]

    def labels(self, y: NDArray[Any]) -> NDArray[np.intp]:
        """Each row's position in `classes`, or -1."""
        assert self.classes is not None
        kinds = {y.dtype.kind, self.classes.dtype.kind}
        if kinds <= set("biuf") or kinds == {"M"}:
            labels = np.minimum(self.classes.searchsorted(y), len(self.classes) - 1)
            return np.where(self.classes[labels] == y, labels, -1)
        return positions_in(self.classes, y)

    @cached_property
    def _unscaling(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        scale, fill = self.codes["scale"], self.codes["fill"]
        if self.classes is not None:
            return 1 / (scale - fill), -fill / (scale - fill)
        return 1 / np.where(scale > 0, scale, np.inf), self.codes["offset"].copy()

    def predictions(self, net: NDArray[Any]) -> NDArray[Any]:
        if self.classes is not None:
            net = net if self.threshold is None else self.scores(net)
            return self.classes.take(net.argmax(axis=1) if net.shape[1] > 1 else net[:, 0] > 0)
        values = self.outputs(net)
        return values[:, 0] if self.flat else values

    def outputs(self, net: NDArray[np.float32]) -> NDArray[np.float64]:
        """The output units' values, in the range of the targets; 0..1 for classes."""
        if self.objective.activation == "softmax":
            return self.probabilities(net)
        width, offset = self._unscaling
        values = (logistic(net) if self.objective.activation == "logistic" else net) * width
        values += offset
        return values

    def probabilities(self, net: NDArray[np.float32]) -> NDArray[np.float64]:
        """Outputs trained by squared error are divided by their sum."""
        if self.threshold is not None:
            scores = self.scores(net)
            return np.asarray(scores / scores.sum(axis=1, keepdims=True))
        scores = np.array(net.T, np.float64, order="C")  # reductions are fast along long rows
        if len(scores) == 1:
            scores = np.vstack([np.zeros_like(scores), scores])
        elif self.objective.activation == "logistic":
            scores = -np.logaddexp(0, -scores)
        scores -= scores.max(axis=0)
        np.exp(scores, out=scores)
        scores /= scores.sum(axis=0)
        return np.ascontiguousarray(scores.T)

    def row_losses(self, net: NDArray[np.float32], wanted: NDArray[np.float32]) -> NDArray[Any]:
        """Each row's loss, given its encoded targets."""
        if self.objective.loss == "squared":
            outputs = logistic(net) if self.objective.activation == "logistic" else net
            return np.asarray(100 * np.square(outputs - wanted, dtype=float).mean(axis=1))
        labels = wanted.argmax(axis=1) if net.shape[1] > 1 else wanted[:, 0].astype(np.intp)
        chances = self.probabilities(net)[np.arange(len(net)), labels]
        return np.asarray(-np.log(np.maximum(chances, 1e-300)))


def logistic(net: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray(1 / (1 + np.exp(-np.maximum(net, -700, dtype=np.float64))))
