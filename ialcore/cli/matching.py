"""Reading a further file for a trained model: its columns, each as it was read at fit time."""

import re
from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
from msgspec import structs

from ialcore._utils.messages import listed, unknown
from ialcore.cli.joining import joined
from ialcore.cli.options import commas, dialect_of
from ialcore.cli.output import say
from ialcore.data.cells import Cells, Mask, Style
from ialcore.data.kinds import Category, Measure, Number
from ialcore.data.spelling import spelled
from ialcore.data.targets import LabelsTarget
from ialcore.estimators.base import Estimator
from ialcore.estimators.ial import IAL, IALRegressor
from ialcore.estimators.inclusive import InclusiveClassifier
from ialcore.io.models.archive import read_file
from ialcore.io.tables.columns import ColumnReader, Values
from ialcore.io.tables.formats import open_table
from ialcore.io.tables.roles import target_values
from ialcore.io.tables.table import Dialect, Expected, RawTable, find_columns, folded


def quantiles_of(estimator: Estimator) -> tuple[float, ...]:
    return estimator.model_.target.loss.quantiles if isinstance(estimator, IALRegressor) else ()


class ModelAndFile:
    """A model and a data file. `raw.names` are the model's, wherever a column matches."""

    def __init__(self, args: Namespace, may_be_wider: bool = False) -> None:
        self.estimator, notes = read_file(args.model)
        model = self.estimator.model_
        self.kinds = dict(zip(model.header.names, model.kinds, strict=True))
        self.notes = notes = structs.replace(notes, columns=notes.columns or model.header.names)
        self.dialect = replace(dialect_of(args), missing=[*notes.missing, *args.missing])
        if self.dialect.header is None:
            self.dialect = replace(self.dialect, header=notes.header)
        levels = [level for kind in model.kinds for level in getattr(kind, "levels", ())]
        levels += map(spelled, getattr(self.estimator, "classes_", ()))
        expected = Expected(
            notes.columns if notes.has_header else (),
            {len(notes.columns), len(notes.columns) - len(notes.targets)},
            {level.casefold() for level in levels},
            Dialect((), None, notes.separator, notes.decimal, None, notes.encoding, notes.sheet),
        )
        raw = open_table(args.data, self.dialect, expected)
        raw.check_header(raw.names[0] in notes.columns or raw.names[0] in raw.aside)
        self.unseen: Counter[str] = Counter()
        self.file_names = raw.names
        wanted = find_columns(getattr(args, "target", []), raw.names)
        raw = raw.renamed(self.model_names(raw, wanted, may_be_wider))
        self.targets = [raw.names[self.file_names.index(name)] for name in wanted]
        self.targets = self.targets or list(notes.targets or raw.targets)
        if bool(args.join) != bool(args.key):
            raise ValueError("--join and --key go together")
        styles = dict.fromkeys(notes.columns, Style(tuple(self.dialect.missing), None, notes.dates))
        styles |= {name: kind.style for name, kind in self.kinds.items()}
        if args.join:
            text = [name for name, kind in self.kinds.items() if not isinstance(kind, Measure)]
            text += commas(",".join(getattr(args, "text", [])))
            raw = joined(raw, args.join, args.key, self.dialect, styles, text)
            raw = raw.renamed(self.by_names(raw.names))
        self.raw = raw
        self.reader = ColumnReader(self.dialect, raw)
        self.reader.styles = styles

    def by_names(self, names: Sequence[str]) -> list[str]:
        known = [*self.notes.columns, *self.kinds]
        exact = set(names)
        alike = {folded(name): name for name in known if name not in exact}
        return [name if name in self.kinds else alike.pop(folded(name), name) for name in names]

    def model_names(self, raw: RawTable, targets: Sequence[str], may_be_wider: bool) -> list[str]:
        notes = self.notes
        names = self.by_names(raw.names)
        is_named = notes.has_header and self.estimator.model_.header.named
        shares_names = is_named or not set(names).isdisjoint(self.kinds)
        self.is_by_position = not (raw.has_header and shares_names)
        if not self.is_by_position:
            return names
        rest = [name for name in notes.columns if name not in notes.targets]
        if targets and notes.targets and len(targets) == len(notes.targets):
            extra = range(len(notes.columns) + 1, len(names) + 1) if may_be_wider else ()
            others = iter([*rest, *(f"x{j}" for j in extra)])
            own = iter(notes.targets)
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
        """Features that the user names as the file has them."""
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
        if self.raw.absent_is_zero and all(re.fullmatch(r"x\d+", name) for name in names):
            return names
        if isinstance(self.estimator, IAL) and not all_needed:
            present = set(self.raw.names) & set(names)
            lineage = [version.schema.names for version in self.estimator.model_.latest.lineage()]
            names = list(min((own for own in lineage if present <= set(own)), key=len))
        self.require(names, "the model's column(s)")
        return names

    def say_contents(self, names: Sequence[str], n_rows: int, leaving: Sequence[str] = ()) -> None:
        how = "position" if self.is_by_position else "name"
        say(f"{self.raw.name}: {n_rows:,} rows; {len(names):,} columns were matched by {how}")
        if absent := sorted(self.kinds.keys() - {*names, *leaving}, key=list(self.kinds).index):
            say(f"  without {listed(absent)}, the earlier model answers")
        if self.unseen:
            shown = ", ".join(value for value, _ in self.unseen.most_common(3))
            say(
                f"  {self.unseen.total():,} cells hold categories new or rare to the model: {shown}"
            )
        for remark in self.raw.remarks:
            say(f"  {remark}")

    def features(self, table: pa.Table, names: Sequence[str]) -> pd.DataFrame:
        """Each column as its kind converts it, in a type that declares that kind."""
        columns: dict[str, Values] = {}
        present = set(table.column_names)
        for name in names:
            kind = self.kinds[name]
            if name in present and isinstance(kind, Measure):
                columns[name] = self.reader.measure(self.reader.cells(table, name), kind)
            elif name in present and isinstance(kind, Category):
                columns[name] = self.levels(self.reader.cells(table, name), kind)
            else:  # it is ignored, or a sparse format has left out a column of zeros
                columns[name] = np.full(len(table), np.nan if kind.set_aside else 0.0)
        return pd.DataFrame(columns, copy=False)

    def levels(self, cells: Cells, kind: Category) -> pd.Categorical:
        positions = kind.positions(cells)
        texts = cells.spellings()
        for k in np.flatnonzero(positions < 0)[:1000] if kind.levels else ():
            self.unseen[f"{cells.name}={texts[k]!r}"] += cells.counts[k]
        codes = np.where(np.isnan(positions), -1, np.arange(len(positions)))
        return pd.Categorical.from_codes(cells.by_row(codes, -1), pd.Index(texts, dtype=object))

    def labels(self, cells: Cells, classes: list[str], none: str | None) -> Values:
        """Classes that are numbers are read as numbers, as they were at fit time."""
        if all(re.fullmatch(r"-?(0|[1-9]\d*)(\.\d*[1-9])?", x) for x in set(classes) - {none}):
            with suppress(*[ValueError] * (none is not None)):  # other rows may have any label
                return self.reader.measure(cells, Number())
        return self.reader.categories(cells, classes)

    def target_of(
        self, table: pa.Table, names: Sequence[str], model: Estimator, any_class: bool = False
    ) -> tuple[np.ndarray, Mask]:
        """y as the model was given it, of the rows that have one, and which those are."""
        self.require(names, "the target")
        if isinstance(getattr(model.model_, "target", None), LabelsTarget):
            raise ValueError("this model gives a row several labels, so only predict can use it")
        classes = getattr(model, "classes_", None)
        by_text = {} if classes is None else {spelled(label): label for label in classes.tolist()}
        none = spelled(model.other) if isinstance(model, InclusiveClassifier) else None
        columns = {}
        for name in names:
            cells = self.reader.cells(table, name)
            if classes is None or len(names) > 1:
                columns[name] = self.reader.measure(cells, Number())
            else:
                columns[name] = self.labels(cells, list(by_text), none)
        if classes is None:
            if (wanted := len(model.model_.target.distinct_codes)) != len(names):
                raise ValueError(f"the model predicts {wanted} target(s), not {len(names)}")
            return target_values(columns, "regression")[:2]
        y, has_target, _ = target_values(columns, "classification", none)
        codes, distinct = pd.factorize(y)
        found = list(map(spelled, distinct.tolist()))
        if none is None and not any_class and by_text.keys().isdisjoint(found):
            raise ValueError(
                f"the target holds {listed(found, 4)}, "
                f"but the model's classes are {listed(by_text, 4)}"
            )
        if any_class and classes.dtype.kind in "iuf":  # so that a new class is a number too
            by_text = dict(zip(found, distinct.tolist(), strict=True)) | by_text
        labels = [by_text.get(text, text) for text in found]
        is_typed = classes.dtype.kind in "biuf" and not any(isinstance(x, str) for x in labels)
        return np.array(labels, None if is_typed else object)[codes], has_target

    def labelled_rows(
        self, table: pa.Table, any_class: bool = False
    ) -> tuple[pa.Table, np.ndarray, Mask]:
        """The rows that have a target, their y, and which they are."""
        if not self.targets:
            raise ValueError("the model does not know its target's column; name it with --target")
        y, has_target = self.target_of(table, self.targets, self.estimator, any_class)
        if not has_target.all():
            self.raw.remarks.append(
                f"set aside {np.count_nonzero(~has_target):,} row(s) without a target"
            )
        self.reader.move_to(np.flatnonzero(has_target))
        return table.filter(has_target), y, has_target
