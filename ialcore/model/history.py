"""What a model records of each step: the version that it gave, and how that was learned."""

from math import nan
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ialcore.data.groups import Group


class Score(NamedTuple):
    """On the validation rows; NaN without any."""

    loss: float = nan
    error: float = nan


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


class Version(NamedTuple):
    """It reads the first `n_columns` columns. `groups`, `stages` and `marginals` are what it adds
    to the version before it.
    """

    n_columns: int
    members: tuple[tuple[str, ...], ...]  # for each, the blocks whose sum is its net input
    score: Score
    groups: tuple[Group, ...] = ()  # in the order in which they entered
    stages: tuple[StageRecord, ...] = ()
    marginals: NDArray[np.float32] | None = None  # [quantiles, inputs], each column's on its own


class Addition(NamedTuple):
    """The verdict on new columns: the `gain` in validation loss over a control that had them
    shuffled, and its interval. Without a verdict, the figures that need the control are NaN."""

    columns: tuple[str, ...]
    accepted: bool
    gain: float
    interval: tuple[float, float]
    loss_before: float
    loss: float
    control_loss: float
    n_rows: int


class Step(NamedTuple):
    """One call that trained. A rejected addition gives no version."""

    action: Literal["fit", "add"]
    version: Version | None
    addition: Addition | None = None
    runs: tuple[SolverRun, ...] = ()
    train_loss: float = nan
