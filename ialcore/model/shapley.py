"""Shapley values of a few columns, by sampling permutations (Štrumbelj and Kononenko 2014).

A row turns into a reference column by column, and each change of its net input is that column's.
"""

import numpy as np

from ialcore.core import pack
from ialcore.data.losses import Floats
from ialcore.model.blocks import Values
from ialcore.model.version import Version

PASSES, MOST_WALKS = 336, 128  # for each row: through the network, and from it to a reference


def walks_for(version: Version) -> int:
    return min(MOST_WALKS, PASSES // max(1, len(version.columns_read) - 1))


class PermutationShap:
    """Every second walk takes the columns in the reverse order. Few references take several."""

    def __init__(self, version: Version, references: Values) -> None:
        references = np.repeat(references, -(-walks_for(version) // len(references)), axis=0)
        self.version, self.references = version, references
        self.ends = version.run_encoded(references)
        random = np.random.default_rng(0)
        self.orders: list[np.ndarray] = []
        while len(self.orders) < len(references):
            order = random.permutation(version.columns_read)
            self.orders += [order, order[::-1]]

    def parts(self, inputs: Values) -> Floats:
        """[rows, outputs, columns]"""
        version = self.version
        rows = pack(inputs)
        start = version.run_encoded(rows)
        parts = np.zeros((len(version.schema.kinds), *start.shape))
        for reference, end, order in zip(self.references, self.ends, self.orders, strict=False):
            table, before = rows.copy(), start
            for column in order[:-1]:
                own = version.schema.inputs[column]
                table.tiles[:, own.start : own.stop] = reference[own, None]
                after = version.run_encoded(table)
                parts[column] += before - after
                before = after
            parts[order[-1]] += before - end
        return parts.transpose(1, 2, 0) / len(self.references)
