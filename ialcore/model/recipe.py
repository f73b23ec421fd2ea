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
    """Settings of a fit; the defaults are the thesis recipe. `varied` and `grid` give others.

    `scaling`: "range" brings inputs to 0..1; "standard" standardises and softly clips them.
    `outputs`: "logistic" units with squared error, or "natural" ones (softmax with cross-entropy,
    linear with squared error). `order` is what order="auto" means. Each of `members` networks
    validates on its own fold, and their net inputs are averaged.

    `chain`, `collapse` (the top of ilia2 and ilia4), `top` (of ilia5 and batch) and `addition`
    say how each kind of sub-network grows. A stage learns from at most `stage_rows` rows (0: all).
    With `stage_steps`, one that learns in batches takes fewer epochs where that still makes so
    many updates. A two-valued column gets hidden units only with `two_valued_units`. A category of
    over `one_hot` levels is read as statistics (0: none is).

    With `deep`, `top` and `addition` are not grown round by round, but trained whole, and it fits
    their settings to the size of the problem. Without it, `pace` can do that.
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
        """With other values for some settings, as in {"chain.candidates": 4}; its name says so."""
        name = f"{self.name} with {spelled_out(changes)}" if changes else self.name
        return with_changes(self, {"name": name, **changes})

    def grid(self, values: Mapping[str, Iterable[Any]]) -> "dict[str, Recipe]":
        """Every combination, by name, of values such as {"chain.candidates": [2, 4]}."""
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
