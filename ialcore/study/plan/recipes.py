"""A study's recipes: their labels, what tells them apart in a store, and their description."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ialcore._utils import __version__
from ialcore.ial.recipes import RECIPES, find_recipe
from ialcore.model.recipe import Recipe
from ialcore.model.variations import flattened, spelled_out

Recipes: TypeAlias = str | Recipe | Iterable[str | Recipe] | Mapping[str, str | Recipe]
Settings: TypeAlias = dict[str, Any]


class Setup(NamedTuple):
    """A recipe, and the number of feature groups that enter at each stage."""

    recipe: Recipe
    at_a_time: int

    @property
    def definition(self) -> str:
        return recipe_definition(settings_of(self.recipe), self.at_a_time, __version__)


def settings_of(recipe: Recipe) -> Settings:
    """As JSON gives them back."""
    return dict(json.loads(json.dumps(asdict(recipe), default=np.generic.item)))


def recipe_definition(settings: Settings, at_a_time: int, version: str) -> str:
    """The same text for all recipes that give the same results.

    What the thesis recipe uses is fixed for good. Standard scaling and deep tops may be improved,
    so their runs belong to one version.
    """
    settings = {name: value for name, value in settings.items() if name != "name"}
    is_fixed = settings["scaling"] == "range" and settings["deep"] is None
    parts = {"settings": settings, "at_a_time": at_a_time, "version": None if is_fixed else version}
    return json.dumps(parts, sort_keys=True)


def changes_from_built_in(settings: Settings) -> tuple[str, Settings]:
    """The nearest built-in recipe, and the settings that differ from it."""
    own = flattened(settings)
    own.pop("name", None)
    changes = {}
    for name, recipe in RECIPES.items():
        known = flattened(settings_of(recipe))
        changes[name] = {key: own[key] for key in own if key not in known or own[key] != known[key]}
    nearest = min(changes, key=lambda name: len(changes[name]))
    return nearest, changes[nearest]


def described(settings: Settings, at_a_time: int = 1, version: str | None = None) -> str:
    """What was really run, whatever the recipe calls itself."""
    text, changes = changes_from_built_in(settings)
    if changes:
        text += f" with {spelled_out(changes)}"
    if version not in (None, __version__):
        text = f"the settings of a recipe of ialcore {version}"
    return text if at_a_time == 1 else f"{text}, {at_a_time} at a time"


def default_name(settings: Settings) -> str:
    """A changed recipe cannot go by the name of a built-in one."""
    return described(settings) if settings["name"] in RECIPES else str(settings["name"])


def find_setups(recipes: Recipes, at_a_time: int | Iterable[int]) -> dict[str, Setup]:
    named: dict[str, Recipe] = {}
    if isinstance(recipes, Mapping):
        named = {str(label): find_recipe(each) for label, each in recipes.items()}
    else:
        is_list = isinstance(recipes, Iterable) and not isinstance(recipes, str)
        several: Any = recipes if is_list else [recipes]
        for recipe in map(find_recipe, several):
            label = default_name(settings_of(recipe))
            if named.setdefault(label, recipe) != recipe:
                raise ValueError(f"two recipes are named {label!r}; pass a dict to name them")
    if not named or "" in named:
        raise ValueError("a study needs at least one recipe, and a name for each")
    steps = list(at_a_time) if isinstance(at_a_time, Iterable) else [at_a_time]
    if not steps or not all(isinstance(step, Integral) and step >= 1 for step in steps):
        raise ValueError(f"at_a_time must be at least 1, or a list of such; got {at_a_time!r}")
    return {
        label if step == 1 else f"{label}, {step} at a time": Setup(recipe, int(step))
        for label, recipe in named.items()
        for step in steps
    }
