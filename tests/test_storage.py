"""Model files."""

import json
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

STORED = Path(__file__).parent / "stored"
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


@pytest.mark.parametrize("name", ["ial", "thesis", "multi", "inclusive"])
def test_format_1_still_opens(name):
    expected = json.loads((STORED / "answers.json").read_text())[name]
    np.testing.assert_allclose(
        answers(ialcore.load(STORED / f"{name}-1.ial"))[:6], expected, rtol=1e-3, atol=1e-4
    )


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
    with zipfile.ZipFile(source) as archive:
        content, arrays = json.loads(archive.read("model.json")), archive.read("arrays.bin")
    arrays = change(content, arrays) or arrays
    with zipfile.ZipFile(target, "w") as archive:
        archive.writestr("model.json", json.dumps(content))
        archive.writestr("arrays.bin", arrays)
    return target


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda c, a: c.update(version=2), "newer ialcore"),
        (lambda c, a: c.update(estimator="os.system"), "os.system"),
        (
            lambda c, a: c["model"]["members"][0]["stages"][0].update(columns=[99]),
            "inputs do not fit",
        ),
        (lambda c, a: c["model"].update(seed="1"), "not of type int"),
        (lambda c, a: a[:-8], "not a sound"),
        (lambda c, a: a + b"x", "arrays"),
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
        if key not in ("recipe", "report", "parameters"):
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
        assert re.search("not a sound|feature names|column 'b'", str(error))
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
