"""A trained model: an immutable value that predicts, and can give back its earlier versions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ialcore.core import Network, Table
from ialcore.core.columns import Columns
from ialcore.data.encoding import Numbers
from ialcore.data.folds import Folds
from ialcore.data.frames import Frame
from ialcore.data.groups import Group
from ialcore.data.headers import Header
from ialcore.data.kinds import Kind
from ialcore.data.losses import Net
from ialcore.data.schema import Schema, lacking
from ialcore.data.targets import Target
from ialcore.model.blocks import Blocks, needed_by, wire
from ialcore.model.history import Addition, StageRecord, Step, Version
from ialcore.model.recipe import Recipe

CHUNK_CELLS = 2**17  # of inputs at a time, which stay in the cache
SPARSE_CELLS = 2**22  # that are made dense at a time


class Method(NamedTuple):
    """How an IAL model learns, which its later steps keep to. `folds` is None if the caller chose
    the validation rows. `n_rows` and `grouped` describe the fit's rows.
    """

    variant: str
    recipe: Recipe
    seed: int
    folds: Folds | None
    n_rows: int
    grouped: bool

    def fits_rows(self, frame: Frame, groups: object) -> bool:
        """Whether the caller's splitter can be asked again, for what may be the same rows."""
        return frame.n_rows == self.n_rows and self.grouped == (groups is not None)


@dataclass(frozen=True, eq=False)
class Model:
    """An ensemble of one or more members. `blocks` holds those of all versions, each once."""

    schema: Schema
    target: Target
    blocks: Blocks
    history: tuple[Step, ...]
    method: Method | None = None

    def __getstate__(self) -> dict[str, object]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def header(self) -> Header:
        return self.schema.header

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return self.schema.kinds

    @cached_property
    def versions(self) -> tuple[Version, ...]:
        return tuple([step.version for step in self.history if step.version])

    @cached_property
    def additions(self) -> tuple[Addition, ...]:
        return tuple([step.addition for step in self.history if step.addition])

    @property
    def groups(self) -> list[Group]:
        return [group for version in self.versions for group in version.groups]

    @property
    def stages(self) -> list[StageRecord]:
        return [stage for version in self.versions for stage in version.stages]

    @property
    def has_top(self) -> bool:
        """Whether it answers with more than the sum of its stages."""
        of_chain = tuple(stage.blocks[0] for stage in self.stages if stage.blocks)
        return self.versions[-1].members[0] != of_chain

    def as_of(self, number: int) -> "Model":
        """The model as it was when this version, counted from 0, was its last."""
        last = [k for k, step in enumerate(self.history) if step.version][number]
        versions = self.versions[: number + 1]
        names = [name for version in versions for member in version.members for name in member]
        names += [name for version in versions for stage in version.stages for name in stage.blocks]
        schema = self.schema.head(versions[-1].n_columns)
        blocks = needed_by(names, self.blocks)
        return replace(self, schema=schema, blocks=blocks, history=self.history[: last + 1])

    @cached_property
    def earlier(self) -> "Model":
        return self.as_of(len(self.versions) - 2)

    def network_of(self, outputs: Sequence[str]) -> Network:
        return wire(outputs, self.blocks, self.schema)

    @cached_property
    def network(self) -> Network:
        """Its output is the sum of the members' net inputs."""
        return self.network_of(list(chain(*self.versions[-1].members)))

    def mean(self, total: Table) -> Net:
        net = total.unpack()
        members = len(self.versions[-1].members)
        if members > 1:
            net /= members
        return net

    def run(self, columns: Columns, rows: np.ndarray | None = None) -> Net:
        """The last version's net input, for all rows or the given ones."""
        size = max(1024, CHUNK_CELLS // len(self.schema.codes))
        if columns.n_rows <= size:
            return self.mean(self.network.run(self.schema.encode(columns, rows)))
        rows = np.arange(columns.n_rows) if rows is None else rows
        chunks = (
            self.schema.encode(columns, rows[k : k + size]) for k in range(0, len(rows), size)
        )
        return np.concatenate([self.mean(self.network.run(chunk)) for chunk in chunks])

    def net(self, frame: Frame) -> Net:
        """The members' mean net input. A row is answered by the last version it has data for."""
        if type(frame.cells) is not np.ndarray and sparse.issparse(frame.cells):
            size = SPARSE_CELLS // len(self.schema.read) + 1
            chunks = (frame.rows(slice(k, k + size)) for k in range(0, frame.n_rows, size))
            return np.concatenate([self.net_of(self.schema.convert(chunk)) for chunk in chunks])
        return self.net_of(self.schema.convert(frame))

    def net_of(self, numbers: Numbers) -> Net:
        columns = Columns(numbers)
        model = self
        net = self.run(columns)
        while len(model.versions) > 1:
            rows = np.flatnonzero(lacking(self.kinds, numbers, model.versions[-2].n_columns))
            if not len(rows):
                break
            model = model.earlier
            net[rows] = model.run(columns, rows)
        return net

    def staged_nets(self, frame: Frame) -> Iterator[Net]:
        """The chain's net input after each stage, then the top's."""
        table = self.schema.encode(Columns(self.schema.convert(frame)))
        total = Table(table.n_rows, len(self.target.codes))
        for stage in self.stages if self.has_top else self.stages[:-1]:
            if stage.blocks:
                total = self.network_of(stage.blocks).run(table, total)
            yield self.mean(total)
        yield self.net(frame)
