"""A recipe: every setting of a fit that is not the data's or the caller's. A model keeps it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import product
from math import log, prod
from typing import Any, Literal, NamedTuple

from ialcore._utils.messages import unknown
from ialcore.core import TILE_ROWS, Adam, Chain, Data, Growth, Muon, Watch
from ialcore.core.settings import require_counts
from ialcore.data.groups import Group
from ialcore.data.schema import Schema
from ialcore.model.deep import Deep
from ialcore.model.variations import spelled_out, with_changes

LEAST_EPOCHS = 3  # of a stage
MAX_GRID = 10_000


@dataclass(frozen=True)
class Pace:
    """How the training of a top that is not deep follows the size of the table.

    The top's `max_epochs` is multiplied by a share, which falls with the square root of the number
    of rows times inputs.

    Parameters
    ----------
    cells : int
        The number of rows times inputs at which the share is 1 for a regression.
    classifier_share : float
        A further factor for classification, which gains less from long training.
    least_share : float
        The smallest share, for large tables.
    most_share : float
        The largest share, for small tables. It applies before `classifier_share`.
    l1 : float
        Wide tables have many useless columns, so the L1 penalty of Adam or Muon grows by this much
        times ln(inputs / `narrow`).
    narrow : int
        The number of inputs above which that penalty grows.
    """

    cells: int = 16_000
    classifier_share: float = 0.4
    least_share: float = 0.1
    most_share: float = 4.0
    l1: float = 0.3
    narrow: int = 12

    def fitted(self, growth: Growth, n_rows: float, n_inputs: int, classify: bool) -> Growth:
        share = min((self.cells / (n_rows * n_inputs)) ** 0.5, self.most_share)
        share *= self.classifier_share if classify else 1
        rule = growth.rule
        schedule = growth.schedule
        epochs = round(schedule.max_epochs * max(share, self.least_share))
        strip = max(1, min(schedule.strip, epochs // 12))
        if isinstance(rule, Adam | Muon) and n_inputs > self.narrow:
            rule = replace(rule, l1=rule.l1 + self.l1 * log(n_inputs / self.narrow))
        return replace(
            growth, rule=rule, schedule=replace(schedule, max_epochs=epochs, strip=strip)
        )


@dataclass(frozen=True)
class Recipe:
    """All settings of how an IAL model is trained. The defaults are those of `THESIS`.

    In Incremental Attribute Learning (IAL), each group of columns adds a stage to a chain, and a
    top may then combine the stages. A recipe cannot be changed; `varied` and `grid` make others
    from it.

    Parameters
    ----------
    name : str
        The name under which a study lists the recipe.
    scaling : str
        How numbers are scaled. "range" brings them to lie from 0 to 1, and "standard" standardises
        them and softly clips the outliers.
    outputs : str
        "logistic" gives logistic outputs with squared error. "natural" gives cross-entropy for
        classes, and linear outputs with squared error for numbers.
    order : str
        The method of `order_features` that an estimator's `order="auto"` stands for.
    members : int
        The number of networks whose net inputs are averaged. Each validates on its own fold.
    folds : int
        The number of parts that the rows are divided into. It is at least 2, and at least
        `members`.
    chain : core.Growth
        How each stage grows.
    collapse : core.Growth
        How the new output layer of the variants "ilia2" and "ilia4" is trained.
    top : core.Growth
        How the top of the variants "ilia5" and "batch" grows.
    addition : core.Growth
        How such a top learns further columns in `IALClassifier.add_features`.
    stage_rows : int
        About the most rows that a stage learns from. With 0, it learns from all.
    two_valued_units : bool
        Whether the stage of a column with only two values gets hidden units.
    pace : Pace, optional
        Without `deep`, this fits the training of a top to the size of the table.
    deep : Deep, optional
        With it, `top` and `addition` are not grown round by round. They are trained whole, with
        settings that are fitted to the size of the table.
    one_hot : int
        A category with more levels than this is read as statistics of its levels, in place of an
        input for each. With 0, none is.
    stage_steps : int
        A stage that learns in batches takes fewer epochs, though at least three, where that still
        makes this many updates. With 0, its schedule stays as it is.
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
    deep: Deep | None = None
    one_hot: int = 0
    stage_steps: int = 0

    def __post_init__(self) -> None:
        require_counts(self, members=1, folds=2, stage_rows=0, one_hot=0, stage_steps=0)
        if self.members > self.folds:
            raise ValueError(f"{self.members} members need as many folds, not {self.folds}")
        if self.scaling not in ("range", "standard"):
            raise unknown("scaling", self.scaling, ["range", "standard"])
        if self.outputs not in ("logistic", "natural"):
            raise unknown("kind of outputs", self.outputs, ["logistic", "natural"])

    def varied(self, changes: Mapping[str, Any]) -> "Recipe":
        """Make a recipe with other values for some settings.

        Parameters
        ----------
        changes : dict
            The new values by name. Dots lead to nested settings, as in `{"chain.candidates": 4}`.

        Returns
        -------
        Recipe
            The new recipe. Its name says what was changed, unless you change the name too.
        """
        name = f"{self.name} with {spelled_out(changes)}" if changes else self.name
        return with_changes(self, {"name": name, **changes})

    def grid(self, values: Mapping[str, Iterable[Any]]) -> "dict[str, Recipe]":
        """Make a recipe for every combination of several values, up to 10,000 recipes.

        Parameters
        ----------
        values : dict
            A list of values for each setting, as in `{"chain.candidates": [2, 4]}`.

        Returns
        -------
        dict of Recipe
            The recipes by their names, as `run_study` takes them.
        """
        axes = {}
        for name, each in values.items():
            axes[name] = list(each) if isinstance(each, Iterable) else []
            if isinstance(each, str) or not axes[name]:
                raise ValueError(f"a grid needs a list of values for {name}, got {each!r}")
        if (size := prod(map(len, axes.values()))) > MAX_GRID:
            raise ValueError(f"this grid has {size:,} recipes; the limit is {MAX_GRID:,}")
        points = (dict(zip(axes, point, strict=True)) for point in product(*axes.values()))
        return {recipe.name: recipe for recipe in map(self.varied, points)}

    def chain_for(self, data: Data) -> Growth:
        schedule = self.chain.schedule
        if not self.stage_steps or not schedule.batch_rows:
            return self.chain
        epochs = max(
            LEAST_EPOCHS,
            round(self.stage_steps * schedule.batch_rows / (TILE_ROWS * data.train.n_tiles)),
        )
        schedule = replace(schedule, max_epochs=min(epochs, schedule.max_epochs))
        return replace(self.chain, schedule=schedule)


class StagePlan(NamedTuple):
    """What a stage needs to know of its group."""

    name: str
    inputs: tuple[int, ...]
    units: bool

    @classmethod
    def of(cls, group: Group, schema: Schema, recipe: Recipe) -> "StagePlan":
        # On a single two-valued column, hidden units can do nothing that direct links cannot.
        plain = len(group.columns) == 1 and schema.two_valued[group.columns[0]]
        return cls(group.name, tuple(group.inputs(schema)), recipe.two_valued_units or not plain)

    def has_units(self, chain: Chain) -> bool:
        return self.units or chain.reads_all

    def extend(self, chain: Chain, watch: Watch) -> Chain:
        return chain.extend(self.inputs, units=self.has_units(chain), watch=watch)
