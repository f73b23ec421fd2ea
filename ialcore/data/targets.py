"""Targets: y encoded for the outputs, and decoded from their net input."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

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
from ialcore.data.tasks import find_classes, positions_in

MAX_OUTPUTS = 2000
REGRESSION_LOSSES = ("squared", "poisson", "quantile")
QUANTILES = (0.1, 0.5, 0.9)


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

    def positions(self, y: np.ndarray) -> np.ndarray:
        """In `classes`; -1 for a label that is not among them."""
        kinds = {y.dtype.kind, self.classes.dtype.kind}
        if not kinds <= set("biuf") and kinds != {"M"}:
            return positions_in(self.classes, y)
        labels = np.minimum(self.classes.searchsorted(y), len(self.classes) - 1)
        labels[self.classes[labels] != y] = -1
        return labels

    def numbers(self, y: np.ndarray) -> np.ndarray:
        """One column of positions in `classes`, for the codes to read."""
        if y.ndim > 1:
            raise ValueError(f"y has {y.shape[1]} columns, but the model has one label for a row")
        labels = self.positions(y)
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

    def outputs(self, net: np.ndarray) -> Floats:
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


def class_count(target: Target) -> int:
    return len(target.classes) if isinstance(target, ClassTarget) else 0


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
