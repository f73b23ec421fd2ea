"""The critical-difference diagram, and a run's training curves."""

import numpy as np
import pandas as pd

from ialcore.plotting.canvas import Figure, colour, inches, plain, tidy
from ialcore.study.report.figures import LEGEND, panels
from ialcore.study.statistics.repeats import CONFIDENCE, grouped

MOST_STAGE_NAMES = 30


def cliques(ranks: np.ndarray, reach: float) -> list[tuple[int, int]]:
    """The first and the last of each longest run of sorted ranks that lie within `reach`."""
    found: list[tuple[int, int]] = []
    for first, rank in enumerate(ranks):
        last = int(np.searchsorted(ranks, rank + reach, "right")) - 1
        if last > first and (not found or last > found[-1][1]):
            found.append((first, last))
    return found


def critical_differences(family: pd.DataFrame, by: str) -> Figure:
    """Of one family's `ranks`. Unless Friedman's test finds a difference, one bar joins all."""
    names, ranks = family[by].tolist(), family["mean_rank"].to_numpy()
    p_value, reach = family[["friedman_p", "critical_difference"]].iloc[0]
    bars = cliques(ranks, reach if p_value < 1 - CONFIDENCE else np.inf)
    n = len(names)
    half = -(-n // 2)
    first_row = 0.7 + 0.45 * len(bars)
    depth = first_row + half
    figure, (ax,) = panels(1, 1.3 + 0.24 * (depth + 2), [plain(name) * 2 for name in names])
    end = max(n, 1 + reach)
    ax.set(xlim=(1, end), ylim=(depth - 0.5, -2.6))
    ax.axis("off")
    line = {"color": "0.15", "linewidth": 1, "clip_on": False}
    ax.plot([1, n], [0, 0], **line)
    for tick in range(1, n + 1, -(-n // 20)):
        ax.plot([tick, tick], [0, -0.25], **line)
        ax.text(tick, -0.4, str(tick), ha="center", va="bottom", fontsize=9)
    ax.plot([1, 1 + reach], [-1.7, -1.7], marker="|", **line)
    ax.text(1, -2, f"critical difference {reach:.2f}", va="bottom", fontsize=9)
    for position, (name, rank) in enumerate(zip(names, ranks, strict=True)):
        is_left = position < half
        row = first_row + (position if is_left else n - 1 - position)
        edge = 1 if is_left else n
        ax.plot([rank, rank, edge], [0, row, row], **line)
        side, shift = ("right", -4) if is_left else ("left", 4)
        label = f"{plain(name)} ({rank:.2f})"
        placing = {"textcoords": "offset points", "ha": side, "va": "center"}
        ax.annotate(label, (edge, row), (shift, 0), fontsize=9, **placing)
    for row, (first, last) in enumerate(bars):
        heights = [0.55 + 0.45 * row] * 2
        ax.plot(ranks[[first, last]], heights, color=colour(3), linewidth=4, clip_on=False)
    return figure


def training_curves(curves: pd.DataFrame) -> Figure:
    """Of one member of one run, with its trainings one after the other."""
    names = [plain(feature) for feature in curves["feature"].unique()]
    room = inches(names, 8) if len(names) <= MOST_STAGE_NAMES else 0
    figure, (ax,) = panels(1, 3.9 + room)
    start = 0
    stages = []
    for (_, feature), stage in grouped(curves, "stage", "feature"):
        ax.axvline(start, color="0.75", linewidth=0.8)
        first = start
        for (_, is_kept), each in grouped(stage, "round", "kept"):
            epochs = start + each["epoch"]
            for position, name in enumerate(("train_loss", "validation_loss")):
                label = name.replace("_", " ") if is_kept else None
                style = {"color": colour(position), "alpha": 1 if is_kept else 0.3}
                ax.plot(epochs, each[name], linewidth=1, label=label, **style)
            if is_kept:
                best = each["best"]
                ax.plot(
                    epochs[best], each["validation_loss"][best], "k.", ms=4, label="weights kept"
                )
            start = epochs.iloc[-1]
        stages.append(((first + start) / 2, feature))
    # A candidate's first random weights throw its loss far above the rest.
    settled = curves.loc[curves["epoch"] >= curves["epoch"].where(curves["best"]).median() / 2]
    losses = settled[["train_loss", "validation_loss"]].to_numpy()
    low, high = np.nanmin(losses), np.nanmax(losses[np.isfinite(losses)])
    ax.set_ylim(low - 0.05 * (high - low), high + 0.15 * (high - low) + 1e-9)
    ax.set(xlabel="epochs of the direct links and of each pool's winner", ylabel="loss")
    tidy(ax)
    if len(stages) <= MOST_STAGE_NAMES:
        places, features = zip(*stages, strict=True)
        ax.secondary_xaxis("top").set_xticks(places, map(plain, features), rotation=90, fontsize=8)
    lines, labels = ax.get_legend_handles_labels()
    distinct = dict(zip(labels, lines, strict=True))
    figure.legend(distinct.values(), distinct, loc=LEGEND, frameon=False, fontsize=9)
    return figure
