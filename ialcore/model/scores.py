"""A regression's validation figures in the units of its target."""

from collections.abc import Callable, Iterable
from math import nan, sqrt

import numpy as np
import pandas as pd

from ialcore.core import Rows, Table
from ialcore.data.encoding import decoded
from ialcore.data.targets import ClassTarget, Target
from ialcore.model.records import Score


def with_units(
    score: Score, target: Target, targets: Table, answered: Iterable[tuple[Table, Rows | None]]
) -> Score:
    """`answered` has net inputs, each with the rows that validate it."""
    if isinstance(target, ClassTarget):
        return score
    parts = []
    for net, rows in answered:
        assert rows is not None
        weights = rows.weights.unpack()[:, 0]
        own = np.flatnonzero(weights)
        parts.append((net.unpack(own), targets.unpack(own), weights[own]))
    nets, encoded, weights = map(np.concatenate, zip(*parts, strict=True))
    shares = weights / weights.sum(dtype=float)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.asarray(np.einsum("r,ro->o", shares, values))

    answers = target.predictions(nets).reshape(len(nets), -1)
    if levels := np.array(target.loss.quantiles).tolist():
        misses = decoded(encoded.astype(float), target.codes[0]) - answers
        figures = [mean(misses * (levels - (misses < 0).astype(float)))]
    else:
        width, offset = target.unscaling
        true = encoded * width + offset
        squares = mean(np.square(true - answers))
        variance = mean(np.square(true - mean(true)))
        r2 = 1 - squares / np.where(np.ptp(true, axis=0) > 0, variance, nan)
        figures = [np.sqrt(squares), mean(np.abs(true - answers)), r2]
    return score._replace(in_units=tuple(map(tuple, np.transpose(figures).tolist())))


def score_table(score: Score, target: Target) -> pd.DataFrame:
    """NaN if there were no validation rows, or if the model's file is from before these figures."""
    quantiles = list(target.loss.quantiles)
    index = pd.Index(
        quantiles or range(len(target.codes)), name="quantile" if quantiles else "target"
    )
    columns = ["pinball_loss"] if quantiles else ["rmse", "mae", "r2"]
    return pd.DataFrame(list(score.in_units) or nan, index, columns)


def shown_error(target: Target) -> tuple[str, Callable[[float, float], float]]:
    """The name of the figure that shows progress, and how to get it from a loss and an error."""
    if isinstance(target, ClassTarget):
        return "error (% wrong)", lambda loss, error: error
    if target.loss.activation == "logistic":  # as the thesis recipe has it
        return "error (E)", lambda loss, error: error
    if target.loss.quantiles:
        return "pinball loss (standardised)", lambda loss, error: loss
    if len(target.codes) > 1:
        return "RMSE (% of each range)", lambda loss, error: 10 * sqrt(error)
    span = target.unscaling[0][0] / (target.error_scale[0] or 1)
    return "RMSE", lambda loss, error: span * sqrt(error / 100)
