"""Looking into a trained model: its stages, its columns' importance, and what each one learned."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ialcore.core import TILE_ROWS, pack
from ialcore.data.groups import Group
from ialcore.data.targets import logistic
from ialcore.model import Model

STAGE_COLUMNS = [
    *("group", "units", "epochs", "candidates"),
    *("train_loss", "validation_loss", "validation_error", "stop_reason", "seconds"),
]
PROBE_CELLS = 2**19  # rows times columns; more rows than this allows are not worth their time


def staged_groups(model: Model) -> list[Group]:
    return [group for layer in model.layers for group in layer.groups[: len(layer.stage_scores)]]


def stage_table(model: Model) -> pd.DataFrame:
    scores = [score for layer in model.layers for score in layer.stage_scores]
    rows = []
    for position, (group, score) in enumerate(zip(staged_groups(model), scores, strict=True)):
        grown = [member.stages[position].subnetwork for member in model.members]
        efforts = [effort for each in grown for effort in (each.report.direct, each.report.pool)]
        seconds, epochs, candidates = map(sum, zip(*efforts, strict=True))
        units = sum(each.n_units for each in grown)
        train_loss = np.mean([each.report.train_loss for each in grown])
        reason = Counter(each.report.reason for each in grown).most_common(1)[0][0]
        rows.append((group.name, units, epochs, candidates, train_loss, *score, reason, seconds))
    return pd.DataFrame(rows, columns=STAGE_COLUMNS, index=pd.RangeIndex(1, len(rows) + 1))


def typical_inputs(model: Model, n_rows: int, seed: int) -> NDArray[np.float32]:
    """Rows whose columns are drawn, each on its own, from the values kept in training."""
    owners = model.encoding.codes["column"]
    draws = np.tile(np.arange(n_rows)[:, None], len(model.encoding.names))
    draws = np.random.default_rng(seed).permuted(draws, axis=0)[:, owners]
    blocks, start = [], 0
    for layer in model.layers:
        n_values, width = layer.marginals.shape
        rows = draws[:, start : start + width] * (n_values - 1) / (n_rows - 1)
        blocks.append(np.take_along_axis(layer.marginals, rows.round().astype(int), axis=0))
        start += width
    return np.hstack(blocks)


def importances(model: Model) -> NDArray[np.float64]:
    """Sobol's total effects: the mean squared change of the outputs when one column is redrawn."""
    n_rows = TILE_ROWS * int(
        np.clip(PROBE_CELLS // TILE_ROWS // len(model.encoding.codes) ** 2, 1, 8)
    )
    table, other = (pack(typical_inputs(model, n_rows, seed)) for seed in (0, 1))

    def outputs() -> NDArray[Any]:
        net = model.mean(model.network.run(table))
        if model.target.classes is not None:
            return model.target.probabilities(net)
        return logistic(net) if model.target.objective.activation == "logistic" else net

    before, effects = outputs(), np.zeros(len(model.encoding.names))
    for column, inputs in enumerate(model.encoding.inputs):
        own = slice(inputs.start, inputs.stop)
        kept = table.tiles[:, own].copy()
        table.tiles[:, own] = other.tiles[:, own]
        effects[column] = np.square(outputs() - before, dtype=float).sum()
        table.tiles[:, own] = kept
    return effects / (effects.sum() or 1)


def feature_effect(model: Model, column: int) -> tuple[NDArray[Any], NDArray[np.float32]]:
    """A column's values or categories, and what its stage adds to each output's net input there.

    Other inputs that the stage reads are held at their mean. Each curve is centred on 0.
    """
    encoding = model.encoding
    inputs, known = encoding.inputs[column], encoding.categories[column]
    code = encoding.codes[inputs.start]
    typical = typical_inputs(model, TILE_ROWS, 0)
    values: NDArray[Any]
    if known is None:
        encoded = np.unique(typical[:, inputs.start]).astype(float)
        if len(encoded) > 10:
            encoded = np.linspace(encoded[1], encoded[-2], 100)
        plain = encoded / np.sqrt(1 - (encoded / code["clip"]) ** 2) if code["clip"] else encoded
        if code["gain"]:
            plain = np.sinh((plain - code["shift"]) / code["gain"])
        values, own = plain / (code["scale"] or 1) + code["offset"], encoded[:, None]
    else:
        values = np.array(known or ["(set aside)"], dtype=object)
        own = np.eye(len(values)) * code["scale"] * bool(known)
    rows = np.tile(typical.mean(axis=0), (len(values), 1))
    rows[:, inputs] = 0
    rows[:, inputs.start : inputs.start + own.shape[1]] = own

    position = next(i for i, group in enumerate(staged_groups(model)) if column in group.columns)
    net = model.mean(model.stage_network(position).run(rows))
    return values, net - net.mean(axis=0)
