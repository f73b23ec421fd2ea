"""A study's store: resuming, reopening, and the formats that were released."""

import json
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from threading import Barrier

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.model_selection import KFold

import ialcore
from ialcore import THESIS, open_study, run_study

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture
def store(tmp_path):
    return tmp_path / "s.db"


def counts(study, *keys):
    return study.runs.groupby(list(keys)).size().to_dict()


def test_a_store_adds_only_the_missing_runs(data, trained, store):
    run_study(data, ["original", 3], seeds=1, store=store)
    trained.clear()
    assert (
        counts(run_study(data, ["original", 2], seeds=1, store=store), "ordering")["sampled"] == 4
    )
    assert not trained
    more = run_study(data, ["original", 3], seeds=2, store=store)
    assert {prefix[0] for prefix in trained} == {1}
    assert_frame_equal(more.runs, run_study(data, ["original", 3], seeds=2).runs)
    assert_frame_equal(more.runs, open_study(store).runs)


def test_a_prefix_that_is_trained_again_counts_once(data, store):
    run_study(data, [[0, 1, 2, 3]], "ilia1", 1, store=store)
    run_study(data, "all", ["ilia1", "ilia2"], 1, store=store)
    run_study(data, "all", "ilia1", 1, store=store, metrics="log_loss")
    stored, fresh = open_study(store), run_study(data, "all", ["ilia1", "ilia2"], 1)
    assert_frame_equal(*(each.profile().drop(columns="seconds") for each in (stored, fresh)))
    assert_frame_equal(stored.by_position(), fresh.by_position())
    measured = stored.runs.groupby("variant")["log_loss"].count()
    assert dict(measured) == {"ilia1": 25, "ilia2": 0}


def test_a_later_request_loses_no_label(data, store):
    run_study(
        data,
        {"mine": [1, 0, 2, 3], "rule": lambda X, y: range(4), "pool": 5},
        "ilia1",
        3,
        store=store,
    )
    before = open_study(store)
    run_study(
        data,
        {"mine": [1, 0, 2, 3], "rule": lambda X, y: range(4), "pool": 2},
        "ilia1",
        1,
        store=store,
    )
    assert_frame_equal(open_study(store).runs, before.runs)
    run_study(data, "sd", "ilia2", 1, store=store)
    assert counts(open_study(store), "ordering", "variant") == {
        **counts(before, "ordering", "variant"),
        ("sd", "ilia2"): 1,
    }


def test_a_pool_takes_no_variant_from_a_rule_that_it_contains(data, store):
    run_study(data, "all", "ilia1", 1, store=store)
    run_study(data, "sd", "ilia2", 1, store=store)
    assert counts(open_study(store), "ordering", "variant") == {
        ("all", "ilia1"): 24,
        ("sd", "ilia2"): 1,
    }


def test_an_edited_rule_never_resumes_stale_runs_and_loses_none(data, store):
    first, edited = {"mine": lambda X, y: [0, 1, 2, 3]}, {"mine": lambda X, y: [3, 2, 1, 0]}
    run_study(data, first, "ilia1", 2, store=store, splits=[1])
    again = run_study(data, edited, "ilia1", 1, store=store, splits=[2])
    assert_frame_equal(again.runs, run_study(data, edited, "ilia1", 1, splits=[2]).runs)
    assert counts(open_study(store), "ordering") == {"mine (earlier)": 2, "mine": 1}
    run_study(data, first, "ilia1", 2, store=store, splits=[1])
    assert counts(open_study(store), "ordering") == {"mine": 2, "mine (earlier)": 1}


def test_recipes_share_a_store_and_are_never_mixed(data, store):
    for recipe in (
        {"a": THESIS},
        replace(THESIS, stage_rows=9),
        {"a": THESIS.varied({"folds": 4})},
    ):
        run_study(data, "sd", "ilia1", 1, recipe, store=store)
    study = open_study(store)
    assert {name: each["description"] for name, each in study.recipes.items()} == {
        "a (earlier)": "thesis",
        "thesis with stage_rows=9": "thesis with stage_rows=9",
        "a": "thesis with folds=4",
    }


def test_kinds_of_split_are_never_pooled_nor_ranked_twice(data, store):
    sets = [replace(data, sizes=(100, 50, 50)), replace(data, name="other")]
    for splits in (None, 2, KFold(3)):
        run_study(sets, ["sd", "original"], "ilia1", 1, store=store, splits=splits)
    study = open_study(store)
    folds = repr(KFold(3))
    assert counts(study, "dataset") == {
        "data": 4,
        "data (own split)": 2,
        f"data ({folds})": 6,
        "other": 4,
        f"other ({folds})": 6,
    }
    assert set(study.ranks()["datasets"]) == {2}


def test_other_data_is_never_mixed_in(data, store, tmp_path, python):
    code = "import ialcore; ialcore.run_study('iris', 'sd', seeds=1, store='s.db')"
    python(code, IALCORE_CPU="baseline")
    assert run_study(["iris", data], "sd", seeds=1, store=store).settings["level"] == "baseline"
    for changes in ({"data": replace(data, X=data.X + 1e-9)}, {"feature_groups": [[0, 1]]}):
        with pytest.raises(ValueError, match="other data or feature groups"):
            run_study(**{"data": data, "seeds": 1, "store": store, **changes})
    (tmp_path / "notes.txt").write_text("precious " * 200)
    with pytest.raises(ValueError, match="not a sound study store"):
        run_study(data, store=tmp_path / "notes.txt")
    with sqlite3.connect(store) as db:
        db.execute("PRAGMA user_version = 3")
    with pytest.raises(ValueError, match="newer"):
        open_study(store)


@pytest.mark.parametrize("old", [None, "study-1.db"])
def test_several_connections_fill_one_store_at_once(tmp_path, old):
    for attempt in range(4):
        store, barrier = tmp_path / f"{attempt}.db", Barrier(3)
        if old:
            released(old, store)

        def fill(seed, store=store, barrier=barrier):
            barrier.wait()
            return run_study("iris", ["fisher"], "ilia1", [9, seed], n_jobs=1, store=store)

        with ThreadPoolExecutor(3) as pool:
            assert [len(study.runs) for study in pool.map(fill, range(3))] == [2, 2, 2]
        assert counts(open_study(store), "ordering")["fisher"] == 4


def test_a_killed_study_resumes_to_the_same_results(tmp_path):
    request = {"data": "iris", "orderings": "all", "seeds": 4}
    code = f"""
import os, ialcore
ialcore.run_study(**{request}, store="s.db", progress=lambda done, _: done > 60 and os.kill(os.getpid(), 9))"""
    assert subprocess.run([sys.executable, "-P", "-c", code], cwd=tmp_path).returncode == -9
    assert "runs that were asked for and are missing" in open_study(tmp_path / "s.db").caption(
        "iris"
    )
    totals = []
    resumed = run_study(**request, store=tmp_path / "s.db", progress=lambda _, n: totals.append(n))
    assert 0 < totals[0] < len(resumed.runs) - 60
    whole = run_study(**request)
    assert_frame_equal(resumed.runs, whole.runs)
    assert_frame_equal(resumed.by_stage(), whole.by_stage())


def released(name, store):
    shutil.copy(STORED / name, store)
    with sqlite3.connect(store) as db:  # so that it runs on any processor
        db.execute("""UPDATE settings SET value = '"baseline"' WHERE name = 'level'""")
    db.close()


def test_format_1_opens_whole_and_stays_as_it_is(store):
    """studies-1.json holds the tables that the released version read from this store."""
    shutil.copy(STORED / "studies-1.db", store)
    study = open_study(store)
    assert store.read_bytes() == (STORED / "studies-1.db").read_bytes()
    lost = study.runs.query("ordering == 'unlabelled'")
    assert lost["order"].tolist() == [(3, 2, 1, 0), (3, 2, 1, 0), (0, 2, 1), (1, 0, 2)]
    for name, text in json.loads((STORED / "studies-1.json").read_text()).items():
        expected = pd.DataFrame(text)
        found = getattr(study, name)[list(expected)]
        if "order" in expected:
            expected["order"] = expected["order"].map(tuple)
        assert len(found.merge(expected)) == len(expected) > 0
        assert len(found) - len(expected) == {"runs": 4, "tops": 1, "stages": 8}[name]


def test_format_1_takes_more_runs_and_repeats_none(store, trained):
    shutil.copy(STORED / "studies-1.db", store)
    before = open_study(store).runs
    request = {
        "orderings": {"sd": "sd", "mine": [1, 0, 3, 2], "pool": 3},
        "variants": ["ilia1", "ilia2"],
    }
    run_study("iris", **request, seeds=1, splits=2, store=store)
    assert not trained
    assert_frame_equal(open_study(store).runs, before)
    study = run_study("iris", **request, seeds=2, splits=2, store=store, metrics="accuracy")
    assert len(open_study(store).runs) == len(before) + len(study.runs) / 2
    run_study("iris", "random", "ilia1", 1, splits=2, store=store)
    assert counts(open_study(store), "ordering").keys() - set(before["ordering"]) == {
        "random (earlier)"
    }


def test_format_1_of_a_recipe_that_has_changed_is_kept_apart(store):
    released("study-modern-1.db", store)
    (old,) = open_study(store).runs.itertuples()
    run_study("iris", "sd", "ilia5", 1, "modern", store=store)
    study = open_study(store)
    assert study.runs["recipe"].tolist() == ["modern (earlier)", "modern"]
    assert (
        study.runs["validation_loss"][0] == old.validation_loss != study.runs["validation_loss"][1]
    )
    assert "ialcore 0.1.0 (store format 1)" in study.caption("iris")


def test_a_migration_that_fails_changes_nothing(store, monkeypatch):
    shutil.copy(STORED / "studies-1.db", store)
    monkeypatch.setattr("ialcore.study.store.format1.copy_labels", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run_study("iris", store=store)
    assert store.read_bytes() == (STORED / "studies-1.db").read_bytes()


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE settings SET value = '{'",
        "UPDATE models SET definition = '{}'",
        "UPDATE stages SET records = 7",
        "UPDATE runs SET test_error = 'x'",
        "DELETE FROM stages",
        "DROP TABLE trials",
        "a page of zeros",
        "cut short",
    ],
)
def test_a_damaged_store_is_named(tmp_path, damage):
    path = tmp_path / "s.db"
    ialcore.run_study("iris", "sd", "ilia1", 1, store=path)
    content = path.read_bytes()
    if damage == "cut short":
        path.write_bytes(content[: len(content) // 2])
    elif damage == "a page of zeros":
        path.write_bytes(content[:8192] + bytes(4096) + content[12288:])
    else:
        with closing(sqlite3.connect(path, isolation_level=None)) as db:
            db.execute(damage)
    with pytest.raises((ValueError, OSError), match=r"s\.db( is not a sound|: no such table)"):
        ialcore.open_study(path)
