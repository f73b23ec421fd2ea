"""Looking into a trained model: its stages, its typical inputs, and what each column learned."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ialcore.core import TILE_ROWS
from ialcore.core.columns import Columns
from ialcore.data.encoding import decoded
from ialcore.data.kinds import Category
from ialcore.data.packing import Packed
from ialcore.model.history import StageRecord
from ialcore.model.versions import Model

QUANTILES, ROWS_PER_QUANTILE = 256, 5
MARGINAL_CELLS = 2**19  # the sample that they are taken from
MOST_LEVELS_SHOWN = 1000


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
    owners = np.searchsorted(model.schema.read, model.schema.codes["column"])
    draws = np.tile(np.arange(n_rows)[:, None], len(model.schema.read))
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


def feature_effect(model: Model, column: int) -> tuple[np.ndarray, NDArray[np.float32]]:
    """A column's values or categories, and what its stage adds to each output's net input there.

    Other inputs that the stage reads are held at their mean, and a date's cycles at 0. Each curve
    is centred on 0.
    """
    schema = model.schema
    inputs = schema.inputs[column]
    kind = schema.kinds[column]
    position = next(k for k, group in enumerate(model.groups) if column in group.columns)
    blocks = model.stages[position].blocks
    if kind.set_aside or not blocks:
        label = "(set aside)" if kind.set_aside else "(left out)"
        return np.array([label], dtype=object), np.zeros((1, len(model.target.codes)), np.float32)
    codes = schema.codes[inputs.start : inputs.stop].copy()
    typical = typical_inputs(model, TILE_ROWS, 0)
    if isinstance(kind, Category):
        codes["column"] = 0
        levels = np.arange(min(len(kind.levels), MOST_LEVELS_SHOWN))
        values = np.array(kind.levels[: len(levels)], dtype=object)
        own = Columns([levels]).encode(codes, lookups=schema.lookups[None]).unpack()
    else:
        encoded = np.unique(typical[:, inputs.start]).astype(float)
        if len(encoded) > 10:
            encoded = np.linspace(encoded[1], encoded[-2], 100)
        values = decoded(encoded, codes[0])
        own = encoded[:, None].astype(np.float32)
    rows = np.tile(typical.mean(axis=0), (len(values), 1))
    rows[:, inputs] = 0
    rows[:, inputs.start : inputs.start + own.shape[1]] = own
    net = model.mean(model.network_of(blocks).run(rows))
    return values, net - net.mean(axis=0)
