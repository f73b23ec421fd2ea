"""One row's explanation, as a waterfall from the base value to the answer."""

from numbers import Integral, Real
from typing import cast

import numpy as np
import pandas as pd

from ialcore._utils.messages import listed
from ialcore.data.frames import Frame
from ialcore.data.losses import Poisson
from ialcore.data.targets import ClassTarget
from ialcore.model.explaining import explanation_table
from ialcore.model.inspection import output_labels
from ialcore.model.version import Version
from ialcore.plotting.canvas import Axes, Figure, colour, inches, plain, shown_figure, tidy
from ialcore.plotting.effects import output_names

MOST_BARS = 12


def number(value: float, sign: str = "") -> str:
    return f"{value:{sign},.0f}" if abs(value) >= 1000 else f"{value:{sign}.3g}"


def cell_text(value: object) -> str:
    if pd.isna(value):
        return "(blank)"
    is_fraction = isinstance(value, Real) and not isinstance(value, Integral)
    return number(float(cast(float, value))) if is_fraction else plain(value)


def plot_explanation(
    version: Version, frame: Frame, row: int, output: object, ax: Axes | None
) -> Figure:
    if not isinstance(row, Integral) or not -frame.n_rows <= row < frame.n_rows:
        raise ValueError(f"there is no row {row!r}: positions run from 0 to {frame.n_rows - 1}")
    frame = frame.rows(np.array([row]))
    target = version.target
    labels = output_labels(target)
    table = explanation_table(version, frame, None).to_numpy().reshape(len(labels), -1)
    if output is not None and output not in labels:
        raise ValueError(f"there is no output {output!r}; choose from {listed(labels)}")
    likeliest = int(table.sum(axis=1).argmax()) if isinstance(target, ClassTarget) else 0
    position = likeliest if output is None else labels.index(output)
    *parts, base = table[position]

    order = np.argsort(-np.abs(parts), kind="stable")
    shown = order if len(order) <= MOST_BARS else order[: MOST_BARS - 1]
    values = [parts[j] for j in shown]
    cells = [cell_text(next(iter(frame.column(j)))) for j in shown]
    names = [
        f"{plain(version.schema.names[j])} = {cell}" for j, cell in zip(shown, cells, strict=True)
    ]
    if len(shown) < len(order):
        values.append(sum(parts) - sum(values))
        names.append(f"{len(order) - len(shown):,} other columns")
    ends = base + np.cumsum(values)
    ax = ax or shown_figure(6 + inches(names), 1.5 + 0.32 * len(values)).subplots()
    shades = [colour(1 if value > 0 else 0) for value in values]
    ax.barh(range(len(values)), values, 0.65, ends - values, color=shades)
    for place, (value, shade) in enumerate(zip(values, shades, strict=True)):
        beside = ax.get_yaxis_transform()
        ax.text(1.01, place, number(value, "+"), transform=beside, va="center", color=shade)
    ax.axvline(base, color="0.5", ls=":", label=f"base {number(base)}")
    ax.axvline(ends[-1], color="0.2", lw=1, label=f"this row {number(ends[-1])}")
    ax.set_yticks(range(len(values)), names)
    ax.use_sticky_edges = False
    ax.margins(x=0.04)
    ax.invert_yaxis()

    if isinstance(target, ClassTarget):
        name = plain(labels[position], 35)
        chance = target.probabilities(version.net(frame))[0, position - len(labels)]
        ax.set_xlabel(f"logit of class {name},\nwhose probability is {chance:.1%}")
    else:
        name = output_names(target)[position]
        scale = "logarithm of the prediction" if isinstance(target.loss, Poisson) else "prediction"
        ax.set_xlabel(f"{scale} ({name})" if len(labels) > 1 else scale)
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False)
    tidy(ax, "x")
    return cast(Figure, ax.figure)
