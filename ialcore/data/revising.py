"""A schema and a target that grow with later rows: new levels, first gaps and new classes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ialcore._utils.messages import listed
from ialcore.core.columns import CODE, KINDS, Columns
from ialcore.data.cells import Cells, Mask
from ialcore.data.encoding import (
    LEVEL_VALUE,
    LEVELS,
    Numbers,
    checked_summary,
    column_of,
    input_codes,
)
from ialcore.data.frames import Frame
from ialcore.data.headers import Header
from ialcore.data.kinds import Category, Kind
from ialcore.data.levels import FIRST_MEAN, MOST_MEANS, with_levels
from ialcore.data.losses import Floats
from ialcore.data.schema import Schema
from ialcore.data.splitting import Indices
from ialcore.data.targets import ClassTarget, NumberTarget, Target, find_target
from ialcore.data.tasks import find_classes

NEW = -1  # the origin of an input or output that the version before lacks


class Revision(NamedTuple):
    """A schema, and for each of its inputs the position that it had before, or NEW."""

    schema: Schema
    origin: Indices

    @classmethod
    def unchanged(cls, schema: Schema) -> "Revision":
        return cls(schema, np.arange(len(schema.codes)))

    @classmethod
    def new(cls, schema: Schema) -> "Revision":
        return cls(schema, np.full(len(schema.codes), NEW))

    def select(self, columns: Sequence[int]) -> "Revision":
        return Revision(self.schema.select(columns), self.origin[self.schema.inputs_at(columns)])

    def of_kind(self, kind: Kind) -> "Revision":
        """Of one column, with the same inputs."""
        return self._replace(schema=replace(self.schema, kinds=(kind,)))

    def merged(self, parts: Sequence["Revision"], header: Header) -> "Revision":
        """The columns of `header`, each from the last part that has it, or else its own."""
        if not parts and header == self.schema.header:
            return self
        names = tuple([name for part in (self, *parts) for name in part.schema.names])
        every = self.schema.joined([part.schema for part in parts], Header(names))
        origin = np.concatenate([part.origin for part in (self, *parts)])
        chosen = Revision(every, origin).select([every.positions[name] for name in header.names])
        return chosen._replace(schema=replace(chosen.schema, header=header))


def of_new_columns(schema: Schema, origin: Indices) -> Mask:
    """The inputs of the columns that have no old one."""
    owners = schema.codes["column"]
    return ~np.isin(owners, owners[origin != NEW])


def revised_target(target: Target, y: np.ndarray, outputs: str) -> Target:
    """With any new classes in their sorted places, or without a floor that y has broken."""
    if isinstance(target, NumberTarget):
        is_negative = target.numbers(y).min(axis=0)[target.codes["column"]] < 0
        floors = tuple(k for k in target.never_negative if not is_negative[k])
        return target if floors == target.never_negative else replace(target, never_negative=floors)
    if type(target) is not ClassTarget or y.ndim > 1:
        return target
    new = pd.unique(y[target.positions(y) < 0])
    if not len(new):
        return target
    if isinstance(new[0], str) != isinstance(target.classes[0], str):
        known = listed(target.classes.tolist(), 3)
        raise ValueError(f"y holds {listed(new.tolist(), 3)}, but the classes are {known}")
    is_alike = new.dtype.kind == target.classes.dtype.kind
    labels = np.concatenate([target.classes, new], dtype=None if is_alike else object)
    return find_target(find_classes(labels), True, outputs)


def output_origin(old: Target, new: Target) -> Indices:
    """For each output, the old one of the same class, or NEW."""
    if not isinstance(old, ClassTarget) or not isinstance(new, ClassTarget) or old is new:
        return np.arange(len(new.codes))
    origin = np.full(len(new.codes), NEW)
    origin[new.positions(old.classes)[old.codes["offset"].astype(int)]] = range(len(old.codes))
    return origin


def output_map(old: Target, new: Target) -> Floats:
    """[old outputs, outputs], from net inputs to net inputs. A new class gets the classes' mean."""
    matrix = 1.0 * (np.arange(len(old.codes))[:, None] == output_origin(old, new))
    if isinstance(old, ClassTarget) and isinstance(new, ClassTarget) and old is not new:
        matrix[:, old.positions(new.classes) < 0] = 1 / len(old.classes)
    return matrix


def with_more_lookups(own: Revision, kind: Category, means: Indices) -> Revision:
    """Of one large category; `means` has the origin of each of its means."""
    schema = own.schema
    kept = schema.table_of(0)
    kept = with_levels(schema.codes, kept, len(kind.levels) + 2 - kept.shape[1])
    rows = np.append(np.arange(FIRST_MEAN), means + FIRST_MEAN)
    is_new = np.append(np.zeros(FIRST_MEAN, bool), (means == NEW) | (means >= MOST_MEANS))
    rows[is_new] = FIRST_MEAN
    codes, kept = schema.codes[rows], kept[rows]
    codes["offset"][is_new] = kept[is_new] = 0
    codes["fill"] = len(kind.levels)
    codes["shift"] = np.arange(len(codes)) * kept.shape[1]
    schema = replace(schema, kinds=(kind,), codes=codes, lookups=kept.ravel())
    return Revision(schema, np.where(is_new, NEW, own.origin[rows]))


def with_more_codes(own: Revision, levels: Sequence[int], has_gaps: bool, value: float) -> Revision:
    """Of one column: with inputs for these levels, and a flag for its first gaps."""
    runs = [(0, KINDS["equals"], level, value, 0, 0, 0, 0) for level in levels]
    if has_gaps:
        runs.append((0, KINDS["missing"], 0, value, 0, 0, 0, 0))
    codes = np.concatenate([own.schema.codes, np.array(runs, CODE)])
    return Revision(
        replace(own.schema, codes=codes), np.append(own.origin, np.full(len(runs), NEW))
    )


def extended_kinds(schema: Schema, frame: Frame, numbers: Numbers) -> Mapping[int, Category]:
    """The categories that have new levels. Their `numbers` are brought up to date."""
    kinds = {}
    for j in schema.used:
        old = schema.kinds[j]
        if (
            isinstance(old, Category)
            and old.levels
            and np.count_nonzero(is_new := numbers[j] < 0) > 1
        ):
            column, name = frame.column(j), schema.names[j]
            kind = old.extended(Cells(column[is_new], name, old.style))
            if len(kind.levels) > len(old.levels):
                kinds[j], numbers[j] = kind, kind.convert(Cells(column, name, old.style))
    return kinds


def revised(
    schema: Schema, frame: Frame, scaling: str, outputs: Indices | None = None
) -> tuple[Revision, Numbers]:
    """With inputs for all that is new in the frame, and the frame's numbers.

    `outputs` has the origin of the target's outputs, if there are new classes.
    """
    whole = Revision.unchanged(schema)
    numbers = schema.convert(frame)
    kinds = extended_kinds(schema, frame, numbers)
    used = (
        numbers
        if len(schema.used) == len(schema.kinds)
        else [column_of(numbers, j) for j in schema.used]
    )
    if not len(schema.used):
        return whole, numbers
    summary = checked_summary(Columns(used).summarise(), schema.header.select(schema.used).names)
    codes = schema.codes
    flagged = set(codes["column"][codes["kind"] == KINDS["missing"]].tolist())
    varying = set(
        codes["column"][(codes["scale"] != 0) & (codes["kind"] != KINDS["missing"])].tolist()
    )
    parts = []
    for j, figures in zip(schema.used, summary.T, strict=True):
        count, least, most, _, _ = figures
        kind = kinds.get(j, schema.kinds[j])
        has_first_gaps = count < frame.n_rows and j not in flagged
        if isinstance(kind, Category) and j in schema.looked_up:
            means = np.arange(len(schema.inputs[j]) - FIRST_MEAN) if outputs is None else outputs
            if j in kinds or outputs is not None:
                parts.append(with_more_lookups(whole.select([j]), kind, means[:MOST_MEANS]))
        elif j not in varying and least < most:  # it was constant, so it has no scale yet
            own, two_valued = input_codes(
                [kind], [column_of(numbers, j)], figures[:, None], scaling
            )
            parts.append(Revision.new(Schema(schema.header.select([j]), (kind,), own, two_valued)))
        elif j in kinds or has_first_gaps:
            column, old, levels = whole.select([j]).of_kind(kind), schema.kinds[j], range(0)
            if j in kinds and isinstance(old, Category):  # the commonest new levels come first
                levels = range(len(old.levels), len(kinds[j].levels))[:LEVELS]
            parts.append(with_more_codes(column, levels, has_first_gaps, LEVEL_VALUE[scaling]))
    return whole.merged(parts, schema.header), numbers
