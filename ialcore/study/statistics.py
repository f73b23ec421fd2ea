"""Statistics of a study's runs. Each function takes the runs and returns a table."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from ialcore.study.plan import CONVENTIONAL, POOLS

CONFIDENCE = 0.95
TEST_TO_TRAINING = 1 / 3  # a quarter of the rows is tested, three quarters shape the model


def grouped(runs: pd.DataFrame, *keys: str) -> pd.api.typing.DataFrameGroupBy:
    return runs.groupby(list(keys), sort=False, observed=True)


def table_of(rows: list[tuple], columns: str) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=columns.split())


def of_rules(runs: pd.DataFrame) -> pd.DataFrame:
    return runs[~runs["ordering"].isin(POOLS)]


def of_pools(runs: pd.DataFrame) -> pd.DataFrame:
    return runs[runs["ordering"].isin(POOLS)]


def standard_error(by_repeat: pd.Series) -> tuple[float, int, bool]:
    """Of the mean of values indexed by (split, seed); its degrees of freedom; whether over splits.

    Resampled splits overlap, so their variance gets Nadeau and Bengio's correction.
    """
    by_split = by_repeat.groupby(level="split").mean()
    if len(by_split) > 1:
        variance = by_split.var() * (1 / len(by_split) + TEST_TO_TRAINING)
        return np.sqrt(variance), len(by_split) - 1, True
    return by_repeat.sem(), len(by_repeat) - 1, False


def margin(error: float, freedom: int, comparisons: int = 1) -> float:
    return error * stats.t.isf((1 - CONFIDENCE) / 2 / comparisons, freedom)


def summary(runs: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for key, each in grouped(runs, "dataset", "ordering", "variant"):
        error, freedom, _ = standard_error(grouped(each, "split", "seed")["test_error"].mean())
        half = margin(error, freedom)
        loss = each["validation_loss"].mean()
        errors = each["test_error"]
        mean = errors.mean()
        rows.append((*key, len(each), loss, mean, errors.std(), mean - half, mean + half))
    columns = "dataset ordering variant runs validation_loss test_error deviation low high"
    return table_of(rows, columns)


def thesis_table(runs: pd.DataFrame) -> pd.DataFrame:
    """Mean and deviation of each variant's test error, and of the mean of ILIA1 and ILIA2."""
    rows = []
    for (dataset, ordering), each in grouped(runs, "dataset", "ordering"):
        each = each.assign(order=pd.factorize(each["order"])[0])
        errors = each.set_index(["split", "seed", "order", "variant"])["test_error"].unstack()
        if "ilia1" in errors and "ilia2" in errors:
            errors["mean"] = (errors["ilia1"] + errors["ilia2"]) / 2
        row = {"dataset": dataset, "ordering": ordering}
        for name, values in errors.items():
            row[name], row[f"{name}_sd"] = values.mean(), values.std()
        rows.append(row)
    table = pd.DataFrame(rows)
    names = ["ilia1", "ilia2", "mean", "ilia3", "ilia4", "ilia5", "batch"]
    columns = [name + end for name in names if name in table for end in ("", "_sd")]
    return table[["dataset", "ordering", *columns]]


def holm(p_values: np.ndarray) -> np.ndarray:
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)[np.argsort(order)]


def comparisons(runs: pd.DataFrame, baseline: str | None = None) -> pd.DataFrame:
    """Paired differences in test error; one data set's pairs of one variant are a family.

    All, or the sampled, orders take part as their mean.
    """
    rows = []
    for (dataset,), own in grouped(runs, "dataset"):
        conventional = own[own["ordering"] == CONVENTIONAL]
        for (variant,), each in grouped(own.drop(conventional.index), "variant"):
            errors = grouped(pd.concat([each, conventional]), "ordering", "split", "seed")
            by_rule = errors["test_error"].mean()
            names = list(by_rule.index.unique("ordering"))
            pairs = list(combinations(names, 2))
            if baseline is not None:
                others = [name for name in names if name != baseline]
                pairs = [(name, baseline) for name in others if baseline in names]
            family = []
            p_values = []
            for first, second in pairs:
                differences = (by_rule[first] - by_rule[second]).dropna()
                mean = differences.mean()
                error, freedom, over_splits = standard_error(differences)
                half = margin(error, freedom, len(pairs))
                if error < 1e-9 < abs(mean):  # a few equal differences prove nothing
                    error = half = np.nan
                size = abs(mean) / max(error, 1e-9) if abs(mean) > 1e-9 else 0
                p_values.append(2 * stats.t.sf(size, freedom) if over_splits else np.nan)
                family.append((dataset, variant, first, second, mean, mean - half, mean + half))
            adjusted = holm(np.array(p_values))
            rows += [(*row, p) for row, p in zip(family, adjusted, strict=True)]
    return table_of(rows, "dataset variant ordering against difference low high p_value")


def ranks(runs: pd.DataFrame) -> pd.DataFrame:
    """Mean rank across data sets; Friedman's p-value needs resampled splits and three rules."""
    rules = of_rules(runs)
    rows = []
    resampled = grouped(runs, "dataset")["split"].nunique().min() > 1
    for (variant,), each in grouped(rules[rules["ordering"] != CONVENTIONAL], "variant"):
        errors = grouped(each, "dataset", "ordering")["test_error"].mean().unstack().dropna(axis=1)
        ranked = errors.round(9).rank(axis=1)
        p_value = np.nan
        if resampled and len(errors) > 1 and errors.shape[1] > 2 and ranked.std(axis=1).any():
            p_value = stats.friedmanchisquare(*ranked.T.to_numpy()).pvalue
        by_rank = ranked.mean().sort_values(kind="stable")
        rows += [(variant, name, rank, len(errors), p_value) for name, rank in by_rank.items()]
    return table_of(rows, "variant ordering mean_rank datasets friedman_p")


def by_order(runs: pd.DataFrame) -> pd.DataFrame:
    """Means over seeds, for each distinct order that every seed of one split has run."""
    distinct = runs.drop_duplicates(["order", "seed"])
    means = grouped(distinct, "order").agg(
        ordering=("ordering", "first"),
        seeds=("seed", "size"),
        validation_loss=("validation_loss", "mean"),
        test_error=("test_error", "mean"),
    )
    return means[means["seeds"] == means["seeds"].max()]


def percentiles(runs: pd.DataFrame) -> pd.DataFrame:
    """The percentage of all, or of the sampled, orders that a rule beats; ties count half."""
    rows = []
    measures = ["validation_loss", "test_error"]
    for (dataset, variant, _), each in grouped(runs, "dataset", "variant", "split"):
        pool = by_order(of_pools(each))[measures].round(9)
        means = grouped(of_rules(each), "ordering")[measures].mean().round(9)
        for name, mean in means.iterrows() if len(pool) else ():
            beaten = [100 - stats.percentileofscore(pool[m], mean[m], "mean") for m in measures]
            rows.append((dataset, variant, name, len(pool), *beaten))
    table = table_of(rows, "dataset variant ordering among validation_percentile test_percentile")
    return grouped(table, "dataset", "variant", "ordering", "among").mean().reset_index()


def best(runs: pd.DataFrame) -> pd.DataFrame:
    """For each split, the order with the lowest validation loss, and only then its test error."""
    rows = []
    for key, each in grouped(runs[runs["ordering"] != CONVENTIONAL], "dataset", "variant", "split"):
        means = by_order(each.sort_values("ordering", key=lambda s: s.isin(POOLS), kind="stable"))
        chosen = means.iloc[means["validation_loss"].argmin()]
        figures = chosen["validation_loss"], chosen["test_error"], means["test_error"].mean()
        rows.append((*key, chosen["ordering"], chosen.name, len(means), *figures))
    keys = "dataset variant split ordering order"
    return table_of(rows, f"{keys} among validation_loss test_error mean_test_error")


def variance(runs: pd.DataFrame) -> pd.DataFrame:
    """Variance of test error that is due to the order, beside that between seeds of one order.

    Orders and seeds are crossed, so the first is the component of a two-way analysis. It is taken
    over the all or sampled orders if there are any, and needs two seeds.
    """
    rows = []
    for (dataset, variant, _), each in grouped(runs, "dataset", "variant", "split"):
        pool = of_pools(each)
        distinct = (pool if len(pool) else each).drop_duplicates(["order", "seed"])
        distinct = distinct.assign(order=pd.factorize(distinct["order"])[0])
        crossed = distinct.pivot(index="order", columns="seed", values="test_error")
        errors = crossed.dropna().to_numpy()
        n_orders, n_seeds = errors.shape
        if n_orders > 1 and n_seeds > 1:
            residuals = errors - errors.mean(0) - errors.mean(1, keepdims=True) + errors.mean()
            noise = np.square(residuals).sum() / (n_orders - 1) / (n_seeds - 1)
            orders = errors.mean(axis=1).var(ddof=1) - noise / n_seeds
            seeds = errors.var(axis=1, ddof=1).mean()
            rows.append((dataset, variant, n_orders, orders, seeds))
    table = table_of(rows, "dataset variant orders between_orderings between_seeds")
    table = grouped(table, "dataset", "variant").mean().reset_index()
    table["orders"] = table["orders"].astype(float).round().astype(int)
    between = table["between_orderings"].clip(lower=0)
    total = between + table["between_seeds"]
    return table.assign(between_orderings=between, order_share=between / total.where(total > 0))
