"""PROBEN1 (L. Prechelt, Technical Report 21/94, Universität Karlsruhe, 1994): files and names."""

from importlib.resources import files
from pathlib import Path

import numpy as np

from ialcore._utils.files import stem_of
from ialcore._utils.messages import optional
from ialcore.data.dataset import Dataset

SOURCE = (
    "https://raw.githubusercontent.com/jeffheaton/proben1/1c63a400c5811fdd924510e08ccdba631d118c96/"
)
KEYS = (
    *("bool_in", "real_in", "bool_out", "real_out"),
    *("training_examples", "validation_examples", "test_examples"),
)


def checksums() -> dict[str, str]:
    """SHA-256 by each file's path at the source."""
    lines = files(__package__).joinpath("proben1.txt").read_text().splitlines()
    return dict(line.split() for line in lines)


def known_paths() -> dict[str, str]:
    return {Path(path).stem: path for path in checksums()}


def download(name: str) -> Path:
    """Fetch a file into the user's cache, once."""
    pooch = optional("pooch")
    cache = pooch.create(
        pooch.os_cache("ialcore"), SOURCE, registry=checksums(), env="IALCORE_CACHE"
    )
    try:
        return Path(cache.fetch(known_paths()[name]))
    except OSError as error:
        raise OSError(
            f"could not download {name} ({type(error).__name__}); put {name}.dt in a folder and "
            "set IALCORE_DATA to it"
        ) from error


def parse_proben1(text: str, name: str) -> Dataset:
    lines = [line for line in text.splitlines() if line.strip()]
    try:
        pairs = (line.split("=") for line in lines[: len(KEYS)])
        header = {key.strip().lower(): int(value) for key, value in pairs}
        bool_in, real_in, bool_out, real_out, train, validation, test = (header[k] for k in KEYS)
    except (KeyError, ValueError):
        raise ValueError(f"{name} must start with the lines {'=, '.join(KEYS)}=") from None
    n_inputs = bool_in + real_in
    shape = (train + validation + test, bool_out + real_out)
    try:
        rows = np.loadtxt(lines[len(KEYS) :], ndmin=2)
    except ValueError as error:
        raise ValueError(f"{name} has a broken example: {error}") from None
    X = rows[:, :n_inputs]
    Y = rows[:, n_inputs:]
    if Y.shape != shape or min(train, validation, test, n_inputs) < 1:
        raise ValueError(
            f"{name} declares {shape[0]} examples of {n_inputs + shape[1]} values, "
            f"but has {rows.shape[0]} of {rows.shape[1]}"
        )
    # The hearta sets declare a boolean output but are regression, so the values decide too.
    labels = None if real_out else class_labels(Y)
    y = labels if labels is not None else Y[:, 0] if shape[1] == 1 else Y
    task = "regression" if labels is None else "classification"
    return Dataset(np.ascontiguousarray(X), y, stem_of(name), task, (train, validation, test))


def class_labels(Y: np.ndarray) -> np.ndarray | None:
    """The labels that one 0/1 column, or several that sum to one, stand for."""
    if not np.isin(Y, (0, 1)).all():
        return None
    if Y.shape[1] == 1:
        return Y[:, 0].astype(int)
    return Y.argmax(axis=1) if (Y.sum(axis=1) == 1).all() else None
