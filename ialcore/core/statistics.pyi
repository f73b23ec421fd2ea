import numpy as np
from numpy.typing import ArrayLike, NDArray

from ialcore.core.columns import Columns

def class_moments(
    columns: Columns, codes: NDArray[np.void], labels: ArrayLike, n_classes: int
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]: ...
def joint_counts(
    bins: NDArray[np.uint8], rows: NDArray[np.intp], labels: ArrayLike, n_labels: int
) -> NDArray[np.int64]: ...
