"""Carrying a version over to a revised schema and target, before it learns from them.

A new input gets weights of zero, and a lost one is held at its mean. Blocks that neither affects
are shared with the old version.
"""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

import numpy as np

from ialcore.data.folds import Folds
from ialcore.data.groups import Group
from ialcore.data.revising import NEW, Revision, output_map, output_origin
from ialcore.data.splitting import Indices
from ialcore.data.targets import Target
from ialcore.model.blocks import BIAS, Block, Read, Values
from ialcore.model.tracing import Trace
from ialcore.model.version import Version


def taken(values: Values, origin: Indices) -> Values:
    """The rows at `origin`, with zeros for NEW."""
    return np.where((origin == NEW)[:, None], np.float32(0), values[origin])


class Carrier:
    """`moves` has, for each read so far, what it has become and the origin of each of its units.

    The origin is None if the units are as they were.
    """

    def __init__(self, old: Version, revision: Revision, gone: Collection[str]) -> None:
        self.old = old
        self.schema, self.origin = revision
        self.gone = gone
        self.places = np.full(len(old.schema.codes), NEW)
        self.places[self.origin[self.origin != NEW]] = np.flatnonzero(self.origin != NEW)
        self.moves: dict[Read, tuple[Read, Indices | None]] = {BIAS: (BIAS, None)}
        self.widths: dict[Read, int] = {BIAS: 1}

    @cached_property
    def means(self) -> dict[Read, Values]:
        assert self.old.typical is not None
        values = Trace(self.old.blocks, self.old.schema, self.old.typical).values
        return {read: own.mean(axis=0) for read, own in values.items()}

    def note(self, read: Read, moved: Read, origin: Indices, width: int) -> None:
        is_same = origin.tolist() == list(range(width))
        self.moves[read] = moved, None if is_same else origin
        self.widths[read] = width

    def move_inputs(self, read: tuple[str, ...] | tuple[int, ...]) -> None:
        inputs = self.old.schema.inputs_of(read)
        if isinstance(read[0], str):
            names = tuple([str(name) for name in read if name not in self.gone])
            rows = {own: row for row, own in enumerate(inputs)}
            origin = [rows.get(own, NEW) for own in self.origin[self.schema.inputs_of(names)]]
            self.note(read, names, np.array(origin, np.intp), len(inputs))
        else:
            kept = np.flatnonzero(self.places[inputs] != NEW)
            self.note(read, tuple(self.places[inputs][kept].tolist()), kept, len(inputs))

    def remove(self, block: Block) -> None:
        assert block.weights is not None
        self.note(block.name, (), np.empty(0, np.intp), block.weights.shape[1])

    def curves(self, block: Block) -> Block | None:
        assert block.weights is not None and block.knots is not None
        inputs, kept = self.moves[block.reads[0]]
        kept = np.arange(len(block.knots)) if kept is None else kept
        values = block.weights.shape[1] // block.knots.shape[1]
        units = (values * kept[:, None] + np.arange(values)).ravel()
        self.note(block.name, block.name if inputs else (), units, values * len(block.knots))
        if inputs == block.reads[0] and len(kept) == len(block.knots):
            return block
        moved = block._replace(
            reads=(inputs,), weights=block.weights[kept], knots=block.knots[kept]
        )
        return moved if inputs else None

    def weighted_sum(self, block: Block) -> Block:
        assert block.weights is not None
        self.moves[block.name] = block.name, None
        self.widths[block.name] = block.weights.shape[1]
        reads = tuple([self.moves[read][0] for read in block.reads if self.moves[read][0]])
        if all(self.moves[read][1] is None for read in block.reads):
            return block if reads == block.reads else block._replace(reads=reads)
        edges = np.cumsum([self.widths[read] for read in block.reads])
        parts = np.split(block.weights.copy(), edges[:-1])
        bias = parts[block.reads.index(BIAS)]
        for k, read in enumerate(block.reads):
            if (origin := self.moves[read][1]) is not None:
                if len(lost := np.setdiff1d(np.arange(len(parts[k])), origin)):
                    bias += self.means[read][lost] @ parts[k][lost]
                parts[k] = taken(parts[k], origin)
        return block._replace(reads=reads, weights=np.vstack(parts))

    def blocks(self, removed: Collection[str], target: Target) -> dict[str, Block]:
        blocks = {}
        for name, block in self.old.blocks.items():
            for read in block.reads:
                if isinstance(read, tuple) and read not in self.moves:
                    self.move_inputs(read)
            if name in removed:
                self.remove(block)
            elif block.weights is None:  # the chain's outputs
                origin = output_origin(self.old.target, target)
                self.note(name, name, origin, len(self.old.target.codes))
                stages = tuple([stage for stage in block.reads if stage not in removed])
                blocks[name] = Block(name, stages, None, target.loss.activation)
            elif block.knots is None:
                blocks[name] = self.weighted_sum(block)
            elif moved := self.curves(block):
                blocks[name] = moved
        return blocks

    def with_constant(self, stage: Block, removed: list[str]) -> Block:
        """A stage that also gives what the removed ones gave on average."""
        assert stage.weights is not None
        weights = stage.weights.copy()
        bias = len(self.schema.inputs_of(stage.reads[0]))
        weights[bias] += sum(self.means[name] for name in removed)
        return stage._replace(weights=weights)


def carried_folds(old: Version, revision: Revision) -> Folds | None:
    """Without a column of their hash, they find only row groups again."""
    if old.folds is None:
        return None
    schema, origin = revision
    names = old.schema.names
    n_columns = sum(name in schema.positions for name in names[: old.folds.n_columns])
    skipped = {schema.positions.get(names[j], n_columns) for j in old.folds.skipped}
    skipped |= {j for j in schema.read if origin[schema.inputs[j].start] == NEW}
    within = tuple(sorted(j for j in skipped if j < n_columns))
    if len(within) == n_columns:
        return None
    return old.folds._replace(n_columns=n_columns, skipped=within)


def carried(
    old: Version, revision: Revision, target: Target, renewed: Collection[str] = ()
) -> Version:
    """A group leaves with its last column. The `renewed` columns leave too, to enter again."""
    schema = revision.schema
    gone = {name for name in old.schema.names if name not in schema.positions} | set(renewed)
    carrier = Carrier(old, revision, gone)
    groups = []
    for name, columns in old.groups:
        names = [old.schema.names[j] for j in columns]
        groups.append(Group(name, tuple([schema.positions[n] for n in names if n not in gone])))
    records = list(zip(groups, old.stages, strict=False))
    stages = [stage for group, stage in records if group.columns]
    left = [stage.blocks for group, stage in records if stage.blocks and not group.columns]
    removed = {name for names in left for name in names}
    removed |= {str(units) for name in removed for units in old.blocks[name].reads[2:]}

    blocks = carrier.blocks(removed, target)
    entered = [stage.blocks for stage in stages if stage.blocks]
    for member, name in enumerate(entered[0] if entered and left else ()):
        blocks[name] = carrier.with_constant(blocks[name], [names[member] for names in left])
    members = tuple([tuple([name for name in own if name in blocks]) for own in old.members])
    damping = old.damping
    if len(target.codes) != len(old.target.codes):
        mapping = output_map(old.target, target)
        for name in {name for names in (*members, *entered) for name in names}:
            weights = np.asarray(blocks[name].weights) @ mapping
            blocks[name] = blocks[name]._replace(weights=weights.astype(np.float32))
        centre = np.broadcast_to(damping.centre, len(mapping)) @ mapping
        damping = damping._replace(centre=tuple(centre.tolist()))
    assert old.typical is not None
    return replace(
        old,
        schema=schema,
        target=target,
        blocks=blocks,
        members=members,
        groups=tuple([group for group in groups if group.columns]),
        stages=tuple(stages),
        typical=taken(old.typical.T, revision.origin).T,
        folds=carried_folds(old, revision),
        damping=damping,
        earlier=None,
        reads_blanks=False,
    )
