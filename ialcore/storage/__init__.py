"""Model files: a zip of JSON and raw arrays, with no pickle inside. See docs/formats.md."""

import json
import zipfile
from collections.abc import Mapping
from io import BytesIO
from math import isfinite
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import ialcore
from ialcore.estimators.inclusive import InclusiveModel
from ialcore.files import FilePath, replacing
from ialcore.model import Model
from ialcore.multinet import MultiModel
from ialcore.plain import PlainModel
from ialcore.recipes import Recipe
from ialcore.storage.checks import CHECKS, require
from ialcore.storage.codec import Reader, Writer

FORMAT = 1
MAX_BYTES = 4 * 2**30
MODELS: dict[str, type] = {
    "IALClassifier": Model,
    "IALRegressor": Model,
    "NetworkClassifier": PlainModel,
    "NetworkRegressor": PlainModel,
    "MultiNetworkClassifier": MultiModel,
    "MultiNetworkRegressor": MultiModel,
    "InclusiveClassifier": InclusiveModel,
}


class ModelFile(NamedTuple):
    estimator: Any
    notes: dict[str, Any]  # the command line's record of how it read the columns


def is_ours(value: Any) -> bool:
    name = type(value).__name__
    return name in MODELS and type(value) is getattr(ialcore, name)


def write_estimator(writer: Writer, estimator: Any) -> dict[str, Any]:
    name, model = type(estimator).__name__, getattr(estimator, "model_", None)
    parameters = estimator.get_params(deep=False)
    order = parameters.get("order", "")
    if model and (callable(order) or isinstance(order, ialcore.SetScore | ialcore.Ranking)):
        parameters["order"] = [j for group in model.layers[0].groups for j in group.columns]
    return {
        "estimator": name,
        "parameters": {key: write_loose(writer, value) for key, value in parameters.items()},
        "model": writer.write(MODELS[name], model),
    }


def write_loose(writer: Writer, value: Any) -> Any:
    """A parameter or a label. Code, such as a function or a splitter, is written as null."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and not isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if is_ours(value):
        return write_estimator(writer, value)
    if isinstance(value, Recipe):
        return {"recipe": writer.write(Recipe, value)}
    if isinstance(value, pd.DataFrame):
        return {"table": write_loose(writer, value.to_dict("list"))}
    if isinstance(value, Mapping):
        return {"dict": [[write_loose(writer, part) for part in pair] for pair in value.items()]}
    if isinstance(value, list | tuple | set | range | np.ndarray | pd.Index | pd.Series):
        items = [write_loose(writer, item) for item in value]
        return {"tuple": items} if isinstance(value, tuple) else items
    return None


def read_estimator(reader: Reader, value: dict[str, Any]) -> Any:
    kind = MODELS[value["estimator"]]
    parameters = {key: read_loose(reader, each) for key, each in value["parameters"].items()}
    estimator = getattr(ialcore, value["estimator"])(**parameters)
    if value["model"] is not None:
        model = reader.read(kind, value["model"])
        CHECKS[kind](model)
        if kind is not InclusiveModel:
            require(
                estimator._classify == (model.target.classes is not None), "the task and target"
            )
        estimator.model_ = model
    return estimator


def read_loose(reader: Reader, value: Any) -> Any:
    if isinstance(value, list):
        return [read_loose(reader, item) for item in value]
    if not isinstance(value, dict):
        return value
    if "estimator" in value:
        return read_estimator(reader, value)
    ((tag, content),) = value.items()
    if tag == "recipe":
        return reader.read(Recipe, content)
    return {"float": float, "tuple": tuple, "dict": dict, "table": pd.DataFrame}[tag](
        read_loose(reader, content)
    )


def write_file(path: FilePath, estimator: Any, notes: dict[str, Any]) -> None:
    if not is_ours(estimator):
        raise TypeError(f"save takes one of ialcore's estimators, not {type(estimator).__name__}")
    estimator._model  # noqa: B018  raises unless it is fitted
    arrays = BytesIO()
    header = {"format": "ialcore model", "version": FORMAT, "ialcore": ialcore.__version__}
    content = write_estimator(Writer(arrays, write_loose), estimator)
    text = json.dumps({**header, "notes": notes, **content}, allow_nan=False, separators=(",", ":"))
    if len(text) + arrays.tell() > MAX_BYTES:
        raise ValueError(f"the model is larger than the limit of {MAX_BYTES // 2**30} GiB")
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo("model.json"), text)
        archive.writestr(zipfile.ZipInfo("arrays.bin"), arrays.getbuffer())


def read_file(path: FilePath) -> ModelFile:
    with Path(path).expanduser().open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                    raise ValueError(f"it is larger than the limit of {MAX_BYTES // 2**30} GiB")
                content = json.loads(archive.read("model.json"))
                require(content["format"] == "ialcore model", "its name and format")
                if content["version"] > FORMAT:
                    raise ValueError(f"it has format {content['version']}, from a newer ialcore")
                arrays = BytesIO(archive.read("arrays.bin"))
            estimator = read_estimator(Reader(arrays, read_loose), content)
            require(hasattr(estimator, "model_") and not arrays.read(1), "its arrays and its model")
            return ModelFile(estimator, dict(content["notes"]))
        except Exception as error:  # whatever a damaged file provokes, the cause is the file
            cause = error if isinstance(error, ValueError | zipfile.BadZipFile) else repr(error)
            raise ValueError(f"{path} is not a sound ialcore model file: {cause}") from error


def save(model: Any, path: FilePath) -> None:
    """Write a fitted estimator. An earlier file is replaced only by a whole new one."""
    write_file(path, model, {})


def load(path: FilePath) -> Any:
    """Read an estimator that `save` or the command line wrote. The file can run no code."""
    return read_file(path).estimator
