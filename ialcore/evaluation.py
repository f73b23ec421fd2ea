"""Judging predictions: figures beside a constant baseline, the confusion matrix, and pictures."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import metrics

from ialcore.data.targets import positions_in
from ialcore.drawing import colour, new_figure, plain, save_figure, shown_figure, tidy
from ialcore.files import FilePath

MOST_ANNOTATED = 20
MOST_OUTPUTS = 12


def confusion_matrix(true: Any, predicted: Any, classes: Any) -> pd.DataFrame:
    cells = positions_in(classes, true) * len(classes) + positions_in(classes, predicted)
    counts = np.bincount(cells, minlength=len(classes) ** 2).reshape(len(classes), -1)
    return pd.DataFrame(counts, pd.Index(classes, name="true"), pd.Index(classes, name="predicted"))


def classification_scores(true: Any, chances: NDArray[np.float64], known: Any) -> dict[str, Any]:
    """The baseline gives every row these rows' own class rates. A class that the model never saw
    counts as wrong. Areas are each class's against the rest."""
    unseen = pd.unique(np.asarray(true, dtype=object)[positions_in(known, true) < 0])
    classes = np.array([*np.asarray(known).tolist(), *unseen.tolist()], dtype=object)
    chances, labels = np.pad(chances, ((0, 0), (0, len(unseen)))), positions_in(classes, true)
    matrix = confusion_matrix(true, classes[chances.argmax(axis=1)], classes)
    counts, hits, answers = matrix.sum(axis=1).to_numpy(), np.diag(matrix), matrix.sum().to_numpy()
    rates = counts[counts > 0] / len(labels)
    per_class = pd.DataFrame({"class": classes, "rows": counts})
    per_class["recall"] = hits / np.where(counts > 0, counts, np.nan)
    per_class["precision"] = hits / np.where(answers > 0, answers, np.nan)
    for name, area in (
        ("roc_area", metrics.roc_auc_score),
        ("pr_area", metrics.average_precision_score),
    ):
        per_class[name] = [
            area(labels == k, chances[:, k]) if 0 < count < len(labels) else np.nan
            for k, count in enumerate(counts)
        ]
    # With two classes the rarer one is what a PR area is about; otherwise all count alike.
    judged = per_class.iloc[[counts.argmin()]] if len(classes) == 2 else per_class[counts > 0]
    right = np.maximum(chances[np.arange(len(labels)), labels], 1e-15)
    return {
        "model": {
            "error": 100 * (1 - hits.sum() / len(labels)),
            "balanced_error": 100 * (1 - per_class["recall"].mean()),
            "log_loss": -np.log(right).mean(),
            "roc_area": judged["roc_area"].mean(),
            "pr_area": judged["pr_area"].mean(),
        },
        "baseline": {
            "error": 100 * (1 - rates.max()),
            "balanced_error": 100 * (1 - 1 / len(rates)),
            "log_loss": abs((rates * np.log(rates)).sum()),
            "roc_area": 0.5,
            "pr_area": judged["rows"].mean() / len(labels),
        },
        "classes": per_class,
        "confusion": matrix,
    }


def regression_scores(true: NDArray[Any], predicted: NDArray[Any]) -> dict[str, Any]:
    """For one target. The baseline answers with these rows' own mean."""

    def figures(answers: Any) -> dict[str, float]:
        misses = answers - true
        r2 = 1 - np.mean(misses**2) / true.var() if np.ptp(true) else np.nan
        return {"rmse": np.sqrt(np.mean(misses**2)), "mae": np.abs(misses).mean(), "r2": r2}

    return {"model": figures(predicted), "baseline": figures(true.mean())}


def finished(figure: Any, path: FilePath | None) -> Any:
    if path is not None:
        save_figure(figure, path)
    return figure


def plot_confusion(matrix: pd.DataFrame, path: FilePath | None = None) -> Any:
    """Shaded by the share of each true class, so that rare classes show too."""
    n, counts = len(matrix), matrix.to_numpy()
    size = min(10, 3 + 0.4 * n)
    figure = (shown_figure if path is None else new_figure)(size + 1, size)
    ax, shares = figure.subplots(), counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
    image = ax.imshow(shares, "Blues", vmin=0, vmax=1, interpolation="nearest")
    if n <= 3 * MOST_ANNOTATED:
        names = [plain(label, 16) for label in matrix.index]
        slant = {"rotation": 45, "ha": "right"} if max(map(len, names)) * n > 24 else {}
        ax.set_xticks(range(n), names, **slant)
        ax.set_yticks(range(n), names)
    for (row, column), count in np.ndenumerate(counts) if n <= MOST_ANNOTATED else ():
        shade = "white" if shares[row, column] > 0.55 else "black" if count else "0.6"
        ax.text(column, row, f"{count:,}", ha="center", va="center", color=shade)
    ax.set(xlabel="predicted", ylabel="true")
    figure.colorbar(image, ax=ax, shrink=0.7, label="share of the true class")
    return finished(figure, path)


def plot_output_errors(errors: pd.DataFrame, path: FilePath | None = None) -> Any:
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
