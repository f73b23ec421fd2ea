"""An offer of new columns: which rows teach about them, and the schema that has them."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ialcore.data.encoding import Numbers, column_of
from ialcore.data.examples import Examples
from ialcore.data.frames import Frame
from ialcore.data.gaps import collected
from ialcore.data.headers import Header
from ialcore.data.kinds import EMPTY, Category
from ialcore.data.levels import statistics_for
from ialcore.data.revising import Revision, revised
from ialcore.data.schema import Schema, TypedColumns, lacking
from ialcore.data.timeline import sequence
from ialcore.ial.fitting import FitOptions
from ialcore.ial.lessons import Lesson
from ialcore.model.history import Method
from ialcore.model.version import Version


def columns_to_learn(schema: Schema, frame: Frame) -> list[int]:
    """Of a frame that has the schema's columns first: the others, and any that have filled."""
    empty = [j for j, kind in enumerate(schema.kinds) if kind.set_aside == EMPTY]
    kinds = TypedColumns.of(frame.select(empty)).kinds if empty else ()
    filled = [j for j, kind in zip(empty, kinds, strict=True) if kind.set_aside != EMPTY]
    return [*filled, *range(len(schema.kinds), frame.n_columns)]


def side_by_side(old: Numbers, further: Numbers, n_old: int, new: Sequence[int]) -> Numbers:
    columns = {j: column_of(old, j) for j in range(n_old)}
    columns |= {j: column_of(further, k) for k, j in enumerate(new)}
    return [columns[j] for j in range(len(columns))]


class Offer(NamedTuple):
    """Rows with a version's columns and then any further ones.

    `new` lists the columns to learn: the further ones, and any that were empty before.
    """

    examples: Examples
    validation: Examples | None
    new: list[int]

    @property
    def header(self) -> Header:
        return self.examples.frame.header

    def of_columns(self, old: Version, names: Collection[str]) -> "Offer":
        """With just these of the new columns."""
        new = [j for j in self.new if self.header.names[j] in names]
        kept = sorted({*range(len(old.schema.kinds)), *new})
        validation = self.validation and self.validation.select(kept)
        return Offer(self.examples.select(kept), validation, np.searchsorted(kept, new).tolist())

    def read(
        self, old: Version, method: Method, options: FitOptions
    ) -> tuple[Lesson, TypedColumns]:
        """The rows that teach about the new columns, and those columns in these rows."""
        examples, validation, new = self
        recipe = method.recipe
        columns = TypedColumns.of(examples.frame.select(new))
        if all(kind.set_aside == EMPTY for kind in columns.kinds):
            raise ValueError("the new columns are empty in every row")
        # A gap may mean that the earlier version answers, so it cannot stand for a level.
        kinds = [replace(k, gap=None) if isinstance(k, Category) else k for k in columns.kinds]
        rows = collected(columns, sequence(examples))
        columns = columns._replace(kinds=tuple(kinds)).only(rows)
        examples = examples.only(rows)
        statistics = statistics_for(old.target, recipe.one_hot)
        schema = columns.schema(recipe.scaling, statistics, examples.y)
        if validation and not lacking(columns.numbers, schema.used).any():
            is_blank = lacking(schema.convert(validation.frame.select(new)), schema.used)
            if is_blank.all():
                raise ValueError("the new columns are empty in every row of X_val")
            validation = validation.only(~is_blank)

        n_old = len(old.schema.kinds)
        revision, numbers = revised(old.schema, examples.frame.select(range(n_old)), recipe.scaling)
        revision = revision.merged([Revision.new(schema)], self.header)
        numbers = side_by_side(numbers, columns.numbers, n_old, new)
        renewed = [self.header.names[j] for j in new if j < n_old]
        tables = examples, validation
        lesson = Lesson.of(old, revision, old.target, tables, numbers, method, options, renewed)
        return lesson, columns
