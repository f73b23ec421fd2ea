"""The two recipes: every setting of a fit that is not the data's or the caller's."""

from dataclasses import dataclass, replace
from typing import Literal

from ialcore.core import Adam, Growth, Objective, Rprop, Schedule
from ialcore.core.settings import require_counts
from ialcore.messages import unknown


@dataclass(frozen=True)
class Recipe:
    """Settings of a fit; the defaults are the thesis recipe. Vary one with `dataclasses.replace`.

    `scaling`: "range" brings inputs to 0..1; "standard" standardises and softly clips them.
    `outputs`: "logistic" units with squared error, or "natural" ones (softmax with cross-entropy,
    linear with squared error). `order` is what order="auto" means. Each of `members` networks
    validates on its own fold, and their net inputs are averaged.

    `chain`, `collapse` (the top of ilia2 and ilia4), `top` (of ilia5 and batch) and `addition`
    say how each kind of sub-network grows. A stage learns from at most `stage_rows` rows (0: all),
    and a two-valued column gets hidden units only with `two_valued_units`.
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
    paced_cells: int = 0
    classifier_share: float = 0.4
    least_share: float = 0.1

    def __post_init__(self) -> None:
        require_counts(self, members=1, folds=2, stage_rows=0)
        if self.members > self.folds:
            raise ValueError(f"{self.members} members need as many folds, not {self.folds}")
        if self.scaling not in ("range", "standard"):
            raise unknown("scaling", self.scaling, ["range", "standard"])
        if self.outputs not in ("logistic", "natural"):
            raise unknown("kind of outputs", self.outputs, ["logistic", "natural"])

    def paced(self, growth: Growth, n_rows: float, n_inputs: int, objective: Objective) -> Growth:
        """A top's settings, with its epochs fitted to the size of the problem."""
        if not self.paced_cells:
            return growth
        share = (self.paced_cells / (n_rows * n_inputs)) ** 0.5
        if objective.error_scale is None:  # classes gain less from long training than numbers do
            share *= self.classifier_share
        epochs = growth.schedule.max_epochs
        epochs = round(epochs * min(max(share, self.least_share), 4))
        return replace(growth, schedule=replace(growth.schedule, max_epochs=epochs))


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
    schedule=Schedule.patient(60, 0, strip=3, batch_rows=128),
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
    addition=replace(_TOP, units=32, spread=2.5, schedule=Schedule.patient(50, 0, strip=3, batch_rows=128)),
    stage_rows=8192,
    two_valued_units=False,
    paced_cells=16_000,
)

RECIPES = {"thesis": THESIS, "modern": MODERN}


def find_recipe(recipe: str | Recipe) -> Recipe:
    if isinstance(recipe, Recipe):
        return recipe
    if not isinstance(recipe, str) or recipe not in RECIPES:
        raise unknown("recipe", recipe, RECIPES)
    return RECIPES[recipe]
