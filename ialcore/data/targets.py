"""The caller's y: checked, encoded for the outputs, and decoded from their net input."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from ialcore._utils.messages import listed, unknown
from ialcore.core import Objective
from ialcore.core.columns import CODE, KINDS, Columns, number_codes
from ialcore.data.encoding import (
    SWING,
    Codes,
    Limits,
    checked_range,
    checked_summary,
    decoded,
    temper,
)
from ialcore.data.losses import CrossEntropy, Floats, Loss, Net, Pinball, Poisson, SquaredError

MAX_OUTPUTS = 2000
MOST_GUESSED_CLASSES = 15
TASKS = ("classification", "regression")
REGRESSION_LOSSES = ("squared", "poisson", "quantile")
QUANTILES = (0.1, 0.5, 0.9)


def positions_in(classes: np.ndarray | list[object], labels: ArrayLike) -> NDArray[np.intp]:
    """-1 for a label that is not among the classes."""
    return np.asarray(pd.Index(classes, dtype=object).get_indexer(np.asarray(labels, dtype=object)))


def is_classification(y: ArrayLike, task: str | None = None) -> bool:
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


def are_counts(y: np.ndarray) -> bool:
    """Whole numbers from 0 whose frequencies fall away to a thin tail, which labels seldom do."""
    if y.dtype.kind not in "iuf" or y.min() != 0 or not 2 <= y.max() < 1000 or (y % 1).any():
        return False
    rows = np.bincount(y.astype(np.intp))
    tail = rows[rows.argmax() :]
    is_falling = (np.diff(tail) <= 2 * np.sqrt(tail[1:] + tail[:-1])).all()
    is_rising = (np.diff(rows[: rows.argmax() + 1]) > 0).all()
    return bool(is_rising and is_falling and len(tail) > 2 and rows[-1] < 0.02 * len(y))


def checked_y(
    y: ArrayLike | None, n_rows: int, classify: bool, multilabel: bool = False
) -> np.ndarray:
    """Labels as a vector, or numbers as a vector or matrix; with `multilabel`, a 0/1 matrix too."""
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    values = np.asarray(sparse.csr_matrix(y).toarray() if sparse.issparse(y) else y)
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported in y")
    if classify and multilabel and values.ndim == 2 and values.shape[1] > 1:
        if pd.isna(values).any() or not np.isin(values, (0, 1)).all():
            raise ValueError(
                f"y has shape {values.shape}; a classifier takes one column of labels, or a matrix "
                "of 0 and 1 with a column for each label"
            )
        values = values.astype(np.uint8)
    elif classify and values.ndim != 1:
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


def find_classes(y: np.ndarray) -> np.ndarray:
    try:
        classes = np.unique(pd.unique(y) if y.dtype == object else y)
    except TypeError:
        raise ValueError("Unknown label type: y mixes text and numbers") from None
    if y.dtype == object and not isinstance(classes[0], str):
        classes = checked_y(classes.tolist(), len(classes), classify=True)
    if len(classes) < 2:
        raise ValueError(f"classification needs two classes, but y has 1 class: {listed(classes)}")
    return classes


def class_codes(positions: range | list[int]) -> Codes:
    return np.array([(0, KINDS["equals"], k, 1, 0, 0, 0, 0) for k in positions], CODE)


@dataclass(frozen=True, eq=False)
class ClassTarget:
    """With a `threshold`, one class has no output: it is the answer when no output passes that."""

    loss: Loss
    codes: Codes  # one for each output; its offset is a position in `classes`
    classes: np.ndarray
    threshold: float | None = None

    @classmethod
    def of(cls, y: np.ndarray, outputs: str) -> "ClassTarget":
        classes = find_classes(y)
        if outputs == "logistic":
            return cls(SquaredError("logistic"), class_codes(range(len(classes))), classes)
        if len(classes) == 2:
            return cls(CrossEntropy("logistic"), class_codes([1]), classes)
        return cls(CrossEntropy("softmax"), class_codes(range(len(classes))), classes)

    @cached_property
    def objective(self) -> Objective:
        return Objective(self.loss.activation, self.loss.name)

    @property
    def distinct_codes(self) -> Codes:
        return self.codes

    def bounded(self, y: np.ndarray, limits: Limits) -> "ClassTarget":
        codes = class_codes(range(len(self.classes)))
        zero_and_one = np.array([[0], [1]])
        offset, scale = bounded_scaling(zero_and_one, limits, len(codes))
        codes["fill"], codes["scale"] = (zero_and_one - offset) * scale
        return ClassTarget(SquaredError("logistic"), codes, self.classes)

    def rejecting(self, other: object, threshold: float) -> "ClassTarget":
        """Without an output for the class `other`, whose rows get all-zero targets."""
        if not 0 < threshold < 1:
            raise ValueError(f"threshold must lie between 0 and 1, got {threshold}")
        codes = self.codes if len(self.codes) > 1 else class_codes([0, 1])
        codes = codes[[label != other for label in self.classes.tolist()]]
        loss = replace(self.loss, activation="logistic")
        return ClassTarget(loss, codes, self.classes, float(threshold))

    def numbers(self, y: np.ndarray) -> np.ndarray:
        """One column of positions in `classes`, for the codes to read."""
        if y.ndim > 1:
            raise ValueError(f"y has {y.shape[1]} columns, but the model has one label for a row")
        kinds = {y.dtype.kind, self.classes.dtype.kind}
        if kinds <= set("biuf") or kinds == {"M"}:
            labels = np.minimum(self.classes.searchsorted(y), len(self.classes) - 1)
            labels[self.classes[labels] != y] = -1
        else:
            labels = positions_in(self.classes, y)
        if (labels < 0).any():
            unseen = pd.unique(y[labels < 0]).tolist()
            raise ValueError(f"y has classes that were not in the training rows: {listed(unseen)}")
        return labels[:, None]

    def outputs(self, net: Net) -> Floats:
        """The output units' values, where 0 and 1 are their targets."""
        low = self.codes["fill"]
        high = self.codes["scale"]
        return (self.loss.outputs(net) - low) / (high - low)

    def probabilities(self, net: Net) -> Floats:
        if self.threshold is None:
            return self.loss.probabilities(net)
        scores = np.full((len(net), len(self.classes)), self.threshold)
        scores[:, self.codes["offset"].astype(int)] = self.outputs(net).clip(0, 1)
        return scores / scores.sum(axis=1, keepdims=True)

    def predictions(self, net: Net) -> np.ndarray:
        scores = net if self.threshold is None else self.probabilities(net)
        if scores.shape[1] == 1:
            return self.classes.take(net[:, 0] > 0)
        return self.classes.take(scores.argmax(axis=1))


class LabelsTarget(ClassTarget):
    """A row has any number of labels, each with an output. The `classes` are y's columns."""

    @classmethod
    def of(cls, y: np.ndarray, outputs: str) -> "LabelsTarget":
        codes = class_codes([1] * y.shape[1])
        codes["column"] = np.arange(len(codes))
        loss = SquaredError if outputs == "logistic" else CrossEntropy
        return cls(loss("logistic"), codes, np.arange(len(codes)))

    @cached_property
    def objective(self) -> Objective:
        return Objective(self.loss.activation, self.loss.name, multilabel=True)

    def bounded(self, y: np.ndarray, limits: Limits) -> "ClassTarget":
        raise ValueError("output_range is not for rows with several labels")

    def numbers(self, y: np.ndarray) -> np.ndarray:
        if y.shape[1:] != self.classes.shape:
            raise ValueError(f"y has shape {y.shape}, but the model has {len(self.codes)} labels")
        return y

    def probabilities(self, net: Net) -> Floats:
        return self.loss.outputs(net)

    def predictions(self, net: Net) -> np.ndarray:
        return (net > 0).astype(np.int64)


@dataclass(frozen=True, eq=False)
class NumberTarget:
    loss: Loss
    codes: Codes  # one for each column of y, or for each quantile of its one column
    error_scale: tuple[float, ...]  # from each encoded target to a range of 1, where E is defined
    flat: bool  # a row's answer is one number
    never_negative: tuple[int, ...] = ()  # these outputs

    @classmethod
    def of(cls, y: np.ndarray, outputs: str) -> "NumberTarget":
        matrix = y.reshape(len(y), -1)
        summary = checked_summary(Columns(matrix).summarise(), ["y"] * matrix.shape[1])
        in_range = number_codes(summary, False, 0.0, 1.0)
        codes = in_range if outputs == "logistic" else number_codes(summary, True, 0.0, 0.0)
        to_range = in_range["scale"] / np.where(codes["scale"] > 0, codes["scale"], np.inf)
        loss = SquaredError("logistic" if outputs == "logistic" else "linear")
        never_negative = tuple(np.flatnonzero(summary[1] >= 0).tolist())
        return cls(loss, codes, tuple(to_range.tolist()), y.ndim == 1, never_negative)

    @classmethod
    def of_counts(cls, y: np.ndarray) -> "NumberTarget":
        """Each column is divided by its mean, so a net input of 0 predicts that."""
        plain = cls.of(y, "natural")
        means = plain.codes["offset"]
        if len(plain.never_negative) < len(means) or not (means > 1e-300).all():
            raise ValueError("loss='poisson' needs a y that is never negative, and not always 0")
        codes = plain.codes.copy()
        codes["offset"], codes["scale"] = 0, 1 / means
        to_range = np.array(plain.error_scale) * plain.codes["scale"] * means
        return replace(plain, loss=Poisson("exp"), codes=codes, error_scale=(*to_range.tolist(),))

    @classmethod
    def of_quantiles(cls, y: np.ndarray, quantiles: ArrayLike) -> "NumberTarget":
        """Long tails are compressed, which keeps the order of values and so their quantiles."""
        levels = np.asarray(quantiles)
        is_list = levels.dtype.kind == "f" and levels.ndim <= 1 and levels.size
        if not is_list or not ((levels > 0) & (levels < 1)).all():
            raise ValueError(f"quantiles must be numbers between 0 and 1, got {quantiles!r}")
        plain = cls.of(y, "natural")
        if len(plain.codes) > 1:
            raise ValueError(f"loss='quantile' takes one target, but y has {len(plain.codes)}")
        matrix = y.reshape(-1, 1)
        codes = plain.codes.copy()
        temper(codes, matrix, Columns(matrix).summarise(), np.zeros(1, bool))
        codes["clip"] = 0
        n = levels.size
        loss = Pinball("linear", tuple(levels.ravel().tolist()))
        never_negative = tuple(range(n)) if plain.never_negative else ()
        return cls(loss, codes.repeat(n), plain.error_scale * n, not levels.ndim, never_negative)

    @cached_property
    def objective(self) -> Objective:
        loss = self.loss
        return Objective(loss.activation, loss.name, self.error_scale, loss.quantiles)

    @property
    def distinct_codes(self) -> Codes:
        """One for each column of y."""
        return self.codes[:1] if self.loss.quantiles else self.codes

    @cached_property
    def floor(self) -> Floats:
        floor = np.full(len(self.codes), -np.inf)
        floor[list(self.never_negative)] = 0
        return floor

    @cached_property
    def unscaling(self) -> tuple[Floats, Floats]:
        scale = self.codes["scale"]
        return 1 / np.where(scale > 0, scale, np.inf), self.codes["offset"].copy()

    def bounded(self, y: np.ndarray, limits: Limits) -> "NumberTarget":
        codes = self.codes.copy()
        codes["offset"], codes["scale"] = bounded_scaling(self.numbers(y), limits, len(codes))
        error_scale = (1 / SWING,) * len(codes)
        return replace(self, loss=SquaredError("logistic"), codes=codes, error_scale=error_scale)

    def numbers(self, y: np.ndarray) -> np.ndarray:
        matrix = y.reshape(len(y), -1)
        if matrix.shape[1] != len(self.distinct_codes):
            raise ValueError(f"y has {matrix.shape[1]} columns, not {len(self.distinct_codes)}")
        if isinstance(self.loss, Poisson) and (matrix < 0).any():
            raise ValueError("loss='poisson' needs a y that is never negative")
        return matrix

    def outputs(self, net: Net) -> Floats:
        """The output units' values, in the range of the targets."""
        if self.loss.quantiles:
            return decoded(self.loss.outputs(net), self.codes[0])
        width, offset = self.unscaling
        values = self.loss.outputs(net) * width
        values += offset
        return values

    def predictions(self, net: Net) -> Floats:
        values = np.maximum(self.outputs(net), self.floor)
        return values[:, 0] if self.flat else values


Target = ClassTarget | NumberTarget


def find_target(
    y: np.ndarray,
    classify: bool,
    outputs: str,
    loss: str = "squared",
    quantiles: ArrayLike = QUANTILES,
) -> Target:
    """`outputs` is "logistic" or "natural", as in a Recipe. `loss` is a regression's."""
    target: Target
    if classify:
        target = (ClassTarget if y.ndim == 1 else LabelsTarget).of(y, outputs)
    elif not isinstance(loss, str) or loss not in REGRESSION_LOSSES:
        raise unknown("loss", loss, REGRESSION_LOSSES)
    elif loss == "poisson":
        target = NumberTarget.of_counts(y)
    elif loss == "quantile":
        target = NumberTarget.of_quantiles(y, quantiles)
    else:
        target = NumberTarget.of(y, outputs)
    if len(target.codes) > MAX_OUTPUTS:
        what = "classes" if classify else "targets"
        raise ValueError(f"y has {len(target.codes):,} {what}; the limit is {MAX_OUTPUTS:,}")
    return target


def bounded_scaling(values: np.ndarray, limits: Limits, n_outputs: int) -> tuple[Floats, Floats]:
    """The offset and scale at which declared limits take SWING of a logistic unit's range.

    That is a tanh unit with targets within ±SWING, up to a linear map.
    """
    low, high = checked_range("output_range", limits, n_outputs)
    if (values < low).any() or (values > high).any():
        raise ValueError(f"the targets do not all lie within output_range {limits!r}")
    scale = SWING / (high - low)
    return low - (1 - SWING) / 2 / scale, scale
