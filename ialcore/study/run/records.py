"""What a piece of work hands back for the store."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ialcore.study.plan.metrics import Answers, Metric, measured
from ialcore.study.store.records import UNDEFINED

WHOLE = "data set"  # the part that fails when a data set cannot be loaded, split or ordered


class Failure(NamedTuple):
    dataset: str
    part: str
    reason: str


def reason_of(error: BaseException) -> str:
    text = " ".join(str(error).split())[:500]
    return text if type(error) is ValueError else f"{type(error).__name__}: {text}"


def metric_part(name: str, of: str) -> str:
    return f"metric {name} of {of}"


@dataclass
class Done:
    """`part` is "recipe …" or "baseline …". With an `error`, the work failed as a whole."""

    dataset: str
    part: str
    metrics: Sequence[Metric] = ()
    runs: list[list[Any]] = field(default_factory=list)
    stages: list[tuple[int, str, bytes]] = field(default_factory=list)
    children: list[Any] = field(default_factory=list)  # the tasks that are left of a large one
    failures: list[Failure] = field(default_factory=list)
    error: Exception | None = None

    def add_runs(
        self, keys: Sequence[Sequence[Any]], figures: np.ndarray, answers: Answers | None
    ) -> None:
        """Each run's trial, order and variant, its figures and costs, and its answers."""
        rows = figures.tolist()
        if answers is not None:
            values, reasons = measured(self.metrics, answers)
            cells = np.where(np.isnan(values), np.array(UNDEFINED, object), values).tolist()
            rows = [row + own for row, own in zip(rows, cells, strict=True)]
            for name, reason in reasons.items():
                self.failures.append(Failure(self.dataset, metric_part(name, self.part), reason))
        self.runs += [[*key, *row] for key, row in zip(keys, rows, strict=True)]
