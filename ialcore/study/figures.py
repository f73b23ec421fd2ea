"""A study's figures, for one data set each."""

from collections.abc import Iterator
from typing import Any, Final, NamedTuple

import numpy as np
import pandas as pd

from ialcore.plotting.canvas import Figure, colour, new_figure, plain, tidy
from ialcore.study.plan import CONVENTIONAL, POOLS
from ialcore.study.results import Results
from ialcore.study.statistics import grouped, of_pools, of_rules

WIDTH = 9.0
LEGEND: Final = "outside right upper"
MOST_FEATURES = 24


class Picture(NamedTuple):
    name: str
    title: str
    note: str
    figure: Figure


def panels(count: int, height: float, **shared: Any) -> tuple[Figure, np.ndarray]:
    figure = new_figure(WIDTH, height)
    return figure, figure.subplots(1, count, squeeze=False, **shared)[0]


def distribution(runs: pd.DataFrame, rules: list[str]) -> Figure:
    """A row of dots for each rule, under the histogram of all or sampled orders."""
    conventional = runs.loc[runs["ordering"] == CONVENTIONAL, "test_error"]
    variants = [v for v in runs["variant"].unique() if v != "batch"] or ["batch"]
    heights = [1.5] if len(of_pools(runs)) else []
    if rules:
        heights.append(0.26 * len(rules) + 0.2)
    figure = new_figure(WIDTH, sum(heights) + 1.2)
    grid = figure.subplots(
        len(heights), len(variants), sharex=True, sharey="row", squeeze=False, height_ratios=heights
    )
    for axes, variant in zip(grid.T, variants, strict=True):
        own = runs[runs["variant"].isin([variant, "batch"])]
        errors = of_pools(own)["test_error"]
        if len(errors):
            axes[0].hist(errors, bins=even_bins(errors), color="0.75")
            axes[0].set_ylabel("runs of other orders" if variant == variants[0] else "")
        for row, rule in enumerate(rules):
            errors = own.loc[own["ordering"] == rule, "test_error"]
            offsets = np.linspace(-0.25, 0.25, len(errors) + 2)[1:-1]
            shade = "0.3" if rule == CONVENTIONAL else colour(row)
            axes[-1].plot(errors, row + offsets, ".", color=shade, alpha=0.45, markersize=4)
            axes[-1].plot(errors.mean(), row, "D", color=shade, markeredgecolor="k", markersize=6)
            if len(axes) > 1:
                axes[0].axvline(errors.mean(), color=shade, linewidth=1)
        if rules:
            axes[-1].set_yticks(range(len(rules)), map(plain, rules))
            axes[-1].set_ylim(len(rules) - 0.4, -0.6)
        if len(conventional) and rules:
            axes[-1].axvline(conventional.mean(), color="0.3", linestyle=":", linewidth=1)
        axes[0].set_title(variant)
        axes[-1].set_xlabel("test error")
        for ax in axes:
            tidy(ax, "x")
    return figure


def even_bins(errors: pd.Series) -> np.ndarray:
    """Percentages of one test set lie on a grid; other bins would show a false comb."""
    values = np.unique(errors.round(6))
    step = np.diff(values).min() if len(values) > 1 else 1.0
    step *= max(1, np.ceil((values[-1] - values[0]) / step / 40))
    return np.arange(values[0] - 1e-5 - step / 2, values[-1] + step, step)


def stage_errors(stages: pd.DataFrame, rules: list[str]) -> Figure:
    chains = list(stages["chain"].unique())
    figure, axes = panels(len(chains), 3.8, sharey=True)
    for ax, chain in zip(axes, chains, strict=True):
        lines = {}
        for (name,), each in grouped(stages[stages["chain"] == chain], "ordering"):
            shade, dashes = ("k", "--") if name in POOLS else (colour(rules.index(name)), None)
            marker = "." if len(each) < 30 else ""
            points = each["stage"], each["test_error"]
            (lines[name],) = ax.plot(*points, marker=marker, color=shade, ls=dashes)
        ax.set(xlabel="features learned", title="ilia1 chain" if chain == "new" else "ilia3 chain")
        ax.locator_params("x", integer=True)
        tidy(ax)
    axes[0].set_ylabel("mean test error")
    labels = [plain(name) for name in lines]
    figure.legend(lines.values(), labels, loc=LEGEND, frameon=False, fontsize=9)
    return figure


def position_effects(table: pd.DataFrame, features: list[str]) -> Figure:
    gains = table.groupby("feature")["gain"].mean()
    strongest = gains.reindex(features).fillna(0).nlargest(MOST_FEATURES)
    shown = [name for name in features if name in strongest]
    figure, axes = panels(2, 1.7 + 0.24 * len(shown), sharey=True)
    mean = np.average(table["test_error"], weights=table["runs"])
    table = table.assign(excess=table["test_error"] - mean)
    for ax, column, title, shades in (
        (axes[0], "excess", "final test error, against the mean", "RdBu_r"),
        (axes[1], "gain", "fall in validation loss at its stage", "PRGn"),
    ):
        cells = table.pivot(index="feature", columns="stage", values=column)
        cells = cells.reindex(index=shown, columns=range(1, len(features) + 1)).to_numpy(float)
        reach = np.abs(np.nan_to_num(cells)).max() or 1
        extent = 0.5, len(features) + 0.5, len(shown) - 0.5, -0.5
        image = ax.imshow(cells, shades, aspect="auto", extent=extent, interpolation="nearest")
        image.set_clim(-reach, reach)
        ax.set(xlabel="position in the order", facecolor="0.85")
        ax.set_title(title, fontsize=10)
        ax.locator_params("x", integer=True)
        figure.colorbar(image, ax=ax)
    axes[0].set_yticks(range(len(shown)), map(plain, shown))
    return figure


def time_profile(profile: pd.DataFrame) -> Figure:
    in_chain = profile["part"].str.endswith("chain")
    figure, axes = panels(2, 3.2, width_ratios=[3, 1.3])
    for ax, key in zip(axes, ("stage", "part"), strict=True):
        rows = profile[in_chain if key == "stage" else ~in_chain]
        seconds = rows.pivot_table("seconds", key, "phase", "sum", fill_value=0)
        seconds = seconds.reindex(columns=["direct", "pool"], fill_value=0)
        direct = seconds["direct"]
        pool = seconds["pool"]
        ax.bar(seconds.index, direct, color=colour(1), label="direct links")
        ax.bar(seconds.index, pool, bottom=direct, color=colour(0), label="pools")
        ax.set_xlabel("stage" if key == "stage" else "top")
        ax.set_visible(len(rows) > 0)
        tidy(ax)
    axes[0].locator_params("x", integer=True)
    axes[0].set_ylabel("seconds, summed")
    drawn = axes[0] if in_chain.any() else axes[1]
    figure.legend(*drawn.get_legend_handles_labels(), loc=LEGEND, frameon=False)
    return figure


def pictures(study: Results) -> Iterator[tuple[str, Picture]]:
    """Each data set's name with each of its pictures."""
    tables = study.runs, study.by_stage(), study.by_position(), study.profile()
    for name, data in study.datasets.items():
        own = [table[table["dataset"] == name] if len(table) else table for table in tables]
        runs, stages, positions, profile = own
        rules = list(of_rules(runs)["ordering"].unique())
        features = [label for label, _ in data["groups"]]
        note = "Dots are runs and diamonds their means; a grey histogram is of other orders."
        figure = distribution(runs, rules)
        found = [Picture("errors", "Distribution of test errors", note, figure)]
        if len(stages):
            note = "The chain alone, before any top, after each feature."
            found.append(Picture("stages", "Error by stage", note, stage_errors(stages, rules)))
            note = (
                "Over all runs that have the feature at that position; grey cells never occurred, "
                f"and a first stage has no loss to fall from. At most {MOST_FEATURES} features."
            )
            figure = position_effects(positions, features)
            found.append(Picture("positions", "Each feature's effect by position", note, figure))
        note = "Time in the training loops. A stage that several orders share counts once."
        found.append(Picture("time", "Where the time went", note, time_profile(profile)))
        for picture in found:
            picture.figure.supxlabel(plain(study.caption(name), 150), fontsize=8, color="0.35")
            yield name, picture
