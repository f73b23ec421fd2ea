"""Looking into a trained model: its stages, its columns' importance, and what each one learned."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ialcore.core import TILE_ROWS, pack
from ialcore.data.kinds import Category, Measure
from ialcore.data.packing import Packed
from ialcore.data.targets import ClassTarget
from ialcore.model.history import StageRecord
from ialcore.model.versions import Model

QUANTILES, ROWS_PER_QUANTILE = 256, 5
MARGINAL_CELLS = 2**19  # the sample that they are taken from
PROBE_CELLS = 2**19  # rows times columns; more rows than this allows are not worth their time


def stage_table(model: Model) -> pd.DataFrame:
    index = pd.RangeIndex(1, len(model.stages) + 1)
    return pd.DataFrame(model.stages, index, list(StageRecord._fields)).drop(columns="blocks")


def marginals(packed: Packed, first_column: int = 0) -> NDArray[np.float32]:
    """Evenly spaced quantiles of each column, with its extremes, so that a rare flag is among them.

    They are far fewer than the rows, and columns are sorted apart, so no row can be read back.
    """
    schema = packed.schema
    first = schema.inputs[first_column].start
    values = packed.some_inputs(first, MARGINAL_CELLS // (len(schema.codes) - first))
    count = max(2, min(QUANTILES, values.shape[1], packed.roles.shape[1] // ROWS_PER_QUANTILE))
    ranks = np.arange(count) * (values.shape[1] - 1) // (count - 1)
    if len(values) == len(schema.names) - first_column:
        values.sort()
        return values.take(ranks, axis=1).T
    # A column's inputs stay together, sorted by a sum in which each counts differently.
    owners = schema.codes["column"][first:] - first_column
    starts = [inputs.start - first for inputs in schema.inputs[first_column:]]
    factors = np.arange(1, len(values) + 1, dtype=np.float32)[:, None]
    keys = np.add.reduceat(values * factors, starts)
    return np.take_along_axis(values, keys.argsort()[:, ranks][owners], axis=1).T


def typical_inputs(model: Model, n_rows: int, seed: int) -> NDArray[np.float32]:
    """Rows whose columns are drawn, each on its own, from the values kept in training."""
    owners = model.schema.codes["column"]
    draws = np.tile(np.arange(n_rows)[:, None], len(model.schema.names))
    draws = np.random.default_rng(seed).permuted(draws, axis=0)[:, owners]
    parts = []
    start = 0
    for quantiles in (version.marginals for version in model.versions):
        assert quantiles is not None
        n_values, width = quantiles.shape
        rows = draws[:, start : start + width] * (n_values - 1) / (n_rows - 1)
        parts.append(np.take_along_axis(quantiles, rows.round().astype(int), axis=0))
        start += width
    return np.hstack(parts)


def importances(model: Model) -> NDArray[np.float64]:
    """Sobol's total effects: the mean squared change of the outputs when one column is redrawn."""
    n_tiles = PROBE_CELLS // TILE_ROWS // len(model.schema.codes) ** 2
    n_rows = TILE_ROWS * min(max(n_tiles, 1), 8)
    table, other = (pack(typical_inputs(model, n_rows, seed)) for seed in (0, 1))

    def outputs() -> np.ndarray:
        net = model.mean(model.network.run(table))
        if isinstance(model.target, ClassTarget):
            return model.target.probabilities(net)
        return model.target.loss.outputs(net)

    before = outputs()
    effects = np.zeros(len(model.schema.names))
    for column, inputs in enumerate(model.schema.inputs):
        own = slice(inputs.start, inputs.stop)
        kept = table.tiles[:, own].copy()
        table.tiles[:, own] = other.tiles[:, own]
        effects[column] = np.square(outputs() - before, dtype=float).sum()
        table.tiles[:, own] = kept
    return effects / (effects.sum() or 1)


def feature_effect(model: Model, column: int) -> tuple[np.ndarray, NDArray[np.float32]]:
    """A column's values or categories, and what its stage adds to each output's net input there.

    Other inputs that the stage reads are held at their mean. Each curve is centred on 0.
    """
    inputs = model.schema.inputs[column]
    kind = model.schema.kinds[column]
    code = model.schema.codes[inputs.start]
    typical = typical_inputs(model, TILE_ROWS, 0)
    if isinstance(kind, Measure):
        encoded = np.unique(typical[:, inputs.start]).astype(float)
        if len(encoded) > 10:
            encoded = np.linspace(encoded[1], encoded[-2], 100)
        plain = encoded / np.sqrt(1 - (encoded / code["clip"]) ** 2) if code["clip"] else encoded
        if code["gain"]:
            plain = np.sinh((plain - code["shift"]) / code["gain"])
        values = plain / (code["scale"] or 1) + code["offset"]
        own = encoded[:, None]
    else:
        levels = kind.levels if isinstance(kind, Category) else ()
        values = np.array(levels or ["(set aside)"], dtype=object)
        own = np.eye(len(values)) * code["scale"] * bool(levels)
    rows = np.tile(typical.mean(axis=0), (len(values), 1))
    rows[:, inputs] = 0
    rows[:, inputs.start : inputs.start + own.shape[1]] = own

    position = next(k for k, group in enumerate(model.groups) if column in group.columns)
    net = model.mean(model.network_of(model.stages[position].blocks).run(rows))
    return values, net - net.mean(axis=0)
