"""The two recipes that come with the library."""

from dataclasses import replace

from ialcore._utils.messages import unknown
from ialcore.core import Growth, Muon, Rprop, Schedule
from ialcore.model.recipe import Deep, Pace, Recipe

THESIS = Recipe()

_ONE_ROUND = Growth(
    activation="relu", candidates=1, rounds=1, by_fan_in=True, output_spread=0.0, good_enough=0.0
)
_TOP = replace(
    _ONE_ROUND,
    units=64,
    spread=1.0,
    rule=Muon(rate=0.07, decay=0.05, l1=0.3, averaged=0.1),
    schedule=Schedule.patient(20, 5, 1, batch_rows=256),
)
MODERN = Recipe(
    name="modern",
    scaling="standard",
    outputs="natural",
    order="relevance",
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
    addition=_TOP,
    stage_rows=8192,
    two_valued_units=False,
    pace=Pace(),
    deep=Deep(),
    one_hot=8,
)

RECIPES = {"thesis": THESIS, "modern": MODERN}


def find_recipe(recipe: str | Recipe) -> Recipe:
    if isinstance(recipe, Recipe):
        return recipe
    if not isinstance(recipe, str) or recipe not in RECIPES:
        raise unknown("recipe", recipe, RECIPES)
    return RECIPES[recipe]


def at_effort(recipe, effort):
    return recipe
