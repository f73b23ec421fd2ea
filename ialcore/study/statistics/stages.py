"""Tables of the stages: their figures along each ordering, their positions and their cost."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from ialcore.study.plan.orderings import BASELINE
from ialcore.study.statistics.orders import with_orders
from ialcore.study.statistics.positions import position_effects, stage_gains
from ialcore.study.statistics.repeats import grouped, mean_of, plain
from ialcore.study.store.reading import Contents
from ialcore.study.store.records import COSTS, EFFORTS, FIGURES
from ialcore.study.store.stages import path_keys, visits, with_chain

PARTS = {"new": "chain", "all": "cumulative chain"}
POSITION_COLUMNS = ["runs", "orders", "test_error", "effect", "p_value", "gain"]


def one_below_the_other(tables: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    return (
        pd.concat(tables, ignore_index=True)[columns] if tables else pd.DataFrame(columns=columns)
    )


def blocks(table: pd.DataFrame, *keys: str) -> Iterator[tuple[tuple, pd.DataFrame]]:
    """As grouping does, but without copies, since each group's rows lie together."""
    changes = np.zeros(len(table) + 1, bool)
    for name in keys:
        changes |= np.diff(table[name].cat.codes.to_numpy(), prepend=-1, append=-1) != 0
    for start, end in pairwise(np.flatnonzero(changes)):
        yield tuple(table[name].iloc[start] for name in keys), table.iloc[start:end]


def by_recipe(contents: Contents) -> Iterator[tuple[str, str, pd.DataFrame, pd.DataFrame]]:
    """Each data set and recipe, with its chains' runs and its stages."""
    runs = dict(blocks(contents.runs, "dataset", "recipe"))
    for (name, recipe), stages in blocks(contents.stages, "dataset", "recipe"):
        yield name, recipe, with_orders(runs[name, recipe]), stages


def by_stage(contents: Contents) -> pd.DataFrame:
    tables = []
    for name, recipe, runs, stages in by_recipe(contents):
        at_a_time = contents.recipes[recipe]["at_a_time"]
        for (chain,), own in blocks(stages, "chain"):
            keys = pd.Index(path_keys(own["trial"], own["path"].to_numpy()))
            chains = runs.loc[
                with_chain(runs, chain), ["ordering", "split", "seed", "trial", "order"]
            ]
            chains = chains.drop_duplicates(["ordering", "trial", "order"])
            repeats = grouped(chains, "ordering", "split", "seed")
            repeat, sizes = repeats.ngroup().to_numpy(), repeats.size()
            found = visits(chains, contents.orders[name], at_a_time, keys)
            figures = [own[figure].to_numpy() for figure in FIGURES]
            sums = [np.bincount(repeat, each[rows]) for rows in found for each in figures]
            means = pd.DataFrame(np.column_stack(sums), sizes.index).div(sizes, axis=0)
            means = mean_of(means.reset_index(), ["ordering"], list(means))
            for ordering, row in means.iterrows():
                table = pd.DataFrame(row.to_numpy().reshape(-1, len(FIGURES)), columns=FIGURES)
                place = {"dataset": name, "recipe": recipe, "chain": chain, "ordering": ordering}
                tables.append(table.assign(**place, stage=table.index + 1))
    return one_below_the_other(
        tables, ["dataset", "recipe", "chain", "ordering", "stage", *FIGURES]
    )


def by_position(contents: Contents) -> pd.DataFrame:
    tables = []
    for name, recipe, runs, stages in by_recipe(contents):
        data = contents.datasets[name]
        features = [feature for feature, _ in data["groups"]]
        at_a_time = contents.recipes[recipe]["at_a_time"]
        cells = position_effects(runs, contents.orders[name], at_a_time, data["test_to_training"])
        feature, stage = np.nonzero(cells["orders"])
        table = pd.DataFrame({figure: values[feature, stage] for figure, values in cells.items()})
        table = table.assign(feature=np.array(features)[feature], stage=stage + 1)
        table = table.join(stage_gains(stages, features), on=["feature", "stage"])
        tables.append(table.assign(dataset=name, recipe=recipe))
    return one_below_the_other(tables, ["dataset", "recipe", "feature", "stage", *POSITION_COLUMNS])


def tops(runs: pd.DataFrame) -> pd.DataFrame:
    """A run that is listed under several labels trained its top once."""
    trained = runs[runs["direct_candidates"] + runs["pool_candidates"] > 0]
    return trained.drop_duplicates(["recipe", "trial", "order", "variant"])


def profile(contents: Contents) -> pd.DataFrame:
    runs = contents.runs
    keys = ["dataset", "recipe", "part", "stage"]

    def summed(table: pd.DataFrame, *by: str) -> pd.DataFrame:
        groups = grouped(table, "dataset", "recipe", *by)
        return plain(groups[COSTS].sum().assign(trained=groups.size()).reset_index())

    stages = summed(contents.stages, "chain", "stage")
    stages["part"] = stages["chain"].map(PARTS)
    last = summed(tops(runs), "variant").rename(columns={"variant": "part"})
    last["stage"] = [
        -(-len(contents.datasets[name]["groups"]) // contents.recipes[recipe]["at_a_time"]) + 1
        for name, recipe in zip(last["dataset"], last["recipe"], strict=True)
    ]
    tables = []
    for sums in (each for each in (stages, last) if len(each)):
        for phase in ("direct", "pool"):
            efforts = {what: sums[f"{phase}_{what}"] for what in EFFORTS}
            table = sums.assign(**efforts, units=sums["units"] * (phase == "pool"), phase=phase)
            tables.append(table[table["candidates"] > 0])
    fits = summed(runs[runs["kind"] == BASELINE], "ordering").rename(columns={"ordering": "part"})
    if len(fits):
        seconds = fits["direct_seconds"]
        tables.append(fits.assign(stage=1, phase="fit", seconds=seconds, epochs=0, candidates=0))
    table = one_below_the_other(tables, [*keys, "phase", "trained", *EFFORTS, "units"])
    return table.sort_values([*keys, "phase"], ignore_index=True)
