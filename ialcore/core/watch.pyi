from typing import Final, Self, final

from ialcore.core.settings import TrainingCurve

class Cancelled(Exception): ...

@final
class Watch:
    def __new__(
        cls, seconds: float | None = None, *, curves: list[TrainingCurve] | None = None
    ) -> Self: ...
    curves: Final[list[TrainingCurve] | None]
    cancelled: Final[bool]
    def cancel(self) -> None: ...
