"""Named data sets, splits and subsamples."""

import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ialcore import Dataset, load_dataset
from ialcore.io import proben1

HEAD = "bool_in=0\nreal_in=2\nbool_out=2\nreal_out=0\ntraining_examples=2\nvalidation_examples=1\ntest_examples=1\n"
TINY = HEAD + "0.1  0.2 1 0\n0.3\t0.4 0 1\n0.5 0.6 1 0\n0.7 0.8 0 1\n"


@pytest.mark.parametrize(
    ("name", "file", "shape", "task", "outputs"),
    [
        ("diabetes1", "diabetes1.dt", (768, 8), "classification", 2),
        ("hearta1", "hearta1.dt", (920, 35), "regression", 1),
        ("building1", "building1.dt", (4208, 14), "regression", 3),
        ("semeion", "semeion.data", (1593, 256), "classification", 10),
        ("housing", "housing.data", (506, 13), "regression", 1),
        ("Wine", None, (178, 13), "classification", 3),
    ],
)
def test_known_names(public, name, file, shape, task, outputs):
    if file:
        public(file)
    data = load_dataset(name)
    assert (data.X.shape, data.task) == (shape, task)
    assert (len(set(data.y)) if data.classify else data.y.size // shape[0]) == outputs
    assert [len(y) / shape[0] for _, y in data.split()] == pytest.approx(
        [0.5, 0.25, 0.25], abs=0.01
    )


def test_checksums_are_those_of_the_files(public):
    for name, path in proben1.known_paths().items():
        assert (
            hashlib.sha256(public(f"{name}.dt").read_bytes()).hexdigest()
            == proben1.checksums()[path]
        )


def test_a_dt_file_keeps_its_own_split(tmp_path):
    (tmp_path / "tiny.dt").write_text(TINY)
    train, validation, test = load_dataset(tmp_path / "tiny.dt").split(7)
    assert (train.y.tolist(), validation.X.tolist(), test.y.tolist()) == ([0, 1], [[0.5, 0.6]], [1])
    for text, cause in (
        (TINY[:-12], "declares 4 examples"),
        (TINY[10:], "must start"),
        (TINY + "1 x\n", "broken"),
    ):
        (tmp_path / "tiny.dt").write_text(text)
        with pytest.raises(ValueError, match=cause):
            load_dataset(tmp_path / "tiny.dt")
    with pytest.raises(ValueError, match="did you mean 'glass1'"):
        load_dataset("glas1")


def test_download_once_against_checksums(tmp_path, monkeypatch):
    (tmp_path / "tiny.dt").write_text(TINY)
    (tmp_path / "forged.dt").write_text(TINY + " ")
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    digest = hashlib.sha256(TINY.encode()).hexdigest()
    monkeypatch.setattr(proben1, "SOURCE", f"http://127.0.0.1:{server.server_port}/")
    monkeypatch.setattr(
        proben1, "checksums", lambda: dict.fromkeys(["tiny.dt", "forged.dt", "gone.dt"], digest)
    )
    monkeypatch.setenv("IALCORE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("IALCORE_DATA", raising=False)
    try:
        assert load_dataset("tiny").sizes == (2, 1, 1)
        (tmp_path / "tiny.dt").unlink()
        assert load_dataset("tiny").sizes == (2, 1, 1)
        with pytest.raises(ValueError, match="SHA256"):
            load_dataset("forged")
        with pytest.raises(OSError, match="IALCORE_DATA"):
            load_dataset("gone")
    finally:
        server.shutdown()
        server.server_close()


@given(st.lists(st.integers(1, 60), min_size=1, max_size=5), st.integers(0, 99))
def test_splits_and_subsamples_are_stratified(sizes, seed):
    sizes = np.array([20, *sizes])
    y = np.repeat(np.arange(len(sizes)), sizes)
    data = Dataset(np.arange(len(y))[:, None], y, task="classification")
    parts = data.split(seed)
    assert sorted(np.concatenate([part.X[:, 0] for part in parts])) == list(range(len(y)))
    for part, share in zip(parts, (0.5, 0.25, 0.25), strict=True):
        assert np.abs(np.bincount(part.y, minlength=len(sizes)) - share * sizes).max() < 1
    assert set(parts[0].y) == set(y)
    counts = np.bincount(data.subsample(len(y) // 2, seed).y)
    assert (counts.sum(), len(counts)) == (len(y) // 2, len(sizes))
    assert np.abs(counts - sizes / 2).max() <= 2


def test_row_groups_are_never_split_apart():
    groups = np.arange(200) // 5
    data = Dataset(groups[:, None], np.arange(200) % 2, groups=groups)
    assert sum(len(set(part.X[:, 0])) for part in data.split()) == 40
