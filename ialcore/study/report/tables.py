"""A study's tables as people read them: in the terminal, the report and LaTeX."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from ialcore.study.plan.orderings import BASELINE, CONVENTIONAL, POOL, RANDOM, SEVERAL, stages_of
from ialcore.study.results import Results
from ialcore.study.statistics.repeats import MODEL, grouped, table_of

MOST_NAMES = 12
MOST_RECIPES = 3  # that get figures and sentences of their own


class Sheet(NamedTuple):
    name: str
    title: str
    note: str
    table: pd.DataFrame


def number(value: object) -> str:
    if isinstance(value, float):
        if pd.isna(value):
            return ""
        value = round(value, 12) + 0.0
        if 0 < abs(value) < 0.001:
            return f"{value:.1e}"
        return f"{value:.3f}" if 0 < abs(value) < 1 else f"{value:.2f}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def readable(study: Results, table: pd.DataFrame) -> pd.DataFrame:
    """Text cells and headings. A mean is joined with its deviation.

    Empty columns are left out, and so is a study's only recipe, which each caption names.
    """
    if len(study.recipes) < 2:
        table = table.drop(columns="recipe", errors="ignore")
    cells: dict[str, list[str]] = {}
    for name, column in table.dropna(axis=1, how="all").items():
        if name.endswith("_sd") and name[:-3] in cells:
            pairs = zip(table[name[:-3]].tolist(), column.tolist(), strict=True)
            cells[name[:-3]] = [with_deviation(*pair) for pair in pairs]
        else:
            cells[name] = [number(value) for value in column.tolist()]
    heads = {
        n: n.upper() if n.startswith("ilia") else n.removeprefix("n_").replace("_", " ")
        for n in cells
    }
    return pd.DataFrame(cells).rename(columns=heads)


def with_deviation(mean: float, deviation: float) -> str:
    if pd.isna(deviation):
        return number(mean)
    digits = 2 if abs(mean) >= 1 or mean == 0 else 3
    return f"{mean:.{digits}f} ± {deviation:.{digits}f}"


def in_words(names: list[str], at_a_time: int, most: int | None) -> str:
    stages = stages_of(range(len(names[:most])), at_a_time)
    text = " → ".join(" + ".join(names[place] for place in stage) for stage in stages)
    return f"{text} …" if most and len(names) > most else text


def with_named_orders(study: Results, table: pd.DataFrame, most: int | None) -> pd.DataFrame:
    @cache
    def words(dataset: str, recipe: str, order: tuple[int, ...]) -> str:
        if not order:
            return ""
        return in_words(study.order_names(dataset, order), study.recipes[recipe]["at_a_time"], most)

    columns = (table[name].tolist() for name in ("dataset", "recipe", "order"))
    return table.assign(order=np.array(list(map(words, *columns)), object))


def rule_orders(study: Results) -> pd.DataFrame:
    rows = []
    runs = study.contents.runs[["dataset", "recipe", "ordering", "order"]]
    for (dataset, recipe, ordering), each in grouped(runs, "dataset", "recipe", "ordering"):
        data = study.datasets[dataset]
        kind, origin = data["orderings"][ordering].values()
        if kind not in (CONVENTIONAL, BASELINE):
            counts = each["order"].value_counts(sort=False)
            order = study.contents.orders[dataset][counts.idxmax()]
            names = [data["groups"][group][0] for group in order]
            names = [] if kind in (POOL, SEVERAL, RANDOM) else names
            words = in_words(names, study.recipes[recipe]["at_a_time"], MOST_NAMES)
            rows.append((dataset, recipe, ordering, origin, len(counts), words))
    return table_of(rows, "dataset recipe ordering origin distinct_orders commonest_order")


def best_orders(study: Results) -> pd.DataFrame:
    best = with_named_orders(study, study.best(), MOST_NAMES)
    return best.assign(split=["own" if split < 0 else str(split) for split in best["split"]])


def overview(study: Results) -> pd.DataFrame:
    """Each data set's variants with its first ordering, beside the baselines."""
    if len(study.datasets) < 2:
        return pd.DataFrame()
    rows = []
    for (name,), own in grouped(study.summary(), "dataset"):
        fits = own[own["variant"] == BASELINE]
        baselines = dict(zip(fits["ordering"], fits["test_error"], strict=True))
        for (recipe,), each in grouped(own.drop(fits.index), "recipe"):
            first = each["ordering"].iloc[0]
            each = each[(each["ordering"] == first) | (each["variant"] == "batch")]
            errors = dict(zip(each["variant"], each["test_error"], strict=True))
            rows.append(
                ({"dataset": name, "recipe": recipe, "ordering": first}, errors | baselines)
            )
        if len(fits) == len(own):
            rows.append(({"dataset": name}, baselines))
    return pd.concat([pd.DataFrame(list(part)) for part in zip(*rows, strict=True)], axis=1)


def metric_means(study: Results) -> pd.DataFrame:
    return study.summary()[["dataset", *MODEL, *study.metrics]] if study.metrics else pd.DataFrame()


def varies(study: Results, by: str) -> bool:
    """Whether a comparison by it says anything that those by the others do not."""
    runs = study.contents.runs
    if by == "recipe":
        return len(study.recipes) > 1
    has_chain = ~runs["kind"].isin([CONVENTIONAL, BASELINE])
    if by == "ordering":
        return bool(runs.loc[has_chain, "ordering"].nunique() > 1)
    return bool(runs.loc[has_chain, "variant"].nunique() > 1 or not has_chain.all())


def comparisons(study: Results, by: str) -> pd.DataFrame:
    return study.compare(by=by) if by == "ordering" or varies(study, by) else pd.DataFrame()


def across(study: Results, by: str, make: Callable[[Results, str], pd.DataFrame]) -> pd.DataFrame:
    n_datasets = sum(not data["is_repeat"] for data in study.datasets.values())
    return make(study, by) if n_datasets > 1 and varies(study, by) else pd.DataFrame()


def named_by(name: str, by: str) -> str:
    return name if by == "ordering" else f"{name}_of_{by}s"


# name: (title, note, table)
SHEETS: dict[str, tuple[str, str, Callable[[Results], pd.DataFrame]]] = {
    "overview": (
        "Test error by data set",
        "Means with the first ordering, as percent wrong or, for a regression, as E.",
        overview,
    ),
    "thesis": (
        "Test error by ordering",
        "Mean ± deviation over runs, with every split counting equally. The mean column is that of "
        "ILIA1 and ILIA2. The conventional network (batch) takes all features at once.",
        Results.thesis_table,
    ),
    "metrics": (
        "Further metrics",
        "Means on the test rows; empty where some of the runs lack one.",
        metric_means,
    ),
    "variance": (
        "Does the order matter?",
        "The variance of test error between single runs, by its causes. The order's share is the "
        "part that holds on all splits. On a single split it includes that split's luck. With one "
        "seed, order by split includes the seeds' noise.",
        Results.variance,
    ),
    "percentiles": (
        "Each rule among other orders",
        "The percentage of all, or of the sampled, orders that the rule beats; 50 is chance.",
        Results.percentiles,
    ),
    "best": (
        "The best order",
        "Picked on validation loss alone. The last column is the mean over the orders that it was "
        "picked from.",
        best_orders,
    ),
    "orders": ("The orders", "Where each came from.", rule_orders),
    "summary": (
        "Intervals",
        "95% intervals of the mean test error. On one split they cover the luck of the seed only; "
        "over several splits they have the Nadeau-Bengio correction.",
        Results.summary,
    ),
    "profile": ("Time profile", "A shared stage counts once.", Results.profile),
    "failures": ("What failed", "The tables are without these.", lambda study: study.failures),
}
for by in ("ordering", "variant", "recipe"):
    SHEETS[named_by("comparisons", by)] = (
        f"Paired comparisons of {by}s",
        "Differences in test error, with 95% Bonferroni intervals. P-values (Holm, Nadeau-Bengio) "
        f"are given only over several splits. Both are corrected among the {by}s of one family.",
        partial(comparisons, by=by),
    )
    SHEETS[named_by("ranks", by)] = (
        f"Ranks of {by}s across data sets",
        "Mean rank by test error; 1 is best. The critical difference is Nemenyi's, at 5%.",
        partial(across, by=by, make=Results.ranks),
    )
    SHEETS[named_by("post_hoc", by)] = (
        f"Post-hoc tests of {by}s",
        "Wins and losses count data sets. Nemenyi's p-value is never below Friedman's, and "
        "Wilcoxon's has Holm's correction.",
        partial(across, by=by, make=Results.post_hoc),
    )


def sheets(study: Results, names: Iterable[str] = SHEETS) -> Iterator[Sheet]:
    """Those that have rows."""
    for name in names:
        title, note, make = SHEETS[name]
        if len(table := make(study)):
            yield Sheet(name, title, note, table)


def part_of(table: pd.DataFrame, dataset: str) -> pd.DataFrame:
    return table[table["dataset"] == dataset].drop(columns="dataset")
