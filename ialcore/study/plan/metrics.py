"""Further measures of the test rows, by scikit-learn's names."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer, get_scorer_names

from ialcore._utils.messages import unknown

FOR_NUMBERS = re.compile(r"r2|explained_variance|d2_absolute|neg_(max|mean|median|root)_")
FOR_SCORES = re.compile(r"log_loss|brier|roc_auc|average_precision|top_k")


class Answers(NamedTuple):
    """Several runs' answers for the same test rows. Classes are positions in `classes`."""

    y: np.ndarray  # [rows], or [rows, targets] of a regression
    predicted: np.ndarray  # [runs, ...] likewise
    classes: np.ndarray | None = None
    probabilities: np.ndarray | None = None  # [runs, rows, classes]
    decisions: np.ndarray | None = None  # of a baseline: likewise, or [runs, rows] of two classes

    def of_each_class(self) -> np.ndarray:
        if self.probabilities is None:
            raise ValueError("the estimator gives no probabilities")
        return self.probabilities


def spread_over(probabilities: np.ndarray, known: np.ndarray, n_classes: int) -> np.ndarray:
    """With a column of zeros for each class that the model does not know."""
    every = np.zeros((len(probabilities), n_classes), probabilities.dtype)
    every[:, known] = probabilities
    return every


class Recorded(BaseEstimator):
    """Stands in for a fitted model before a scorer. Its X is the position of a run."""

    def __init__(self, answers: Answers) -> None:
        self.answers = answers

    def labels(self, values: np.ndarray) -> np.ndarray:
        return values

    def predict(self, run: int) -> np.ndarray:
        return self.labels(self.answers.predicted[run])


class RecordedClassifier(ClassifierMixin, Recorded):
    @property
    def classes_(self) -> np.ndarray:
        """Scorers take the label 1 as the positive one. Without it, the second class is."""
        classes = self.answers.classes
        assert classes is not None
        is_usable = classes.dtype.kind in "iuf" and 1 in classes
        return classes if is_usable else np.arange(len(classes))

    def labels(self, values: np.ndarray) -> np.ndarray:
        return self.classes_[values]

    def predict_proba(self, run: int) -> np.ndarray:
        return self.answers.of_each_class()[run]


class RecordedDecider(RecordedClassifier):
    def decision_function(self, run: int) -> np.ndarray:
        assert self.answers.decisions is not None
        return self.answers.decisions[run]


def log_likelihood(answers: Answers) -> np.ndarray:
    right = answers.of_each_class()[:, np.arange(len(answers.y)), answers.y]
    least = np.finfo(right.dtype).eps
    return np.asarray(np.log(right.clip(least, 1 - least)).mean(axis=1))


def area_under_roc(answers: Answers) -> np.ndarray:
    """Of more than two classes, the mean of each against the rest."""

    def area(scores: np.ndarray, is_positive: np.ndarray) -> np.ndarray:
        n = is_positive.sum()
        wins = rankdata(scores, axis=1)[:, is_positive].sum(axis=1) - n * (n + 1) / 2
        return np.asarray(wins / (n * (len(is_positive) - n)))

    present = np.unique(answers.y)
    if len(present) < 2:
        raise ValueError("the test rows are all of one class")
    if answers.decisions is not None and answers.decisions.ndim == 2:
        return area(answers.decisions, answers.y == 1)
    scores = answers.of_each_class()
    positives = [1] if scores.shape[2] == 2 else present
    return np.mean([area(scores[:, :, k], answers.y == k) for k in positives], axis=0)


def misses(answers: Answers) -> np.ndarray:
    """[runs, rows, targets]"""
    return np.atleast_3d(answers.predicted - answers.y.astype(float))


def mean_squares(answers: Answers) -> np.ndarray:
    return np.asarray(np.square(misses(answers)).mean(axis=1))


# A scorer takes longer than a small network's whole run, so the usual ones go for many at once.
AT_ONCE: dict[str, Callable[[Answers], np.ndarray]] = {
    "accuracy": lambda answers: (answers.predicted == answers.y).mean(axis=1),
    "neg_log_loss": log_likelihood,
    "roc_auc": area_under_roc,
    "neg_mean_absolute_error": lambda answers: -np.abs(misses(answers)).mean(axis=(1, 2)),
    "neg_mean_squared_error": lambda answers: -mean_squares(answers).mean(axis=1),
    "neg_root_mean_squared_error": lambda answers: -np.sqrt(mean_squares(answers)).mean(axis=1),
}
IN_TARGET_UNITS = ("root_mean_squared_error", "mean_absolute_error", "r2")


class Metric(NamedTuple):
    """A scorer's value, or with `sign` -1 the loss that the scorer negates."""

    name: str
    scorer: str
    sign: int

    def suits(self, classify: bool) -> bool:
        return classify != bool(FOR_NUMBERS.match(self.scorer))

    @property
    def needs_scores(self) -> bool:
        """Whether predicted classes are not enough."""
        return bool(FOR_SCORES.search(self.scorer))

    def of(self, answers: Answers) -> np.ndarray:
        if self.scorer in AT_ONCE:
            return self.sign * AT_ONCE[self.scorer](answers)
        model: Any = Recorded(answers)
        if answers.classes is not None:
            model = (RecordedClassifier if answers.decisions is None else RecordedDecider)(answers)
        scorer = get_scorer(self.scorer)
        y = model.labels(answers.y)
        return self.sign * np.array(
            [scorer(model, run, y) for run in range(len(answers.predicted))]
        )


@cache
def known_metrics() -> dict[str, Metric]:
    """By the names of scorers, and by those of the functions behind them."""
    known: dict[str, Metric] = {}
    for scorer in get_scorer_names():
        if scorer.startswith("neg_"):
            names = {scorer[4:]: -1, scorer: 1}
            names |= {"brier_score_loss": -1} if scorer == "neg_brier_score" else {}
        else:
            names = {scorer: 1, scorer.removesuffix("_score") + "_score": 1}
        known |= {name: Metric(name, scorer, sign) for name, sign in names.items()}
    return known


def find_metrics(names: str | Iterable[str] | None) -> list[Metric]:
    listed = [names] if isinstance(names, str) or callable(names) else list(names or ())
    for name in listed:
        if not isinstance(name, str) or name not in known_metrics():
            raise unknown("metric", name, known_metrics())
    return [known_metrics()[name] for name in dict.fromkeys(listed)]


def is_higher_better(measure: str) -> bool:
    return measure in known_metrics() and known_metrics()[measure].sign > 0


def measured(metrics: Iterable[Metric], answers: Answers) -> tuple[np.ndarray, dict[str, str]]:
    """[runs, metrics], and why any metric is NaN."""
    columns = []
    reasons = {}
    for metric in metrics:
        try:
            columns.append(metric.of(answers))
        except ValueError as error:
            columns.append(np.full(len(answers.predicted), np.nan))
            reasons[metric.name] = str(error)
    return np.reshape(columns, (len(columns), len(answers.predicted))).T, reasons
