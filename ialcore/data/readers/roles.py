"""From a file's table to a data set: which columns are targets, features, or neither."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ialcore.crew import Crew
from ialcore.data.dataset import Dataset, take
from ialcore.data.frames import categories_of, spelled
from ialcore.data.readers.cells import CellReader
from ialcore.data.readers.table import Dialect, RawTable, find_columns
from ialcore.data.targets import is_classification
from ialcore.messages import listed

IDENTIFIER = re.compile(
    r"(?i:(^|[\s_.-])(id|no|nr|key|index|row|number)\.?|^#|^unnamed.*)$|[a-z](Id|ID|Number)$"
)
ROWS_WORTH_THREADS = 50_000
PARTS = {"train": 0, "training": 0, "val": 1, "valid": 1, "validation": 1, "test": 2}


@dataclass(frozen=True)
class Roles:
    """Each of these but `task` names columns, as `find_columns` reads them."""

    target: Any = None
    task: str | None = None
    drop: Any = ()
    keep: Any = ()
    text: Any = ()
    split_by: Any = None


@dataclass
class Columns:
    """Interpreted columns, and why the others were set aside."""

    values: dict[str, Any] = field(default_factory=dict)
    set_aside: dict[str, str] = field(default_factory=dict)


@dataclass
class Understood:
    raw: RawTable
    reader: CellReader
    table: pa.Table  # the rows that have a target
    features: Columns
    targets: list[str]
    y: NDArray[Any] | None
    task: str | None
    split_by: str | None
    split: "Split"
    remarks: list[str]

    @property
    def X(self) -> pd.DataFrame:
        return pd.DataFrame(self.features.values, copy=False)

    def dataset(self) -> Dataset:
        X, y, sizes = self.X, self.y, None
        if not self.raw.has_header and not self.features.set_aside and all_numbers(X):
            X = X.to_numpy() if list(X) == self.raw.names[: X.shape[1]] else X
        if self.split.parts is not None and y is not None:
            if len(np.unique(self.split.parts)) < 3:
                raise ValueError(
                    f"column {self.split_by!r} must mark train, validation and test rows"
                )
            rows = np.argsort(self.split.parts, kind="stable")
            X, y = take(X, rows), y[rows]
            sizes = tuple(np.bincount(self.split.parts).tolist())
        return Dataset(X, y, Path(self.raw.name).stem, self.task, sizes, self.split.groups)


def all_numbers(table: pd.DataFrame) -> bool:
    return all(dtype.kind == "f" for dtype in table.dtypes)


def reason_to_set_aside(name: str, values: Any, is_first_unnamed: bool) -> str | None:
    is_suspect = is_first_unnamed or bool(IDENTIFIER.search(name))
    if values.dtype == float and not is_suspect and values[:100].max() > values[:100].min():
        return None
    column = pd.Series(values, copy=False)
    if column.isna().all():
        return "empty"
    if column[:100].nunique(dropna=False) == 1 and column.nunique(dropna=False) == 1:
        return "constant"
    if isinstance(values, pd.Categorical):
        return None if categories_of(column, name) else "an identifier or free text"
    if column.dtype != float or len(column) < 20 or not is_suspect:
        return None
    if (column % 1 != 0).any() or column.nunique() < 0.9 * len(column):
        return None
    counts_up = (column.diff()[1:] == 1).all()
    return "an identifier" if not is_first_unnamed or counts_up or column.min() >= 10_000 else None


def read_features(
    table: pa.Table, names: Sequence[str], reader: CellReader, roles: Roles
) -> Columns:
    text, keep = (find_columns(each, table.column_names) for each in (roles.text, roles.keep))
    first = table.column_names[0]

    def read(name: str) -> tuple[Any, str | None]:
        if name in text:
            values = reader.categories(reader.cells(table[name], name))
        else:
            values = reader.read(table[name], name)
        return values, None if name in keep else reason_to_set_aside(
            name, values, name == first == "x1"
        )

    columns = Columns()
    with Crew(-1 if len(table) > ROWS_WORTH_THREADS else 1) as crew:
        for name, (values, reason) in zip(names, crew.map(read, names), strict=True):
            if reason:
                columns.set_aside[name] = reason
            else:
                columns.values[name] = values
    return columns


def default_targets(table: pa.Table, names: Sequence[str], reader: CellReader) -> list[str]:
    """The last column; or the last few, if they are 0/1 columns that sum to one."""
    total = np.zeros(len(table))
    for count, name in enumerate(reversed(names[1:]), 1):
        values = reader.plain_numbers(table[name])
        if values is None or not np.isin(values, (0, 1)).all() or (total + values).max() > 1:
            break
        total += values
        if count > 1 and total.min() == 1 and len(table) >= 20:
            return list(names[-count:])
    return list(names[-1:])


def target_values(
    columns: dict[str, Any], task: str | None, none: str | None = None
) -> tuple[NDArray[Any], NDArray[np.bool_], str]:
    """y of the rows that have one, which rows those are, and the task.

    Several 0/1 columns with one 1 in a row are a class label; all-zero rows are `none`, if given.
    """
    frame = pd.DataFrame(columns)
    known = np.asarray(frame.notna().all(axis=1))
    if not known.any():
        raise ValueError(f"no row has a value for the target {listed(columns)}")
    frame = frame if known.all() else frame[known]
    if any(dtype.kind in "mM" for dtype in frame.dtypes):
        raise ValueError(f"the target {listed(columns)} holds dates; choose another with --target")
    is_numeric = all_numbers(frame)
    if len(columns) > 1:
        sums = frame.sum(axis=1) if is_numeric and frame.isin((0, 1)).all(axis=None) else None
        if (
            task != "regression"
            and sums is not None
            and sums.isin((1,) if none is None else (0, 1)).all()
        ):
            return (
                np.where(sums, frame.idxmax(axis=1).to_numpy(object), none or ""),
                known,
                "classification",
            )
        if task == "classification" or not is_numeric:
            raise ValueError(
                "several targets must be numbers, or 0/1 columns with one 1 in each row"
            )
        return frame.to_numpy(), known, "regression"
    y = np.asarray(frame.iloc[:, 0])
    if (is_numeric or task) and not is_classification(y, task):
        return y, known, "regression"
    if is_numeric:
        is_whole = (y % 1 == 0).all() and np.abs(y).max() < 2**53
        y = y.astype(np.int64) if is_whole else np.array(list(map(spelled, y)), object)
    return y, known, "classification"


class Split(NamedTuple):
    """At most one is set. `parts` is 0, 1 or 2 for a training, validation or test row."""

    parts: NDArray[Any] | None = None
    groups: NDArray[Any] | None = None

    @classmethod
    def of(
        cls, raw: RawTable, table: pa.Table, kept: NDArray[np.bool_], column: str | None
    ) -> "Split":
        """For the `kept` rows, which `table` holds: by its column, or else the set's own."""
        if column is None or column not in table.column_names:
            return cls(None if raw.sizes is None else np.repeat([0, 1, 2], raw.sizes)[kept])
        cells = CellReader(Dialect(), None).cells(table[column], column)
        names = [name.lower() for name in cells.values.to_pylist()]
        marks = np.array([PARTS.get(name, -1) for name in names], int)
        if len(names) > 10 or (marks < 0).all():
            return cls(None, np.where(cells.positions < 0, np.nan, cells.positions))
        if (marks < 0).any():
            cells.fail(marks < 0, "is not train, validation or test")
        if (cells.positions < 0).any():
            raise ValueError(
                f"column {column!r} leaves some rows unmarked as train, validation or test"
            )
        return cls(marks[cells.positions])

    def training(self, X: pd.DataFrame, y: Any) -> tuple[NDArray[np.bool_] | slice, dict[str, Any]]:
        """The rows to fit on, and what else `fit` needs. Test rows are in neither."""
        if self.parts is None:
            return slice(None), {"groups": self.groups}
        if not (self.parts == 0).any():
            raise ValueError("no row is marked as train")
        held_out = self.parts == 1
        if y is None or not held_out.any():
            return self.parts < 2, {}
        return self.parts == 0, {"X_val": X[held_out], "y_val": y[held_out]}


def understand(
    raw: RawTable,
    dialect: Dialect,
    roles: Roles,
    needs_target: bool = True,
    none: str | None = None,
) -> Understood:
    table, reader = raw.read(), CellReader(dialect, raw.decimal)
    dropped = find_columns(roles.drop, raw.names)
    split_by = None if roles.split_by is None else find_columns(roles.split_by, raw.names)[0]
    names = [name for name in raw.names if name not in dropped and name != split_by]
    if roles.target is not None:
        targets = find_columns(roles.target, raw.names)
    else:
        targets = list(raw.targets or default_targets(table, names, reader)) if needs_target else []

    y, known, task, remarks = None, np.ones(len(table), bool), roles.task, list(raw.remarks)
    if targets:
        task = task or (raw.task if targets == list(raw.targets) else None)
        text = find_columns(roles.text, raw.names)
        columns = {
            name: reader.categories(reader.cells(table[name], name))
            if name in text
            or (task == "classification" and reader.plain_numbers(table[name]) is None)
            else reader.read(table[name], name, numeric=task == "regression")
            for name in targets
        }
        y, known, task = target_values(columns, task, none)
    if not known.all():
        remarks.append(f"set aside {np.count_nonzero(~known):,} row(s) without a target")
        table, reader.rows = table.filter(known), np.flatnonzero(known)

    features = read_features(table, [name for name in names if name not in targets], reader, roles)
    if not features.values:
        aside = listed(f"{name}: {why}" for name, why in features.set_aside.items())
        hint = f"set aside: {aside}" if aside else "check its separator"
        raise ValueError(f"{raw.name} has no usable column besides the target; {hint}")
    features.set_aside |= dict.fromkeys(dropped, "as asked")
    split = Split.of(raw, table, known, split_by)
    remarks += sorted(reader.remarks)
    return Understood(raw, reader, table, features, targets, y, task, split_by, split, remarks)
