"""Multi-network composition: specialists on their own columns, and an integrator over them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from ialcore import rules
from ialcore.crew import Crew
from ialcore.data.examples import Examples
from ialcore.data.frames import Frame
from ialcore.data.splitting import TRAIN, VALIDATE, Roles
from ialcore.data.targets import Target
from ialcore.estimators.network import NetworkClassifier, NetworkRegressor

RULE_UNITS = (16, 64, 256)  # tried in turn, until the integrator reproduces its rules
RULE_TOLERANCE = 0.02  # of the range of numeric answers


class Inputs(NamedTuple):
    names: tuple[str, ...]
    named: bool


class Specialist(NamedTuple):
    name: str
    columns: tuple[int, ...]
    estimator: Any
    limits: tuple[float, float] | None = None  # of a numeric target
    own_target: bool = False

    @property
    def scale(self) -> rules.Scale:
        classes = getattr(self.estimator, "classes_", None)
        known = None if classes is None else tuple(classes.tolist())
        return rules.Scale(self.name, known, self.limits)

    def own(self, frame: Frame) -> Frame:
        return frame.select(self.columns)

    def outputs(self, frame: Frame, classes: NDArray[Any] | None = None) -> NDArray[np.float64]:
        """Probabilities, of `classes` if given, or predicted numbers."""
        if not self.estimator._classify:
            return np.reshape(self.estimator.predict(self.own(frame)), (frame.n_rows, -1))
        chances = self.estimator.predict_proba(self.own(frame))
        if classes is None:
            return np.asarray(chances)
        position = {label: k for k, label in enumerate(self.estimator.classes_.tolist())}
        padded = np.pad(chances, ((0, 0), (0, 1)))  # a fold may have missed a rare class
        return np.asarray(padded[:, [position.get(label, -1) for label in classes.tolist()]])

    def trained(self, examples: Examples, seed: int) -> "Specialist":
        """Its seed depends on its name alone, so other specialists cannot change its bits."""
        estimator = seeded(self.estimator, (seed + crc32(self.name.encode())) % 2**31)
        estimator.fit(
            self.own(examples.frame), examples.y, examples.weights, groups=examples.groups
        )
        return self._replace(estimator=estimator, limits=limits_of(examples))


def limits_of(examples: Examples) -> tuple[float, float] | None:
    return None if examples.classify else (float(examples.y.min()), float(examples.y.max()))


def seeded(estimator: Any, seed: int) -> Any:
    fresh = clone(estimator)
    if getattr(estimator, "additions_", None) and not isinstance(estimator.order, str):
        fresh.set_params(order=estimator.order_)  # its own order lacks the added columns
    return fresh.set_params(random_state=seed) if fresh.random_state is None else fresh


@dataclass(frozen=True, eq=False)
class MultiModel:
    encoding: Inputs
    specialists: tuple[Specialist, ...]
    integrator: Any
    by_rules: bool
    seed: int

    @property
    def target(self) -> Target:
        return self.integrator.model_.target

    def net(self, frame: Frame) -> NDArray[np.float32]:
        outputs = np.hstack([specialist.outputs(frame) for specialist in self.specialists])
        return self.integrator.model_.net(Frame(outputs, None))


def out_of_fold(
    specialists: Sequence[Specialist], own: Sequence[Examples], roles: Roles, seed: int, crew: Crew
) -> NDArray[np.float64]:
    """Each row's outputs from copies of the specialists that did not train on it; else NaN."""

    def held_out(job: tuple[Specialist, Examples, NDArray[np.int8]]) -> NDArray[np.float64]:
        specialist, examples, role = job
        copy = specialist.trained(examples.only(role == TRAIN), seed)
        classes = getattr(specialist.estimator, "classes_", None)
        return copy.outputs(examples.frame.rows(role == VALIDATE), classes)

    jobs = [(*pair, role) for role in roles for pair in zip(specialists, own, strict=True)]
    parts, n = crew.map(held_out, jobs), len(specialists)
    outputs = np.full((roles.shape[1], sum(part.shape[1] for part in parts[:n])), np.nan)
    for fold, role in enumerate(roles):
        outputs[role == VALIDATE] = np.hstack(parts[fold * n : fold * n + n])
    return outputs


def from_data(template: Any, outputs: NDArray[np.float64], examples: Examples, seed: int) -> Any:
    """By default one layer: the outputs are already close to the answer, and rows are few."""
    network = NetworkClassifier if examples.classify else NetworkRegressor
    template = template or network(hidden=(), solver="cg", early_stopping=False, l2=1.0)
    # A row that no fold held out stays in, as all missing: its class may have no other row.
    return seeded(template, seed).fit(outputs, examples.y, examples.weights, groups=examples.groups)


def from_rules(
    template: Any, table: Any, specialists: Sequence[Specialist], classify: bool, seed: int
) -> Any:
    scales, rng = [specialist.scale for specialist in specialists], np.random.default_rng(seed)
    answers = (
        rules.ask_function(table, scales, rng)
        if callable(table)
        else rules.read_table(table, scales)
    )
    X, y = rules.generated_rows(scales, answers, rng)
    network = NetworkClassifier if classify else NetworkRegressor
    defaults = [network(hidden=(n,), max_epochs=1500, early_stopping=False) for n in RULE_UNITS]
    for candidate in [template] if template else defaults:
        integrator = seeded(candidate, seed).fit(X, y)
        given, wanted = integrator.predict(X[: len(answers)]), y[: len(answers)]
        wrong = given != wanted if classify else abs(given - wanted) > RULE_TOLERANCE * np.ptp(y)
        # Over a continuum of answers, some always lie too near a boundary to be met.
        if wrong.mean() <= (0 if all(scale.classes for scale in scales) else 0.02):
            return integrator
    combination = rules.in_words(scales, list(answers)[int(wrong.argmax())])
    raise ValueError(
        f"the integrator did not learn {wrong.sum()} of {len(wrong)} rules, such as {combination}; "
        "pass an integrator with more units or epochs"
    )
