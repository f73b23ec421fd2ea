"""Saving and loading: a zip of JSON and raw arrays, with no pickle inside."""

import json
import os
import zipfile
from pathlib import Path
from weakref import WeakKeyDictionary

import msgspec
import numpy as np

from ialcore._utils import __version__
from ialcore._utils.files import FilePath, replacing
from ialcore.estimators.base import Estimator
from ialcore.io.models import format as stored
from ialcore.io.models.checks import require
from ialcore.io.models.format1 import migrated
from ialcore.io.models.reading import Reader
from ialcore.io.models.writing import Writer, is_ours

MAX_BYTES = 4 * 2**30
# Files are written uncompressed. These leave room for one that was zipped again.
LEAST_BYTES, MOST_COMPRESSION = 10_000_000, 20
# The command line's notes of each loaded model, so that saving it again keeps them.
NOTES: WeakKeyDictionary[object, stored.Notes] = WeakKeyDictionary()


def write_file(path: FilePath, estimator: Estimator, notes: stored.Notes | None = None) -> None:
    if not is_ours(estimator):
        raise TypeError(f"save takes one of ialcore's estimators, not {type(estimator).__name__}")
    notes = notes or NOTES.get(estimator._model, stored.Notes())
    writer = Writer()
    content = msgspec.structs.asdict(writer.estimator(estimator))
    whole = stored.File(
        format=stored.NAME, version=stored.VERSION, ialcore=__version__, notes=notes, **content
    )
    plain = json.dumps(msgspec.to_builtins(whole, enc_hook=np.generic.item))
    # JSON has no infinities or NaN, so they become text.
    text = json.dumps(json.loads(plain, parse_constant=str), separators=(",", ":"))
    if len(text) + writer.arrays.tell() > MAX_BYTES:
        raise ValueError(f"the model is larger than the limit of {MAX_BYTES // 2**30} GiB")
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo("model.json"), text)
        archive.writestr(zipfile.ZipInfo("arrays.bin"), writer.arrays.getbuffer())


def member(archive: zipfile.ZipFile, name: str) -> bytes:
    """No more than its entry declares. zipfile cannot so limit other methods than deflating."""
    entry = archive.getinfo(name)
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("it was compressed in another way than by deflating")
    with archive.open(entry) as file:
        return file.read(entry.file_size)


def read_archive(archive: zipfile.ZipFile, file_size: int) -> tuple[Estimator, stored.Notes]:
    limit = min(MAX_BYTES, max(LEAST_BYTES, MOST_COMPRESSION * file_size))
    if sum(entry.file_size for entry in archive.infolist()) > limit:
        raise ValueError(f"it unpacks past the limit of {limit:,} bytes for a file of its size")
    text = member(archive, "model.json")
    content = json.loads(text)
    require(content["format"] == stored.NAME, "its name and format")
    if content["version"] > stored.VERSION:
        raise ValueError(f"it has format {content['version']}, from a newer ialcore")
    arrays = member(archive, "arrays.bin")
    if content["version"] == 1:
        content, arrays = migrated(text, arrays, content["notes"])
    whole = msgspec.convert(content, stored.File, strict=False)
    require(whole.model, "its estimator and model")
    return Reader(arrays).estimator(whole), whole.notes


def read_file(path: FilePath) -> tuple[Estimator, stored.Notes]:
    with Path(path).expanduser().open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return read_archive(archive, os.fstat(file.fileno()).st_size)
        except Exception as error:  # whatever a damaged file provokes, the cause is the file
            cause = error if isinstance(error, ValueError | zipfile.BadZipFile) else repr(error)
            raise ValueError(
                f"{path} is not a sound ialcore model file, as fit or save writes one: {cause}"
            ) from error


def save(model: Estimator, path: FilePath) -> None:
    """Write a fitted estimator to a file, which `load` and the command line can read.

    The file holds no code, and no training row. So a function, a splitter or a list of rows among
    the parameters is not saved: `order` becomes the order that it gave, and `cv` or `rules` becomes
    None.

    Parameters
    ----------
    model : estimator
        Any of ialcore's estimators, once it is fitted.
    path : str or Path
        The file to write, such as "model.ial". An earlier file is replaced only once the new one is
        complete.
    """
    write_file(path, model)


def load(path: FilePath) -> Estimator:
    """Read an estimator that `save` or the command line wrote. The file can run no code.

    Parameters
    ----------
    path : str or Path
        The model file. A damaged one, or one of a newer format, raises a ValueError.

    Returns
    -------
    estimator
        The fitted estimator, of the class that was saved.
    """
    estimator, notes = read_file(path)
    NOTES[estimator.model_] = notes
    return estimator
