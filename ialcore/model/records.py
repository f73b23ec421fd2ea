"""The figures that a model keeps of how it learned."""

from math import nan
from typing import NamedTuple

import pandas as pd


class Score(NamedTuple):
    """On the validation rows; NaN without any. `in_units` has a regression's figures by output."""

    loss: float = nan
    error: float = nan
    in_units: tuple[tuple[float, ...], ...] = ()


class StageRecord(NamedTuple):
    """One group's stage of the chain, over all members. `blocks` has each member's."""

    blocks: tuple[str, ...]
    group: str
    units: int
    epochs: int
    candidates: int
    train_loss: float
    validation_loss: float
    validation_error: float
    stop_reason: str
    seconds: float


class SolverRun(NamedTuple):
    solver: str
    epochs: int
    reason: str


class GroupVerdict(NamedTuple):
    """The `gain` is in validation loss, given the other new groups."""

    group: str
    accepted: bool
    gain: float = nan
    interval: tuple[float, float] = (nan, nan)


class Verdict(NamedTuple):
    """How a step did on its own held-out rows. A figure that was not measured is NaN.

    `columns` were offered, were dropped, or in an update gained inputs. An addition's `gain` is
    over its trial with other rows' values in them, whose loss is `control_loss`. That of other
    steps is over the model before.
    """

    columns: tuple[str, ...]
    accepted: bool
    gain: float = nan
    interval: tuple[float, float] = (nan, nan)
    loss_before: float = nan
    loss: float = nan
    control_loss: float = nan
    n_rows: int = 0
    error_before: float = nan
    error: float = nan
    groups: tuple[GroupVerdict, ...] = ()

    def between(self, before: Score, after: Score) -> "Verdict":
        return self._replace(
            loss_before=before.loss, error_before=before.error, loss=after.loss, error=after.error
        )

    @property
    def verdicts(self) -> pd.DataFrame:
        """A row for each group of an addition: `accepted`, `gain` and `interval`."""
        return pd.DataFrame(self.groups, columns=GroupVerdict._fields).set_index("group")
