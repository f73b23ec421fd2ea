"""Each model's mean figures."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ialcore.study.plan.orderings import BASELINE
from ialcore.study.statistics.repeats import (
    MODEL,
    Estimate,
    by_repeat,
    deviation_of,
    grouped,
    margin,
    mean_of,
    plain,
)

KEYS = ["dataset", *MODEL]
THESIS_COLUMNS = ["ilia1", "ilia2", "mean", "ilia3", "ilia4", "ilia5", "batch", BASELINE]


def summary(
    runs: pd.DataFrame, ratios: Mapping[str, float], measure: str, metrics: Sequence[str]
) -> pd.DataFrame:
    """Of the runs that have the measure; another metric that some of them lack is left empty.

    `ratios` are each data set's test rows over the rows that shape a model.
    """
    runs = runs if runs[measure].notna().all() else runs[runs[measure].notna()]
    others = [name for name in dict.fromkeys(["test_error", *metrics]) if name != measure]
    means = mean_of(runs, KEYS, list(dict.fromkeys(["validation_loss", measure, *others])))
    models = grouped(runs, *KEYS)
    table = pd.DataFrame({"runs": models.size(), "n_splits": models["split"].nunique()}).join(means)
    table[others] = table[others].where(models[others].count().eq(table["runs"], axis=0))
    table["deviation"] = deviation_of(runs, KEYS, measure).reindex(table.index)
    estimates = {}
    for key, each in grouped(by_repeat(runs, measure), *KEYS):
        by_split = each["value"].groupby(each["split"]).mean().to_numpy()
        if len(by_split) > 1:
            estimates[key] = Estimate.of(by_split, ratios[key[0]])
        else:
            estimates[key] = Estimate.of(each["value"].to_numpy(), None)
    found = np.array([estimates.get(key, [np.nan] * 4) for key in table.index], float).reshape(
        -1, 4
    )
    half = margin(found[:, 1], found[:, 2])
    table = table.assign(low=table[measure] - half, high=table[measure] + half)
    last = [name for name in others if name != "validation_loss"]
    return plain(table[[*table.columns.drop(last), *last]].reset_index())


def thesis_table(runs: pd.DataFrame) -> pd.DataFrame:
    """Mean and deviation of each variant's test error, and of the mean of ILIA1 and ILIA2."""
    keys = KEYS[:-1]
    run = [*keys, "split", "seed", "order"]
    names = runs["variant"].unique()
    parts = {name: runs.loc[runs["variant"] == name, [*run, "test_error"]] for name in names}
    if "ilia1" in parts and "ilia2" in parts:
        both = parts["ilia1"].merge(parts["ilia2"], on=run)
        if len(both):
            parts["mean"] = both.assign(
                test_error=(both["test_error_x"] + both["test_error_y"]) / 2
            )
    table = pd.DataFrame(index=grouped(runs, *keys).size().index)
    for name in (name for name in THESIS_COLUMNS if name in parts):
        table[name] = mean_of(parts[name], keys, ["test_error"])["test_error"].reindex(table.index)
        table[f"{name}_sd"] = deviation_of(parts[name], keys, "test_error").reindex(table.index)
    return plain(table.reset_index())
