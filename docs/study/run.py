"""The ordering rules on nine data sets. Rewrites results.md and rules.svg beside this file.

Usage: python docs/study/run.py [FOLDER for the store and the full reports]
"""

import sys
from pathlib import Path

import pandas as pd
from matplotlib import pyplot as plt

import ialcore
from ialcore.ordering.ranking import METHODS

# The pivot networks' mean test errors in L. Prechelt's PROBEN1 report (1994).
PROBEN1 = {
    "diabetes1": 24.57,
    "cancer1": 1.47,
    "glass1": 39.03,
    "thyroid1": 2.32,
    "semeion": None,
    "flare1": 0.74,
    "building1": 1.70,
    "hearta1": 4.76,
    "housing": None,
}
RULES = [*(name for name in METHODS if name != "random"), "sd-reversed"]
RANDOM_ORDERS = 8
HERE = Path(__file__).parent


def markdown(table):
    rows = [[table.index.name or "", *table.columns], ["---"] * (table.shape[1] + 1)]
    for name, row in table.iterrows():
        rows.append(
            [name, *(v if isinstance(v, str) else "" if pd.isna(v) else f"{v:.2f}" for v in row)]
        )
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def errors(study, variant):
    table = study.summary().query("variant in (@variant, 'batch')")
    table = table.pivot(index="ordering", columns="dataset", values="test_error")
    return table.loc[[*RULES, "sampled", "conventional"], list(PROBEN1)]


def against_random(study, variant):
    pairs = study.compare("sampled")
    return pairs[pairs["variant"] == variant]


def draw(study):
    figure, axes = plt.subplots(3, 3, figsize=(10, 9), sharey=True, layout="constrained")
    for ax, name in zip(axes.flat, PROBEN1, strict=True):
        for variant, shift in (("ilia1", -0.17), ("ilia2", 0.17)):
            rows = against_random(study, variant).query("dataset == @name and ordering in @RULES")
            bars = rows["high"] - rows["difference"]
            y = [k + shift for k in range(len(rows))]
            ax.errorbar(rows["difference"], y, xerr=bars, fmt="o", ms=3, lw=1, label=variant)
        ax.axvline(0, color="0.4", lw=1)
        ax.set(title=name, yticks=range(len(rows)), yticklabels=rows["ordering"])
        ax.spines[["top", "right"]].set_visible(False)
    ax.invert_yaxis()
    figure.legend(
        *ax.get_legend_handles_labels(), loc="outside upper right", ncols=2, frameon=False
    )
    figure.supxlabel(
        "Test error minus the mean of 8 random orders (percent wrong, or E), with 95% intervals.\n"
        "Thesis recipe; 10 resampled splits; Nadeau-Bengio and Bonferroni corrections.",
        fontsize=10,
    )
    with plt.rc_context({"svg.fonttype": "none", "svg.hashsalt": "ialcore"}):
        figure.savefig(HERE / "rules.svg", metadata={"Date": None})


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    common = {
        "data": list(PROBEN1),
        "orderings": [*RULES, RANDOM_ORDERS],
        "store": folder / "study.db",
        "progress": True,
    }
    fixed = ialcore.run_study(seeds=10, **common)
    resampled = ialcore.run_study(seeds=1, splits=10, **common)
    fixed.report(folder / "fixed.html")
    resampled.report(folder / "resampled.html")
    draw(resampled)

    parts = [f"# Results\n\nWritten by `run.py`, at CPU level {fixed.settings['level']}."]
    for variant in ("ilia1", "ilia2"):
        table = errors(fixed, variant)
        table.loc["PROBEN1 report"] = pd.Series(PROBEN1, dtype=float)
        parts += [f"## {variant}: mean test error on the fixed split, 10 seeds", markdown(table)]
    shares = fixed.variance().pivot(index="variant", columns="dataset", values="order_share")
    parts += [
        "## Share of the variance that the order explains, on the fixed split",
        markdown(shares[list(PROBEN1)]),
    ]
    for variant in ("ilia1", "ilia2"):
        table = errors(resampled, variant).map("{:.2f}".format)
        for row in against_random(resampled, variant).query("p_value < 0.05").itertuples():
            table.loc[row.ordering, row.dataset] += " *"
        parts += [
            f"## {variant}: mean test error over 10 resampled splits",
            "A star marks a difference from `sampled` with p < 0.05 (Nadeau-Bengio, Holm).",
            markdown(table),
        ]
    ranks = resampled.ranks()
    table = ranks.pivot(index="ordering", columns="variant", values="mean_rank").sort_values(
        "ilia1"
    )
    table = table.astype(object)
    table.loc["Friedman's p"] = ranks.groupby("variant")["friedman_p"].first().map("{:.2g}".format)
    parts += ["## Mean rank across the data sets, resampled splits", markdown(table)]
    (HERE / "results.md").write_text("\n\n".join(parts) + "\n", "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "build/study"))
