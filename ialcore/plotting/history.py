"""A model's history: each step, before and after, on that step's own held-out rows."""

from math import nan
from typing import Any, cast

from matplotlib.lines import Line2D

from ialcore.model.history import Model
from ialcore.model.inspection import history_table
from ialcore.plotting.canvas import Axes, Figure, colour, inches, plain, shown_figure, tidy

REJECTED = "0.55"


def title_of(step: Any) -> str:
    """From a row of the history table."""
    if step.action == "fit":
        subject = f" on {len(step.columns):,} columns"
    elif step.action == "update":
        subject = ""
    else:
        names = [name for name in step.columns if not step.accepted or name not in step.rejected]
        more = f" and {len(names) - 2} more" if len(names) > 2 else ""
        subject = f" {', '.join(plain(name) for name in names[:2])}{more}"
    return f"{step.Index}. {step.action}{subject} ({step.n_rows:,} rows)"


def size_for(model: Model) -> tuple[float, float]:
    titles = map(title_of, history_table(model).itertuples())
    return 5.5 + inches(titles), 1.6 + 0.32 * len(model.history)


def plot_history(model: Model, ax: Axes | None = None) -> Figure:
    steps = list(history_table(model).itertuples())
    ax = ax or shown_figure(*size_for(model)).subplots()
    for step in steps:
        shade = colour(0) if step.accepted else REJECTED
        # A rejected addition's trial may have gained from its rows, though not from its columns.
        loss = step.loss if step.accepted or step.action != "add" else nan
        ax.plot([step.loss_before, loss], [step.Index] * 2, color=shade)
        ax.plot(step.loss_before, step.Index, "o", color=shade, mfc="white", ms=8)
        ax.plot(loss, step.Index, "o" if step.accepted else "x", color=shade, ms=5)
        remark = "" if step.accepted else "rejected"
        if step.accepted and step.loss_before > 0:
            remark = f"{step.loss / step.loss_before - 1:+.1%}".replace("-", "−")
        ax.text(
            1.01, step.Index, remark, transform=ax.get_yaxis_transform(), va="center", color=shade
        )
    ax.set_yticks(range(len(steps)), list(map(title_of, steps)))
    ax.set(xlabel="loss on the step's own held-out rows", ylim=(len(steps) - 0.4, -0.6))
    marks = [
        Line2D([], [], ls="", marker="o", color=colour(0), mfc="white", ms=8, label="before"),
        Line2D([], [], ls="", marker="o", color=colour(0), ms=5, label="after"),
        Line2D([], [], ls="", marker="x", color=REJECTED, ms=5, label="tried"),
    ]
    if all(step.accepted or step.action == "add" for step in steps):
        marks.pop()
    ax.legend(handles=marks, loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False)
    tidy(ax, "x")
    return cast(Figure, ax.figure)
