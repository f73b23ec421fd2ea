"""Which member trained on which row, so that no such row validates that member's addition."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ialcore.core.columns import Columns
from ialcore.data.encoding import Encoding
from ialcore.data.packing import Source
from ialcore.data.splitting import Indices, Roles

MIX = np.uint64(0x9E3779B97F4A7C15)


def fingerprints(sources: Sequence[Source], encoding: Encoding) -> NDArray[np.uint64]:
    """[2, rows]: an exact and a coarse hash of each row's columns that the encoding reads."""
    parts = [Columns(x).fingerprints(encoding.codes, Columns(y)) for x, y in sources]
    return np.concatenate(parts, axis=1)


def numbered(hashes: NDArray[np.uint64]) -> pd.Index:
    """Equal rows are interchangeable, so the k-th of them now stands for the k-th of them then."""
    index = pd.Index(hashes)
    if index.is_unique:
        return index
    occurrence = pd.Series(hashes).groupby(hashes, sort=False).cumcount().to_numpy(np.uint64)
    return pd.Index(hashes + occurrence * MIX)


def places_in(known: NDArray[np.uint64], hashes: NDArray[np.uint64]) -> Indices:
    if np.array_equal(hashes, known):
        return np.arange(len(hashes))
    return np.asarray(numbered(known).get_indexer(numbered(hashes)))


class Ledger(NamedTuple):
    exact: NDArray[np.uint64]
    coarse: NDArray[np.uint64]
    roles: Roles

    @classmethod
    def of(cls, sources: Sequence[Source], encoding: Encoding, roles: Roles) -> "Ledger":
        hashes = fingerprints(sources, encoding)
        return cls(hashes[0], hashes[1], roles)

    def find(self, hashes: NDArray[np.uint64], coarsely: bool) -> Indices:
        """Each row's place in the ledger, or -1. `coarsely` pairs up what is left of both."""
        places = places_in(self.exact, hashes[0])
        left = np.flatnonzero(places < 0)
        if coarsely and len(left):
            free = np.setdiff1d(np.arange(len(self.exact)), places)
            places[left] = np.append(free, -1)[places_in(self.coarse[free], hashes[1, left])]
        return places
