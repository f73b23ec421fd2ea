"""The forms in which orders, runs, stages and curves are stored."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

FIGURES = ["validation_loss", "validation_error", "test_error"]
EFFORTS = ["seconds", "epochs", "candidates"]
COSTS = ["units", *(f"{phase}_{what}" for phase in ("direct", "pool") for what in EFFORTS)]
UNDEFINED = "undefined"  # a metric that has no value, unlike one that was never measured


def is_count(name: str) -> bool:
    return name in COSTS and not name.endswith("seconds")


STAGE = np.dtype(
    [("path", "<i8"), ("stage", "<i4"), ("gain", "<f8")]
    + [(name, "<i4" if is_count(name) else "<f8") for name in FIGURES + COSTS]
)
EPOCH = np.dtype(
    [(name, "<i4") for name in ("member", "stage", "round", "epoch")]
    + [("train_loss", "<f8"), ("validation_loss", "<f8"), ("best", "?"), ("kept", "?")]
)


def order_text(order: Iterable[int]) -> str:
    return " ".join(map(str, order))


def order_matrix(texts: Sequence[str], n_groups: int) -> NDArray[np.int32]:
    return np.fromstring(" ".join(texts), np.int32, sep=" ").reshape(len(texts), n_groups)


def stage_paths(orders: NDArray[np.int32], at_a_time: int) -> NDArray[np.int64]:
    """[orders, stages]: a 63-bit name for the prefix that each stage completes."""
    n_groups = orders.shape[1]
    paths = np.empty((len(orders), -(-n_groups // at_a_time)), np.int64)
    path: np.ndarray = np.zeros(len(orders), np.uint64)
    for place in range(n_groups):
        path = (path + orders[:, place].astype(np.uint64) + 1) * 0x1E3779B97F4A7C15 & (2**63 - 1)
        path ^= path >> 29
        paths[:, place // at_a_time] = path
    return paths
