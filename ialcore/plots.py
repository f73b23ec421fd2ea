"""Pictures of a trained IAL model."""

from numbers import Integral
from typing import Any

import numpy as np

from ialcore.data.groups import position_of
from ialcore.drawing import colour, plain, shown_figure, tidy
from ialcore.ilia import VARIANTS
from ialcore.inspection import feature_effect, staged_groups
from ialcore.model import Model

MOST_LABELS = 40
MOST_PANELS = 12


def plot_stages(model: Model, ax: Any = None) -> Any:
    names = [plain(group.name, 18) for group in staged_groups(model)]
    errors = [score.error for layer in model.layers for score in layer.stage_scores]
    ax = ax or shown_figure(min(12, 4.5 + 0.2 * len(names)), 4).subplots()
    if names:
        ax.plot(range(1, len(names) + 1), errors, "o-", markersize=4, label="chain")
    if VARIANTS[model.variant].top:
        tops = [(layer.n_stages, layer.score.error) for layer in model.layers]
        ax.plot(*zip(*tops, strict=True), "D", color=colour(1), label="with its top")
    for count, layer in enumerate(model.layers[:-1]):
        ax.axvline(layer.n_stages + 0.5, color="0.6", ls=":", label=None if count else "addition")
    if len(names) <= MOST_LABELS:
        ax.set_xticks(range(1, len(names) + 1), names, rotation=45, ha="right")
    metric = "E" if model.target.classes is None else "% wrong"
    ax.set(xlabel="features, in the order learned", ylabel=f"validation error ({metric})")
    ax.set_title(f"{model.variant}, {plain(model.recipe.name)} recipe", loc="left")
    ax.legend(frameon=False)
    tidy(ax)
    return ax.figure


def output_names(model: Model) -> list[str]:
    classes, n_outputs = model.target.classes, len(model.target.codes)
    if classes is None:
        return [f"target {k + 1}" for k in range(n_outputs)]
    return [plain(label) for label in classes[-n_outputs:]]


def plot_features(model: Model, features: Any = None) -> Any:
    learned = [column for group in staged_groups(model) for column in group.columns]
    if not learned:
        raise ValueError("the batch variant has no sub-network for each feature")
    positions = {name: j for j, name in enumerate(model.encoding.names)}
    features = learned[:MOST_PANELS] if features is None else features
    features = [features] if isinstance(features, str | Integral) else features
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
        style = "o" if is_text else "o-" if len(values) <= 10 else "-"
        lines = [ax.plot(x, y, style, color=colour(k), ms=4)[0] for k, y in enumerate(effects.T)]
        if is_text and len(values) <= 16:
            ax.set_xticks(x, [plain(v, 12) for v in values], rotation=45, ha="right", fontsize=8)
        elif is_text:
            ax.set(xticks=[], xlabel=f"{len(values)} categories")
        ax.margins(x=0.15 if is_text else 0.05)
        ax.set_title(plain(model.encoding.names[column]), fontsize=10)
        tidy(ax)
    for ax in axes[len(columns) :]:
        ax.remove()
    towards = f" for {names[0]}" if len(names) == 1 and model.target.classes is not None else ""
    figure.supylabel(f"added to the net input{towards}", fontsize=10)
    if 1 < len(names) <= 20:
        figure.legend(lines, names, loc="outside right upper", frameon=False)
    return figure
