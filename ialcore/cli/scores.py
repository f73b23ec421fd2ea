"""A model's figures on labelled rows, beside those of the best constant answer for these rows."""

import numpy as np
import pandas as pd
from sklearn import metrics

from ialcore.data.tasks import positions_in

Scores = dict[str, dict[str, float]]  # of "model" and "baseline"


def judged(labels: np.ndarray, chances: np.ndarray) -> tuple[dict[str, float], pd.DataFrame]:
    """Figures over all rows, and by class. Areas are each class's against the rest."""
    classes = list(range(chances.shape[1]))
    answers = chances.argmax(axis=1)
    precision, recall, _, rows = metrics.precision_recall_fscore_support(
        labels, answers, labels=classes, zero_division=np.nan
    )
    by_class = pd.DataFrame({"rows": rows.astype(int), "recall": recall, "precision": precision})
    by_class[["roc_area", "pr_area"]] = np.nan
    for k in np.flatnonzero((rows > 0) & (rows < len(labels))):
        by_class.loc[k, "roc_area"] = metrics.roc_auc_score(labels == k, chances[:, k])
        by_class.loc[k, "pr_area"] = metrics.average_precision_score(labels == k, chances[:, k])
    # With two classes the rarer one is what a PR area is about; otherwise all count alike.
    counted = by_class.iloc[[rows.argmin()]] if len(classes) == 2 else by_class
    figures = {
        "error": 100 * metrics.zero_one_loss(labels, answers),
        "balanced_error": 100 * (1 - by_class["recall"].mean()),
        "log_loss": metrics.log_loss(labels, chances, labels=classes),
        **counted[["roc_area", "pr_area"]].mean(),
    }
    return figures, by_class


def classification_scores(
    true: np.ndarray, chances: np.ndarray, known: np.ndarray
) -> tuple[Scores, pd.DataFrame, pd.DataFrame]:
    """With the table by class, and the confusion matrix. An unseen class counts as wrong."""
    unseen = pd.unique(np.asarray(true, dtype=object)[positions_in(known, true) < 0])
    classes = np.array([*known.tolist(), *unseen.tolist()], dtype=object)
    chances = np.pad(chances, ((0, 0), (0, len(unseen))))
    labels = positions_in(classes, true)
    model, by_class = judged(labels, chances)
    rates = by_class["rows"] / len(labels)
    baseline, _ = judged(labels, np.tile(rates, (len(labels), 1)))
    by_class.insert(0, "class", classes)
    counts = metrics.confusion_matrix(labels, chances.argmax(axis=1), labels=range(len(classes)))
    return {"model": model, "baseline": baseline}, by_class, pd.DataFrame(counts, classes, classes)


def regression_scores(true: np.ndarray, predicted: np.ndarray, are_counts: bool) -> Scores:
    def figures(answers: np.ndarray) -> dict[str, float]:
        found = {
            "rmse": metrics.root_mean_squared_error(true, answers),
            "mae": metrics.mean_absolute_error(true, answers),
            "r2": metrics.r2_score(true, answers) if np.ptp(true) else np.nan,
        }
        if are_counts:
            found["poisson_deviance"] = metrics.mean_poisson_deviance(true, answers.clip(1e-300))
        return found

    return {"model": figures(predicted), "baseline": figures(np.full(len(true), true.mean()))}


def quantile_scores(true: np.ndarray, predicted: np.ndarray, level: float) -> Scores:
    def figures(answers: np.ndarray) -> dict[str, float]:
        return {
            "pinball_loss": metrics.mean_pinball_loss(true, answers, alpha=level),
            "rows_below": 100 * np.mean(true <= answers),
        }

    constant = np.full(len(true), np.quantile(true, level))
    return {"model": figures(predicted), "baseline": figures(constant)}
