"""From a file's table to a data set: which columns are targets, features, or neither."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute as pc

from ialcore._utils.files import stem_of
from ialcore._utils.messages import listed
from ialcore.core.threads import ThreadPool
from ialcore.data import kinds
from ialcore.data.cells import Mask
from ialcore.data.dataset import Dataset, take
from ialcore.data.plain import GLANCE
from ialcore.data.spelling import spelled
from ialcore.data.tasks import are_counts, is_classification
from ialcore.io.tables.columns import ColumnReader, Values
from ialcore.io.tables.table import ColumnChoice, Dialect, RawTable, find_columns

IDENTIFIER = re.compile(
    r"(?i:(^|[\s_.-])(id|no|nr|key|index|row|number)\.?|^#|^unnamed.*)$|[a-z](Id|ID|Number)$"
)
ROWS_WORTH_THREADS = 50_000
TASKS = {"number": "regression", "category": "classification", "text": "classification"}
PARTS = {"train": 0, "training": 0, "val": 1, "valid": 1, "validation": 1, "test": 2}


@dataclass(frozen=True)
class Roles:
    target: ColumnChoice | None = None
    task: str | None = None
    drop: ColumnChoice = ()
    keep: ColumnChoice = ()
    text: ColumnChoice = ()
    split_by: ColumnChoice | None = None


@dataclass
class Features:
    """Interpreted columns, and why the others were set aside."""

    values: dict[str, Values] = field(default_factory=dict)
    set_aside: dict[str, str] = field(default_factory=dict)

    @property
    def empty(self) -> tuple[str, ...]:
        return tuple(name for name, reason in self.set_aside.items() if reason == kinds.EMPTY)


@dataclass
class Contents:
    raw: RawTable
    reader: ColumnReader
    table: pa.Table  # the rows that have a target
    features: Features
    targets: list[str]
    y: np.ndarray | None
    task: str | None
    split_by: str | None
    split: "Split"
    remarks: list[str]

    @property
    def X(self) -> pd.DataFrame:
        return pd.DataFrame(self.features.values, copy=False)

    def dataset(self) -> Dataset:
        assert self.y is not None
        X = self.X
        y = self.y
        sizes = None
        if not self.raw.has_header and not self.features.set_aside and all_numbers(X):
            X = X.to_numpy() if list(X) == self.raw.names[: X.shape[1]] else X
        if self.split.parts is not None:
            if len(np.unique(self.split.parts)) < 3:
                raise ValueError(
                    f"column {self.split_by!r} must mark train, validation and test rows"
                )
            rows = np.argsort(self.split.parts, kind="stable")
            X = take(X, rows)
            y = y[rows]
            sizes = tuple(np.bincount(self.split.parts).tolist())
        groups = self.split.groups
        if groups is not None:
            groups = np.where(pd.isna(groups), np.nan, pd.factorize(groups)[0])
        return Dataset(X, y, stem_of(self.raw.name), self.task, sizes, groups)


def all_numbers(table: pd.DataFrame) -> bool:
    return all(dtype.kind == "f" for dtype in table.dtypes)


def reason_to_set_aside(name: str, values: Values, is_first_unnamed: bool) -> str | None:
    is_suspect = is_first_unnamed or bool(IDENTIFIER.search(name))
    if values.dtype == float and not is_suspect and values[:100].max() > values[:100].min():
        return None
    column = pd.Series(values, copy=False)
    if column[:100].nunique(dropna=False) == 1 and column.nunique(dropna=False) == 1:
        return kinds.EMPTY if pd.isna(values[0]) else "constant"
    if isinstance(values, pd.Categorical):
        counts = np.bincount(values.codes.astype(np.intp) + 1)[1:]
        return kinds.IDENTIFIER if counts.max() < 2 or kinds.are_mostly_unique(counts) else None
    if column.dtype != float or len(column) < 20 or not is_suspect:
        return None
    counts_up = (column.diff()[1:] == 1).all()
    if (column != column.round()).any() or not (counts_up or column.nunique() >= 0.9 * len(column)):
        return None
    return "an identifier" if not is_first_unnamed or counts_up or column.min() >= 10_000 else None


def read_features(
    table: pa.Table, names: Sequence[str], reader: ColumnReader, roles: Roles
) -> Features:
    text, keep = (find_columns(each, table.column_names) for each in (roles.text, roles.keep))
    first = table.column_names[0]

    def read(name: str) -> tuple[Values, str | None]:
        if name in reader.raw.aside and name not in keep + text:
            return np.empty(0), reader.raw.aside[name]
        cells = reader.cells(table, name)
        values = reader.categories(cells) if name in text else reader.feature(cells)
        if name in keep:
            return values, None
        return values, reason_to_set_aside(
            name, values, name == first and not reader.raw.has_header
        )

    columns = Features()
    with ThreadPool(-1 if len(table) > ROWS_WORTH_THREADS else 1) as threads:
        for name, (values, reason) in zip(names, threads.map(read, names), strict=True):
            if reason:
                columns.set_aside[name] = reason
            else:
                columns.values[name] = values
    return columns


def default_targets(table: pa.Table, names: Sequence[str], reader: ColumnReader) -> list[str]:
    """The last column; or the last few, if they are 0/1 columns that sum to one."""
    if len(table) > GLANCE and len(default_targets(table[:GLANCE], names, reader)) == 1:
        return list(names[-1:])
    total = np.zeros(len(table))
    for count, name in enumerate(reversed(names[1:]), 1):
        values = reader.cells(table, name).numbers
        if values is None or not np.isin(values, (0, 1)).all() or (total + values).max() > 1:
            break
        total += values
        if count > 1 and total.min() == 1 and len(table) >= 20:
            return list(names[-count:])
    return list(names[-1:])


def target_values(
    columns: dict[str, Values], task: str | None, none: str | None = None
) -> tuple[np.ndarray, Mask, str]:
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
        are_flags = is_numeric and frame.isin((0, 1)).all(axis=None)
        sums = frame.sum(axis=1) if are_flags else None
        allowed = (1,) if none is None else (0, 1)
        if task != "regression" and sums is not None and sums.isin(allowed).all():
            labels = np.where(sums, frame.idxmax(axis=1).to_numpy(object), none or "")
            return labels, known, "classification"
        if task == "classification" or not is_numeric:
            raise ValueError(
                "several targets must be numbers, or 0/1 columns with one 1 in each row"
            )
        return frame.to_numpy(), known, "regression"
    y = np.asarray(frame.iloc[:, 0])
    if is_numeric and task is None and are_counts(y):
        return y, known, "regression"
    if (is_numeric or task) and not is_classification(y, task):
        return y, known, "regression"
    if is_numeric:
        is_whole = (y == y.round()).all() and np.abs(y).max() < 2**53
        y = y.astype(np.int64) if is_whole else np.array(list(map(spelled, y)), object)
    return y, known, "classification"


class Split(NamedTuple):
    """At most one is set. `parts` is 0, 1 or 2 for a training, validation or test row."""

    parts: np.ndarray | None = None
    groups: np.ndarray | None = None

    @classmethod
    def of(cls, raw: RawTable, table: pa.Table, kept: Mask, column: str | None) -> "Split":
        """For the `kept` rows, which `table` holds: by its column, or else the set's own."""
        if column is None or column not in table.column_names:
            if raw.sizes is None:
                return cls()
            return cls(np.repeat([0, 1, 2], raw.sizes)[kept])
        cells = ColumnReader(Dialect(), raw).cells(table, column)
        names = pc.if_else(cells.is_marked, None, cells.text).to_pylist()
        words = [str(name).lower() for name in names]
        marks = np.array([PARTS.get(word, -1) for word in words], np.intp)
        if (marks < 0).all() or len(set(names) - {None}) > 10:
            return cls(None, np.array([*names, None], object)[cells.factors[0]])
        if (strange := (marks < 0) & ~cells.is_marked).any():
            cells.fail(strange, "is not train, validation or test")
        parts = cells.by_row(marks, -1)
        if (parts < 0).any():
            raise ValueError(f"column {column!r} leaves rows unmarked as train, validation or test")
        return cls(parts)

    def training(
        self, X: pd.DataFrame, y: np.ndarray | None
    ) -> tuple[Mask | slice, dict[str, object]]:
        """The rows to fit on, and what else `fit` needs. Test rows are in neither."""
        if self.parts is None:
            return slice(None), {"groups": self.groups}
        if not (self.parts == 0).any():
            raise ValueError("no row is marked as train")
        held_out = self.parts == 1
        if y is None or not held_out.any():
            return self.parts < 2, {}
        return self.parts == 0, {"X_val": X[held_out], "y_val": y[held_out]}


def interpret(
    raw: RawTable,
    dialect: Dialect,
    roles: Roles,
    needs_target: bool = True,
    none: str | None = None,
) -> Contents:
    reader = ColumnReader(dialect, raw)
    dropped = find_columns(roles.drop, raw.names)
    text = find_columns(roles.text, raw.names)
    split_by = None if roles.split_by is None else find_columns(roles.split_by, raw.names)[0]
    targets = [] if roles.target is None else find_columns(roles.target, raw.names)
    raw.check_header(raw.names[0] in (*targets, *dropped, *find_columns(roles.keep, raw.names)))
    table = raw.read()
    names = [name for name in raw.names if name not in dropped and name != split_by]
    if needs_target and not targets:
        targets = [name for name in raw.targets if name in names]
        candidates = [name for name in names if name not in raw.aside]
        targets = targets or default_targets(table, candidates, reader)

    y = None
    known = np.ones(len(table), bool)
    task = roles.task
    remarks = list(raw.remarks)
    if targets:
        task = task or (raw.task if targets == list(raw.targets) else None)
        if len(targets) == 1 and targets[0] not in text:
            task = task or TASKS.get(raw.types.get(targets[0], ""))
        columns = {}
        for name in targets:
            cells = reader.cells(table, name)
            columns[name] = reader.categories(cells) if name in text else reader.target(cells, task)
        is_guessed = roles.target is None and len(targets) == 1 and len(table) >= 20
        if is_guessed and (why := reason_to_set_aside(targets[-1], columns[targets[-1]], False)):
            raise ValueError(f"the default target {targets[-1]!r} is {why}; name one with --target")
        y, known, task = target_values(columns, task, none)
    if not known.all():
        remarks.append(f"set aside {np.count_nonzero(~known):,} row(s) without a target")
        table = table.filter(known)
        reader.move_to(np.flatnonzero(known))

    features = read_features(table, [name for name in names if name not in targets], reader, roles)
    if not features.values:
        aside = listed(f"{name}: {why}" for name, why in features.set_aside.items())
        hint = f"set aside: {aside}" if aside else "check its separator"
        raise ValueError(f"{raw.name} has no usable column besides the target; {hint}")
    features.set_aside |= dict.fromkeys(dropped, "as asked")
    split = Split.of(raw, table, known, split_by)
    remarks += sorted(reader.remarks)
    return Contents(raw, reader, table, features, targets, y, task, split_by, split, remarks)
