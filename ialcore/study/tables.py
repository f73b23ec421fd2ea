"""A study's tables as people read them: in the terminal, the report and LaTeX."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import pandas as pd

from ialcore.study.plan import CONVENTIONAL, POOLS
from ialcore.study.results import Results

MOST_NAMES = 12


class Sheet(NamedTuple):
    name: str
    title: str
    note: str
    table: pd.DataFrame


def number(value: object) -> str:
    if isinstance(value, float):
        if pd.isna(value):
            return ""
        return f"{value:.3g}" if 0 < abs(value) < 0.1 else f"{value:.2f}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def readable(table: pd.DataFrame) -> pd.DataFrame:
    """Text cells and headings, without empty columns; a mean is joined with its deviation."""
    cells: dict[str, list[str]] = {}
    for name, column in table.dropna(axis=1, how="all").items():
        if name.endswith("_sd"):
            pairs = zip(cells[name[:-3]], column.tolist(), strict=True)
            cells[name[:-3]] = [mean if pd.isna(sd) else f"{mean} ± {sd:.2f}" for mean, sd in pairs]
        else:
            cells[name] = [number(value) for value in column.tolist()]
    heads = {n: n.upper() if n.startswith("ilia") else n.replace("_", " ") for n in cells}
    return pd.DataFrame(cells).rename(columns=heads)


def in_words(names: list[str], most: int | None) -> str:
    text = " → ".join(names[:most])
    return f"{text} …" if most and len(names) > most else text


def with_named_orders(study: Results, table: pd.DataFrame, most: int | None) -> pd.DataFrame:
    orders = map(study.order_names, table["dataset"], table["order"])
    return table.assign(order=[in_words(names, most) for names in orders])


def rule_orders(study: Results) -> pd.DataFrame:
    rows = []
    for (dataset, ordering), each in study.runs.groupby(["dataset", "ordering"], sort=False):
        if ordering != CONVENTIONAL:
            counts = each["order"].value_counts(sort=False)
            is_random = ordering in POOLS or ordering.startswith("random")
            names = [] if is_random else study.order_names(dataset, counts.idxmax())
            rows.append((dataset, ordering, len(counts), in_words(names, MOST_NAMES)))
    return pd.DataFrame(rows, columns=["dataset", "ordering", "distinct_orders", "commonest_order"])


def best_orders(study: Results) -> pd.DataFrame:
    best = with_named_orders(study, study.best(), MOST_NAMES)
    return best.assign(split=["own" if split < 0 else str(split) for split in best["split"]])


# name: (title, note, table). All but the ranks have a `dataset` column.
SHEETS: dict[str, tuple[str, str, Callable[[Results], pd.DataFrame]]] = {
    "thesis": (
        "Test error by ordering",
        "Mean ± deviation over runs; the mean column is that of ILIA1 and ILIA2. The conventional "
        "network (batch) takes all features at once.",
        Results.thesis_table,
    ),
    "variance": (
        "Does the order matter?",
        "Variance of test error that is due to the order, beside the variance between seeds of one "
        "order. A share near 0 means that apparent differences are mostly noise.",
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
    "orders": ("The orders", "Computed from training rows only.", rule_orders),
    "summary": (
        "Intervals",
        "95% intervals of the mean test error. On one split they cover the luck of the seed only; "
        "over resampled splits they have the Nadeau-Bengio correction.",
        Results.summary,
    ),
    "comparisons": (
        "Paired comparisons",
        "Differences in test error, with 95% Bonferroni intervals. P-values (Holm, Nadeau-Bengio) "
        "are given only over resampled splits.",
        Results.compare,
    ),
    "profile": ("Time profile", "A shared stage counts once.", Results.profile),
    "ranks": (
        "Ranks across data sets",
        "Mean rank by test error; 1 is best. Friedman's test needs resampled splits.",
        lambda study: study.ranks() if len(study.datasets) > 1 else pd.DataFrame(),
    ),
}


def sheets(study: Results, names: Iterable[str] = SHEETS) -> Iterator[Sheet]:
    """Those that have rows."""
    for name in names:
        title, note, make = SHEETS[name]
        if len(table := make(study)):
            yield Sheet(name, title, note, table)


def part_of(table: pd.DataFrame, dataset: str) -> pd.DataFrame:
    return table[table["dataset"] == dataset].drop(columns="dataset")
