"""Model files."""

import json
import pickle
import re
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold

import ialcore

STORED = Path(__file__).parents[1] / "stored"
ROWS = pd.DataFrame(
    {"a": np.sin(np.arange(60.0)), "b": list("uvw") * 20, "c": np.arange(60.0) ** 3}
)
LABELS = np.where(ROWS["a"] + ROWS["c"] / 1e5 > 0.9, "high", np.where(ROWS["b"] == "u", "u", "low"))


def models():
    small = ialcore.NetworkClassifier(2, max_epochs=30, random_state=0)
    return {
        "ial": ialcore.IALClassifier(cv=2, random_state=0)
        .fit(ROWS[["a", "b"]], LABELS)
        .add_features(ROWS, LABELS, force=True),
        "thesis": ialcore.IALRegressor("ilia4", "thesis", random_state=0).fit(
            ROWS, ROWS[["a", "c"]]
        ),
        "multi": ialcore.MultiNetworkClassifier(
            {"p": ["a"], "q": ["b", "c"]}, small, random_state=0
        ).fit(ROWS, LABELS),
        "inclusive": ialcore.InclusiveClassifier(small, ["high", "u"], other=0, threshold=0.4).fit(
            ROWS, LABELS
        ),
    }


def answers(model):
    return getattr(model, "predict_proba", model.predict)(ROWS)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for name, model in models().items():
        ialcore.save(model, folder / name)
    return folder


def test_a_loaded_model_is_the_same(saved, tmp_path):
    for name, model in models().items():
        loaded = ialcore.load(saved / name)
        assert np.array_equal(answers(loaded), answers(model))
        assert np.array_equal(loaded.predict(ROWS), model.predict(ROWS))
        assert repr(loaded) == repr(model)
        ialcore.save(loaded, tmp_path / name)
        assert (tmp_path / name).read_bytes() == (saved / name).read_bytes()


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("model.json")), archive.read("arrays.bin")


def stored_table():
    """What the stored files were fitted on, and a numeric target."""
    n = np.arange(60)
    table = ROWS.assign(
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(n * 7 % 60, "D"),
        wait=pd.to_timedelta(n * 11 % 60, "min"),
        note=[None if i % 4 == 0 else f"note {i}" for i in n],
        gaps=np.where(n % 5, np.cos(n), np.nan),
    )
    return table, (table["a"] + n * 7 % 60 / 30).to_numpy()


@pytest.mark.parametrize("path", sorted(STORED.glob("*.ial")), ids=lambda path: path.stem)
def test_stored_files_give_their_answers_also_when_saved_again(path, tmp_path):
    expected = json.loads((STORED / "answers.json").read_text())[path.stem.removesuffix("-1")]
    table, _ = stored_table()
    ialcore.save(ialcore.load(path), tmp_path / "again")
    for model in map(ialcore.load, (path, tmp_path / "again")):
        given = getattr(model, "predict_proba", model.predict)(table[model.feature_names_in_])
        np.testing.assert_allclose(given[:6], expected, rtol=1e-3, atol=1e-4)


def test_format_1_keeps_its_history():
    expected = json.loads((STORED / "answers.json").read_text())["ilia5 facts"]
    model, (table, _) = ialcore.load(STORED / "ilia5-1.ial"), stored_table()
    staged = [each[0] for each in model.staged_predict(table)]
    np.testing.assert_allclose(staged, expected["staged"], atol=1e-4)
    np.testing.assert_allclose(
        model.predict(table[["a", "b", "note"]])[:6], expected["earlier"], atol=1e-4
    )
    np.testing.assert_allclose(model.feature_importances_, expected["importances"], atol=0.02)
    pd.testing.assert_frame_equal(
        model.stages_.reset_index(drop=True), pd.DataFrame(expected["stages"])
    )
    assert (model.order_, model.validation_loss_) == (expected["order"], expected["loss"])
    assert [addition.accepted for addition in model.additions_] == [False, True]
    assert model.ignored_columns_ == ["note"]


@pytest.mark.parametrize("variant", ["ilia1", "ilia2", "ilia3", "ilia4", "ilia5", "batch"])
def test_format_1_takes_columns(variant):
    model, (table, y) = ialcore.load(STORED / f"{variant}-1.ial"), stored_table()
    before = model.predict(table)
    table = table.drop(columns="wait").loc[np.tile(table.index, 15)]
    hint = np.random.default_rng(0).normal(size=900)
    wider, y = table.assign(hint=hint), np.tile(y, 15) + hint / 4
    model.add_features(wider[:600], y[:600])
    assert model.additions_[-1].accepted
    assert model.score(wider[600:], y[600:]) > model.score(table[600:], y[600:]) + 0.03
    assert np.array_equal(model.predict(table[:60]), before)


@pytest.mark.parametrize("variant", ["ilia1", "ilia2", "ilia3", "ilia4", "ilia5", "batch"])
def test_format_1_takes_the_other_steps(variant, tmp_path):
    model, (table, y) = ialcore.load(STORED / f"{variant}-1.ial"), stored_table()
    before, steps = model.predict(table), len(model.history_)
    np.testing.assert_allclose(model.explain(table).sum(axis=1), before, atol=1e-3)
    rows, later = table[model.feature_names_in_].loc[np.tile(table.index, 10)], np.tile(y, 10) + 0.5
    stale = model.score(rows, later)
    model.update(rows, later).drop_features("b", rows, later)
    ialcore.save(model, tmp_path / "m")
    model = ialcore.load(tmp_path / "m")
    assert model.score(rows.drop(columns="b"), later) > stale + 0.1
    assert np.array_equal(model.version(steps - 1).predict(table), before)


def test_format_1_from_the_command_line_keeps_how_it_read_dates():
    model, (table, _) = ialcore.load(STORED / "command-1.ial"), stored_table()
    rows = table.loc[table["day"].dt.day.between(3, 12), ["a", "b", "day"]]
    as_text = rows.assign(day=rows["day"].dt.strftime("%d/%m/%Y"))
    assert np.array_equal(model.predict(as_text), model.predict(rows))
    with pytest.raises(ValueError, match="'day'"):
        model.predict(rows.assign(day=45000))


def test_saving_again_keeps_the_command_lines_notes(tmp_path):
    ialcore.save(ialcore.load(STORED / "command-1.ial"), tmp_path / "m")
    notes = {"columns": ["a", "b", "day", "y"], "targets": ["y"], "missing": ["-999"]}
    assert members_of(tmp_path / "m")[0]["notes"] == notes


def test_saving_again_drops_the_row_hashes(tmp_path):
    ledger = members_of(STORED / "ial-1.ial")[0]["model"]["layers"][0]["ledger"]
    assert ledger["exact"]["shape"] == [len(ROWS)]
    ialcore.save(ialcore.load(STORED / "ial-1.ial"), tmp_path / "m")
    content, arrays = members_of(tmp_path / "m")
    kinds = set(re.findall(r'"dtype": "(.*?)"', json.dumps(content)))
    assert (content["version"], kinds) == (2, {"<f4", "code", "U"})
    old_arrays = members_of(STORED / "ial-1.ial")[1]
    assert len(arrays) < len(old_arrays) - len(ROWS) * 8


@pytest.mark.parametrize("cv", [None, [(range(100), range(100, 151))]], ids=["folds", "pairs"])
def test_nothing_in_a_file_is_as_long_as_the_table(numbers, tmp_path, cv):
    X, y = numbers[0][:151], numbers[1][:151]
    model = ialcore.IALClassifier(cv=cv).fit(X[:, :5], y).add_features(X, y, force=True)
    ialcore.save(model, tmp_path / "m")
    content, _ = members_of(tmp_path / "m")
    assert content["parameters"]["cv"] is None
    assert not re.search(r"shape\": \[[^]]*\b151\b", json.dumps(content))
    for step in content["model"]["history"]:
        assert step["version"]["typical"]["shape"][0] <= len(X) / 5


def test_a_pickle_does_not_grow_with_the_rows():
    X, sizes = np.random.default_rng(0).normal(size=(40_000, 3)), []
    for n in (2000, 40_000):
        model = ialcore.IALClassifier("ilia1", random_state=0).fit(X[:n, :2], X[:n, 0] > 0)
        sizes.append(len(pickle.dumps(model.add_features(X[:n], X[:n, 0] > 0, force=True))))
    assert sizes[1] - sizes[0] < 4000


@pytest.mark.parametrize(
    "labels",
    [
        [False, True],
        [-1.0, 2.0],
        np.array([3, 9], np.uint8),
        ["é", "日本"],
        np.array(["a", "b"], object),
    ],
)
def test_labels_keep_their_type(tmp_path, labels):
    model = ialcore.NetworkClassifier(max_epochs=5).fit(ROWS, np.tile(labels, 30))
    ialcore.save(model, tmp_path / "m")
    classes = ialcore.load(tmp_path / "m").classes_
    assert (classes.dtype, classes.tolist()) == (model.classes_.dtype, list(labels))


def test_code_among_the_parameters_is_not_stored(tmp_path):
    model = ialcore.IALClassifier(
        order=lambda X, y: ["c", "a", "b"], cv=KFold(2, shuffle=True), recipe=ialcore.THESIS
    )
    ialcore.save(model.fit(ROWS, LABELS), tmp_path / "m")
    loaded = ialcore.load(tmp_path / "m")
    assert (loaded.order, loaded.cv, loaded.recipe) == ([2, 0, 1], None, ialcore.THESIS)
    with pytest.raises(TypeError, match="Interval"):
        ialcore.save(ialcore.IALClassifier().fit(ROWS, pd.cut(ROWS["a"], 2)), tmp_path / "m")
    with pytest.raises(NotFittedError):
        ialcore.save(ialcore.IALClassifier(), tmp_path / "m")


def test_other_cpu_levels_and_locales(saved, python):
    code = f"""
import locale, ialcore, json, pandas as pd
try: locale.setlocale(locale.LC_ALL, "de_DE.UTF-8")
except locale.Error: pass
ialcore.save(ialcore.load({str(saved / "ial")!r}), "again")
locale.setlocale(locale.LC_ALL, "C")
print(ialcore.load("again").predict_proba(pd.DataFrame({ROWS.to_dict("list")})).tolist())"""
    there = json.loads(python(code, IALCORE_CPU="baseline"))
    np.testing.assert_allclose(there, answers(ialcore.load(saved / "ial")), atol=1e-4)


def rewritten(source, target, change):
    content, arrays = members_of(source)
    arrays = change(content, arrays) or arrays
    with zipfile.ZipFile(target, "w") as archive:
        archive.writestr("model.json", json.dumps(content))
        archive.writestr("arrays.bin", arrays)
    return target


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda c, a: c.update(version=3), "newer ialcore"),
        (lambda c, a: c.update(estimator="os.system"), "os.system"),
        (
            lambda c, a: c["model"]["blocks"][0].update(reads=[["z"], "bias"]),
            "the columns of 'member 1 stage 1",
        ),
        (lambda c, a: c["model"]["method"].update(seed="x"), "Expected `int`"),
        (lambda c, a: a[:-8], "not a sound"),
        (lambda c, a: c["model"]["history"][0]["version"]["blocks"].reverse(), "the sources of"),
        (lambda c, a: c["model"]["history"][1]["version"].update(damping=7), "the damping"),
        (lambda c, a: c["model"]["history"][0]["version"].update(earlier=1), "not a sound"),
    ],
)
def test_inconsistent_files_are_refused(saved, tmp_path, change, cause):
    with pytest.raises(ValueError, match=cause):
        ialcore.load(rewritten(saved / "ial", tmp_path / "m", change))


NAMES = st.sampled_from(["ial", "thesis", "multi", "inclusive"])


@given(NAMES, st.floats(0, 1, exclude_max=True), st.booleans())
def test_cut_or_flipped_bytes_never_change_the_answers(saved, tmp_path, name, where, cut):
    data = bytearray((saved / name).read_bytes())
    at = int(where * len(data))
    data[at] ^= 0x40
    (tmp_path / "m").write_bytes(data[:at] if cut else data)
    try:
        loaded = ialcore.load(tmp_path / "m")
    except ValueError as error:
        assert "not a sound" in str(error)
    else:
        assert np.array_equal(answers(loaded), answers(ialcore.load(saved / name)))


def places(node):
    for key in (
        node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    ):
        if key not in ("recipe", "parameters"):
            yield node, key
            yield from places(node[key])


@settings(max_examples=400)
@given(
    NAMES,
    st.integers(0, 10**6),
    st.sampled_from([None, -1, 0, 1, 3, 2**40, 0.5, "nan", "x", [], [0], {}, "<f8"]),
)
def test_a_forged_file_is_refused_or_usable(saved, tmp_path, name, where, value):
    def forge(content, arrays):
        every = list(places(content["model"]))
        node, key = every[where % len(every)]
        node[key] = value

    try:
        result = answers(ialcore.load(rewritten(saved / name, tmp_path / "m", forge)))
    except ValueError as error:
        assert re.search("not a sound|feature names|column '[abc]'", str(error))
    else:
        assert len(result) == len(ROWS)


@pytest.mark.parametrize("mishap", ["full disk", "kill"])
def test_a_failed_write_leaves_the_earlier_file_whole(saved, tmp_path, mishap):
    (tmp_path / "m").write_bytes(earlier := (saved / "multi").read_bytes())
    setup = {
        "full disk": "resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))",
        "kill": "os.fsync = lambda file: os.kill(os.getpid(), 9)",
    }
    code = f"import os, resource, ialcore; m = ialcore.load({str(saved / 'ial')!r}); {setup[mishap]}; ialcore.save(m, 'm')"
    done = subprocess.run([sys.executable, "-P", "-c", code], cwd=tmp_path, capture_output=True)
    assert done.returncode == (1 if mishap == "full disk" else -signal.SIGKILL)
    assert (tmp_path / "m").read_bytes() == earlier
    assert mishap == "kill" or [path.name for path in tmp_path.iterdir()] == ["m"]
