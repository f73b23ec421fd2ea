"""Shapley values of many columns, by Deep SHAP (Lundberg and Lee 2017).

The difference between a row's net input and a reference row's is passed back through the blocks by
DeepLIFT's rescale rule (Shrikumar et al. 2017): a unit's multiplier is the change of its value over
that of its net input. The mean over many references comes close to the Shapley values.
"""

import numpy as np

from ialcore.data.losses import Floats
from ialcore.model.blocks import BIAS, Block, Read, Values
from ialcore.model.tracing import Trace
from ialcore.model.version import Version

CHUNK_CELLS = 2**17  # of multipliers for one block at a time, which stay in the cache


class DeepShap:
    """Multipliers have the shape [rows, outputs, references, units]."""

    def __init__(self, version: Version, references: Values) -> None:
        self.version = version
        self.blocks = [block for block in version.answering.values() if block.knots is None]
        self.reference = Trace(version.answering, version.schema, references)

    def through(self, block: Block, multipliers: Values, trace: Trace, rows: slice) -> Values:
        """From those of the block's values to those of its net input."""
        if block.activation == "linear":
            return multipliers
        name = block.name
        change = trace.values[name][rows, None] - self.reference.values[name]
        cause = trace.nets[name][rows, None] - self.reference.nets[name]
        if block.activation == "softmax":  # all units share the change of their common divisor
            logs = [np.log(np.maximum(t.values[name], 1e-30)) for t in (trace, self.reference)]
            steps = logs[0][rows, None] - logs[1]
            slopes = np.where(
                np.abs(steps) > 1e-4, change / (steps + 1e-30), self.reference.values[name]
            )
            shares = (slopes / slopes.sum(axis=2, keepdims=True))[:, None]
            multipliers = multipliers - (multipliers * shares).sum(axis=3, keepdims=True)
            return multipliers * slopes[:, None]
        cause += 1e-30
        change /= cause
        return multipliers * change[:, None]

    def parts(self, inputs: Values) -> Floats:
        """[rows, outputs, columns]"""
        version = self.version
        trace = Trace(version.answering, version.schema, inputs)
        n_outputs = len(version.target.codes)
        by_unit = {
            read: np.zeros((len(inputs), n_outputs, len(owners)), np.float32)
            for read, owners in trace.owners.items()
        }
        n_references = len(self.reference.values[BIAS])
        widest = max(values.shape[1] for values in trace.values.values())
        size = max(1, CHUNK_CELLS // (n_outputs * n_references * widest))
        start = np.eye(n_outputs, dtype=np.float32)[None, :, None] * np.float32(
            version.share / n_references
        )
        for rows in (slice(k, k + size) for k in range(0, len(inputs), size)):
            pending: dict[Read, Values] = dict.fromkeys(version.outputs, start)
            for block in reversed(self.blocks):
                multipliers = self.through(block, pending.pop(block.name), trace, rows)
                for read, weights in trace.terms(block):
                    if read == BIAS:
                        continue
                    passed = multipliers
                    if weights is not None:
                        flat = multipliers.reshape(-1, weights.shape[1]) @ weights.T
                        passed = flat.reshape(*multipliers.shape[:3], -1)
                    if read in by_unit:
                        change = trace.values[read][rows, None] - self.reference.values[read]
                        by_unit[read][rows] += np.einsum("nork,nrk->nok", passed, change)
                    else:
                        pending[read] = pending[read] + passed if read in pending else passed
        parts = np.zeros((len(version.schema.kinds), len(inputs), n_outputs))
        for read, units in by_unit.items():
            np.add.at(parts, trace.owners[read], units.transpose(2, 0, 1))
        return parts.transpose(1, 2, 0)
