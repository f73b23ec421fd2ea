"""What all figures share."""

from pathlib import Path
from typing import Literal

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ialcore._utils.files import FilePath, replacing
from ialcore._utils.messages import unknown
from ialcore._utils.outputs import MAKER

FORMATS = ("svg", "pdf", "png")


def plain(text: object, most: int = 28) -> str:
    """A user's name as Matplotlib should show it: short, and never read as mathematics."""
    shown = "".join(c if c.isprintable() else " " for c in str(text))
    return (shown if len(shown) <= most else shown[: most - 1] + "…").replace("$", r"\$")


def new_figure(width: float, height: float) -> Figure:
    """A figure that pyplot does not know of, so it needs no closing and no screen."""
    return Figure((width, height), layout="constrained")


def shown_figure(width: float, height: float) -> Figure:
    """A figure that a notebook or `pyplot.show` will show."""
    from matplotlib import pyplot

    return pyplot.figure(figsize=(width, height), layout="constrained")


def tidy(ax: Axes, grid: Literal["x", "y"] = "y") -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis=grid, color="0.9")
    ax.set_axisbelow(True)


def colour(position: int) -> tuple[float, float, float, float]:
    return colormaps["tab20"](2 * position % 20 + position // 10 % 2)


def figure_format(path: FilePath) -> str:
    kind = Path(path).suffix.lower().lstrip(".")
    if kind not in FORMATS:
        raise unknown("picture format", kind, FORMATS)
    return kind


def save_figure(figure: Figure, path: FilePath) -> None:
    kind = figure_format(path)
    with replacing(path) as file:
        figure.savefig(file, format=kind, dpi=150, metadata={"Creator": MAKER})
