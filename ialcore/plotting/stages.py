"""Pictures of a trained IAL model."""

from collections.abc import Iterable
from itertools import accumulate
from typing import cast

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from ialcore.data.groups import ColumnList, position_of
from ialcore.data.kinds import Duration, Moment, TimeOfDay
from ialcore.data.targets import ClassTarget
from ialcore.model.inspection import feature_effect
from ialcore.model.versions import Model
from ialcore.plotting.canvas import Axes, Figure, colour, plain, shown_figure, tidy

MOST_LABELS = 40
MOST_PANELS = 12


def plot_stages(model: Model, ax: Axes | None = None) -> Figure:
    assert model.method is not None
    entered = [[stage for stage in version.stages if stage.blocks] for version in model.versions]
    names = [plain(stage.group, 18) for stages in entered for stage in stages]
    errors = [stage.validation_error for stages in entered for stage in stages]
    ends = list(accumulate(map(len, entered)))
    ax = ax or shown_figure(min(12, 4.5 + 0.2 * len(names)), 4).subplots()
    if names:
        ax.plot(range(1, len(names) + 1), errors, "o-", markersize=4, label="chain")
    if model.has_top:
        tops = [version.score.error for version in model.versions]
        ax.plot(ends, tops, "D", color=colour(1), label="with its top")
    for count, end in enumerate(ends[:-1]):
        ax.axvline(end + 0.5, color="0.6", ls=":", label=None if count else "addition")
    if len(names) <= MOST_LABELS:
        ax.set_xticks(range(1, len(names) + 1), names, rotation=45, ha="right")
    metric = "% wrong" if isinstance(model.target, ClassTarget) else "E"
    n_left_out = len(model.stages) - len(names)
    rest = f"; {n_left_out:,} more were left out" if n_left_out else ""
    ax.set(xlabel=f"features, in the order learned{rest}", ylabel=f"validation error ({metric})")
    ax.set_title(f"{model.method.variant}, {plain(model.method.recipe.name)} recipe", loc="left")
    ax.legend(frameon=False)
    tidy(ax)
    return cast(Figure, ax.figure)


def output_names(model: Model) -> list[str]:
    n_outputs = len(model.target.codes)
    if isinstance(model.target, ClassTarget):
        return [plain(label) for label in model.target.classes[-n_outputs:]]
    if quantiles := model.target.loss.quantiles:
        return [f"quantile {quantile:g}" for quantile in quantiles]
    return [f"target {k + 1}" for k in range(n_outputs)]


def plot_features(model: Model, features: ColumnList | int | None = None) -> Figure:
    if not model.stages:
        raise ValueError("the batch variant has no sub-network for each feature")
    if features is None:
        features = [column for group in model.groups for column in group.columns][:MOST_PANELS]
    elif isinstance(features, str) or not isinstance(features, Iterable):
        features = [features]
    positions = {name: j for j, name in enumerate(model.header.names)}
    columns = [position_of(feature, positions) for feature in features]
    if not columns:
        raise ValueError("no features to plot")
    across = min(4, len(columns))
    down = -(-len(columns) // across)
    figure = shown_figure(1.5 + 2.7 * across, 0.6 + 2.4 * down)
    axes = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    names = output_names(model)
    for ax, column in zip(axes, columns, strict=False):
        values, effects = feature_effect(model, column)
        is_text = values.dtype == object
        x = np.arange(len(values)) if is_text else values
        if isinstance(model.kinds[column], Moment):
            x = Moment().typed(values)
            ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=5))
            ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        elif isinstance(model.kinds[column], TimeOfDay | Duration):
            x = values / 3600
            ax.set_xlabel("hours")
        style = "o" if is_text else "o-" if len(values) <= 10 else "-"
        lines = [ax.plot(x, y, style, color=colour(k), ms=4)[0] for k, y in enumerate(effects.T)]
        if is_text and len(values) <= 16:
            ax.set_xticks(x, [plain(v, 12) for v in values], rotation=45, ha="right", fontsize=8)
        elif is_text:
            ax.set(xticks=[], xlabel=f"{len(values)} categories")
        ax.margins(x=0.15 if is_text else 0.05)
        ax.set_title(plain(model.header.names[column]), fontsize=10)
        tidy(ax)
    for ax in axes[len(columns) :]:
        ax.remove()
    towards = (
        f" for {names[0]}" if len(names) == 1 and isinstance(model.target, ClassTarget) else ""
    )
    figure.supylabel(f"added to the net input{towards}", fontsize=10)
    if 1 < len(names) <= 20:
        figure.legend(lines, names, loc="outside right upper", frameon=False)
    return figure
