from collections.abc import Callable
from typing import Final, Self, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ialcore.core.network import Network
from ialcore.core.settings import Outcome, Schedule
from ialcore.core.table import Data, Rows
from ialcore.core.watch import Watch

REASONS: tuple[str, ...]

@final
class Trainer:
    def __new__(
        cls,
        network: Network,
        data: Data | None = None,
        *,
        seed: int | tuple[int, ...] = 0,
        watch: Watch | None = None,
        on_review: Callable[[int, float], object] | None = None,
        level: str | None = None,
    ) -> Self: ...
    network: Final[Network]
    data: Final[Data | None]
    weights: Final[NDArray[np.float64]]
    def copy(self) -> Trainer: ...
    def step(
        self,
        X: ArrayLike,
        Y: ArrayLike,
        weights: ArrayLike | None = None,
        *,
        rows: ArrayLike | None = None,
    ) -> float: ...
    def train(self, schedule: Schedule | int) -> list[Outcome]: ...
    def loss(self, rows: Rows | None = None) -> list[float]: ...
    def gradient(self, weights: ArrayLike | None = None) -> tuple[float, NDArray[np.float64]]: ...
