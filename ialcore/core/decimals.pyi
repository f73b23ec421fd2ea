import numpy as np
from numpy.typing import NDArray

def read_decimals(
    offsets: NDArray[np.int32] | NDArray[np.int64],
    text: NDArray[np.uint8],
    mark: int,
    out: NDArray[np.float64],
) -> None: ...
def is_zero_padded(
    offsets: NDArray[np.int32] | NDArray[np.int64], text: NDArray[np.uint8]
) -> bool: ...
