"""Giving a trained deep top further inputs to read, at first with weights of zero."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ialcore.core import Stage
from ialcore.data.splitting import Indices
from ialcore.ial.curves import first_heights, stage_curves
from ialcore.ial.deep import Reading, layer_name
from ialcore.ial.screening import InputSorts
from ialcore.model.blocks import Block, Read, free_name, needed_by
from ialcore.model.version import Version


def read_by(version: Version, member: int) -> Reading:
    """What a member's deep top reads; without the knots."""
    plain: list[int] = []
    curved: list[int] = []
    for block in needed_by(version.members[member], version.answering).values():
        for read in block.reads:
            if isinstance(read, tuple):
                (plain if block.knots is None else curved).extend(version.schema.inputs_of(read))
    return Reading(tuple(plain), tuple(curved))


def of_known_columns(version: Version, inputs: Indices) -> list[Reading]:
    """Those of the inputs that belong to columns which each member reads, or no member could."""
    schema = version.schema
    owners = schema.codes["column"]
    inputs = inputs[InputSorts.of(schema).plain[inputs]]
    is_whole = [set(schema.inputs[j]) <= set(inputs.tolist()) for j in owners[inputs]]
    readings = []
    for member in range(len(version.members)):
        is_read = np.isin(owners[inputs], owners[read_by(version, member).inputs])
        readings.append(Reading(tuple(inputs[is_read | np.array(is_whole, bool)].tolist())))
    return readings


def widened(
    version: Version,
    readings: Sequence[Reading],
    values: int = 1,
    stages: Sequence[Sequence[Stage]] = (),
) -> tuple[Version, set[Read]]:
    """With whatever each member's first layer does not read yet; and these new reads.

    A new curve gives so many `values`, and starts from any of the member's `stages`.
    """
    blocks = dict(version.blocks)
    curves = {}
    fresh: set[Read] = set()
    for member, (wanted, (top,)) in enumerate(zip(readings, version.members, strict=False)):
        known = read_by(version, member)
        plain = tuple(np.setdiff1d(wanted.plain, known.plain).astype(int).tolist())
        is_new = ~np.isin(wanted.curved, known.curved)
        curved = tuple(np.compress(is_new, wanted.curved).tolist())
        reads: list[Read] = [plain] if plain else []
        if curved:
            knots = wanted.knots[is_new]
            learned = stage_curves(curved, knots, stages[member] if stages else ())
            heights = first_heights(learned, values, np.random.default_rng((member, *curved)))
            name = free_name(f"{top} curves", blocks, 2)
            curves[name] = Block(name, (curved,), heights.astype(np.float32), knots=knots)
            reads.append(name)
        if reads:
            layer = blocks[layer_name(top, 1)]
            weights = np.pad(
                np.asarray(layer.weights), ((0, len(plain) + values * len(curved)), (0, 0))
            )
            blocks[layer.name] = layer._replace(reads=(*layer.reads, *reads), weights=weights)
            fresh.update(reads)
    return replace(version, blocks=curves | blocks), fresh
