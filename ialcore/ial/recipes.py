"""The two recipes that come with the library."""

from dataclasses import replace
from math import ceil
from typing import NamedTuple

from ialcore._utils.messages import unknown
from ialcore.core import Adam, Growth, Muon, Rprop, Schedule
from ialcore.model.deep import Deep, Shares
from ialcore.model.recipe import Recipe

THESIS = Recipe()

_ONE_ROUND = Growth(
    activation="relu", candidates=1, rounds=1, by_fan_in=True, output_spread=0.0, good_enough=0.0
)
_TOP = replace(
    _ONE_ROUND,
    units=64,
    spread=2.0,
    rule=Muon(rate=0.05, decay=0.025, l1=0.1, output_rate=0.009, averaged=0.14),
    schedule=Schedule.patient(28, 7, 1, batch_rows=256),
)
# A small table gains little from more, and is often fitted hundreds of times in a search.
_SMALL = Shares(
    units=0.5,
    two_classes=0.6,
    batch_rows=0.5,
    rate=3.0,
    curves=0.25,
    values=0.5,
    knots=0.25,
    curve_rate=0.6,
)
_MIDDLING = Shares(epochs=1.3, two_classes=0.8, batch_rows=0.5, rate=2.0, knots=0.5, curve_rate=0.5)
_SIZES = (
    (100, replace(_SMALL, units=0.25, decay=15.0, spread=0.35, curve_l1=0.9)),
    (150, replace(_SMALL, epochs=2.0, decay=15.0, spread=0.35, curve_l1=0.9)),
    (450, replace(_SMALL, epochs=1.25, decay=1.8, spread=0.7, curve_l1=0.55)),
    (2400, replace(_SMALL, epochs=0.5, decay=0.5, spread=1.3, curve_l1=0.35)),
    (3200, _MIDDLING),
    (25_000, Shares()),
    (200_000, Shares(epochs=0.7, batch_rows=2.0)),
    (2_000_000, Shares(epochs=0.3, batch_rows=4.0)),
)
MODERN = Recipe(
    name="modern",
    scaling="standard",
    outputs="natural",
    order="relevance",
    members=6,
    folds=6,
    chain=replace(
        _ONE_ROUND,
        units=6,
        spread=2.0,
        joint=True,
        rule=Adam(0.1, output_share=1.0),
        schedule=Schedule.patient(30, 10, batch_rows=128),
    ),
    collapse=replace(
        _ONE_ROUND, rule=Rprop(0.05, most_step=1.0, l2=0.3), schedule=Schedule.patient(300, 30)
    ),
    top=_TOP,
    addition=replace(
        _TOP,
        rule=Muon(rate=0.05, decay=0.012, l1=0.1, output_rate=0.005, averaged=0.14),
        schedule=Schedule.patient(14, 0, 1, batch_rows=256),
    ),
    stage_rows=8192,
    stage_steps=80,
    two_valued_units=False,
    deep=Deep(sizes=_SIZES),
    one_hot=8,
)

RECIPES = {"thesis": THESIS, "modern": MODERN}


class Exertion(NamedTuple):
    """The members and folds of a level of effort, and its multiples of a top's settings."""

    members: int
    folds: int
    units: float
    epochs: float
    curves: int = 1  # also of each one's values

    def of(self, top: Growth) -> Growth:
        schedule = replace(
            top.schedule,
            max_epochs=ceil(top.schedule.max_epochs * self.epochs),
            patience=ceil(top.schedule.patience * self.epochs),
        )
        return replace(top, units=ceil(top.units * self.units), schedule=schedule)


EFFORTS = {"fast": Exertion(1, 10, 1.0, 0.6), "normal": None, "best": Exertion(10, 10, 1.5, 2.0, 2)}
STAND_INS = 2  # members of a quick fit that stands in for a whole one
TINY_ROWS = 300  # with fewer, small folds would pick a long training's best epoch by luck


def find_recipe(recipe: str | Recipe) -> Recipe:
    if isinstance(recipe, Recipe):
        return recipe
    if not isinstance(recipe, str) or recipe not in RECIPES:
        raise unknown("recipe", recipe, RECIPES)
    return RECIPES[recipe]


def for_stand_in(recipe: Recipe) -> Recipe:
    return replace(recipe, members=min(STAND_INS, recipe.members))


def at_effort(recipe: Recipe, effort: str, n_rows: int) -> Recipe:
    """A recipe without a deep top has just one level of effort."""
    if not isinstance(effort, str) or effort not in EFFORTS:
        raise unknown("effort", effort, EFFORTS)
    change = EFFORTS[effort]
    if recipe.deep is None or change is None:
        return recipe
    if effort == "best" and n_rows < TINY_ROWS:
        change = change._replace(members=recipe.members, folds=recipe.folds, epochs=1.0)
    top, addition = change.of(recipe.top), change.of(recipe.addition)
    deep = recipe.deep
    deep = replace(deep, curves=deep.curves * change.curves, values=deep.values * change.curves)
    return replace(
        recipe, members=change.members, folds=change.folds, top=top, addition=addition, deep=deep
    )
