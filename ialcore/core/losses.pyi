from typing import Final

from typing_extensions import disjoint_base

@disjoint_base
class Loss:
    activations: Final[tuple[str, ...]]
    slope: Final[float]
    def unit(self, outputs: int) -> float: ...

def find_loss(loss: str, quantiles: tuple[float, ...] = ()) -> Loss: ...
