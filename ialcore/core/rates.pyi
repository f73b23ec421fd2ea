from typing import Final, Self, final

SHAPES: tuple[str, ...]

@final
class RateSchedule:
    def __new__(
        cls,
        shape: str = "constant",
        epochs: float | None = None,
        *,
        warm_up: float = 0,
        floor: float = 0,
    ) -> Self: ...
    shape: Final[str]
    epochs: Final[float]
    warm_up: Final[float]
    floor: Final[float]
    def __call__(self, epoch: float) -> float: ...
