"""The two recipes: every setting of a fit that is not the data's or the caller's."""

from dataclasses import dataclass, replace
from typing import Literal

from ialcore.core import Adam, Growth, Rprop, Schedule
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

    def __post_init__(self) -> None:
        require_counts(self, members=1, folds=2, stage_rows=0)
        if self.scaling not in ("range", "standard"):
            raise unknown("scaling", self.scaling, ["range", "standard"])
        if self.outputs not in ("logistic", "natural"):
            raise unknown("kind of outputs", self.outputs, ["logistic", "natural"])

    def sized(self, n_rows: int) -> "Recipe":
        return self


THESIS = Recipe()

_ONE_ROUND = Growth(
    activation="relu", candidates=1, rounds=1, by_fan_in=True, output_spread=0.0, good_enough=0.0
)
_CHAIN = replace(_ONE_ROUND, units=4, spread=2.0, least_gain=0.01, rule=Rprop(0.1, 1e-6, 1.0, 1.0), schedule=Schedule.patient(100, 10))
_TOP = replace(_ONE_ROUND, units=32, spread=1.0, joint=True, rule=Rprop(0.01, 1e-6, 1.0, 0.3), schedule=Schedule.patient(500, 30))
MODERN = Recipe("modern", "standard", "natural", "correlation", 5, 5, _CHAIN, _TOP, _TOP, replace(_TOP, units=16), 4096, False)

RECIPES = {"thesis": THESIS, "modern": MODERN}


def find_recipe(recipe: str | Recipe) -> Recipe:
    if isinstance(recipe, Recipe):
        return recipe
    if not isinstance(recipe, str) or recipe not in RECIPES:
        raise unknown("recipe", recipe, RECIPES)
    return RECIPES[recipe]
