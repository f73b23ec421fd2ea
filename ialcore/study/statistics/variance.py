"""The variance of test error between single runs, taken apart by its causes."""

import numpy as np
import pandas as pd

from ialcore.study.plan.orderings import POOL, RANDOM, SEVERAL
from ialcore.study.statistics.orders import KEYS, with_orders
from ialcore.study.statistics.repeats import SAME, grouped, table_of

COMPONENTS = ["between_orderings", "between_splits", "order_by_split", "between_seeds"]


def two_way(table: np.ndarray) -> tuple[float, float, float]:
    """The variance due to the rows, that due to the columns, and the residual one."""
    n_rows, n_columns = table.shape
    rows, columns = table.mean(axis=1), table.mean(axis=0)
    residuals = table - rows[:, None] - columns + table.mean()
    residual = np.square(residuals).sum() / (n_rows - 1) / (n_columns - 1)
    return (
        rows.var(ddof=1) - residual / n_columns,
        columns.var(ddof=1) - residual / n_rows,
        residual,
    )


def within_split(runs: pd.DataFrame) -> tuple[float, float]:
    """The variance between one split's orders, and that between the seeds of one order.

    An order's mean holds some of the seeds' noise, which is taken off. Random orders have one
    seed each, and borrow the size of that noise from the orders that have several.
    """
    runs = runs.drop_duplicates(["order", "seed"])
    orders = grouped(runs, "order")["test_error"]
    sizes = orders.size()
    if len(sizes) < 2 or sizes.max() < 2:
        return np.nan, np.nan
    seeds = np.average(orders.var().fillna(0), weights=sizes - 1)
    if sizes.min() == runs["seed"].nunique():  # crossed, so a seed's own effect drops out
        table = runs.pivot(index="order", columns="seed", values="test_error")
        return two_way(table.to_numpy())[0], seeds
    return orders.mean().var() - seeds * (1 / sizes).mean(), seeds


def largest_complete(table: pd.DataFrame) -> pd.DataFrame:
    """Of the parts without gaps that some row's columns give, the one that says most."""
    known = table.notna()
    parts = (table.loc[:, columns].dropna() for _, columns in known.drop_duplicates().iterrows())
    return max(parts, key=lambda part: (len(part) - 1) * (part.shape[1] - 1), default=table)


def across_splits(runs: pd.DataFrame) -> pd.DataFrame:
    """[orderings, splits] of mean errors.

    A rule is one ordering although its order may change, and rules that always agree are one.
    """
    runs = runs[runs["kind"] != RANDOM]
    is_many = runs["kind"].isin([POOL, SEVERAL])
    rules = runs[~is_many]
    agreeing = grouped(rules, "ordering", "split")["order"].first().unstack().duplicated()
    rules = rules[~rules["ordering"].isin(agreeing.index[agreeing])]
    many = runs[is_many].drop_duplicates(["order", "split", "seed"])
    parts = [
        grouped(part, name, "split")["test_error"].mean().unstack().reset_index(drop=True)
        for part, name in ((rules, "ordering"), (many, "order"))
        if len(part)
    ]
    return largest_complete(pd.concat(parts)) if parts else pd.DataFrame()


def components(runs: pd.DataFrame) -> list[float] | None:
    """The orders and the splits that are analysed, then COMPONENTS; NaN for one that none shows.

    Where no two orders share two splits, one split is analysed: that with the most runs.
    """
    table = across_splits(runs)
    if min(table.shape) < 2:
        runs = runs[runs["split"] == runs["split"].value_counts().idxmax()]
        orders, seeds = within_split(runs)
        return (
            None
            if np.isnan(orders)
            else [runs["order"].nunique(), 1, orders, np.nan, np.nan, seeds]
        )
    by_split = [within_split(each) for (split,), each in grouped(runs, "split") if split in table]
    orders, seeds = pd.DataFrame(by_split).mean()
    lasting, splits, residual = two_way(table.to_numpy())
    luck = residual if np.isnan(orders) else orders - max(lasting, 0)
    return [*table.shape, lasting, splits, luck, seeds]


def variance(runs: pd.DataFrame) -> pd.DataFrame:
    """Over all or the sampled orders if there are any, since rules pick orders that are alike."""
    rows = []
    for key, each in grouped(with_orders(runs), *KEYS):
        pool = each[each["kind"] == POOL]
        if found := components(pool if pool["order"].nunique() > 1 else each):
            rows.append((*key, *found))
    table = table_of(rows, " ".join([*KEYS, "orders", "n_splits", *COMPONENTS]))
    table[COMPONENTS] = table[COMPONENTS].astype(float).clip(lower=0)
    total = table[COMPONENTS].sum(axis=1)
    return table.assign(order_share=table["between_orderings"] / total.where(total > SAME**2))
