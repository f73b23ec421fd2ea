"""Reading a further file for a trained model: its columns, each as it was read at fit time."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute as pc

from ialcore.cli.options import dialect_of
from ialcore.cli.output import say
from ialcore.data.frames import Categories, spelled
from ialcore.data.readers.cells import CellReader
from ialcore.data.readers.formats import open_table
from ialcore.data.readers.roles import target_values
from ialcore.data.readers.table import Dialect, RawTable, by_name, find_columns, folded
from ialcore.estimators.inclusive import InclusiveClassifier, InclusiveModel
from ialcore.messages import listed, unknown
from ialcore.multinet import MultiModel
from ialcore.storage import read_file


@dataclass
class Notes:
    """What `fit` records of its file, in the model file. A model saved from Python has none."""

    columns: list[str] = field(default_factory=list)
    has_header: bool = True
    targets: list[str] = field(default_factory=list)
    split_by: str | None = None
    missing: list[str] = field(default_factory=list)
    decimal: str | None = None
    date_orders: dict[str, str] = field(default_factory=dict)


def column_kinds(model: Any) -> dict[str, Categories]:
    """The categories of each column that the model has; None for numbers and dates."""
    if isinstance(model, InclusiveModel):
        return column_kinds(model.estimator.model_)
    if not isinstance(model, MultiModel):
        return dict(zip(model.encoding.names, model.encoding.categories, strict=True))
    kinds: dict[str, Categories] = dict.fromkeys(model.encoding.names, ())
    for specialist in model.specialists:
        own = column_kinds(specialist.estimator.model_).values()
        kinds.update(zip((model.encoding.names[j] for j in specialist.columns), own, strict=True))
    return kinds


def joined(left: RawTable, path: str, key: str, dialect: Dialect) -> RawTable:
    """With the further columns of a second file; they are missing where it lacks the key."""
    right = open_table(path, replace(dialect, sheet=None))
    (left_key,), (right_key,) = (find_columns([key], raw.names) for raw in (left, right))
    table, reader = right.read(), CellReader(dialect, None)
    cells = reader.cells(table[right_key], right_key)
    if (cells.counts > 1).any():
        cells.fail(cells.counts > 1, f"occurs more than once in {right.name}, so it is no key")
    new = [name for name in right.names if name != right_key and by_name(name, left.names) is None]
    rows, table = np.flatnonzero(cells.positions >= 0), table.select(new)
    for name in new if right.decimal == "," else ():  # the files may differ in their decimal mark
        if (values := CellReader(dialect, ",").plain_numbers(table[name])) is not None:
            table = table.set_column(new.index(name), name, pa.array(values))

    def batches() -> Iterator[pa.Table]:
        matched = total = 0
        for part in left.batches():
            keys = reader.cells(part[left.names.index(left_key)], left_key)
            found = keys.by_row(
                np.asarray(pc.index_in(keys.values, cells.values).fill_null(-1)), -1
            )
            matched, total = matched + int(np.count_nonzero(found >= 0)), total + len(found)
            more = table.take(pa.array(np.append(rows, 0)[found], mask=found < 0))
            yield pa.table([*part.columns, *more.columns], names=[*left.names, *new])
        if total and not matched:
            raise ValueError(f"no {left_key!r} of {left.name} occurs in {right.name}")
        say(f"{right.name}: joined on {left_key!r}; it has {matched:,} of the {total:,} rows")

    return replace(
        left, names=[*left.names, *new], batches=batches, remarks=left.remarks + right.remarks
    )


class Matched:
    """A model file and a data file. `raw.names` are the model's, wherever a column matches."""

    def __init__(self, args: Namespace, may_be_wider: bool = False) -> None:
        self.estimator, notes = read_file(args.model)
        try:
            self.notes = Notes(**notes)
        except TypeError:
            raise ValueError(f"{args.model} has damaged notes") from None
        self.kinds = column_kinds(self.estimator.model_)
        self.notes.columns = self.notes.columns or list(self.kinds)
        self.dialect = replace(dialect_of(args), missing=[*self.notes.missing, *args.missing])
        known = self.notes.columns if self.notes.has_header else ()
        raw = open_table(args.data, self.dialect, known)
        self.file_names = raw.names
        wanted = find_columns(getattr(args, "target", []), raw.names)
        raw = replace(raw, names=self.model_names(raw, wanted, may_be_wider))
        self.targets = [raw.names[self.file_names.index(name)] for name in wanted]
        self.targets = self.targets or self.notes.targets or list(raw.targets)
        if bool(args.join) != bool(args.key):
            raise ValueError("--join and --key go together")
        if args.join:
            raw = joined(raw, args.join, args.key, self.dialect)
            raw.names = self.by_names(raw.names)
        self.raw = raw
        decimal = raw.decimal if raw.decimal in (".", ",") else self.notes.decimal or raw.decimal
        self.reader = CellReader(self.dialect, decimal, self.notes.date_orders)

    def by_names(self, names: Sequence[str]) -> list[str]:
        known, exact = [*self.notes.columns, *self.kinds], set(names)
        alike = {folded(name): name for name in known if name not in exact}
        return [name if name in self.kinds else alike.pop(folded(name), name) for name in names]

    def model_names(self, raw: RawTable, targets: Sequence[str], may_be_wider: bool) -> list[str]:
        notes, names = self.notes, self.by_names(raw.names)
        is_named = notes.has_header and self.estimator.model_.encoding.named
        if raw.has_header and (is_named or not set(names).isdisjoint(self.kinds)):
            return names
        rest = [name for name in notes.columns if name not in notes.targets]
        if targets and notes.targets and len(targets) == len(notes.targets):
            extra = range(len(notes.columns) + 1, len(names) + 1) if may_be_wider else ()
            others, own = iter([*rest, *(f"x{j}" for j in extra)]), iter(notes.targets)
            if len(names) == len(notes.columns) + len(extra):
                return [next(own if name in targets else others) for name in raw.names]
        elif may_be_wider and len(names) > len(notes.columns):
            raise ValueError(
                f"{raw.name} has no header, so say where its target is now with --target"
            )
        for layout in (notes.columns, rest, list(self.kinds)):
            if len(layout) == len(names):
                return list(layout)
        if not notes.targets and len(names) == len(notes.columns) + len(targets):
            others = iter(notes.columns)
            return [f"target {name}" if name in targets else next(others) for name in raw.names]
        raise ValueError(
            f"{raw.name} has {len(names)} columns and no names to match; the model's file had "
            f"{len(notes.columns)}, or {len(rest)} without the target"
        )

    def find(self, wanted: Sequence[str]) -> list[str]:
        """Columns that the user names as the file has them."""
        names = [*self.file_names, *self.raw.names[len(self.file_names) :]]
        return [self.raw.names[names.index(name)] for name in find_columns(wanted, names)]

    def require(self, names: Sequence[str], what: str) -> None:
        if absent := [name for name in names if name not in self.raw.names]:
            strangers = [name for name in self.raw.names if name not in self.notes.columns]
            hint = str(unknown("", absent[0], strangers)).partition("; did")[2]
            raise ValueError(
                f"{self.raw.name} lacks {what} {listed(absent)}" + f"; did{hint}" * bool(hint)
            )

    def model_columns(self, all_needed: bool = False) -> list[str]:
        """All of them, or the earlier ones if the file has none of the later additions'."""
        names = list(self.kinds)
        layers = getattr(self.estimator.model_, "layers", None)
        if self.raw.absent_is_zero:
            return names
        if hasattr(self.estimator, "add_features") and layers and not all_needed:
            count = next(
                x.n_columns for x in layers if set(names[x.n_columns :]).isdisjoint(self.raw.names)
            )
            names = names[:count]
        self.require(names, "the model's column(s)")
        return names

    def say_understood(self, names: Sequence[str], n_rows: int) -> None:
        how = "name" if self.raw.has_header else "position"
        text = sum(self.kinds[name] is not None for name in names)
        say(
            f"{self.raw.name}: {n_rows:,} rows; matched by {how}: "
            f"{len(names) - text} numeric and {text} categorical columns"
        )
        if len(names) < len(self.kinds):
            say(f"  without {listed(list(self.kinds)[len(names) :])}, the earlier model answers")
        for remark in self.raw.remarks:
            say(f"  {remark}")

    def features(self, table: pa.Table, names: Sequence[str]) -> pd.DataFrame:
        columns: dict[str, Any] = {}
        present = set(table.column_names)
        for name in names:
            if name not in present:  # a sparse format leaves out columns of zeros
                columns[name] = np.zeros(len(table))
            elif (known := self.kinds[name]) is None:
                columns[name] = self.reader.read(table[name], name, numeric=True)
            else:
                columns[name] = self.reader.categories(self.reader.cells(table[name], name), known)
        return pd.DataFrame(columns, copy=False)

    def labelled_rows(self, table: pa.Table) -> tuple[pa.Table, NDArray[Any], NDArray[np.bool_]]:
        """The rows that have a target, their y, and which they are."""
        if not self.targets:
            raise ValueError("the model does not know its target's column; name it with --target")
        self.require(self.targets, "the target")
        classes = getattr(self.estimator, "classes_", None)
        if classes is None or len(self.targets) > 1:
            columns = {n: self.reader.read(table[n], n, numeric=True) for n in self.targets}
        else:
            (name,), known = self.targets, list(map(spelled, classes.tolist()))
            columns = {name: self.reader.categories(self.reader.cells(table[name], name), known)}
        none = (
            spelled(self.estimator.other)
            if isinstance(self.estimator, InclusiveClassifier)
            else None
        )
        y, has_target, _ = target_values(
            columns, "regression" if classes is None else "classification", none
        )
        if classes is not None:
            codes, distinct = pd.factorize(y)
            by_text = {spelled(label): label for label in classes.tolist()}
            y = np.array([by_text.get(text, text) for text in distinct], dtype=object)[codes]
        elif (wanted := len(self.estimator.model_.target.codes)) != len(self.targets):
            raise ValueError(f"the model predicts {wanted} target(s), not {len(self.targets)}")
        if not has_target.all():
            self.raw.remarks.append(
                f"set aside {np.count_nonzero(~has_target):,} row(s) without a target"
            )
        return table.filter(has_target), y, has_target
