"""Reading one data set's runs: each line of each listing, joined with its figures."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ialcore.ial.ilia import VARIANTS
from ialcore.study.plan.orderings import BASELINE
from ialcore.study.store.database import Store, quoted
from ialcore.study.store.records import COSTS, FIGURES, UNDEFINED, is_count, order_matrix

NO_ORDER = 0  # the number of the conventional network's order, and of a baseline's
MODELS = pd.Index(sorted([*VARIANTS, BASELINE]))
OF_DATASET = "trial IN (SELECT id FROM trials WHERE dataset = ?)"
CHUNK_ROWS = 20_000


def chunks(store: Store, query: str, *parameters: object) -> Iterator[list[tuple]]:
    cursor = store.db.execute(query, parameters)
    return iter(lambda: cursor.fetchmany(CHUNK_ROWS), [])


def numbered(texts: Sequence[str], numbers: dict[str, int]) -> list[int]:
    """Each text's number; a new one gets the next."""
    return [numbers.setdefault(text, len(numbers)) for text in texts]


def listed_runs(listings: Iterable[Sequence[tuple]]) -> tuple[pd.DataFrame, dict[str, int]]:
    """A row for each line of each listing, and the number of each order's text."""
    lists: dict[str, int] = {}
    parts = []
    for some in listings:
        label, recipe, trial, variant, _, orders = zip(*some, strict=True)
        fields = label, recipe, trial, MODELS.get_indexer(list(variant)), numbered(orders, lists)
        parts.append(np.array(fields, np.int32))
    label, recipe, trial, variant, which = np.hstack(parts or [np.empty((5, 0), np.int32)])
    numbers = {"": NO_ORDER}
    lines = [numbered(text.split("\n"), numbers) for text in lists]
    lengths = np.array([len(each) for each in lines], np.intp)
    sizes = lengths[which]
    place = np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes)
    starts = np.repeat((lengths.cumsum() - lengths)[which], sizes)
    columns = {"label": label, "recipe": recipe, "trial": trial, "variant": variant}
    table = pd.DataFrame({name: values.repeat(sizes) for name, values in columns.items()})
    order = np.concatenate([[], *lines]).astype(np.int32)[starts + place]
    return table.assign(order=order, place=place), numbers


def run_keys(trial: Any, order: Any, variant: Any, n_orders: int) -> NDArray[np.int64]:
    return np.asarray((np.asarray(trial, np.int64) * n_orders + order) * len(MODELS) + variant)


def stored_figures(
    store: Store, dataset: int, numbers: dict[str, int], metrics: Sequence[str]
) -> tuple[pd.Index, NDArray[np.float64]]:
    """The keys and the measures of the runs whose orders are among `numbers`."""
    columns = [*FIGURES, *COSTS, *(f"NULLIF({quoted(name)}, '{UNDEFINED}')" for name in metrics)]
    record = [("trial", int), ("order", object), ("variant", object)]
    record += [(f"measure {k}", float) for k in range(len(columns))]
    keys, measures = [np.empty(0, np.int64)], [np.empty((0, len(columns)))]
    query = f"SELECT trial, groups, variant, {', '.join(columns)} FROM runs WHERE {OF_DATASET}"
    for some in chunks(store, query, dataset):
        rows = np.array(some, record)
        order = np.array([numbers.get(text, -1) for text in rows["order"]])
        variant = MODELS.get_indexer(rows["variant"])
        keys.append(run_keys(rows["trial"], order, variant, len(numbers))[order >= 0])
        measures.append(np.column_stack([rows[name] for name, _ in record[3:]])[order >= 0])
    return pd.Index(np.concatenate(keys)), np.concatenate(measures)


def finished_runs(
    store: Store,
    dataset: int,
    n_groups: int,
    listings: Sequence[tuple] | None,
    metrics: Sequence[str],
) -> tuple[pd.DataFrame, NDArray[np.int32], int]:
    """The runs, the orders that they are numbered by, and how many listed runs are missing.

    Without `listings`, all the stored ones count.
    """
    stored = f"SELECT * FROM listings WHERE {OF_DATASET}"
    some = chunks(store, stored, dataset) if listings is None else filter(None, [listings])
    runs, numbers = listed_runs(some)
    keys, measures = stored_figures(store, dataset, numbers, metrics)
    wanted = run_keys(runs["trial"], runs["order"], runs["variant"], len(numbers))
    found = keys.get_indexer(wanted)
    # A model without any run is in no table, so nothing is missing from its means.
    is_missing = (found < 0) & runs["recipe"].isin(runs["recipe"][found >= 0].unique())
    runs = runs[found >= 0].reset_index(drop=True)
    for name, values in zip([*FIGURES, *COSTS, *metrics], measures.T, strict=True):
        runs[name] = values[found[found >= 0]].astype(np.int32 if is_count(name) else float)
    orders = order_matrix(list(numbers)[1:], n_groups)
    orders = np.insert(orders, NO_ORDER, 0, axis=0)
    return runs, orders, len(np.unique(wanted[is_missing]))
