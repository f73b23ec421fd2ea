"""What a trained IAL model does with each column."""

from collections.abc import Iterable

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from ialcore.data.groups import ColumnList, position_of
from ialcore.data.kinds import Duration, Moment, TimeOfDay
from ialcore.data.targets import ClassTarget, Target
from ialcore.model.inspection import output_labels, partial_dependence
from ialcore.model.version import Version
from ialcore.plotting.canvas import Figure, colour, plain, shown_figure, tidy

MOST_PANELS = 12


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
    figure = shown_figure(1.5 + 2.7 * across, 0.6 + 2.4 * down)
    axes = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    names = output_names(version.target)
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
        style = "o" if is_text else "o-" if len(values) <= 10 else "-"
        lines = [ax.plot(x, y, style, color=colour(k), ms=4)[0] for k, y in enumerate(effects.T)]
        if is_text and len(values) <= 16:
            ax.set_xticks(x, [plain(v, 12) for v in values], rotation=45, ha="right", fontsize=8)
        elif is_text:
            ax.set(xticks=[], xlabel=f"{len(values)} categories")
        ax.margins(x=0.15 if is_text else 0.05)
        ax.set_title(plain(version.schema.names[column]), fontsize=10)
        tidy(ax)
    for ax in axes[len(columns) :]:
        ax.remove()
    answer = "prediction"
    if isinstance(version.target, ClassTarget):
        answer = f"probability of class {names[0]}" if len(names) == 1 else "probability"
    figure.supylabel(f"mean {answer}", fontsize=10)
    if 1 < len(names) <= 20:
        figure.legend(lines, names, loc="outside right upper", frameon=False)
    return figure
