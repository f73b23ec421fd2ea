"""Which member trained on which row, so that no such row validates that member's addition."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ialcore.core.columns import Columns
from ialcore.data.packing import Source
from ialcore.data.splitting import Indices, Roles

MIX = np.uint64(0x9E3779B97F4A7C15)


def fingerprints(sources: Sequence[Source], n_columns: int) -> NDArray[np.uint64]:
    """A hash of each row's first columns and its target."""
    return np.concatenate([Columns(x).fingerprints(n_columns, Columns(y)) for x, y in sources])


def numbered(hashes: NDArray[np.uint64]) -> pd.Index:
    """Equal rows are interchangeable, so the k-th of them now stands for the k-th of them then."""
    index = pd.Index(hashes)
    if index.is_unique:
        return index
    occurrence = pd.Series(hashes).groupby(hashes, sort=False).cumcount().to_numpy(np.uint64)
    return pd.Index(hashes + occurrence * MIX)


class Ledger(NamedTuple):
    rows: NDArray[np.uint64]
    roles: Roles

    def find(self, hashes: NDArray[np.uint64]) -> Indices:
        """Each row's place in the ledger, or -1."""
        if np.array_equal(hashes, self.rows):
            return np.arange(len(hashes))
        return np.asarray(numbered(self.rows).get_indexer(numbered(hashes)))
