"""Everything that one call asks for, and the limits on its size."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from math import ceil
from typing import Any, TypeAlias

from ialcore._utils.messages import unknown
from ialcore.ial.ilia import VARIANTS, find_variant
from ialcore.study.plan.baselines import Estimator
from ialcore.study.plan.metrics import Metric
from ialcore.study.plan.orderings import (
    CONVENTIONAL,
    RESERVED,
    Pool,
    Rule,
)
from ialcore.study.plan.recipes import Setup
from ialcore.study.plan.sources import Source, Wanted
from ialcore.study.plan.splits import Splits

# `random` runs each order once, so it takes a pool to tell the order's effect from the seed's.
DEFAULT_ORDERINGS = ("original", "random", "sd", "ad", "random:10")
DEFAULT_VARIANTS = ("ilia1", "ilia2", "batch")
DEFAULT_SEEDS = 20
MAX_RUNS = 5_000_000
MAX_STAGES = 50_000_000
RUN_KEYS = ("dataset", "recipe", "ordering", "variant", "split", "seed")

Choice: TypeAlias = Mapping[str, Any]  # of one run, by some of RUN_KEYS
Choices: TypeAlias = bool | Choice | Sequence[Choice]


def as_variants(variants: str | Iterable[str]) -> list[str]:
    names = list(dict.fromkeys([variants] if isinstance(variants, str) else variants or ()))
    for name in names:
        find_variant(name)
    return names


def as_choices(curves: Choices) -> list[Choice]:
    if isinstance(curves, bool):
        return [{}] if curves else []
    return [curves] if isinstance(curves, Mapping) else list(curves)


@dataclass(frozen=True)
class Request:
    """`plan` is the text of the plan file, if there was one."""

    data: Sequence[Wanted]
    rules: dict[str, Rule]
    variants: Sequence[str]
    seeds: Sequence[int]
    setups: dict[str, Setup]
    baselines: dict[str, list[Estimator]]
    metrics: Sequence[Metric]
    splits: Splits
    split_seed: int
    curves: Sequence[Choice]
    plan: str | None = None

    def __post_init__(self) -> None:
        if not self.variants and not self.baselines:
            raise ValueError("a study needs at least one variant or baseline")
        if not self.rules and any(VARIANTS[name].chain for name in self.variants):
            raise ValueError("orderings: the ILIA variants need at least one, such as 'sd'")
        for name in self.baselines.keys() & {
            *self.rules,
            *RESERVED,
            *VARIANTS,
            *self.setups,
            *RUN_KEYS,
        }:
            raise ValueError(f"baselines: {name!r} is reserved, or names an ordering or a recipe")

    def check_curves(self, sources: Mapping[str, Source], failed: Iterable[str]) -> None:
        """Before the runs, which may take hours."""
        splits = {split for source in sources.values() for split in source.scheme.numbers}
        known: dict[str, Any] = {
            "dataset": [*sources, *failed],
            "recipe": self.setups,
            "ordering": [*self.rules, CONVENTIONAL],
            "variant": self.variants,
            "split": splits,
            "seed": self.seeds,
        }
        for choice in self.curves:
            if not isinstance(choice, Mapping):
                raise ValueError('curves chooses a run, as in {"ordering": "sd", "seed": 0}')
            for key, value in choice.items():
                if key not in RUN_KEYS:
                    raise unknown("key of curves", key, RUN_KEYS)
                if value not in known[key]:
                    raise ValueError(f"curves asks for {key} {value!r}, which the study lacks")

    def metrics_for(self, source: Source) -> list[Metric]:
        return [metric for metric in self.metrics if metric.suits(source.data.classify)]

    def check_metrics(self, sources: Iterable[Source]) -> None:
        used = {metric for source in sources for metric in self.metrics_for(source)}
        for metric in set(self.metrics) - used:
            task = "classification" if metric.suits(True) else "regression"
            raise ValueError(f"the metric {metric.name} is for {task}, which no data set is")

    def check_size(self, sources: Iterable[Source]) -> None:
        runs = stages = 0
        chained = sum(VARIANTS[name].chain is not None for name in self.variants)
        for source in sources:
            n = len(source.groups)
            repeats = len(source.scheme.numbers) * len(self.seeds)
            runs += repeats * len(self.baselines)
            for setup in self.setups.values():
                orders = sum(n_orders(rule, source, setup) for rule in self.rules.values())
                runs += (orders * chained + len(self.variants) - chained) * repeats
                stages += orders * repeats * ceil(n / setup.at_a_time) * bool(chained)
                if runs > MAX_RUNS or stages > MAX_STAGES:
                    each = repeats * len(self.setups)
                    fits = min(MAX_RUNS // (each * max(chained, 1)), MAX_STAGES // (each * n), 1000)
                    raise too_large(source, orders, runs, stages, fits)


def n_orders(rule: Rule, source: Source, setup: Setup) -> int:
    if not isinstance(rule.then, Pool):
        return 1
    try:
        start = source.start_of(rule.start)
    except ValueError:  # the data set fails when its runs are planned
        return 0
    return rule.then.n_orders(len(source.groups), len(start), setup.at_a_time)


def too_large(source: Source, orders: int, runs: int, stages: int, fits: int) -> ValueError:
    advice = f"a random sample of orderings, as in random:{fits}; or " if fits else ""
    size = [f"{x:,}" if x < 10**12 else f"{Decimal(x):.1e}" for x in (orders, runs, stages)]
    return ValueError(
        f"this study is too large: {size[0]} orderings of {source.data.name}'s "
        f"{len(source.groups)} features make {size[1]} runs of {size[2]} stages, and the limits "
        f"are {MAX_RUNS:,} and {MAX_STAGES:,}. Ask for {advice}fewer seeds, splits, recipes or "
        "variants, or group the features"
    )
