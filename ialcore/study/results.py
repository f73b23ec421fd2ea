"""A study's results, as DataFrames."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ialcore._utils.messages import unknown
from ialcore.study import captions
from ialcore.study.plan.metrics import known_metrics
from ialcore.study.plan.orderings import BASELINE, stages_of
from ialcore.study.plan.request import RUN_KEYS, Choice
from ialcore.study.run.curves import Replay, replayed
from ialcore.study.run.packing import SplitCache
from ialcore.study.statistics import comparisons, means, orders, ranks, stages, variance
from ialcore.study.statistics.repeats import MODEL, grouped, plain
from ialcore.study.store.reading import Contents
from ialcore.study.store.records import COSTS, EPOCH, FIGURES
from ialcore.study.store.runs import NO_ORDER


def chosen_runs(contents: Contents, choice: Choice) -> list[int]:
    """The position of the first run that fits, in each data set that has one."""
    runs = contents.runs
    fits = runs["kind"] != BASELINE
    for key, value in choice.items():
        if key not in RUN_KEYS:
            raise unknown("key of a run", key, RUN_KEYS)
        fits &= runs[key] == value
    return list(runs.loc[fits, ["dataset"]].drop_duplicates().index)


def replay_of(contents: Contents, position: int) -> Replay:
    run = contents.runs.iloc[position]
    order = () if run.order == NO_ORDER else contents.orders[run.dataset][run.order].tolist()
    return Replay(run.dataset, run.recipe, int(run.split), int(run.seed), tuple(order), run.variant)


class Results:
    """The tables of a `Study`, which adds the figures and reports."""

    def __init__(self, contents: Contents, cache: SplitCache | None = None) -> None:
        self.contents = contents
        self.cache = cache
        self.datasets = contents.datasets
        self.recipes = contents.recipes
        self.metrics = contents.metrics
        self.failures = contents.failures
        self.settings = dict(contents.settings)
        for name, recipe in self.recipes.items():
            self.settings.setdefault("recipe", {"name": name, **recipe["settings"]})

    def __repr__(self) -> str:
        failed = f", {len(self.failures)} failures" if len(self.failures) else ""
        return f"<Study of {', '.join(self.datasets)}: {len(self.contents.runs):,} runs{failed}>"

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A DataFrame with a row for each data set, recipe, split, seed, ordering and variant.

        It has each run's `validation_loss`, `validation_error`, `test_error` and any further
        metrics. Its `order` holds column positions from 0, and the split -1 is a data set's own. A
        baseline is listed under its name in `ordering`, with the variant "baseline".
        """
        columns = ["dataset", "recipe", "split", "ordering", "order", "variant", "seed"]
        return self.with_columns(self.contents.runs[columns + FIGURES + self.metrics])

    @cached_property
    def stages(self) -> pd.DataFrame:
        """A DataFrame with the figures and the costs of each stage that was trained.

        Orders that begin alike share those stages, which are listed once.
        """
        keys = ["dataset", "recipe", "split", "seed", "chain", "path", "stage"]
        table = self.contents.stages[[*keys, "feature", "gain", *FIGURES, *COSTS]]
        return plain(table.sort_values([*keys[:-2], "stage", "path"], ignore_index=True))

    @cached_property
    def tops(self) -> pd.DataFrame:
        """A DataFrame with the units and the costs of each top that was trained on a chain."""
        columns = ["dataset", "recipe", "split", "seed", "order", "variant", *COSTS]
        return self.with_columns(stages.tops(self.contents.runs)[columns].reset_index(drop=True))

    def with_columns(self, table: pd.DataFrame) -> pd.DataFrame:
        """With each order as its column positions, and not as its number."""
        cells = np.empty(len(table), object)
        for name, rows in table.groupby("dataset", observed=True).indices.items():
            columns = [own for _, own in self.datasets[name]["groups"]]
            distinct, which = np.unique(table["order"].to_numpy()[rows], return_inverse=True)
            found = self.contents.orders[name][distinct].tolist()
            if any(len(own) > 1 for own in columns):
                found = [[j for group in order for j in columns[group]] for order in found]
            each = np.fromiter(map(tuple, found), object, len(found))
            if distinct[0] == NO_ORDER:
                each[0] = ()
            cells[rows] = each[which]
        return plain(table.assign(order=cells))

    def _measure(self, metric: str) -> str:
        if metric in known_metrics() and metric not in self.metrics:
            raise ValueError(f"the study has not measured {metric}; pass it in metrics=")
        if metric not in FIGURES + self.metrics:
            raise unknown("metric", metric, FIGURES + self.metrics)
        return metric

    @property
    def _ratios(self) -> dict[str, float]:
        return {name: data["test_to_training"] for name, data in self.datasets.items()}

    def summary(self, metric: str = "test_error") -> pd.DataFrame:
        """Average each model's runs.

        Parameters
        ----------
        metric : str
            The figure of most interest: "test_error", "validation_error", "validation_loss", or one
            of the study's `metrics`.

        Returns
        -------
        DataFrame
            Each model's means, with the deviation and a 95% interval of `metric`. The interval is
            over splits if there are several, and otherwise only over seeds.
        """
        return means.summary(self.contents.runs, self._ratios, self._measure(metric), self.metrics)

    def thesis_table(self) -> pd.DataFrame:
        """Tabulate the test errors by ordering and variant.

        Returns
        -------
        DataFrame
            For each ordering, each variant's error and the mean of those of "ilia1" and "ilia2",
            with their deviations.
        """
        return means.thesis_table(self.contents.runs)

    def compare(
        self, baseline: str | None = None, by: str | None = None, metric: str = "test_error"
    ) -> pd.DataFrame:
        """Test the differences between models within each data set.

        Models that differ only in `by` form a family, which the conventional network and the
        study's baselines join.

        Parameters
        ----------
        baseline : str, optional
            The ordering, variant, recipe or baseline that all others are compared with. By default
            all pairs of a family are compared.
        by : str, optional
            One of "ordering", "variant" and "recipe". By default it is whichever `baseline` names,
            or else "ordering".
        metric : str
            The figure to compare, as for `summary`.

        Returns
        -------
        DataFrame
            The paired differences, with Bonferroni's intervals and Holm's p-values. There are
            p-values only over several splits, and they have the Nadeau-Bengio correction.
        """
        runs = self.contents.runs
        guests = runs.loc[runs["kind"] == BASELINE, "ordering"].unique()
        ways = [checked_by(by)] if by else ["ordering", "variant", "recipe"]
        if baseline is not None:
            known = {way: {*runs[way].unique(), *guests} - {"", BASELINE} for way in ways}
            ways = [way for way in ways if baseline in known[way]]
            if not ways:
                raise unknown(" or ".join(known), baseline, sorted(set().union(*known.values())))
        return comparisons.comparisons(runs, self._ratios, ways[0], baseline, self._measure(metric))

    def _once_each(self) -> pd.DataFrame:
        """The runs, without a data set's further kinds of split."""
        runs = self.contents.runs
        repeats = [name for name, data in self.datasets.items() if data["is_repeat"]]
        return runs[~runs["dataset"].isin(repeats)] if repeats else runs

    def ranks(self, by: str = "ordering", metric: str = "test_error") -> pd.DataFrame:
        """Rank the models on each data set, and average their ranks across the data sets.

        Parameters
        ----------
        by : str
            What is ranked: "ordering", "variant" or "recipe". Variants and recipes are ranked
            together with the baselines.
        metric : str
            The figure to rank by, as for `summary`.

        Returns
        -------
        DataFrame
            The mean ranks, where 1 is best, with the p-value of Friedman's test.
        """
        return ranks.ranks(self._once_each(), checked_by(by), self._measure(metric))

    def post_hoc(self, by: str = "ordering", metric: str = "test_error") -> pd.DataFrame:
        """Test each pair of the models that `ranks` compares.

        Parameters
        ----------
        by, metric : str
            These are as for `ranks`.

        Returns
        -------
        DataFrame
            Each pair's wins and losses, Nemenyi's p-value, and Wilcoxon's with Holm's correction.
        """
        return ranks.post_hoc(self._once_each(), checked_by(by), self._measure(metric))

    def percentiles(self) -> pd.DataFrame:
        """Place each ordering rule among all orders, or among the sampled ones.

        Returns
        -------
        DataFrame
            The percentage of those orders that each rule beats.
        """
        return orders.percentiles(self.contents.runs)

    def best(self) -> pd.DataFrame:
        """Find each split's best order by its validation loss.

        Returns
        -------
        DataFrame
            Those orders, each with its test error and that of all orders.
        """
        return self.with_columns(orders.best(self.contents.runs))

    def variance(self) -> pd.DataFrame:
        """Split the variance of the test error by its causes.

        Returns
        -------
        DataFrame
            The variance that is due to the order, to the split, to both together, and to the seed.
        """
        return variance.variance(self.contents.runs)

    def profile(self) -> pd.DataFrame:
        """Show where the time went. A stage that several orders share counts once.

        Returns
        -------
        DataFrame
            Seconds, epochs, candidates and units by stage and phase. The column `part` is a kind of
            chain, a baseline, or a variant for its top, which comes last.
        """
        return stages.profile(self.contents)

    def by_stage(self) -> pd.DataFrame:
        """Follow each ordering's chain as its columns enter.

        Returns
        -------
        DataFrame
            The mean figures after each stage.
        """
        return stages.by_stage(self.contents)

    def by_position(self) -> pd.DataFrame:
        """Show how the place of a feature in the order affects the result.

        Returns
        -------
        DataFrame
            For each feature and stage, the runs and the distinct orders that have it there.
            `effect` is their mean test error less that of all orders, and has a p-value (Holm's)
            only over several splits. `gain` is the mean fall in validation loss at that stage.
        """
        return stages.by_position(self.contents)

    def curves(self, **choice: Any) -> pd.DataFrame:
        """Get the losses after every epoch of a run, through all its stages and rounds.

        A run whose curves were not kept is trained again. A study from `open_study` has no data for
        that, so it gives only those that `run_study` was asked to keep.

        Parameters
        ----------
        **choice
            Any of `dataset`, `recipe`, `ordering`, `variant`, `split` and `seed`. The first run
            that fits is taken from each data set. Without a choice, all kept curves are given.

        Returns
        -------
        DataFrame
            The training and validation loss by epoch. `best` marks the epoch whose weights a
            training ended on, and `kept` says whether the growth kept that round.
        """
        stored = self.contents.curves
        found = dict(stored)
        if choice:
            positions = chosen_runs(self.contents, choice)
            if not positions:
                raise ValueError(f"the study has no run of a network with {choice}")
            by_run = {replay_of(self.contents, at): each for at, each in stored.items()}
            found = {at: self._epochs(replay_of(self.contents, at), by_run) for at in positions}
        tables = [self._curve_table(position, each) for position, each in sorted(found.items())]
        columns = [*RUN_KEYS, "member", "stage", "feature", *(EPOCH.names or ())[2:]]
        return stages.one_below_the_other(tables, columns)

    def _epochs(self, run: Replay, stored: Mapping[Replay, np.ndarray]) -> np.ndarray:
        if run in stored:
            return stored[run]
        if self.cache is None:
            raise ValueError(
                "the store has no curves of that run, and holds no data to run it again; ask for "
                "them with run_study(..., curves={...})"
            )
        return replayed(self.cache, run)

    def _curve_table(self, position: int, epochs: np.ndarray) -> pd.DataFrame:
        run = replay_of(self.contents, position)
        names = [name for name, _ in self.datasets[run.dataset]["groups"]]
        entering = stages_of(run.order, self.recipes[run.recipe]["at_a_time"])
        features = [" + ".join(names[group] for group in groups) for groups in entering]
        keys = self.contents.runs.iloc[position][list(RUN_KEYS)]
        feature = np.array([*features, "top"])[epochs["stage"] - 1]
        return pd.DataFrame(epochs).assign(**keys, feature=feature)

    def order_names(self, dataset: str, order: Sequence[int]) -> list[str]:
        """Put an order into words.

        Parameters
        ----------
        dataset : str
            The name of the data set.
        order : sequence of int
            Column positions, as in the column `order` of `runs`.

        Returns
        -------
        list of str
            The names of the features or groups, from first to last.
        """
        groups = self.datasets[dataset]["groups"]
        leads = {columns[0]: name for name, columns in groups}
        return [leads[column] for column in order if column in leads]

    @cached_property
    def _designs(self) -> dict[str, pd.DataFrame]:
        """For each data set, the seeds that each model has on each split."""
        seeds = grouped(self.contents.runs, "dataset", *MODEL, "kind", "split")["seed"].nunique()
        return {name: each for (name,), each in grouped(seeds.reset_index(), "dataset")}

    def conditions(self, dataset: str, recipe: str | None = None) -> dict[str, str]:
        """Say in words what was run on one data set.

        Parameters
        ----------
        dataset : str
            The name of the data set.
        recipe : str, optional
            The label of one recipe. By default all are described.

        Returns
        -------
        dict of str
            A phrase each for the recipe, the metric, the splits, the data and the orders.
        """
        if dataset not in self.datasets:
            raise unknown("data set", dataset, self.datasets)
        design = self._designs[dataset]
        if recipe is not None:
            design = design[design["recipe"].isin([recipe, ""])]
        return captions.conditions(self.datasets[dataset], self.recipes, design)

    def caption(self, dataset: str, recipe: str | None = None) -> str:
        """Write a caption for a table or figure of your own.

        Parameters
        ----------
        dataset, recipe : str
            These are as for `conditions`.

        Returns
        -------
        str
            The name of the data set and its `conditions`, in one line.
        """
        return f"{dataset}: {captions.in_one_line(self.conditions(dataset, recipe))}"


def checked_by(by: str) -> str:
    if by not in MODEL:
        raise unknown("kind of comparison", by, MODEL)
    return by
