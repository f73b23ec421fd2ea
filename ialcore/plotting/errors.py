"""Pictures of a model's errors."""

import numpy as np
import pandas as pd

from ialcore._utils.files import FilePath
from ialcore.plotting.canvas import (
    SLANT,
    SLANTED,
    Figure,
    colour,
    inches,
    new_figure,
    plain,
    save_figure,
    shown_figure,
    tidy,
)

MOST_ANNOTATED = 20
MOST_OUTPUTS = 12


def finished(figure: Figure, path: FilePath | None) -> Figure:
    if path is not None:
        save_figure(figure, path)
    return figure


def plot_confusion(matrix: pd.DataFrame, path: FilePath | None = None) -> Figure:
    """Shaded by the share of each true class, so that rare classes show too."""
    n = len(matrix)
    counts = matrix.to_numpy()
    names = [plain(label) for label in matrix.index] if n <= 3 * MOST_ANNOTATED else []
    cell = max(0.45, inches([f"{counts.max():,}"]) + 0.1) if n <= MOST_ANNOTATED else 0.22
    side = max(2.8, cell * min(n, 3 * MOST_ANNOTATED))
    room = inches(names)
    is_slanted = room > 0.9 * side / n
    size = side + room + 2, side + 0.9 + SLANT * room * is_slanted
    figure = (shown_figure if path is None else new_figure)(*size)
    ax = figure.subplots()
    shares = counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
    image = ax.imshow(shares, "Blues", vmin=0, vmax=1, interpolation="nearest", aspect="auto")
    if names:
        ax.set_xticks(range(n), names, **(SLANTED if is_slanted else {}))
        ax.set_yticks(range(n), names)
    for (row, column), count in np.ndenumerate(counts) if n <= MOST_ANNOTATED else ():
        shade = "white" if shares[row, column] > 0.55 else "black" if count else "0.6"
        ax.text(column, row, f"{count:,}", ha="center", va="center", color=shade)
    ax.set(xlabel="predicted", ylabel="true")
    figure.colorbar(image, ax=ax, shrink=0.7, label="share of the true class")
    return finished(figure, path)


def plot_output_errors(errors: pd.DataFrame, path: FilePath | None = None) -> Figure:
    """Of at most the MOST_OUTPUTS outputs with the largest errors."""
    sizes = np.sqrt((errors**2).mean()).to_numpy()
    shown = np.sort(np.argsort(-sizes)[:MOST_OUTPUTS])
    figure = (shown_figure if path is None else new_figure)(8, 0.8 + 1.4 * len(shown))
    axes = figure.subplots(len(shown), sharex=True, sharey=True, squeeze=False)[:, 0]
    for ax, k in zip(axes, shown, strict=True):
        ax.plot(
            errors.iloc[:, k].to_numpy(), ".", ms=3, color=colour(k), rasterized=len(errors) > 5000
        )
        ax.set_title(
            f"{plain(errors.columns[k])}: RMS error {sizes[k]:.3g}", loc="left", fontsize=10
        )
        tidy(ax)
    axes[-1].set_xlabel("row")
    figure.supylabel("output − target", fontsize=10)
    return finished(figure, path)
