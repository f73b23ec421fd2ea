"""Rule tables for an integrator: what each combination of the specialists' answers means."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from math import prod
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ialcore._utils.messages import listed
from ialcore.data.spelling import spelled

Rules: TypeAlias = Mapping[object, object] | pd.DataFrame | Callable[..., object]
Answers: TypeAlias = dict[tuple[object, ...], object]  # by combination

ANY = "*"
MAX_TABLE = 100_000  # combinations; a function is sampled when there are more than MAX_SAMPLE
MAX_SAMPLE = 4096
TRAINING_ROWS = 2048
MOST_NOISE = 0.45  # under a half, so that the class stays the likeliest


class Scale(NamedTuple):
    """What one specialist can answer: one of `classes`, or a number within `limits`."""

    name: str
    classes: tuple[object, ...] | None
    limits: tuple[float, float] | None

    def position(self, answer: object) -> int:
        classes = self.classes or ()
        known = [spelled(label) for label in classes]
        if spelled(answer) not in known:
            raise ValueError(f"{self.name} never answers {answer!r}, only {listed(classes)}")
        return known.index(spelled(answer))

    def outputs(
        self, answers: Sequence[object], rng: np.random.Generator | None = None
    ) -> np.ndarray:
        """The outputs of a specialist that is sure of these answers; with `rng`, less sure."""
        if self.classes is None:
            return np.array(answers, float)[:, None]
        positions = {answer: self.position(answer) for answer in set(answers)}
        sure = np.eye(len(self.classes))[[positions[answer] for answer in answers]]
        if rng is None:
            return sure
        noise = MOST_NOISE * rng.random((len(sure), 1)) ** 2
        return sure + noise * (rng.dirichlet([0.5] * sure.shape[1], len(sure)) - sure)


def in_words(scales: Sequence[Scale], combination: Sequence[object]) -> str:
    return ", ".join(f"{s.name}={value!r}" for s, value in zip(scales, combination, strict=True))


def table_rows(table: pd.DataFrame, names: Sequence[str]) -> Iterable[Sequence[object]]:
    """Rows of each specialist's answer, then the final one."""
    if isinstance(table, Mapping):
        return [(*(k if isinstance(k, tuple) else (k,)), answer) for k, answer in table.items()]
    if not isinstance(table, pd.DataFrame):
        return list(table)
    rest = [column for column in table if column not in names]
    if len(rest) != 1 or len(table.columns) != len(names) + 1:
        raise ValueError(
            f"the rule table needs the columns {listed(names)} and one more for the answer, "
            f"but has {listed(table.columns)}"
        )
    return list(table[[*names, *rest]].itertuples(index=False))


def read_table(table: Mapping[object, object] | pd.DataFrame, scales: Sequence[Scale]) -> Answers:
    """The answer to every combination. "*" in a cell stands for all of a specialist's answers."""
    for scale in scales:
        if scale.classes is None:
            raise ValueError(f"{scale.name} answers with numbers, so the rules must be a function")
    classes = [scale.classes or () for scale in scales]
    if (size := prod(map(len, classes))) > MAX_TABLE:
        raise ValueError(f"a table of {size:,} combinations is over the limit of {MAX_TABLE:,}")
    answers: Answers = {}
    for *cells, answer in table_rows(table, [scale.name for scale in scales]):
        if len(cells) != len(scales) or pd.isna(answer):
            raise ValueError(f"the rule {[*cells, answer]} needs {len(scales)} cells and an answer")
        choices = [
            known if cell == ANY else [known[scale.position(cell)]]
            for cell, scale, known in zip(cells, scales, classes, strict=True)
        ]
        for combination in product(*choices):
            if answers.setdefault(combination, answer) != answer:
                raise ValueError(
                    f"the rule table contradicts itself: {in_words(scales, combination)} gives "
                    f"both {answers[combination]!r} and {answer!r}"
                )
    for combination in product(*classes):
        if combination not in answers:
            raise ValueError(
                f"the rule table is incomplete: it lacks {in_words(scales, combination)}"
                f" ({size - len(answers)} of {size} combinations are missing)"
            )
    return answers


def ask_function(
    rule: Callable[..., object], scales: Sequence[Scale], rng: np.random.Generator
) -> Answers:
    """The answer to every combination, or to a random sample when there are too many."""
    combinations: Iterable[tuple[object, ...]]
    if prod(len(scale.classes) if scale.classes else np.inf for scale in scales) <= MAX_SAMPLE:
        combinations = product(*(scale.classes or () for scale in scales))
    else:
        columns = [
            [scale.classes[i] for i in rng.integers(len(scale.classes), size=MAX_SAMPLE)]
            if scale.classes
            else np.interp(rng.random(MAX_SAMPLE), (0, 1), scale.limits or ()).tolist()
            for scale in scales
        ]
        combinations = zip(*columns, strict=True)
    answers = {combination: rule(*combination) for combination in combinations}
    for combination, answer in answers.items():
        if pd.isna(answer):
            raise ValueError(f"the rule gave no answer for {in_words(scales, combination)}")
    return answers


def outputs_for(
    scales: Sequence[Scale],
    combinations: Sequence[Sequence[object]],
    rng: np.random.Generator | None = None,
) -> NDArray[np.float64]:
    columns = zip(scales, zip(*combinations, strict=True), strict=True)
    return np.hstack([scale.outputs(answers, rng) for scale, answers in columns])


def generated_rows(
    scales: Sequence[Scale], answers: Answers, rng: np.random.Generator
) -> tuple[NDArray[np.float64], np.ndarray]:
    """Each combination once as it is, and at least once with noise. No real row takes part."""
    combinations = list(answers)
    copies = max(1, TRAINING_ROWS // len(answers))
    sure = outputs_for(scales, combinations)
    noisy = outputs_for(scales, combinations * copies, rng)
    return np.vstack([sure, noisy]), np.array(list(answers.values()) * (1 + copies))
