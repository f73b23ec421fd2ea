"""Fitting one baseline on one split."""

from collections.abc import Sequence
from time import perf_counter
from typing import NamedTuple

import numpy as np

from ialcore.data.dataset import Dataset, take
from ialcore.data.splitting import Indices
from ialcore.data.targets import NumberTarget
from ialcore.data.tasks import find_classes, positions_in
from ialcore.study.plan.baselines import Estimator, seeded
from ialcore.study.plan.metrics import Answers, Metric, spread_over
from ialcore.study.plan.orderings import BASELINE
from ialcore.study.plan.sources import Source
from ialcore.study.run.records import Done
from ialcore.study.store.records import COSTS, FIGURES


class Fit(NamedTuple):
    """It stands for several `trials` if the estimator takes no seed."""

    dataset: str
    name: str
    estimator: Estimator
    split: int
    seed: int
    trials: Sequence[int]
    metrics: Sequence[Metric]

    @property
    def part(self) -> str:
        return f"baseline {self.name}"


def answers_of(
    model: Estimator, data: Dataset, rows: Indices, metrics: Sequence[Metric]
) -> Answers:
    X, y = take(data.X, rows), data.y[rows]
    predicted = np.asarray(model.predict(X)).reshape(y.shape)
    if not data.classify:
        if not np.isfinite(predicted).all():
            raise ValueError("it predicts NaN or infinity")
        return Answers(y, predicted[None])
    classes = find_classes(data.y)
    answers = Answers(positions_in(classes, y), positions_in(classes, predicted)[None], classes)
    if any(metric.needs_scores for metric in metrics):
        if hasattr(model, "predict_proba"):
            known = positions_in(classes, model.classes_)
            shares = spread_over(model.predict_proba(X), known, len(classes))
            answers = answers._replace(probabilities=shares[None])
        if hasattr(model, "decision_function") and len(model.classes_) == len(classes):
            answers = answers._replace(decisions=model.decision_function(X)[None])
    return answers


def error_of(answers: Answers, training_targets: np.ndarray) -> float:
    """As a network's: the percentage wrong, or E on the range of the network's training rows."""
    if answers.classes is not None:
        return float(100 * np.mean(answers.predicted != answers.y))
    scale = NumberTarget.of(training_targets, "logistic").codes["scale"]
    return float(100 * np.square((answers.predicted - answers.y.astype(float)) * scale).mean())


def fit_baseline(source: Source, fit: Fit) -> Done:
    """On the training and validation rows together, since both shape a network."""
    done = Done(fit.dataset, fit.part, fit.metrics)
    data = source.data
    try:
        train, test = source.scheme.two_ways(data, fit.split)
        model = seeded(fit.estimator, fit.seed)
        start = perf_counter()
        model.fit(take(data.X, train), data.y[train])
        seconds = perf_counter() - start
        answers = answers_of(model, data, test, fit.metrics)
        scaling = train if data.classify else source.scheme.three_ways(data, fit.split)[0]
        error = error_of(answers, data.y[scaling])
        own = {"test_error": error, "direct_seconds": seconds / len(fit.trials)}
        figures = [own.get(name, np.nan if name in FIGURES else 0) for name in FIGURES + COSTS]
        done.add_runs([(0, "", BASELINE)], np.array([figures]), answers if fit.metrics else None)
        done.runs = [[trial, *done.runs[0][1:]] for trial in fit.trials]
    except Exception as error:
        done.error = error
    return done
