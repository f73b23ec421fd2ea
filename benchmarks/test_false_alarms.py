"""How often a study's statistics find an effect of order in data where there can be none.

The features are drawn alike and independently, and the target treats them alike, so that every
order has the same expected error. Each simulated study gets fresh rows.
"""

import numpy as np
import pytest
from sklearn.model_selection import KFold

import ialcore

STUDIES = 200
ORDERS = {"a": [0, 1, 2, 3, 4], "b": [4, 3, 2, 1, 0], "c": [2, 4, 0, 3, 1]}


def alike(seed, classify, n_rows=240):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 5))
    signal = (X + 0.5 * (X**2 - 1)).sum(axis=1) + random.normal(size=n_rows)
    return X, signal > 0 if classify else signal


@pytest.mark.parametrize("classify", [True, False])
def test_within_a_data_set(record, classify):
    designs = {
        "10 resampled splits": (10, 1),
        "3 resampled splits": (3, 2),
        "10 folds": (KFold(10), 1),
    }
    for name, (splits, seeds) in designs.items():
        found = []
        for seed in range(STUDIES):
            data = alike(seed, classify)
            pool = "all" if seed % 2 else 20
            study = ialcore.run_study(data, {**ORDERS, "pool": pool}, "ilia1", seeds, splits=splits)
            pairs = study.compare()
            found.append(
                [
                    pairs["p_value"].min() < 0.05,
                    (pairs["low"] * pairs["high"] > 0).any(),
                    study.by_position()["p_value"].min() < 0.05,
                    study.variance()["order_share"][0],
                    study.percentiles()["test_percentile"][0] / 100,
                ]
            )
        found = np.array(found, float)
        pairs, intervals, _, share, percentile = 100 * found.mean(axis=0)
        record(
            "false alarms, % of studies",
            f"{'classes' if classify else 'numbers'}, {name}",
            compare=pairs,
            its_intervals=intervals,
            heat_map_with_20_orders=100 * found[::2, 2].mean(),
            heat_map_with_all=100 * found[1::2, 2].mean(),
            mean_order_share=share,
            mean_percentile=percentile,
        )


@pytest.mark.parametrize("n_datasets", [4, 10])
def test_across_data_sets(record, n_datasets):
    found = []
    for seed in range(STUDIES):
        data = {str(k): alike([seed, k], k % 2) for k in range(n_datasets)}
        study = ialcore.run_study(data, ORDERS, "ilia1", 1)
        p_values = (
            study.ranks()["friedman_p"],
            *study.post_hoc()[["nemenyi_p", "wilcoxon_p"]].to_numpy().T,
        )
        found.append([each.min() < 0.05 for each in p_values])
    friedman, nemenyi, wilcoxon = 100 * np.mean(found, axis=0)
    title = "false alarms across data sets, % of studies"
    record(title, f"{n_datasets} data sets", Friedman=friedman, Nemenyi=nemenyi, Wilcoxon=wilcoxon)


def test_coverage_of_a_mean_s_interval(record):
    """The truth is the mean over all the simulated studies."""
    for classify in (True, False):
        studies = (
            ialcore.run_study(alike(s, classify), "original", "ilia1", 1, splits=10)
            for s in range(STUDIES)
        )
        mean, low, high = np.array(
            [s.summary().loc[0, ["test_error", "low", "high"]] for s in studies], float
        ).T
        covered = 100 * np.mean((low <= mean.mean()) & (mean.mean() <= high))
        record(
            "95% intervals",
            "classes" if classify else "numbers",
            percent_that_hold_the_truth=covered,
        )
