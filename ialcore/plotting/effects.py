"""What a trained IAL model does with each column."""

from collections.abc import Iterable

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from ialcore.data.groups import ColumnList, position_of
from ialcore.data.kinds import Duration, Moment, TimeOfDay
from ialcore.data.targets import ClassTarget, Target
from ialcore.model.inspection import output_labels, partial_dependence
from ialcore.model.version import Version
from ialcore.plotting.canvas import Figure, colour, inches, plain, shown_figure, tidy

MOST_PANELS = 12
MOST_NAMED = 16  # levels on an axis
MOST_IN_LEGEND = 20


def output_names(target: Target) -> list[str]:
    labels = output_labels(target)
    if isinstance(target, ClassTarget):
        return list(map(plain, labels))
    if target.loss.quantiles:
        return [f"quantile {label:g}" for label in labels]
    return [f"target {k + 1}" for k in range(len(labels))]


def plot_features(version: Version, features: ColumnList | int | None = None) -> Figure:
    if features is None:
        features = [column for group in version.groups for column in group.columns][:MOST_PANELS]
    elif isinstance(features, str) or not isinstance(features, Iterable):
        features = [features]
    positions = {name: j for j, name in enumerate(version.schema.names)}
    columns = [position_of(feature, positions) for feature in features]
    if not columns:
        raise ValueError("no features to plot")
    across = min(4, len(columns))
    down = -(-len(columns) // across)
    names = output_names(version.target)
    has_legend = 1 < len(names) <= MOST_IN_LEGEND
    kinds = [version.schema.kinds[column] for column in columns]
    levels = [getattr(kind, "levels", ()) for kind in kinds]
    room = inches((plain(x) for own in levels if len(own) <= MOST_NAMED for x in own), 8)
    height = max(0.6 + (2.6 + room) * down, 0.3 + 0.23 * len(names) * has_legend)
    figure = shown_figure(1.5 + 2.7 * across + has_legend * inches(names), height)
    axes = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    for ax, column in zip(axes, columns, strict=False):
        values, effects = partial_dependence(version, column)
        is_text = values.dtype == object
        x = np.arange(len(values)) if is_text else values
        if isinstance(version.schema.kinds[column], Moment):
            x = Moment().typed(values)
            ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=5))
            ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        elif isinstance(version.schema.kinds[column], TimeOfDay | Duration):
            x = values / 3600
            ax.set_xlabel("hours")
        elif not is_text:
            ax.locator_params("x", nbins=4)
        style = "o" if is_text else "o-" if len(values) <= 10 else "-"
        lines = [ax.plot(x, y, style, color=colour(k), ms=4)[0] for k, y in enumerate(effects.T)]
        if is_text and len(values) <= MOST_NAMED:
            labels = list(map(plain, values))
            fits = (inches(labels, 8) + 0.1) * len(labels) < 1.7
            ax.set_xticks(x, labels, rotation=0 if fits else 90, fontsize=8)
        elif is_text:
            ax.set(xticks=[], xlabel=f"{len(values)} categories")
        ax.margins(x=0.15 if is_text else 0.05)
        ax.set_title(plain(version.schema.names[column], 24), fontsize=10)
        tidy(ax)
    for ax in axes[len(columns) :]:
        ax.remove()
    answer = "mean prediction"
    if isinstance(version.target, ClassTarget):
        label = output_labels(version.target)[0]
        answer = f"mean probability of class {label}" if len(names) == 1 else "mean probability"
    figure.supylabel(plain(answer, 28, 90), fontsize=10, multialignment="center")
    if has_legend:
        figure.legend(lines, names, loc="outside right upper", frameon=False)
    return figure
