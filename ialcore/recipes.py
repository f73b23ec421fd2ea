"""The two recipes: every setting of a fit that is not the data's or the caller's."""

from dataclasses import dataclass, replace
from math import log
from typing import Literal

from ialcore.core import Adam, Growth, Objective, Rprop, Schedule
from ialcore.core.settings import require_counts
from ialcore.messages import unknown


@dataclass(frozen=True)
class Pace:
    """A top's `max_epochs` holds for a regression with `cells` rows times inputs.

    It goes with the inverse square root of the size, within `least_share` and `most_share`; classes
    gain less from long training than numbers do, and get `classifier_share` of that. Wide tables
    have many useless columns, so Adam's L1 grows by `l1` with each e-fold of inputs over `narrow`.
    """

    cells: int = 16_000
    classifier_share: float = 0.4
    least_share: float = 0.1
    most_share: float = 4.0
    l1: float = 0.3
    narrow: int = 12

    def fitted(self, growth: Growth, n_rows: float, n_inputs: int, objective: Objective) -> Growth:
        share = min((self.cells / (n_rows * n_inputs)) ** 0.5, self.most_share)
        share *= self.classifier_share if objective.error_scale is None else 1
        rule, schedule = growth.rule, growth.schedule
        epochs = round(schedule.max_epochs * max(share, self.least_share))
        strip = max(1, min(schedule.strip, epochs // 12))
        if isinstance(rule, Adam) and n_inputs > self.narrow:
            rule = replace(rule, l1=rule.l1 + self.l1 * log(n_inputs / self.narrow))
        return replace(
            growth, rule=rule, schedule=replace(schedule, max_epochs=epochs, strip=strip)
        )


@dataclass(frozen=True)
class Recipe:
    """Settings of a fit; the defaults are the thesis recipe. Vary one with `dataclasses.replace`.

    `scaling`: "range" brings inputs to 0..1; "standard" standardises and softly clips them.
    `outputs`: "logistic" units with squared error, or "natural" ones (softmax with cross-entropy,
    linear with squared error). `order` is what order="auto" means. Each of `members` networks
    validates on its own fold, and their net inputs are averaged.

    `chain`, `collapse` (the top of ilia2 and ilia4), `top` (of ilia5 and batch) and `addition`
    say how each kind of sub-network grows. A stage learns from at most `stage_rows` rows (0: all),
    and a two-valued column gets hidden units only with `two_valued_units`. `pace` fits the settings
    of `top` and `addition` to the size of the problem.
    """

    name: str = "thesis"
    scaling: Literal["range", "standard"] = "range"
    outputs: Literal["logistic", "natural"] = "logistic"
    order: str = "sd"
    members: int = 1
    folds: int = 3
    chain: Growth = Growth()
    collapse: Growth = Growth()
    top: Growth = Growth()
    addition: Growth = Growth()
    stage_rows: int = 0
    two_valued_units: bool = True
    pace: Pace | None = None

    def __post_init__(self) -> None:
        require_counts(self, members=1, folds=2, stage_rows=0)
        if self.members > self.folds:
            raise ValueError(f"{self.members} members need as many folds, not {self.folds}")
        if self.scaling not in ("range", "standard"):
            raise unknown("scaling", self.scaling, ["range", "standard"])
        if self.outputs not in ("logistic", "natural"):
            raise unknown("kind of outputs", self.outputs, ["logistic", "natural"])


THESIS = Recipe()

_ONE_ROUND = Growth(
    activation="relu", candidates=1, rounds=1, by_fan_in=True, output_spread=0.0, good_enough=0.0
)
_TOP = replace(
    _ONE_ROUND,
    units=48,
    spread=1.5,
    joint=True,
    rule=Adam(rate=0.04, decay=0.04, output_share=0.7),
    schedule=Schedule.patient(60, 0, batch_rows=128),
)
MODERN = Recipe(
    name="modern",
    scaling="standard",
    outputs="natural",
    order="correlation",
    members=5,
    folds=5,
    chain=replace(
        _ONE_ROUND,
        units=6,
        spread=2.0,
        least_gain=0.01,
        rule=Rprop(0.1, most_step=1.0, l2=0.1),
        schedule=Schedule.patient(25, 10),
    ),
    collapse=replace(
        _ONE_ROUND, rule=Rprop(0.05, most_step=1.0, l2=0.3), schedule=Schedule.patient(300, 30)
    ),
    top=_TOP,
    addition=replace(_TOP, units=32, spread=2.5, schedule=Schedule.patient(50, 0, batch_rows=128)),
    stage_rows=8192,
    two_valued_units=False,
    pace=Pace(),
)

RECIPES = {"thesis": THESIS, "modern": MODERN}


def find_recipe(recipe: str | Recipe) -> Recipe:
    if isinstance(recipe, Recipe):
        return recipe
    if not isinstance(recipe, str) or recipe not in RECIPES:
        raise unknown("recipe", recipe, RECIPES)
    return RECIPES[recipe]
