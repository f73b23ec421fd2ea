import numpy as np
from numpy.typing import ArrayLike, NDArray

from ialcore.core.columns import Columns
from ialcore.core.settings import Objective
from ialcore.core.table import Rows, Table

def activated(net: Table, activation: str) -> Table: ...
def assess(net: Table, targets: Table, rows: Rows, objective: Objective) -> tuple[float, float]: ...
def class_moments(
    columns: Columns, codes: NDArray[np.void], labels: ArrayLike, n_classes: int
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]: ...
def joint_counts(
    bins: NDArray[np.uint8], rows: NDArray[np.intp], labels: ArrayLike, n_labels: int
) -> NDArray[np.int64]: ...
