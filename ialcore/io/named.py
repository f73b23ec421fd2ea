"""Data sets that are known by name."""

import os
from pathlib import Path

import numpy as np

from ialcore._utils.files import FilePath
from ialcore._utils.messages import unknown
from ialcore.data.dataset import Dataset
from ialcore.io import proben1

BUNDLED = {
    "iris": "classification",
    "wine": "classification",
    "breast_cancer": "classification",
    "digits": "classification",
    "diabetes": "regression",
    "linnerud": "regression",
}
UCI_INPUTS = {"semeion": 256, "housing": 13}


def known_names() -> list[str]:
    return [*BUNDLED, *UCI_INPUTS, *proben1.known_paths()]


def in_data_folder(file_name: str) -> Path | None:
    folder = os.environ.get("IALCORE_DATA")
    return min(Path(folder).expanduser().rglob(file_name), default=None) if folder else None


def load_bundled(name: str) -> Dataset:
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")(as_frame=True)
    return Dataset(bunch.data, bunch.target, name, BUNDLED[name])


def load_uci(name: str) -> Dataset:
    path = in_data_folder(f"{name}.data")
    if path is None:
        raise FileNotFoundError(
            f"{name}.data was not found: get it from the UCI Machine Learning Repository, and set "
            "IALCORE_DATA to its folder"
        )
    X, Y = np.hsplit(np.loadtxt(path), [UCI_INPUTS[name]])
    labels = proben1.class_labels(Y)
    if labels is None:
        return Dataset(X, Y[:, 0], name, "regression")
    return Dataset(X, labels, name, "classification")


def load_named(source: FilePath) -> Dataset:
    name = str(source).lower()
    if name in BUNDLED:
        return load_bundled(name)
    if name in UCI_INPUTS:
        return load_uci(name)
    if name in proben1.known_paths():
        path = in_data_folder(f"{name}.dt") or proben1.download(name)
        return proben1.parse_proben1(path.read_text("utf-8-sig"), path.name)
    path = Path(source).expanduser()
    if path.exists():
        raise ValueError(f"{source} is not a regular file")
    if path.suffix or len(path.parts) > 1:
        raise FileNotFoundError(f"there is no file {source}")
    raise unknown("data set", source, known_names())
