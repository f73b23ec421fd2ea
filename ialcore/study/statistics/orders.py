"""Single orders among the others of their split."""

import numpy as np
import pandas as pd

from ialcore.study.plan.orderings import BASELINE, CONVENTIONAL, POOL, RANDOM
from ialcore.study.statistics.repeats import grouped, table_of

KEYS = ["dataset", "recipe", "variant"]
MEASURES = ["validation_loss", "test_error"]


def with_orders(runs: pd.DataFrame) -> pd.DataFrame:
    """Without the conventional network and the baselines, and without costs or metrics."""
    columns = [*KEYS, "ordering", "kind", "split", "seed", "trial", "order", *MEASURES]
    return runs.loc[~runs["kind"].isin([CONVENTIONAL, BASELINE]), columns]


def fullest_seeds(runs: pd.DataFrame) -> pd.Index:
    """Those that have the most orders. Means of fewer seeds are noisier, so all use the same."""
    steady = runs[runs["kind"] != RANDOM]
    counts = grouped(steady if len(steady) else runs, "seed")["order"].nunique()
    return counts.index[counts == counts.max()]


def by_order(runs: pd.DataFrame, seeds: pd.Index) -> pd.DataFrame:
    """Means over these seeds, of each order of one split that has them all."""
    distinct = runs[runs["seed"].isin(seeds)].drop_duplicates(["order", "seed"])
    orders = grouped(distinct, "order")
    means = orders[MEASURES].mean().assign(ordering=orders["ordering"].first())
    return means[orders.size() == orders.size().max()]


def percentiles(runs: pd.DataFrame) -> pd.DataFrame:
    """The percentage of all, or of the sampled, orders that a rule beats; ties count half."""
    rows = []
    for (*key, _), each in grouped(with_orders(runs), *KEYS, "split"):
        is_pool = each["kind"] == POOL
        for (name,), rule in grouped(each[~is_pool], "ordering") if is_pool.any() else ():
            pool = each[is_pool & each["seed"].isin(rule["seed"].unique())]
            if pool.empty:
                continue
            seeds = fullest_seeds(pool)
            others = by_order(pool, seeds)[MEASURES].round(9).to_numpy()
            own = rule.loc[rule["seed"].isin(seeds), MEASURES].mean().round(9).to_numpy()
            beaten = 100 * ((others > own).mean(axis=0) + (others == own).mean(axis=0) / 2)
            rows.append((*key, name, len(others), *beaten))
    figures = "among validation_percentile test_percentile"
    table = table_of(rows, f"{' '.join(KEYS)} ordering {figures}")
    table = grouped(table, *KEYS, "ordering").mean().reset_index()
    return table.assign(among=np.round(table["among"].astype(float)).astype(int))


def best(runs: pd.DataFrame) -> pd.DataFrame:
    """For each split, the order with the lowest validation loss, and only then its test error."""
    rows = []
    for key, each in grouped(with_orders(runs), *KEYS, "split"):
        rules_first = each.iloc[np.argsort((each["kind"] == POOL).to_numpy(), kind="stable")]
        means = by_order(rules_first, fullest_seeds(each))
        chosen = means.iloc[means["validation_loss"].fillna(np.inf).argmin()]
        figures = chosen["validation_loss"], chosen["test_error"], means["test_error"].mean()
        rows.append((*key, chosen["ordering"], chosen.name, len(means), *figures))
    figures_named = "among validation_loss test_error mean_test_error"
    return table_of(rows, f"{' '.join(KEYS)} split ordering order {figures_named}")
