"""The settings that the engine reads, and the records that it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf, isnan
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ialcore.core.adam import Adam_Link, Muon_Link
from ialcore.core.links import BP_Link, Rprop_Link
from ialcore.core.nodes import Base_Node, BP_Middle_Node
from ialcore.core.rates import RateSchedule

# From a batch's outputs and targets to its losses and their gradient; see BP_Output_Node.
OwnLoss: TypeAlias = Callable[[NDArray[Any], NDArray[Any]], tuple[ArrayLike, ArrayLike]]

WARM_UP_PARTS = 20


def require_counts(settings: object, **least: int) -> None:
    for name, bound in least.items():
        value = getattr(settings, name)
        if not isinstance(value, int | Integral) or not bound <= int(value) < 2**31:
            raise ValueError(f"{name} must be a whole number of at least {bound}, got {value!r}")


@dataclass(frozen=True)
class Schedule:
    """How long a network, or each candidate of a pool, trains. The defaults are Prechelt's.

    Validation loss is checked every `strip` epochs. From `min_epochs` on, training stops when it
    lies `generalisation_loss` percent above its best, when the training loss's `progress` over
    the strip (per thousand) is less, or after `patience` epochs without a new best (0: never).
    Weights are updated after every `batch_rows` rows, rounded up to tiles (0: once an epoch).
    """

    max_epochs: int = 5000
    min_epochs: int = 25
    strip: int = 5
    generalisation_loss: float = 5.0
    progress: float = 0.1
    patience: int = 0
    batch_rows: int = 0
    early_stopping: bool = True

    def __post_init__(self) -> None:
        require_counts(self, max_epochs=0, min_epochs=0, strip=1, patience=0, batch_rows=0)
        for name in ("generalisation_loss", "progress"):
            if isnan(getattr(self, name)):
                raise ValueError(f"{name} must be a number, not NaN")

    @classmethod
    def patient(
        cls, max_epochs: int, patience: int, strip: int = 5, batch_rows: int = 0
    ) -> "Schedule":
        """Stop only after `patience` epochs without a gain."""
        return cls(max_epochs, 0, strip, inf, 0.0, patience, batch_rows)


@dataclass(frozen=True)
class Rprop:
    """Settings of an Rprop_Link."""

    first_step: float = 0.1
    least_step: float = 1e-6
    most_step: float = 50.0
    l2: float = 0.0

    def link(self, sources: Sequence[Base_Node], target: Base_Node, epochs: int = 0) -> BP_Link:
        return Rprop_Link(sources, target, **vars(self))


def rates_over(epochs: int, shape: str) -> RateSchedule:
    """For a whole training. A rate that falls is first warmed up, for a twentieth of the epochs."""
    if shape == "constant" or not epochs:
        return RateSchedule()
    floor = 0.01 if shape == "exponential" else 0.0
    return RateSchedule(shape, epochs, warm_up=epochs / WARM_UP_PARTS, floor=floor)


@dataclass(frozen=True)
class Adam:
    """Settings of an Adam_Link; links into the outputs learn at `output_share` of the rate.

    `rate_schedule` is the shape of a RateSchedule that spans each training's most epochs.
    """

    rate: float = 0.01
    decay: float = 0.0
    l1: float = 0.0
    output_share: float = 0.5
    rate_schedule: str = "linear"

    def __post_init__(self) -> None:
        rates_over(1, self.rate_schedule)

    def link(self, sources: Sequence[Base_Node], target: Base_Node, epochs: int = 0) -> BP_Link:
        rate = self.rate * (1.0 if isinstance(target, BP_Middle_Node) else self.output_share)
        rates = rates_over(epochs, self.rate_schedule)
        return Adam_Link(
            sources, target, rate=rate, decay=self.decay, l1=self.l1, rate_schedule=rates
        )


@dataclass(frozen=True)
class Muon:
    """Settings of a Muon_Link; links into the outputs learn by Adam, at `output_rate`.

    `rate_schedule` is as Adam's.
    """

    rate: float = 0.05
    decay: float = 0.0
    l1: float = 0.0
    output_rate: float = 0.005
    averaged: float = 0.0
    rate_schedule: str = "linear"

    def __post_init__(self) -> None:
        rates_over(1, self.rate_schedule)

    def link(self, sources: Sequence[Base_Node], target: Base_Node, epochs: int = 0) -> BP_Link:
        rates = rates_over(epochs, self.rate_schedule)
        shared: dict[str, Any] = {
            "decay": self.decay,
            "averaged": self.averaged,
            "rate_schedule": rates,
        }
        if isinstance(target, BP_Middle_Node):
            return Muon_Link(sources, target, rate=self.rate, l1=self.l1, **shared)
        return Adam_Link(sources, target, rate=self.output_rate, **shared)


@dataclass(frozen=True)
class Growth:
    """How a sub-network grows. The defaults are the thesis recipe's.

    Each of at most `rounds` rounds installs the best of `candidates` candidates of `units` hidden
    units. Direct links are trained first, or together with the units if `joint`. First weights are
    uniform within ±`spread` into hidden units (with `by_fan_in`, of deviation spread / √inputs)
    and within ±`output_spread` into the outputs.

    Growth stops when validation loss is under `good_enough`, or when a round cuts training loss by
    less than the fraction `least_progress` and validation loss rises. The size that is kept is the
    last to cut the best validation loss by more than the fraction `least_gain`.
    """

    activation: str = "logistic"
    candidates: int = 8
    units: int = 1
    rounds: int = 30
    joint: bool = False
    spread: float = 0.25
    by_fan_in: bool = False
    output_spread: float = 0.25
    rule: Rprop | Adam | Muon = Rprop()
    schedule: Schedule = Schedule()
    good_enough: float = 0.1
    least_progress: float = 1e-4
    least_gain: float = 0.0

    def __post_init__(self) -> None:
        require_counts(self, candidates=1, units=1, rounds=0)
        if not 0 <= self.least_gain < 1:
            raise ValueError(f"least_gain must be at least 0 and under 1, got {self.least_gain}")

    def link(self, sources: Sequence[Base_Node], target: Base_Node) -> BP_Link:
        """One that learns by the rule, for as long as the schedule allows."""
        return self.rule.link(sources, target, self.schedule.max_epochs)


@dataclass(frozen=True)
class Objective:
    """The outputs' activation and loss, which is a name or a function, as for BP_Output_Node.

    For regression, `error_scale` holds a factor for each output that brings its target to a range
    of 1, where E is defined. It is None for classification. The loss "quantile" needs one of
    `quantiles` for each output. With `multilabel`, each output is a yes or no of its own.
    """

    activation: str = "logistic"
    loss: str | OwnLoss = "squared"
    error_scale: tuple[float, ...] | None = None
    quantiles: tuple[float, ...] = ()
    multilabel: bool = False


class Outcome(NamedTuple):
    """How one candidate's training ended."""

    validation_loss: float | None
    best_epoch: int
    epochs: int
    reason: str


class TrainingCurve(NamedTuple):
    """One training with early stopping; of a pool, its winner's. Row 0 is before any epoch."""

    seed: int | tuple[int, ...]
    losses: NDArray[np.float64]  # [epochs + 1, 2]: on training rows, and on validation rows
    best_epoch: int


class Effort(NamedTuple):
    """The cost of one phase of growth; epochs are summed over the candidates."""

    seconds: float
    epochs: int
    candidates: int


class Report(NamedTuple):
    """How a sub-network grew."""

    train_loss: float
    validation_loss: float
    reason: str
    direct: Effort
    pool: Effort
