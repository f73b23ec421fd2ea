"""Each column's part in each row's answer, by Deep SHAP (Lundberg and Lee 2017).

The difference between a row's net input and a reference row's is passed back through the blocks by
DeepLIFT's rescale rule (Shrikumar et al. 2017): a unit's multiplier is the change of its value over
that of its net input. The mean over many references comes close to the Shapley values.
"""

import numpy as np
import pandas as pd

from ialcore.core.columns import Columns
from ialcore.data.encoding import Numbers, decoded, some_numbers
from ialcore.data.frames import Frame, check_size
from ialcore.data.losses import Floats, Poisson
from ialcore.data.targets import NumberTarget, Target
from ialcore.model.blocks import BIAS, Block, Read, Values
from ialcore.model.inspection import output_labels
from ialcore.model.tracing import Trace
from ialcore.model.typical import spread_over
from ialcore.model.version import Version

BASE = "(base)"
REFERENCES, REFERENCES_IF_WIDE, WIDE = 64, 32, 100  # inputs
CHUNK_CELLS = 2**17  # of multipliers for one block at a time, which stay in the cache
TRACED_ROWS = 1024


class Explainer:
    """Multipliers have the shape [rows, outputs, references, units]."""

    def __init__(self, version: Version, references: Values) -> None:
        self.version = version
        self.blocks = [block for block in version.answering.values() if block.knots is None]
        self.reference = Trace(version.answering, version.schema, references)
        nets = [self.reference.nets[name].mean(axis=0) for name in version.outputs]
        self.base = version.share * np.sum(nets, axis=0) + version.damping.offset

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


def net_parts(version: Version, numbers: Numbers, background: Numbers | None) -> Floats:
    """[rows, outputs, columns and then the base], which add up to the net input."""
    schema = version.schema
    if background is None:
        assert version.typical is not None
        count = REFERENCES if len(version.inputs_read) <= WIDE else REFERENCES_IF_WIDE
        references = spread_over(version.typical, min(count, len(version.typical)))
    else:
        references = schema.encode(Columns(background)).unpack()
    explainer = Explainer(version, references)
    columns = Columns(numbers)
    parts = np.empty((columns.n_rows, len(version.target.codes), len(schema.kinds) + 1))
    parts[..., -1] = explainer.base
    for rows in np.array_split(np.arange(columns.n_rows), -(-columns.n_rows // TRACED_ROWS)):
        parts[rows, :, :-1] = explainer.parts(schema.encode(columns, rows).unpack())
    if version.earlier and (passed := version.passed_on(numbers)):
        places = version.places_of(version.earlier)
        if background is not None:
            background = some_numbers(background, np.arange(len(references)), places)
        own = np.zeros_like(parts[passed[0]])
        own[..., [*places, -1]] = net_parts(version.earlier, passed[1], background)
        parts[passed[0]] = own
    return parts


def in_target_units(parts: Floats, target: Target) -> Floats:
    """A number's parts add up to its prediction, or to the logarithm of a Poisson mean."""
    if not isinstance(target, NumberTarget):
        return parts
    if isinstance(target.loss, Poisson):
        parts[..., -1] += np.log(target.unscaling[0])
        return parts
    net = parts.sum(axis=2)
    if quantiles := target.loss.quantiles:  # as they are sorted
        order = net.argsort(axis=1)[:, np.argsort(np.argsort(quantiles))]
        parts = np.take_along_axis(parts, order[..., None], axis=1)
        net = parts.sum(axis=2)
    # The rescale rule once more, through whatever lies between the net input and y's own scale.
    base = parts[..., -1]
    cause = np.where(np.abs(net - base) > 1e-6, net - base, 1e-6)
    if quantiles:
        low, high = (decoded(each, target.codes[0]) for each in (base, base + cause))
    else:
        low, high = (target.outputs(each) for each in (base, base + cause))
    parts *= ((high - low) / cause)[..., None]
    parts[..., -1] = low
    return parts


def explanation_table(version: Version, frame: Frame, background: Frame | None) -> pd.DataFrame:
    check_size(frame.n_rows * len(version.target.codes), frame.n_columns)
    convert = version.schema.convert
    parts = net_parts(version, convert(frame), None if background is None else convert(background))
    parts = in_target_units(parts, version.target)
    names = pd.Index([*version.schema.names, BASE])
    if parts.shape[1] > 1:
        names = pd.MultiIndex.from_product(
            [output_labels(version.target), names], names=["output", "part"]
        )
    return pd.DataFrame(parts.reshape(len(parts), -1), columns=names, copy=False)
