"""Paired differences within a data set."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from ialcore.study.plan.orderings import BASELINE, CONVENTIONAL
from ialcore.study.statistics.repeats import (
    MODEL,
    SAME,
    Estimate,
    by_repeat,
    grouped,
    holm,
    margin,
    plain,
    table_of,
)


def fixed_by(by: str) -> list[str]:
    """What a family has in common."""
    return [name for name in MODEL if name != by]


def families(repeats: pd.DataFrame, by: str) -> Iterator[tuple[tuple, pd.DataFrame]]:
    """Models that differ only in `by`, each named in the column `contender`.

    The baselines join every family, and so does the conventional network of the family's recipe.
    """
    repeats = plain(repeats)
    is_baseline = repeats["kind"] == BASELINE
    repeats["contender"] = repeats[by].mask(is_baseline, repeats["ordering"])
    is_guest = is_baseline | (repeats["kind"] == CONVENTIONAL) & (by != "recipe")
    if is_guest.all():
        is_guest = is_baseline
    if is_guest.all():
        yield ("", ""), repeats
        return
    guests = repeats[is_guest]
    for key, each in grouped(repeats[~is_guest], *fixed_by(by)):
        joins = (guests["kind"] == BASELINE) | (guests["recipe"] == each["recipe"].iloc[0])
        yield key, pd.concat([each, guests[joins]])


def difference(
    by_seed: pd.DataFrame, by_split: np.ndarray, pair: list[int], ratio: float
) -> Estimate:
    """Over the splits that both have; on a single one, over the seeds that both have."""
    gaps = by_split[:, pair[0]] - by_split[:, pair[1]]
    gaps = gaps[~np.isnan(gaps)]
    if len(gaps) > 1:
        return Estimate.of(gaps, ratio)
    first, second = by_seed.to_numpy()[:, pair].T
    return Estimate.of((first - second)[~np.isnan(first - second)], None)


def family_table(family: pd.DataFrame, against: str | None, ratio: float) -> list[tuple]:
    names = list(family["contender"].unique())
    pairs = list(combinations(range(len(names)), 2))
    if against is not None:
        others = [k for k, name in enumerate(names) if name != against]
        pairs = [(k, names.index(against)) for k in others if against in names]
    by_seed = family.pivot(index=["split", "seed"], columns="contender", values="value")[names]
    by_split = by_seed.groupby(level="split").mean().to_numpy()
    found = {pair: difference(by_seed, by_split, list(pair), ratio) for pair in pairs}
    found = {pair: each for pair, each in found.items() if each.freedom >= 0}
    if not found:
        return []
    mean, error, freedom, over_splits = np.array(list(found.values()), float).T
    error[(error < SAME) & (np.abs(mean) > SAME)] = np.nan  # a few equal differences prove nothing
    half = margin(error, freedom, len(found))
    size = np.where(np.abs(mean) > SAME, np.abs(mean) / np.maximum(error, SAME), 0)
    p_values = holm(np.where(over_splits, 2 * stats.t.sf(size, freedom), np.nan))
    figures = np.column_stack([mean, mean - half, mean + half, p_values]).tolist()
    return [(names[a], names[b], *row) for (a, b), row in zip(found, figures, strict=True)]


def comparisons(
    runs: pd.DataFrame, ratios: Mapping[str, float], by: str, against: str | None, measure: str
) -> pd.DataFrame:
    """Intervals and p-values are corrected within each family of each data set."""
    rows = []
    for (dataset,), own in grouped(by_repeat(runs, measure), "dataset"):
        for key, family in families(own, by):
            rows += [
                (dataset, *key, *row) for row in family_table(family, against, ratios[dataset])
            ]
    return table_of(
        rows, f"dataset {' '.join(fixed_by(by))} {by} against difference low high p_value"
    )
