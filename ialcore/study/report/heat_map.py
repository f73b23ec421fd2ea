"""The heat map of each feature at each position."""

import re

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from ialcore.plotting.canvas import Figure, plain
from ialcore.study.report.figures import panels
from ialcore.study.statistics.repeats import CONFIDENCE

MOST_FEATURES = 24
MOST_WRITTEN = 10  # positions whose cells have room for a number
LEAST_REACH = 0.1  # of the gains' colours, as a share of the first stage's loss


def draw(ax: Axes, cells: np.ndarray, shades: str, low: float, high: float) -> AxesImage:
    extent = 0.5, cells.shape[1] + 0.5, len(cells) - 0.5, -0.5
    image = ax.imshow(cells, shades, aspect="auto", extent=extent, interpolation="nearest")
    image.set_clim(low, high)
    ax.set(xlabel="position in the order", facecolor="0.85")
    ax.locator_params("x", integer=True)
    return image


def write(ax: Axes, values: np.ndarray, form: str, is_dark: np.ndarray) -> None:
    if values.shape[1] > MOST_WRITTEN:
        return
    size = min(8, 54 / values.shape[1])
    for row, stage in np.argwhere(~np.isnan(values)):
        text = re.sub(r"\b0\.", ".", format(values[row, stage], form))
        shade = "w" if is_dark[row, stage] else "0.15"
        ax.text(stage + 1, row, text, ha="center", va="center", fontsize=size, color=shade)


def position_map(table: pd.DataFrame, features: list[str], first_loss: float) -> Figure:
    """Only an effect that stands out from noise is painted."""
    gains = table.groupby("feature")["gain"].mean()
    strongest = gains.reindex(features).fillna(0).nlargest(MOST_FEATURES)
    shown = [name for name in features if name in strongest]
    stages = range(1, table["stage"].max() + 1)

    def cells(column: str) -> np.ndarray:
        wide = table.pivot(index="feature", columns="stage", values=column)
        return np.asarray(wide.reindex(index=shown, columns=stages), float)

    effect, gain, counts = cells("effect"), cells("gain"), cells("orders")
    painted = np.where(cells("p_value") < 1 - CONFIDENCE, effect, 0 * effect)
    figure, axes = panels(3, 2.3 + 0.24 * len(shown), map(plain, shown), sharey=True)
    reach = np.abs(np.nan_to_num(effect)).max() or 1
    images = [draw(axes[0], painted, "RdBu_r", -reach, reach)]
    write(axes[0], effect, "+.1f" if reach >= 1 else "+.2f", np.abs(painted) > 0.6 * reach)
    most = np.nanmax(counts)
    images.append(draw(axes[1], counts, "Blues", 0, 1.25 * most))
    write(axes[1], counts, ".0f", counts > 0.7 * most)
    reach = max(np.abs(np.nan_to_num(gain)).max(), LEAST_REACH * first_loss) or 1
    images.append(draw(axes[2], gain, "PRGn", -reach, reach))
    titles = "test error, against the mean", "distinct orders", "fall in validation loss"
    for ax, image, title in zip(axes, images, titles, strict=True):
        ax.set_title(title, fontsize=10)
        figure.colorbar(image, ax=ax, location="bottom", aspect=30).ax.tick_params(labelsize=8)
    axes[0].set_yticks(range(len(shown)), map(plain, shown), fontsize=9)
    return figure
