"""What a store knows of a data set, so that it never mixes the runs of two."""

import hashlib
import json
from typing import Any

import numpy as np
import pandas as pd

from ialcore.data.frames import Frame
from ialcore.data.kinds import Category
from ialcore.data.schema import TypedColumns
from ialcore.study.plan.sources import Source


def describe(source: Source) -> dict[str, Any]:
    """Part of the hash, so it cannot change."""
    data = source.data
    return {
        "task": data.task,
        "rows": len(data.y),
        "sizes": data.sizes and list(map(int, data.sizes)),
        "groups": [[group.name, list(group.columns)] for group in source.groups],
    }


def readings(X: np.ndarray | pd.DataFrame) -> list[list[str]]:
    """The columns that are read otherwise than their type says, each with its kind."""
    frame = Frame.of(X)
    columns = TypedColumns.of(frame)
    dtypes = pd.DataFrame(frame.rows(slice(1)).dense()).dtypes
    found = []
    for name, kind, dtype in zip(columns.header.names, columns.kinds, dtypes, strict=True):
        is_levels = isinstance(kind, Category) and (dtype == "category" or kind.sorts == ("word",))
        if getattr(kind, "limits", None) or (dtype.kind == "O" and not is_levels):
            found.append([name, kind.name])
    return found


def data_hash(source: Source) -> str:
    data = source.data
    digest = hashlib.sha256(json.dumps(describe(source)).encode())
    X = data.X if isinstance(data.X, pd.DataFrame) else Frame.of(data.X).dense()
    for table in (X, data.y, np.asarray([] if data.groups is None else data.groups)):
        for _, column in pd.DataFrame(table, copy=False).items():
            if column.dtype.kind in "biuf":
                digest.update(column.to_numpy("<f8", na_value=np.nan).tobytes())
            else:
                kind = isinstance(column.dtype, pd.CategoricalDtype)
                digest.update(json.dumps([kind, *map(str, column)]).encode())
    if interpreted := readings(X):
        digest.update(json.dumps(interpreted).encode())
    return digest.hexdigest()


def description(source: Source) -> dict[str, Any]:
    """All that captions and statistics need."""
    return {
        **describe(source),
        "sampled_from": source.data.sampled_from,
        "row_groups": source.data.groups is not None,
        "splitter": source.scheme.splitter,
        "test_to_training": source.scheme.test_to_training,
    }
