"""A version: a model as one step left it. It is an immutable value, and it predicts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ialcore.core import Network, Table
from ialcore.core.columns import Columns
from ialcore.data.cells import Mask
from ialcore.data.encoding import Numbers, some_numbers
from ialcore.data.folds import Folds
from ialcore.data.frames import Frame
from ialcore.data.groups import Group
from ialcore.data.losses import Net
from ialcore.data.schema import Schema, lacking
from ialcore.data.targets import Target
from ialcore.model.blocks import Blocks, Values, needed_by, wire
from ialcore.model.records import Score, StageRecord

CHUNK_CELLS = 2**17  # of inputs at a time, which stay in the cache
SPARSE_CELLS = 2**22  # that are made dense at a time


class Damping(NamedTuple):
    """Draws a net input towards a `centre`, since later rows differ from the ones that it fits."""

    factor: float = 1.0
    centre: tuple[float, ...] = (0.0,)

    @property
    def offset(self) -> Values:
        return (1 - self.factor) * np.array(self.centre, np.float32)

    def of(self, net: Net) -> Net:
        return net if self.factor == 1 else self.factor * net + self.offset


@dataclass(frozen=True, eq=False)
class Version:
    """An ensemble of one or more members. Versions share the blocks that did not change.

    members : for each, the blocks whose sum is its net input
    groups : in the order in which they entered; `stages` has a record for each, if there is a chain
    typical : [rows, inputs], made up to resemble the training rows
    folds : None if the caller chose the validation rows
    n_rows, last_time : how many rows it has learned from, and the latest of their times, if known
    earlier : it answers for a table without the columns that were added since, and for rows that
        lack them all, unless this version `reads_blanks`
    """

    schema: Schema
    target: Target
    blocks: Blocks = field(default_factory=dict)
    members: tuple[tuple[str, ...], ...] = ()
    score: Score = Score()
    groups: tuple[Group, ...] = ()
    stages: tuple[StageRecord, ...] = ()
    typical: Values | None = None
    folds: Folds | None = None
    n_rows: int = 0
    last_time: float | None = None
    damping: Damping = Damping()
    earlier: "Version | None" = None
    reads_blanks: bool = False

    def __getstate__(self) -> dict[str, object]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @property
    def has_top(self) -> bool:
        """Whether it answers with more than the sum of its stages."""
        return self.members[0] != tuple(stage.blocks[0] for stage in self.stages if stage.blocks)

    @cached_property
    def outputs(self) -> list[str]:
        return list(chain(*self.members))

    @cached_property
    def answering(self) -> Blocks:
        """The blocks that a prediction runs."""
        return needed_by(self.outputs, self.blocks)

    def lineage(self) -> Iterator["Version"]:
        """Itself, its `earlier` version, and so on."""
        version: Version | None = self
        while version:
            yield version
            version = version.earlier

    def places_of(self, other: "Version") -> list[int]:
        """Where the columns of a version in its lineage lie among its own."""
        return [self.schema.positions[name] for name in other.schema.names]

    @cached_property
    def added(self) -> list[int]:
        """The columns without which a row goes to the earlier version."""
        if self.earlier is None or self.reads_blanks:
            return []
        known = {self.earlier.schema.names[j] for j in self.earlier.schema.used}
        return [j for j in self.schema.used if self.schema.names[j] not in known]

    def passed_on(self, numbers: Numbers) -> tuple[Mask, Numbers] | None:
        """Any rows that the earlier version answers, and their numbers for it."""
        if self.earlier and self.added and (rows := lacking(numbers, self.added)).any():
            return rows, some_numbers(numbers, rows, self.places_of(self.earlier))
        return None

    def network_of(self, outputs: Sequence[str]) -> Network:
        return wire(outputs, self.blocks, self.schema)

    @cached_property
    def network(self) -> Network:
        """Its output is the sum of the members' net inputs."""
        return self.network_of(self.outputs)

    @cached_property
    def member_networks(self) -> list[Network]:
        return list(map(self.network_of, self.members))

    @cached_property
    def inputs_read(self) -> set[int]:
        reads = {read for block in self.answering.values() for read in block.reads}
        return {i for read in reads if isinstance(read, tuple) for i in self.schema.inputs_of(read)}

    @cached_property
    def columns_read(self) -> list[int]:
        return np.unique(self.schema.codes["column"][sorted(self.inputs_read)]).tolist()

    def mean(self, total: Table) -> Net:
        net = total.unpack()
        if len(self.members) > 1:
            net /= len(self.members)
        return self.damping.of(net)

    @property
    def share(self) -> float:
        """Of each output block in the net input, which is their sum and the damping's offset."""
        return self.damping.factor / len(self.members)

    def run_encoded(self, inputs: Table | Values) -> Net:
        return self.mean(self.network.run(inputs))

    def run(self, columns: Columns) -> Net:
        """This version's own net input for every row."""
        size = max(1024, CHUNK_CELLS // len(self.schema.codes))
        if columns.n_rows <= size:
            return self.run_encoded(self.schema.encode(columns))
        rows = np.arange(columns.n_rows)
        chunks = (
            self.schema.encode(columns, rows[k : k + size]) for k in range(0, len(rows), size)
        )
        return np.concatenate([self.run_encoded(chunk) for chunk in chunks])

    def net(self, frame: Frame) -> Net:
        """The members' mean net input."""
        if type(frame.cells) is not np.ndarray and sparse.issparse(frame.cells):
            size = SPARSE_CELLS // len(self.schema.read) + 1
            chunks = (frame.rows(slice(k, k + size)) for k in range(0, frame.n_rows, size))
            return np.concatenate([self.net_of(self.schema.convert(chunk)) for chunk in chunks])
        return self.net_of(self.schema.convert(frame))

    def net_of(self, numbers: Numbers) -> Net:
        net = self.run(Columns(numbers))
        if self.earlier and (passed := self.passed_on(numbers)):
            net[passed[0]] = self.earlier.net_of(passed[1])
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
