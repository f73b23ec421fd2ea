"""What all figures share."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from textwrap import fill
from typing import Any, Literal

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from ialcore._utils.files import FilePath, replacing
from ialcore._utils.messages import unknown
from ialcore._utils.outputs import MAKER

FORMATS = ("svg", "pdf", "png")
MOST_CHARACTERS = 60
SLANTED: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
SLANT = 0.71  # of a label's length, in either direction, when it is turned by 45 degrees


def plain(text: object, width: int = MOST_CHARACTERS, most: int = MOST_CHARACTERS) -> str:
    """A user's name as Matplotlib should show it: in lines of `width`, and never as mathematics.

    Only a name of over `most` characters is shortened, and it keeps both its ends.
    """
    shown = "".join(c if c.isprintable() else " " for c in str(text))
    if len(shown) > most:
        shown = f"{shown[: most // 2]}…{shown[1 - most // 2 :]}"
    return fill(shown, width).replace("$", r"\$")


def inches(labels: Iterable[str], size: float = 10) -> float:
    """The length of the longest label, in a font of this size."""
    lines = {line for label in labels for line in label.splitlines()}
    font = FontProperties(size=size)
    with warnings.catch_warnings(action="ignore"):  # drawing will warn of any missing glyph
        widths = [text_to_path.get_text_width_height_descent(x, font, False)[0] for x in lines]
    return max(widths, default=0) / 72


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
