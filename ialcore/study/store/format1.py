"""The migration of a store of format 1, which held one recipe and took each label at its word."""

import json
import sqlite3
from collections import defaultdict
from itertools import groupby

import numpy as np

from ialcore.model.recipe import Recipe
from ialcore.ordering.ranking import is_method
from ialcore.study.plan.orderings import (
    ALL,
    CONVENTIONAL,
    RANDOM,
    SAMPLED,
    SEVERAL,
    Pool,
    Rule,
)
from ialcore.study.plan.recipes import default_name, recipe_definition, settings_of
from ialcore.study.plan.splits import OWN, OWN_SPLIT, RESAMPLED, TEST_TO_TRAINING
from ialcore.study.store.labels import Label, conventional_label
from ialcore.study.store.records import COSTS, FIGURES, STAGE
from ialcore.study.store.schema import create_tables, row_id

OLD_TABLES = ("datasets", "orderings", "runs", "stages")
KEY = "dataset = ? AND split = ? AND seed = ?"
UNLABELLED = "unlabelled"  # format 1 forgot a label's runs when it was asked for anew
UNKNOWN = "unknown"


def migrate(db: sqlite3.Connection) -> None:
    for table in OLD_TABLES:
        db.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    create_tables(db)
    settings = {name: json.loads(text) for name, text in db.execute("SELECT * FROM settings")}
    recipe = {**settings_of(Recipe()), **settings["recipe"]}  # a setting that it lacks was off
    for growth in recipe.values():
        if isinstance(growth, dict) and "output_share" in growth.get("rule", ()):
            growth["rule"].setdefault("rate_schedule", "linear")  # Adam had no other
    definition = recipe_definition(recipe, 1, f"{settings['ialcore']} (store format 1)")
    model = row_id(db, "models", definition=definition)
    name = recipe["name"] if json.loads(definition)["version"] else default_name(recipe)
    named = row_id(db, "recipes", model=model, name=name, asked=0)

    for name, digest, text in db.execute("SELECT * FROM old_datasets ORDER BY rowid").fetchall():
        unknown = {"sampled_from": None, "row_groups": None, "splitter": None}
        described = json.dumps(json.loads(text) | unknown | {"test_to_training": TEST_TO_TRAINING})
        query = """SELECT split, seed FROM old_orderings WHERE dataset = ?1
            UNION SELECT split, seed FROM old_runs WHERE dataset = ?1 ORDER BY 1, 2"""
        keys = db.execute(query, [name]).fetchall()
        for is_own, some in groupby(keys, lambda key: key[0] == OWN_SPLIT):
            scheme = OWN if is_own else RESAMPLED
            dataset = row_id(
                db, "datasets", name=name, scheme=scheme, hash=digest, description=described
            )
            trials = {
                (name, split, seed): row_id(
                    db, "trials", dataset=dataset, model=model, split=split, seed=seed
                )
                for split, seed in some
            }
            for key, trial in trials.items():
                copy_figures(db, key, trial)
            copy_labels(db, dataset, named, trials)
    db.execute("DELETE FROM settings WHERE name = 'recipe'")
    for table in OLD_TABLES:
        db.execute(f"DROP TABLE old_{table}")


def copy_figures(db: sqlite3.Connection, key: tuple[str, int, int], trial: int) -> None:
    measures = ", ".join(FIGURES + COSTS)
    runs = f"INSERT INTO runs SELECT ?, groups, variant, {measures} FROM old_runs WHERE {KEY}"
    db.execute(runs, [trial, *key])
    for chain in ("new", "all"):
        query = f"SELECT {', '.join(STAGE.names or ())} FROM old_stages WHERE {KEY} AND chain = ?"
        records = np.fromiter(db.execute(query, [*key, chain]), STAGE)
        if len(records):
            db.execute("INSERT INTO stages VALUES (?, ?, ?)", [trial, chain, records.tobytes()])


def copy_labels(
    db: sqlite3.Connection, dataset: int, recipe: int, trials: dict[tuple[str, int, int], int]
) -> None:
    """A label is listed with each variant that has a run of one of its orders."""
    listings = defaultdict(list)
    proofs: dict[str, dict[str, str]] = defaultdict(dict)
    for key, trial in trials.items():
        finished = defaultdict(set)
        for text, variant in db.execute(
            "SELECT groups, variant FROM runs WHERE trial = ?", [trial]
        ):
            finished[variant].add(text)
        orders = defaultdict(list)
        query = f"SELECT ordering, groups FROM old_orderings WHERE {KEY} ORDER BY rowid"
        for name, text in db.execute(query, key):
            orders[name].append(text)
            proofs[name][str(key[1])] = text
        labelled = {text for texts in orders.values() for text in texts}
        for variant, done in finished.items():
            for name, texts in {**orders, UNLABELLED: sorted(done - labelled)}.items():
                if not done.isdisjoint(texts):
                    listings[name].append((recipe, trial, variant, len(texts), "\n".join(texts)))
    for name, rows in listings.items():
        label = old_label(name, proofs[name]).add(db, dataset, asked=0)
        db.executemany(f"INSERT INTO listings VALUES ({label}, ?, ?, ?, ?, ?)", rows)


def old_label(name: str, proof: dict[str, str]) -> Label:
    if name == CONVENTIONAL:
        return conventional_label()
    if name == UNLABELLED and not proof:
        return Label(name, SEVERAL, "orders whose label was lost")
    if name not in (ALL, SAMPLED) and not is_method(name):
        return Label(name, UNKNOWN, "a given order, or the caller's function", proof)
    rule = Rule((), {ALL: Pool(None), SAMPLED: Pool(1)}.get(name, name))
    if rule.kind == RANDOM and max(map(int, proof)) > 0:
        return Label(name, RANDOM, f"{name}, drawn for each seed but the same on every split")
    return Label(name, rule.kind, rule.described([]))
