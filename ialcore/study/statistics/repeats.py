"""Splits and seeds as repeats: every split counts equally, and within it every seed."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

CONFIDENCE = 0.95
SAME = 1e-9  # values that differ by less differ only in their rounding
MODEL = ["recipe", "ordering", "variant"]


def grouped(table: pd.DataFrame, *keys: str) -> pd.api.typing.DataFrameGroupBy:
    return table.groupby(list(keys), sort=False, observed=True)


def table_of(rows: list[tuple], columns: str) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=columns.split())


def plain(table: pd.DataFrame) -> pd.DataFrame:
    """With text in place of categories, which surprise whoever groups or pivots by them."""
    names = table.select_dtypes("category")
    text = {name: column.cat.categories.take(column.cat.codes) for name, column in names.items()}
    return table.assign(**text)


def by_repeat(runs: pd.DataFrame, measure: str) -> pd.DataFrame:
    """A `value` for each model, split and seed. Several orders under one label give their mean."""
    means = grouped(runs, "dataset", *MODEL, "kind", "split", "seed")[measure].mean()
    return means.dropna().rename("value").reset_index()


def mean_of(runs: pd.DataFrame, keys: list[str], measures: list[str]) -> pd.DataFrame:
    by_seed = grouped(runs, *keys, "split", "seed")[measures].mean()
    return grouped(grouped(by_seed, *keys, "split").mean(), *keys).mean()


def deviation_of(runs: pd.DataFrame, keys: list[str], measure: str) -> pd.Series:
    """Between single runs, each weighted as in `mean_of`."""
    runs = runs.loc[runs[measure].notna(), [*keys, "split", "seed", measure]]
    orders = grouped(runs, *keys, "split", "seed")[measure].transform("size")
    seeds = (1 / orders).groupby(grouped(runs, *keys, "split").ngroup()).transform("sum")
    weight = 1 / (orders * seeds)
    models = grouped(runs, *keys)
    model = models.ngroup()
    weight /= np.bincount(model, weight)[model]
    miss = runs[measure] - np.bincount(model, weight * runs[measure])[model]
    freedom = 1 - np.bincount(model, weight**2)
    variance = np.bincount(model, weight * miss**2) / np.where(freedom > SAME, freedom, np.nan)
    return pd.Series(np.sqrt(variance), models.size().index)


class Estimate(NamedTuple):
    """A mean and its standard error, which is over splits if there are several."""

    mean: float
    error: float
    freedom: int
    over_splits: bool

    @classmethod
    def of(cls, values: np.ndarray, test_to_training: float | None) -> "Estimate":
        """Of splits with that ratio of rows, or else of seeds.

        Splits overlap, so their variance gets Nadeau and Bengio's correction.
        """
        n = len(values)
        variance = values.var(ddof=1) if n > 1 else np.nan
        error = np.sqrt(variance * (1 / max(n, 1) + (test_to_training or 0)))
        return cls(values.mean() if n else np.nan, error, n - 1, test_to_training is not None)


def margin(error: np.ndarray, freedom: np.ndarray, comparisons: int = 1) -> np.ndarray:
    return np.asarray(error * stats.t.isf((1 - CONFIDENCE) / 2 / comparisons, freedom))


def holm(p_values: np.ndarray) -> np.ndarray:
    """A test that could not be made is NaN, and no part of the family."""
    made = np.flatnonzero(~np.isnan(p_values))
    order = made[np.argsort(p_values[made])]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
