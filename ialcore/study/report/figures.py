"""Figures of one data set's errors, stages and time."""

from collections.abc import Iterable
from typing import Any, Final

import numpy as np
import pandas as pd

from ialcore.plotting.canvas import Figure, colour, inches, new_figure, plain, tidy
from ialcore.study.plan.orderings import BASELINE, CONVENTIONAL, POOL
from ialcore.study.statistics.repeats import grouped, mean_of

WIDTH = 9.0
LEGEND: Final = "outside right upper"
MOST_DOTS = 400


def width_beside(labels: Iterable[str]) -> float:
    return WIDTH + max(0, inches(labels) - 1.5)


def panels(
    count: int, height: float, labels: Iterable[str] = (), **shared: Any
) -> tuple[Figure, np.ndarray]:
    """`labels` will stand beside them."""
    figure = new_figure(width_beside(labels), height)
    return figure, figure.subplots(1, count, squeeze=False, **shared)[0]


def distribution(runs: pd.DataFrame, rules: list[str]) -> Figure:
    """A row of dots for each rule and baseline, under the histogram of all or sampled orders."""
    is_guest = runs["kind"].isin([CONVENTIONAL, BASELINE])
    variants = sorted(runs.loc[~is_guest, "variant"].unique()) or [""]
    pool = runs[runs["kind"] == POOL].drop_duplicates(["trial", "order", "variant"])
    others = runs[runs["kind"] != POOL]
    heights = [1.5] if len(pool) else []
    if rules:
        heights.append(0.26 * len(rules) + 0.2)
    figure = new_figure(width_beside(map(plain, rules)), sum(heights) + 1.3)
    grid = figure.subplots(
        len(heights), len(variants), sharex=True, sharey="row", squeeze=False, height_ratios=heights
    )
    for axes, variant in zip(grid.T, variants, strict=True):
        errors = pool.loc[pool["variant"] == variant, "test_error"].dropna()
        if len(errors):
            axes[0].hist(errors, bins=even_bins(errors), color="0.75")
            axes[0].set_ylabel("runs of other orders" if variant == variants[0] else "")
        own = others[(others["variant"] == variant) | is_guest[others.index]]
        means = mean_of(own, ["ordering"], ["test_error"])["test_error"]
        for (rule, kind), each in grouped(own, "ordering", "kind"):
            row = rules.index(rule)
            errors = each["test_error"].iloc[:: -(-len(each) // MOST_DOTS)]
            offsets = np.linspace(-0.25, 0.25, len(errors) + 2)[1:-1]
            shade = "0.3" if kind in (CONVENTIONAL, BASELINE) else colour(row)
            axes[-1].plot(errors, row + offsets, ".", color=shade, alpha=0.45, markersize=4)
            axes[-1].plot(means[rule], row, "D", color=shade, markeredgecolor="k", markersize=6)
            if len(axes) > 1 and kind != BASELINE:
                axes[0].axvline(means[rule], color=shade, linewidth=1)
            if kind == CONVENTIONAL:
                axes[-1].axvline(means[rule], color="0.3", linestyle=":", linewidth=1)
        if rules:
            axes[-1].set_yticks(range(len(rules)), map(plain, rules))
            axes[-1].set_ylim(len(rules) - 0.4, -0.6)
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
    names = [plain(name) for name in stages["ordering"].unique()]
    figure, axes = panels(len(chains), max(3.8, 0.5 + 0.21 * len(names)), names, sharey=True)
    lines = {}
    for ax, chain in zip(axes, chains, strict=True):
        for (name,), each in grouped(stages[stages["chain"] == chain], "ordering"):
            shade, dashes = (colour(rules.index(name)), None) if name in rules else ("k", "--")
            marker = "." if len(each) < 30 else ""
            points = each["stage"], each["test_error"]
            (lines[name],) = ax.plot(*points, marker=marker, color=shade, ls=dashes)
        ax.set(xlabel="stages learned", title="ilia1 chain" if chain == "new" else "ilia3 chain")
        ax.locator_params("x", integer=True)
        tidy(ax)
    axes[0].set_ylabel("mean test error")
    labels = [plain(name) for name in lines]
    figure.legend(lines.values(), labels, loc=LEGEND, frameon=False, fontsize=9)
    return figure


def model_intervals(summary: pd.DataFrame) -> Figure:
    """A row for each recipe and baseline, with a mark for each variant."""
    is_baseline = summary["variant"] == BASELINE
    names = summary["recipe"].mask(is_baseline, summary["ordering"])
    rows = list(names.unique())
    variants = list(summary.loc[~is_baseline, "variant"].unique())
    figure, (ax,) = panels(1, 1.6 + len(rows) * max(0.3, 0.1 * len(variants)), map(plain, rows))
    for (variant,), each in grouped(summary, "variant"):
        place = np.array([rows.index(name) for name in names[each.index]], float)
        shade: Any = "0.3"
        if variant != BASELINE:
            place += 0.7 * ((variants.index(variant) + 0.5) / len(variants) - 0.5)
            shade = colour(variants.index(variant))
        half = (each["high"] - each["test_error"]).fillna(0)
        ax.errorbar(each["test_error"], place, xerr=half, fmt="o", ms=4, color=shade, label=variant)
    ax.set_yticks(range(len(rows)), map(plain, rows))
    ax.set(ylim=(len(rows) - 0.5, -0.5), xlabel="mean test error")
    tidy(ax, "x")
    figure.legend(loc=LEGEND, frameon=False, fontsize=9)
    return figure


def time_profile(profile: pd.DataFrame) -> Figure:
    profile = profile[profile["phase"] != "fit"]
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
