"""A study's results, as DataFrames."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ialcore._utils.messages import unknown
from ialcore.ial.ilia import VARIANTS
from ialcore.study import statistics
from ialcore.study.splits import OWN_SPLIT
from ialcore.study.statistics import grouped
from ialcore.study.store import Store
from ialcore.study.tasks import next_path

Groups = Sequence[tuple[str, Sequence[int]]]  # names and columns

CHAINS = {name: variant.chain for name, variant in VARIANTS.items()}
KEY = ["dataset", "split", "seed"]
EFFORTS = ["seconds", "epochs", "candidates"]
COSTS = ["units", *(f"{phase}_{what}" for phase in ("direct", "pool") for what in EFFORTS)]
FIGURES = ["validation_loss", "validation_error", "test_error"]
RUNS_QUERY = f"""
SELECT dataset, split, seed, ordering, groups, variant, {", ".join(FIGURES + COSTS)}
FROM orderings CROSS JOIN runs USING (dataset, split, seed, groups)
ORDER BY orderings.rowid, variant
"""


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """`runs` has a row for each data set, split, seed, ordering and variant; its `order` holds
    column positions from 0, and split -1 is a data set's own. `stages` has a row for each trained
    prefix, and `tops` for each trained top. `settings` and `datasets` say how to repeat it all.
    """

    runs: pd.DataFrame
    stages: pd.DataFrame
    tops: pd.DataFrame
    settings: dict[str, Any]
    datasets: dict[str, dict[str, Any]]

    def __repr__(self) -> str:
        return f"<Study of {', '.join(self.datasets)}: {len(self.runs):,} runs>"

    def summary(self) -> pd.DataFrame:
        """Mean test error, its deviation, and a 95% interval of the mean.

        The interval is over splits if they were resampled, and else only over seeds.
        """
        return statistics.summary(self.runs)

    def thesis_table(self) -> pd.DataFrame:
        """For each ordering the ILIA1 and ILIA2 errors and their mean, with deviations."""
        return statistics.thesis_table(self.runs)

    def compare(self, baseline: str | None = None) -> pd.DataFrame:
        """Paired differences in test error between all rules, or of each from `baseline`.

        Intervals are Bonferroni's and p-values Holm's. There are p-values only over resampled
        splits, with the Nadeau-Bengio correction.
        """
        if baseline is not None and baseline not in set(self.runs["ordering"]):
            raise unknown("ordering", baseline, self.runs["ordering"].unique())
        return statistics.comparisons(self.runs, baseline)

    def ranks(self) -> pd.DataFrame:
        """Each rule's mean rank by test error across the data sets; 1 is best."""
        return statistics.ranks(self.runs)

    def percentiles(self) -> pd.DataFrame:
        """The percentage of all, or of the sampled, orderings that each rule beats."""
        return statistics.percentiles(self.runs)

    def best(self) -> pd.DataFrame:
        """Each split's best order by validation loss, with its test error and that of all."""
        return statistics.best(self.runs)

    def variance(self) -> pd.DataFrame:
        """Variance of test error between orderings, beside that between seeds."""
        return statistics.variance(self.runs)

    def profile(self) -> pd.DataFrame:
        """Seconds, epochs, candidates and units by stage and phase; a shared stage counts once.

        `part` is a kind of chain, or a variant for its top, whose stage follows the last.
        """
        names = {"new": "chain", "all": "cumulative chain"}
        stages = self.stages.assign(part=self.stages["chain"].map(names).astype(str))
        last = {name: len(data["groups"]) + 1 for name, data in self.datasets.items()}
        tops = self.tops.assign(part=self.tops["variant"], stage=self.tops["dataset"].map(last))
        keys = ["dataset", "part", "stage"]
        costs = pd.concat([each[keys + COSTS] for each in (stages, tops) if len(each)])
        parts = grouped(costs, *keys)
        sums = parts.sum()
        tables = []
        for phase in ("direct", "pool"):
            table = pd.DataFrame({what: sums[f"{phase}_{what}"] for what in EFFORTS})
            units = sums["units"] * (phase == "pool")
            tables.append(table.assign(units=units, trained=parts.size(), phase=phase))
        table = pd.concat(tables).reset_index().sort_values([*keys, "phase"], ignore_index=True)
        columns = [*keys, "phase", "trained", *EFFORTS, "units"]
        return table.loc[table["candidates"] > 0, columns].reset_index(drop=True)

    def by_stage(self) -> pd.DataFrame:
        """Mean figures of each ordering's chain after each stage."""
        chains = self.runs.assign(chain=self.runs["variant"].map(CHAINS)).dropna(subset="chain")
        chains = chains.drop_duplicates([*KEY, "ordering", "chain", "order"])
        tables = []
        for (name, ordering, chain), each in grouped(chains, "dataset", "ordering", "chain"):
            visits = visited(each, self.datasets[name]["groups"])
            stages = self.stages[(self.stages["dataset"] == name) & (self.stages["chain"] == chain)]
            means = visits.merge(stages).groupby("stage")[FIGURES].mean().reset_index()
            tables.append(means.assign(dataset=name, ordering=ordering, chain=chain))
        columns = ["dataset", "chain", "ordering", "stage", *FIGURES]
        if not tables:
            return pd.DataFrame(columns=columns)
        return pd.concat(tables, ignore_index=True)[columns]

    def by_position(self) -> pd.DataFrame:
        """Each feature's effect by position: the mean fall in validation loss at its stage, and
        the mean test error of the runs that have it there, with splits and variants levelled."""
        tables = []
        runs = self.runs[self.runs["variant"] != "batch"]
        runs = runs.drop_duplicates([*KEY, "variant", "order"])
        for (name,), each in grouped(runs, "dataset"):
            groups = self.datasets[name]["groups"]
            orders = group_orders(each["order"], groups)
            luck = grouped(each, "split", "variant")["test_error"].transform("mean")
            errors = np.repeat((each["test_error"] - luck + luck.mean()).to_numpy(), len(groups))
            cells = (orders * len(groups) + np.arange(len(groups))).ravel()
            counts = np.bincount(cells)
            seen = np.flatnonzero(counts)
            features = [groups[g][0] for g in seen // len(groups)]
            table = pd.DataFrame({"dataset": name, "feature": features})
            table["stage"] = seen % len(groups) + 1
            table["runs"] = counts[seen]
            table["test_error"] = np.bincount(cells, errors)[seen] / counts[seen]
            gains = grouped(self.stages[self.stages["dataset"] == name], "feature", "stage")["gain"]
            tables.append(table.merge(gains.mean().reset_index(), how="left"))
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()

    def order_names(self, dataset: str, order: Sequence[int]) -> list[str]:
        """The features' or groups' names along an order."""
        groups = self.datasets[dataset]["groups"]
        leads = {columns[0]: name for name, columns in groups}
        return [leads[column] for column in order if column in leads]

    def conditions(self, dataset: str) -> dict[str, str]:
        """The recipe, the metric and the split, in words."""
        data = self.datasets[dataset]
        runs = self.runs[self.runs["dataset"] == dataset]
        splits = runs["split"].unique()
        seeds = runs["seed"].nunique()
        if len(splits) > 1:
            split = f"{len(splits)} resampled 50/25/25 splits"
        elif splits[0] == OWN_SPLIT:
            split = "its own split of {}/{}/{} rows".format(*data["sizes"])
        else:
            split = f"one 50/25/25 split (seed {splits[0]})"
        classify = data["task"] == "classification"
        return {
            "recipe": self.settings["recipe"]["name"],
            "metric": "percent wrong" if classify else "squared error percentage E",
            "split": f"{split}, {seeds} seeds" if seeds > 1 else f"{split}, 1 seed",
        }

    def caption(self, dataset: str) -> str:
        recipe, metric, split = self.conditions(dataset).values()
        return f"{dataset}: {recipe} recipe; error as {metric}; {split}"


def group_orders(orders: pd.Series, groups: Groups) -> np.ndarray:
    """[orders, groups] of group positions, from orders of column positions."""
    columns = np.array(list(orders))
    leads = np.full(columns.shape[1], -1)
    leads[[own[0] for _, own in groups]] = np.arange(len(groups))
    found = leads[columns]
    return found[found >= 0].reshape(len(columns), -1)


def visited(runs: pd.DataFrame, groups: Groups) -> pd.DataFrame:
    """The split, seed and path of each stage of each run."""
    paths = group_orders(runs["order"], groups).astype(np.uint64)
    for stage in range(paths.shape[1]):
        paths[:, stage] = next_path(paths[:, stage - 1] if stage else 0, paths[:, stage])
    repeated = {name: np.repeat(runs[name].to_numpy(), len(groups)) for name in ("split", "seed")}
    return pd.DataFrame({**repeated, "path": paths.ravel().astype(np.int64)})


def read_results(
    store: Store,
    keys: Sequence[tuple[str, int, int]] = (),
    labels: Sequence[str] = (),
    variants: Sequence[str] = (),
) -> Results:
    """The runs that were asked for; without `keys`, all of them."""
    runs = store.table(RUNS_QUERY)
    datasets = store.datasets()
    if keys:
        runs = pd.DataFrame(keys, columns=KEY).merge(runs)
        runs = runs[runs["ordering"].isin(labels) & runs["variant"].isin(variants)].copy()
    if runs.empty:
        raise ValueError(f"{store.name} holds no finished runs")
    stored = store.table("SELECT * FROM stages")
    for name in set(runs.loc[runs["split"] != OWN_SPLIT, "dataset"]):
        datasets[apart := f"{name} (own split)"] = datasets[name]
        for table in (runs, stored):
            table.loc[(table["dataset"] == name) & (table["split"] == OWN_SPLIT), "dataset"] = apart
    datasets = {name: datasets[name] for name in runs["dataset"].unique()}
    orders = {}
    for name, text in runs[["dataset", "groups"]].drop_duplicates().to_numpy().tolist():
        groups = datasets[name]["groups"]
        orders[name, text] = tuple([j for g in text.split() for j in groups[int(g)][1]])
    pairs = zip(runs["dataset"].tolist(), runs["groups"].tolist(), strict=True)
    runs = runs.assign(order=[orders[pair] for pair in pairs]).reset_index(drop=True)

    stages = []
    chains = runs.assign(chain=runs["variant"].map(CHAINS))
    for (name, chain), each in grouped(chains, "dataset", "chain"):
        groups = datasets[name]["groups"]
        visits = visited(each.drop_duplicates([*KEY, "groups"]), groups).drop_duplicates()
        own = stored[(stored["dataset"] == name) & (stored["chain"] == chain)].merge(visits)
        features = np.array([label for label, _ in groups], object)
        stages.append(own.assign(group=features[own["group"]]))
    table = pd.concat(stages or [stored[:0]]).rename(columns={"group": "feature"})
    table = table.sort_values([*KEY, "chain", "stage", "path"], ignore_index=True)
    table["gain"] = table["gain"].astype(float)

    tops = runs[runs["direct_candidates"] + runs["pool_candidates"] > 0]
    tops = tops.drop_duplicates([*KEY, "groups", "variant"])[[*KEY, "order", "variant", *COSTS]]
    columns = ["dataset", "split", "ordering", "order", "variant", "seed", *FIGURES]
    return Results(runs[columns], table, tops.reset_index(drop=True), store.settings(), datasets)
