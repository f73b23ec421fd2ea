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

    An epoch is one pass over the training rows. Early stopping ends the training as soon as any one
    of the criteria below is met, and keeps the weights with the best validation loss.

    Parameters
    ----------
    max_epochs : int
        The most epochs to train for.
    min_epochs : int
        The three criteria for stopping early apply only from this epoch on.
    strip : int
        The number of epochs from one look at the validation loss to the next.
    generalisation_loss : float
        Training stops when the validation loss lies more than this many percent above its best.
    progress : float
        Training stops when the mean training loss of a strip lies less than this many thousandths
        above the strip's least. With 0, this never stops it.
    patience : int
        Training stops after this many epochs without a new best validation loss. With 0, this never
        stops it.
    batch_rows : int
        The weights are updated after this many rows, rounded up to a multiple of 128. With 0, they
        are updated once in each epoch.
    early_stopping : bool
        Whether to stop early, which needs validation rows. Otherwise all `max_epochs` are run.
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
        """Make a schedule that stops early only after `patience` epochs without a gain.

        Parameters
        ----------
        max_epochs, patience, strip, batch_rows : int
            These are as for `Schedule`.

        Returns
        -------
        Schedule
            The schedule, with its other criteria switched off.
        """
        return cls(max_epochs, 0, strip, inf, 0.0, patience, batch_rows)


@dataclass(frozen=True)
class Rprop:
    """The rule by which a growing sub-network learns with resilient backpropagation (RPROP).

    Parameters
    ----------
    first_step, least_step, most_step, l2 : float
        These are as for `Rprop_Link`.
    """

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
    """The rule by which a growing sub-network learns with Adam.

    Parameters
    ----------
    rate, decay, l1 : float
        These are as for `Adam_Link`.
    output_share : float
        The links into the outputs learn at this share of the rate.
    rate_schedule : str
        The shape of a `RateSchedule` that spans the most epochs of each training: "constant",
        "linear", "cosine" or "exponential". A rate that falls is first warmed up, for a twentieth
        of the epochs.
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
    """The rule by which a growing sub-network learns with Muon, and its outputs with Adam.

    Parameters
    ----------
    rate, l1 : float
        These are as for `Muon_Link`, and apply to the links into hidden units.
    decay, averaged : float
        These are as for `Adam_Link`, and apply to all links.
    output_rate : float
        The learning rate of the links into the outputs.
    rate_schedule : str
        This is as for `Adam`.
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
    """How a sub-network grows. The defaults are those of the thesis recipe.

    Direct links from the inputs to the outputs are trained first. Each round then trains a pool of
    candidates with hidden units, and installs the one with the lowest validation loss.

    Parameters
    ----------
    activation : str
        The activation of the hidden units: "logistic", "tanh", "relu" or "linear".
    candidates : int
        The number of candidates in each round.
    units : int
        The number of hidden units of each candidate.
    rounds : int
        The most rounds. With 0, there are only direct links.
    joint : bool
        Whether the direct links are trained together with the hidden units, and not before them.
    spread : float
        The first weights into hidden units are uniform within plus and minus this number.
    by_fan_in : bool
        If true, those weights instead have the deviation `spread` / √inputs.
    output_spread : float
        The first weights into the outputs are uniform within plus and minus this number.
    rule : Rprop, Adam or Muon
        How the links learn.
    schedule : Schedule
        How long each candidate trains. It always stops early.
    good_enough : float
        Growth stops when the validation loss is under this.
    least_progress : float
        Growth stops when a round cuts the training loss by less than this fraction, and the
        validation loss rises.
    least_gain : float
        The size that is kept is the last one that cut the best validation loss by more than this
        fraction, which is at least 0 and under 1.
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
    """What the outputs of a growing sub-network mean, and how they are judged.

    Parameters
    ----------
    activation, loss
        These are as for `BP_Output_Node`, so the loss is a name or a function of your own.
    error_scale : tuple of float, optional
        For regression, a factor for each output that brings its target to a range of 1, on which
        the error E is defined. Leave it out for classification, whose error is the percentage of
        wrong answers.
    quantiles : tuple of float
        For the loss "quantile", the quantile that each output learns, between 0 and 1.
    multilabel : bool
        Whether each output is a yes or no of its own, and not one of several classes.
    """

    activation: str = "logistic"
    loss: str | OwnLoss = "squared"
    error_scale: tuple[float, ...] | None = None
    quantiles: tuple[float, ...] = ()
    multilabel: bool = False


class Outcome(NamedTuple):
    """How one candidate's training ended, as `Trainer.train` reports it.

    Parameters
    ----------
    validation_loss : float or None
        The best validation loss. It is None without early stopping.
    best_epoch : int
        The epoch whose weights were kept.
    epochs : int
        The number of epochs that were run.
    reason : str
        Why it ended: "epoch limit", "generalisation loss", "no progress", "no gain" (its patience
        ran out) or "diverged". `Schedule` describes the criteria.
    """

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
    """What one phase of a sub-network's growth cost.

    Parameters
    ----------
    seconds : float
        The time that it took.
    epochs : int
        The epochs that were run, summed over the candidates.
    candidates : int
        The number of candidates that were trained.
    """

    seconds: float
    epochs: int
    candidates: int


class Report(NamedTuple):
    """How a sub-network grew.

    Parameters
    ----------
    train_loss, validation_loss : float
        The losses at the size that was kept.
    reason : str
        Why the growth ended: "unit limit", "good enough" or "no gain". `Growth` describes the
        criteria.
    direct, pool : Effort
        The cost of training the direct links alone, and that of the rounds of candidates.
    """

    train_loss: float
    validation_loss: float
    reason: str
    direct: Effort
    pool: Effort
