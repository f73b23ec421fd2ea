"""The plot of loss against time in docs/performance.md."""

from matplotlib import rc_context
from matplotlib.figure import Figure

LINES = {
    "ialcore": ["fast", "normal", "best"],
    "LightGBM": ["LightGBM, 30 trees", "LightGBM", "LightGBM, 1,000 trees"],
    "CatBoost": ["CatBoost"],
}


def plot_frontier(points, n_tables, path):
    """`points` gives each model's time and loss, as shares of the default LightGBM's."""
    figure = Figure((7, 4.2), layout="constrained")
    ax = figure.subplots()
    for family, models in LINES.items():
        if not points.keys() >= set(models):
            continue
        (line,) = ax.plot(*zip(*map(points.get, models), strict=True), "o-", label=family)
        for model in models:
            label = model.removeprefix(family).lstrip(", ") or "default"
            ax.annotate(
                label, points[model], (5, 5), textcoords="offset points", color=line.get_color()
            )
    ax.set(xscale="log", xlabel="time to fit, as a multiple of LightGBM's")
    ax.set(ylabel="test loss, as a share of LightGBM's")
    ax.set_title(f"Loss against time on {n_tables} full-size tables, one thread", loc="left")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.margins(0.1)
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False)
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
