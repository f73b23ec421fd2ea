"""Multi-network composition: specialists on their own columns, and an integrator over them."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import product
from numbers import Integral
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone

from ialcore._utils.messages import unknown
from ialcore.compose import rules
from ialcore.core.threads import ThreadPool
from ialcore.data.examples import Examples
from ialcore.data.folds import TRAIN, VALIDATE, Roles, Splitter, dealt_roles, group_numbers
from ialcore.data.frames import Frame
from ialcore.data.headers import Header
from ialcore.data.kinds import Ignored, Kind
from ialcore.data.losses import Floats, Net
from ialcore.data.targets import Target
from ialcore.ial.recipes import find_recipe, for_stand_in

FOLDS = 5
RULE_UNITS = (16, 64, 256)  # tried in turn, until the integrator reproduces its rules
RULE_TOLERANCE = 0.02  # of the range of numeric answers


def for_specialists(frame: Frame, header: Header) -> Frame:
    """They know their columns by name, or else by position among their own."""
    return frame._replace(given_header=header if header.named else None)


def seeded(estimator: BaseEstimator, seed: int) -> BaseEstimator:
    fresh = clone(estimator)
    if getattr(estimator, "additions_", None) and not isinstance(estimator.order, str):
        fresh.set_params(order=estimator.order_)  # its own order lacks the added columns
    return fresh.set_params(random_state=seed) if fresh.random_state is None else fresh


def fitted(estimator: BaseEstimator, frame: Frame, examples: Examples) -> BaseEstimator:
    groups = None if examples.groups is None else group_numbers(examples.groups)
    return estimator.fit(frame, examples.y, examples.weights, groups=groups)


class Specialist(NamedTuple):
    name: str
    columns: tuple[int, ...]
    estimator: BaseEstimator
    limits: tuple[float, float] | None = None  # of a numeric target
    own_target: bool = False

    @property
    def scale(self) -> rules.Scale:
        classes = getattr(self.estimator, "classes_", None)
        known = None if classes is None else tuple(classes.tolist())
        return rules.Scale(self.name, known, self.limits)

    def outputs(self, frame: Frame, classes: Sequence[object] | None = None) -> Floats:
        """Probabilities, of `classes` if given, or predicted numbers."""
        own = frame.select(self.columns)
        if not self.estimator._classify:
            return np.reshape(self.estimator.predict(own), (frame.n_rows, -1))
        chances = self.estimator.predict_proba(own)
        if classes is None:
            return chances
        position = {label: k for k, label in enumerate(self.estimator.classes_.tolist())}
        padded = np.pad(chances, ((0, 0), (0, 1)))  # a fold may have missed a rare class
        return padded[:, [position.get(label, -1) for label in classes]]

    def trained(self, examples: Examples, seed: int) -> "Specialist":
        """Its seed depends on its name alone, so other specialists cannot change its bits."""
        estimator = seeded(self.estimator, (seed + crc32(self.name.encode())) % 2**31)
        fitted(estimator, examples.frame.select(self.columns), examples)
        limits = None
        if not examples.classify:
            limits = float(examples.y.min()), float(examples.y.max())
        return self._replace(estimator=estimator, limits=limits)


@dataclass(frozen=True, eq=False)
class MultiModel:
    header: Header
    specialists: tuple[Specialist, ...]
    integrator: BaseEstimator
    by_rules: bool
    seed: int

    @property
    def target(self) -> Target:
        return self.integrator.model_.target

    @property
    def kinds(self) -> tuple[Kind, ...]:
        kinds: dict[int, Kind] = {}
        for specialist in self.specialists:
            kinds.update(zip(specialist.columns, specialist.estimator.model_.kinds, strict=False))
        return tuple(kinds.get(j, Ignored("in no group")) for j in range(len(self.header.names)))

    def net(self, frame: Frame) -> Net:
        frame = for_specialists(frame, self.header)
        outputs = np.hstack([specialist.outputs(frame) for specialist in self.specialists])
        return self.integrator.model_.net(Frame(outputs))


class Lessons(NamedTuple):
    """What one call gives to learn from. `targets` are specialists' own, by name."""

    frame: Frame
    y: ArrayLike | None
    table: rules.Rules | None
    sample_weight: ArrayLike | None = None
    targets: Mapping[str, ArrayLike] | None = None
    groups: ArrayLike | None = None

    def examples(self, y: ArrayLike | None, classify: bool, cv: Splitter = None) -> Examples:
        frame = for_specialists(self.frame, self.frame.header)
        return Examples.of(frame, y, classify, self.sample_weight, self.groups, cv)

    def of_specialist(self, specialist: Specialist) -> Examples:
        y = self.y
        if self.targets is not None and specialist.name in self.targets:
            y = self.targets[specialist.name]
        elif self.table is not None or specialist.own_target:
            raise ValueError(f"targets must give {specialist.name!r} its own target")
        return self.examples(y, specialist.estimator._classify)


class Composer(NamedTuple):
    """`network` is the plain estimator for the task, of which the default integrators are made."""

    network: type[BaseEstimator]
    integrator: BaseEstimator | None
    cv: Splitter
    seed: int
    n_jobs: int | None

    def compose(
        self, specialists: Sequence[Specialist], to_train: Sequence[str], lessons: Lessons
    ) -> MultiModel:
        """Train the named specialists, then the integrator."""
        names = [specialist.name for specialist in specialists]
        for name in () if lessons.targets is None else set(lessons.targets) - set(names):
            raise unknown("specialist in targets", name, names)

        def trained(specialist: Specialist) -> Specialist:
            if specialist.name not in to_train:
                return specialist
            return specialist.trained(lessons.of_specialist(specialist), self.seed)

        with ThreadPool(self.n_jobs) as threads:
            specialists = threads.map(trained, specialists)
            if lessons.table is None:
                integrator = self.from_data(specialists, lessons, threads)
            else:
                integrator = self.from_rules(specialists, lessons.table)
        by_rules = lessons.table is not None
        return MultiModel(lessons.frame.header, specialists, integrator, by_rules, self.seed)

    def from_data(
        self, specialists: Sequence[Specialist], lessons: Lessons, threads: ThreadPool
    ) -> BaseEstimator:
        """By default one layer: the outputs are already close to the answer, and rows are few."""
        examples = lessons.examples(lessons.y, self.network._classify, self.cv)
        roles = examples.roles
        if roles is None:
            folds = int(self.cv) if isinstance(self.cv, Integral) else FOLDS
            roles = dealt_roles(examples.strata, folds, folds, self.seed, examples.groups)
        own = [lessons.of_specialist(specialist) for specialist in specialists]
        outputs = out_of_fold(specialists, own, roles, self.seed, threads)
        default = self.network(hidden=(), solver="cg", early_stopping=False, l2=1.0)
        # A row that no fold held out stays in, as all missing: its class may have no other row.
        integrator = seeded(self.integrator or default, self.seed)
        return fitted(integrator, Frame(outputs), examples)

    def from_rules(self, specialists: Sequence[Specialist], table: rules.Rules) -> BaseEstimator:
        scales = [specialist.scale for specialist in specialists]
        rng = np.random.default_rng(self.seed)
        if callable(table):
            answers = rules.ask_function(table, scales, rng)
        else:
            answers = rules.read_table(table, scales)
        X, y = rules.generated_rows(scales, answers, rng)
        defaults = [self.network((n,), max_epochs=1500, early_stopping=False) for n in RULE_UNITS]
        for candidate in [self.integrator] if self.integrator else defaults:
            integrator = seeded(candidate, self.seed).fit(X, y)
            given = integrator.predict(X[: len(answers)])
            wanted = y[: len(answers)]
            wrong = given != wanted
            if not self.network._classify:
                wrong = abs(given - wanted) > RULE_TOLERANCE * np.ptp(y)
            # Over a continuum of answers, some always lie too near a boundary to be met.
            if wrong.mean() <= (0 if all(scale.classes for scale in scales) else 0.02):
                return integrator
        combination = rules.in_words(scales, list(answers)[int(wrong.argmax())])
        raise ValueError(
            f"the integrator did not learn {wrong.sum()} of {len(wrong)} rules, such as "
            f"{combination}; pass an integrator with more units or epochs"
        )


def stand_in(specialist: Specialist) -> Specialist:
    """With fewer members, which answer much as all of them do, in a fraction of the time."""
    estimator = specialist.estimator
    if not hasattr(estimator, "recipe"):
        return specialist
    recipe = for_stand_in(find_recipe(estimator.recipe))
    return specialist._replace(estimator=copy(estimator).set_params(recipe=recipe))


def out_of_fold(
    specialists: Sequence[Specialist],
    own: Sequence[Examples],
    roles: Roles,
    seed: int,
    threads: ThreadPool,
) -> Floats:
    """Each row's outputs from copies of the specialists that did not train on it; else NaN."""

    def held_out(job: tuple[Roles, int]) -> Floats:
        role, k = job
        other = stand_in(specialists[k]).trained(own[k].only(role == TRAIN), seed)
        return other.outputs(own[k].frame.rows(role == VALIDATE), specialists[k].scale.classes)

    n = len(specialists)
    parts = threads.map(held_out, product(roles, range(n)))
    width = sum(part.shape[1] for part in parts[:n])
    outputs = np.full((roles.shape[1], width), np.nan)
    for fold, role in enumerate(roles):
        outputs[role == VALIDATE] = np.hstack(parts[fold * n : fold * n + n])
    return outputs
