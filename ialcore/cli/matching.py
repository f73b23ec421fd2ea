"""Reading a further file for a trained model: its columns, each as it was read at fit time."""

import re
from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ialcore.cli.joining import joined
from ialcore.cli.options import commas, dialect_of
from ialcore.cli.output import say
from ialcore.data.frames import Categories, spelled
from ialcore.data.readers.cells import CellReader, loose_key
from ialcore.data.readers.formats import open_table
from ialcore.data.readers.roles import target_values
from ialcore.data.readers.spelling import is_value
from ialcore.data.readers.table import Expected, RawTable, find_columns, folded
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
    dates: list[str] | None = None
    date_orders: dict[str, str] = field(default_factory=dict)


def dates_in(X: pd.DataFrame) -> list[str]:
    return [name for name, dtype in X.dtypes.items() if dtype.kind in "mM"]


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
        columns, targets = self.notes.columns, self.notes.targets
        expected = Expected(
            columns if self.notes.has_header else (),
            {len(columns), len(columns) - len(targets)},
            {word.casefold() for known in self.kinds.values() for word in known or ()},
        )
        raw = open_table(args.data, self.dialect, expected)
        self.reader = CellReader(self.dialect, raw.decimal, self.notes.date_orders)
        self.unseen: Counter[str] = Counter()
        self.file_names = raw.names
        wanted = find_columns(getattr(args, "target", []), raw.names)
        raw = replace(raw, names=self.model_names(raw, wanted, may_be_wider))
        self.targets = [raw.names[self.file_names.index(name)] for name in wanted]
        self.targets = self.targets or self.notes.targets or list(raw.targets)
        if bool(args.join) != bool(args.key):
            raise ValueError("--join and --key go together")
        if args.join:
            text = [name for name, known in self.kinds.items() if known is not None]
            text += commas(",".join(getattr(args, "text", [])))
            raw = joined(raw, args.join, args.key, self.reader, text)
            raw.names = self.by_names(raw.names)
        self.raw = raw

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
        if self.raw.absent_is_zero and all(re.fullmatch(r"x\d+", name) for name in names):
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
        if self.unseen:
            shown = ", ".join(value for value, _ in self.unseen.most_common(3))
            say(
                f"  {self.unseen.total():,} cells hold categories new or rare to the model: {shown}"
            )
        for remark in self.raw.remarks:
            say(f"  {remark}")

    def features(self, table: pa.Table, names: Sequence[str]) -> pd.DataFrame:
        columns: dict[str, Any] = {}
        present = set(table.column_names)
        for name in names:
            if name not in present:  # a sparse format leaves out columns of zeros
                columns[name] = np.zeros(len(table))
            elif (known := self.kinds[name]) is None:
                columns[name] = self.numbers(table, name)
            else:
                columns[name] = self.reader.categories(self.reader.cells(table[name], name), known)
                counts = columns[name].value_counts().drop(list(known), errors="ignore")
                self.unseen.update({f"{name}={v!r}": n for v, n in counts[:1000].items() if known})
        return pd.DataFrame(columns, copy=False)

    def numbers(self, table: pa.Table, name: str) -> Any:
        values, dates = self.reader.read(table[name], name, numeric=True), self.notes.dates
        is_dated = values.dtype.kind in "mM"
        if dates is not None and is_dated != (name in dates) and not pd.isna(values).all():
            was = "numbers" if is_dated else "dates"
            cells = self.reader.cells(table[name], name)
            cells.fail(cells.counts > 0, f"does not fit: the model learned this column as {was}")
        return values

    def labels(self, table: pa.Table, name: str, classes: list[str]) -> Any:
        """Classes that are numbers are read as numbers, as they were at fit time."""
        is_inclusive = isinstance(self.estimator, InclusiveClassifier)
        real = set(classes) - {spelled(self.estimator.other) if is_inclusive else None}
        if all(is_value(label) and loose_key(label) == label for label in real):
            with suppress(*[ValueError] * is_inclusive):  # whose other rows may have any label
                return self.reader.read(table[name], name, numeric=True)
        return self.reader.categories(self.reader.cells(table[name], name), classes)

    def labelled_rows(self, table: pa.Table) -> tuple[pa.Table, NDArray[Any], NDArray[np.bool_]]:
        """The rows that have a target, their y, and which they are."""
        if not self.targets:
            raise ValueError("the model does not know its target's column; name it with --target")
        self.require(self.targets, "the target")
        classes = getattr(self.estimator, "classes_", None)
        if classes is None or len(self.targets) > 1:
            columns = {n: self.reader.read(table[n], n, numeric=True) for n in self.targets}
        else:
            known = list(map(spelled, classes.tolist()))
            columns = {name: self.labels(table, name, known) for name in self.targets}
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
            found = list(map(spelled, distinct.tolist()))
            if none is None and by_text.keys().isdisjoint(found):
                raise ValueError(
                    f"the target holds {listed(found, 4)}, "
                    f"but the model's classes are {listed(by_text, 4)}"
                )
            y = np.array([by_text.get(text, text) for text in found], dtype=object)[codes]
        elif (wanted := len(self.estimator.model_.target.codes)) != len(self.targets):
            raise ValueError(f"the model predicts {wanted} target(s), not {len(self.targets)}")
        if not has_target.all():
            self.raw.remarks.append(
                f"set aside {np.count_nonzero(~has_target):,} row(s) without a target"
            )
        self.reader.rows = np.flatnonzero(has_target)
        return table.filter(has_target), y, has_target
