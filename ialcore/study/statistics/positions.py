"""Each feature's effect at each position in the order."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from ialcore.study.plan.orderings import POOL, RANDOM, Pool
from ialcore.study.statistics.repeats import SAME, grouped, holm, mean_of


class Cells:
    """Sums over the orders that have a feature at a stage, as [features, stages]."""

    def __init__(self, orders: NDArray[np.int32], at_a_time: int) -> None:
        self.orders = orders
        self.stages = np.arange(orders.shape[1]) // at_a_time
        self.shape = orders.shape[1], int(self.stages[-1]) + 1

    def sums(self, which: np.ndarray, values: np.ndarray | float = 1.0) -> np.ndarray:
        sums = np.zeros(self.shape)
        values = np.broadcast_to(np.asarray(values, float), len(which))
        for place, stage in enumerate(self.stages):
            sums[:, stage] += np.bincount(self.orders[which, place], values, self.shape[0])
        return sums


def mean_where_known(values: np.ndarray) -> np.ndarray:
    counts = (~np.isnan(values)).sum(axis=0)
    return np.asarray(np.nansum(values, axis=0) / np.where(counts > 0, counts, np.nan))


def sampling_variance(cells: Cells, by_order: pd.Series, n_possible: int) -> np.ndarray:
    """Of each cell's effect, had other orders been run; nothing if all possible ones were."""
    n = len(by_order)
    which, excess = by_order.index.to_numpy(), (by_order - by_order.mean()).to_numpy()
    counts = cells.sums(which)
    counts[(counts == 0) | (counts == n)] = np.nan
    if n == n_possible:
        return 0 * counts
    explained = cells.sums(which, excess) ** 2 * (1 / counts + 1 / (n - counts))
    residual = (np.square(excess).sum() - explained) / (n - 2 if n > 2 else np.nan)
    return np.asarray(residual * (1 / counts - 1 / n) * (1 - n / n_possible))


def effect_p_values(
    effects: np.ndarray, of_orders: np.ndarray, n_orders: int, ratio: float
) -> np.ndarray:
    """From the effects [splits, features, stages], and their variance by the choice of orders.

    An effect must stand out from the luck of the split, and from that of which orders were run.
    """
    n_splits = (~np.isnan(effects)).sum(axis=0)
    effect = mean_where_known(effects)
    n_splits = np.where(n_splits > 1, n_splits, np.nan)
    between = np.nansum(np.square(effects - effect), axis=0) / (n_splits - 1)
    of_splits = between * (1 / n_splits + ratio)
    variance = of_splits + of_orders
    variance[~(variance > SAME**2)] = np.nan
    parts = of_splits**2 / (n_splits - 1) + of_orders**2 / max(n_orders - 2, 1)
    freedom = variance**2 / np.where(parts > 0, parts, np.nan)  # Welch and Satterthwaite's
    p_values = 2 * stats.t.sf(np.abs(effect) / np.sqrt(variance), freedom)
    return holm(p_values.ravel()).reshape(effect.shape)


def position_effects(
    runs: pd.DataFrame, orders: NDArray[np.int32], at_a_time: int, ratio: float
) -> dict[str, np.ndarray]:
    """Of one data set and recipe: [features, stages] of each figure.

    Rules pick orders that are alike, so one feature's effect would pass for that of all the others
    in their places. They count only if there are no other orders, and then nothing is tested.
    """
    is_drawn = runs["kind"].isin([POOL, RANDOM])
    is_fair = runs.loc[is_drawn, "order"].nunique() > 1
    runs = (runs[is_drawn] if is_fair else runs).drop_duplicates(["trial", "variant", "order"])
    means = grouped(runs, "split", "variant", "order")["test_error"].mean().reset_index()
    luck = grouped(means, "split", "variant")["test_error"].transform("mean")
    means["excess"] = means["test_error"] - luck
    levelled = grouped(means, "split", "order")["excess"].mean().reset_index()
    cells = Cells(orders, at_a_time)
    effects = []
    for _, each in grouped(levelled, "split"):
        which = each["order"].to_numpy()
        counts = cells.sums(which)
        effects.append(cells.sums(which, each["excess"]) / np.where(counts > 0, counts, np.nan))
    by_order = grouped(levelled, "order")["excess"].mean()
    counts = cells.sums(by_order.index.to_numpy())
    effect = mean_where_known(np.array(effects))
    overall = grouped(means, "split")["test_error"].mean().mean()
    p_values = np.full(effect.shape, np.nan)
    if is_fair:
        n_possible = Pool(None).n_orders(orders.shape[1], 0, at_a_time)
        of_orders = sampling_variance(cells, by_order, n_possible)
        p_values = effect_p_values(np.array(effects), of_orders, len(by_order), ratio)
    return {
        "runs": cells.sums(runs["order"].to_numpy()).astype(int),
        "orders": counts.astype(int),
        "test_error": overall + effect,
        "effect": effect,
        "p_value": p_values,
    }


def stage_gains(stages: pd.DataFrame, features: list[str]) -> pd.Series:
    """By feature and stage. Features that enter together all get their stage's gain."""
    gains = mean_of(stages, ["feature", "stage"], ["gain"])["gain"]
    known = set(features)
    rows = []
    for (entering, stage), gain in gains.items():
        names = [entering] if entering in known else entering.split(" + ")
        rows += [(name, stage, gain) for name in names]
    table = pd.DataFrame(rows, columns=["feature", "stage", "gain"])
    return grouped(table, "feature", "stage")["gain"].mean()
