"""From a store to frames of runs, stages and curves, under their labels."""

import json
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ialcore.study.plan.orderings import BASELINE, CONVENTIONAL
from ialcore.study.plan.recipes import described
from ialcore.study.plan.splits import OWN, RESAMPLED
from ialcore.study.store.database import Listing, Store
from ialcore.study.store.labels import distinct_names
from ialcore.study.store.records import COSTS, EPOCH, FIGURES, STAGE, order_text
from ialcore.study.store.runs import MODELS, NO_ORDER, OF_DATASET, finished_runs
from ialcore.study.store.stages import stored_stages, visited_stages, with_chain

RUN_NAMES = ["dataset", "recipe", "ordering", "kind", "variant", "split", "seed", "trial", "order"]


class Selection(NamedTuple):
    """The part of a store that one request asked for."""

    listings: Mapping[int, Sequence[Listing]]  # by data set
    metrics: Sequence[str]
    parts: set[tuple[str, str]]  # whose failures concern it
    plan: str | None


@dataclass(frozen=True, eq=False)
class Contents:
    """Names are categories, and a run's `order` is a row of its data set's `orders`.

    A run is listed under each label that stands for it, and `kind` is that label's. `curves`
    are by the position of a run.
    """

    runs: pd.DataFrame
    stages: pd.DataFrame
    orders: dict[str, NDArray[np.int32]]  # [orders, groups] of positions among the groups
    datasets: dict[str, dict[str, Any]]
    recipes: dict[str, dict[str, Any]]
    metrics: list[str]
    curves: dict[int, np.ndarray]
    failures: pd.DataFrame
    settings: dict[str, Any]


def named(ids: Any, names: Mapping[int, str]) -> pd.Categorical:
    """Categories stand in the order of `names`."""
    codes, distinct = pd.factorize(np.array(list(names.values()), object))
    return pd.Categorical.from_codes(codes[pd.Index(list(names)).get_indexer(ids)], list(distinct))


def constant(name: str, size: int) -> pd.Categorical:
    return pd.Categorical.from_codes(np.zeros(size, np.int8), [name])


def joined(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One below the other, with categories kept as such."""
    columns = {}
    for name, first in tables[0].items():
        parts = [table[name] for table in tables]
        if len(parts) == 1:
            columns[name] = first.array
        elif isinstance(first.dtype, pd.CategoricalDtype):
            columns[name] = pd.api.types.union_categoricals(parts)
        else:
            columns[name] = np.concatenate(parts)
    return pd.DataFrame(columns, copy=False)


def shown_datasets(store: Store, wanted: Sequence[int] | None) -> dict[int, tuple[str, dict]]:
    """By id, its name and its description. Splits of different kinds are listed apart."""
    rows = {row[0]: row[1:] for row in store.db.execute("SELECT * FROM datasets ORDER BY id")}
    has_runs = "SELECT 1 FROM trials JOIN runs ON id = trial WHERE dataset = ? LIMIT 1"
    ids = [each for each in (rows if wanted is None else wanted) if store.value(has_runs, each)]
    found = {}
    taken = set()
    for each in sorted(ids, key=lambda each: {RESAMPLED: 0, OWN: 2}.get(rows[each][1], 1)):
        name, scheme, digest, text = rows[each]
        data = json.loads(text) | {"hash": digest, "scheme": scheme, "is_repeat": name in taken}
        shown = f"{name} ({data['splitter'] or 'own split'})" if name in taken else name
        shown += f" {each}" * (shown in taken)
        taken.add(shown)
        found[each] = shown, data
    return {each: found[each] for each in ids}


class Reader:
    def __init__(self, store: Store, selection: Selection | None) -> None:
        self.store = store
        self.metrics = list(selection.metrics if selection else store.metrics())
        query = "SELECT recipes.id, name, asked, model, definition FROM recipes JOIN models "
        rows = store.db.execute(query + "ON model = models.id ORDER BY recipes.id").fetchall()
        if selection:
            listings = (each for some in selection.listings.values() for each in some)
            by_id = {row[0]: row for row in rows}
            rows = [by_id[each] for each in dict.fromkeys(each.recipe for each in listings)]
        self.asked = {row[0]: row[2] for row in rows}
        self.models = {row[0]: row[3] for row in rows}
        definitions = {row[0]: json.loads(row[4]) for row in rows}
        self.recipes = {each: found for each, found in definitions.items() if BASELINE not in found}
        # One name may stand for a classifier and a regressor, but not for a recipe as well.
        self.names = distinct_names(row[:3] for row in rows if row[0] in self.recipes)
        recipes = [(each, name, sys.maxsize) for each, name in self.names.items()]
        for task in ("classification", "regression"):
            own = [row[:3] for row in rows if definitions[row[0]].get("task") == task]
            self.names |= distinct_names([*recipes, *own])
        self.names = {row[0]: self.names[row[0]] for row in rows}

    def labelled(
        self, dataset: int, runs: pd.DataFrame, listings: Sequence[Listing] | None
    ) -> tuple[pd.DataFrame, dict[str, dict[str, str]]]:
        """With names in place of ids, and in order; and the kind and origin of each label."""
        query = "SELECT id, name, asked, kind, origin FROM labels WHERE dataset = ?"
        stored = {row[0]: row[1:] for row in self.store.db.execute(query, [dataset])}
        used = set(runs["label"].unique())
        asked = sorted(used) if listings is None else dict.fromkeys(each.label for each in listings)
        labels = {each: stored[each] for each in asked if each in used}
        # A baseline goes by its model's name, which is the same for all data sets.
        is_baseline = (runs["variant"] == MODELS.get_loc(BASELINE)).to_numpy()
        label = np.where(is_baseline, -runs["recipe"], runs["label"])
        own = dict(runs.loc[is_baseline, ["recipe", "label"]].drop_duplicates().to_numpy().tolist())
        for each in (each for each in self.names if each in own):
            labels[-each] = self.names[each], self.asked[each], *stored[own[each]][2:]
        last = {CONVENTIONAL: 1, BASELINE: 2}
        ids = [each for each in labels if each < 0 or labels[each][2] != BASELINE]
        ids.sort(key=lambda each: last.get(labels[each][2], 0))
        names = distinct_names((each, labels[each][0], labels[each][1]) for each in ids)

        query = "SELECT id, split, seed FROM trials WHERE dataset = ? ORDER BY id"
        trials = np.fromiter(self.store.db.execute(query, [dataset]), (np.int64, 3))
        split, seed = trials[trials[:, 0].searchsorted(runs["trial"]), 1:].T
        recipes = {each: self.names[each] for each in self.recipes} | {0: ""}
        runs = runs.assign(
            recipe=named(np.where(is_baseline, 0, runs["recipe"]), recipes),
            ordering=named(label, names),
            kind=named(label, {each: labels[each][2] for each in ids}),
            variant=pd.Categorical.from_codes(runs["variant"], list(MODELS)),
            split=split,
            seed=seed,
        )
        keys = ["recipe", "split", "seed", "ordering", "place", "variant"]
        about = {names[each]: {"kind": labels[each][2], "origin": labels[each][3]} for each in ids}
        return runs.sort_values(keys, ignore_index=True), about

    def stages(
        self, dataset: int, runs: pd.DataFrame, orders: NDArray[np.int32], features: list[str]
    ) -> list[pd.DataFrame]:
        tables = []
        places = runs[["trial", "split", "seed"]].drop_duplicates("trial").set_index("trial")
        for each, recipe in self.recipes.items():
            for chain in ("all", "new"):
                chosen = (runs["recipe"] == self.names[each]) & with_chain(runs, chain)
                if not chosen.any():
                    continue
                stored = stored_stages(self.store, dataset, self.models[each], chain)
                own = runs.loc[chosen, ["trial", "order"]]
                table = visited_stages(stored, own, orders, features, recipe["at_a_time"])
                at = places.index.get_indexer(table["trial"])
                table = table.reset_index(drop=True).assign(
                    recipe=constant(self.names[each], len(table)),
                    chain=constant(chain, len(table)),
                    split=places["split"].to_numpy()[at],
                    seed=places["seed"].to_numpy()[at],
                )
                tables.append(table)
        return tables

    def curves(
        self, dataset: int, runs: pd.DataFrame, orders: NDArray[np.int32]
    ) -> dict[int, np.ndarray]:
        """Each goes to the first listing of its run."""
        found = {}
        query = f"SELECT * FROM curves WHERE {OF_DATASET}"
        for trial, text, variant, records in self.store.db.execute(query, [dataset]):
            own = runs.loc[(runs["trial"] == trial) & (runs["variant"] == variant), "order"]
            for position, order in own.items():
                if text == ("" if order == NO_ORDER else order_text(orders[order].tolist())):
                    found[position] = np.frombuffer(records, EPOCH)
                    break
        return found


def no_stages() -> pd.DataFrame:
    table = pd.DataFrame(np.empty(0, STAGE))
    names = dict.fromkeys(("dataset", "recipe", "chain", "feature"), constant("", 0))
    return table.assign(**names, **dict.fromkeys(("trial", "split", "seed"), table["path"]))


def read_failures(store: Store, selection: Selection | None) -> pd.DataFrame:
    rows = store.db.execute("SELECT * FROM failures ORDER BY dataset, part").fetchall()
    rows = [row for row in rows if selection is None or row[:2] in selection.parts]
    return pd.DataFrame(rows, columns=["dataset", "part", "reason"])


def read_contents(store: Store, selection: Selection | None = None) -> Contents | None:
    """What was asked for; without a selection, every finished run. None if there is none."""
    reader = Reader(store, selection)
    all_runs: list[pd.DataFrame] = []
    curves: dict[int, np.ndarray] = {}
    all_stages, orders, datasets = [], {}, {}
    wanted = list(selection.listings) if selection else None
    for dataset, (name, data) in shown_datasets(store, wanted).items():
        listings = selection.listings[dataset] if selection else None
        features = [feature for feature, _ in data["groups"]]
        runs, own, missing = finished_runs(store, dataset, len(features), listings, reader.metrics)
        if runs.empty:
            continue
        runs, labels = reader.labelled(dataset, runs, listings)
        orders[name] = own
        datasets[name] = data | {"orderings": labels, "missing": missing}
        for table in reader.stages(dataset, runs, own, features):
            all_stages.append(table.assign(dataset=constant(name, len(table))))
        if selection is None:  # a request chooses its own
            first = sum(map(len, all_runs))
            for at, epochs in reader.curves(dataset, runs, own).items():
                if not np.isin(epochs["stage"], range(len(features) + 2)).all():
                    raise ValueError("a curve has a stage that its run lacks")
                curves[first + at] = epochs
        runs = runs.assign(dataset=constant(name, len(runs)))
        all_runs.append(runs[RUN_NAMES + FIGURES + reader.metrics + COSTS])
    if not all_runs:
        return None
    runs = joined(all_runs)
    used = set(runs["recipe"].unique())
    recipes = {
        reader.names[each]: recipe | {"description": described(**recipe)}
        for each, recipe in reader.recipes.items()
        if reader.names[each] in used
    }
    plans = [text for (text,) in store.db.execute("SELECT plan FROM plans ORDER BY rowid")]
    if selection:
        plans = [selection.plan] if selection.plan else []
    stages = joined(all_stages) if all_stages else no_stages()
    failures = read_failures(store, selection)
    settings = store.settings() | {"plans": plans}
    return Contents(
        runs, stages, orders, datasets, recipes, reader.metrics, curves, failures, settings
    )
