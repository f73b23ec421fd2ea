"""From trained chains and tops to a model's blocks, and back to chains that can go on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from math import nan

import numpy as np

from ialcore.core import Effort, Report, Stage, Subnetwork
from ialcore.data.groups import Group
from ialcore.ial.deep import DeepTop
from ialcore.ial.ilia import Finished, Variant
from ialcore.ial.itid import Ensemble
from ialcore.model.blocks import BIAS, Block, Read, free_name, needed_by
from ialcore.model.records import Score, StageRecord
from ialcore.model.version import Version

LEFT_OUT = "left out"
NO_UNITS = Block("", (), np.empty((1, 0), np.float32))
NO_REPORT = Report(nan, nan, "", Effort(0.0, 0, 0), Effort(0.0, 0, 0))


def stage_record(
    names: Sequence[str], group: Group, grown: Sequence[Subnetwork], score: Score
) -> StageRecord:
    reports = [subnetwork.report for subnetwork in grown]
    efforts = [effort for report in reports for effort in (report.direct, report.pool)]
    seconds, epochs, candidates = map(sum, zip(*efforts, strict=True))
    return StageRecord(
        blocks=tuple(names),
        group=group.name,
        units=sum(subnetwork.n_units for subnetwork in grown),
        epochs=epochs,
        candidates=candidates,
        train_loss=sum(report.train_loss for report in reports) / len(reports),
        validation_loss=score.loss,
        validation_error=score.error,
        stop_reason=Counter(report.reason for report in reports).most_common(1)[0][0],
        seconds=seconds,
    )


def left_out(group: Group, before: Score) -> StageRecord:
    """The record of a group that got no stage, so that the chain's figures stay as they were."""
    return StageRecord((), group.name, 0, 0, 0, nan, before.loss, before.error, LEFT_OUT, 0.0)


def add_grown(
    blocks: dict[str, Block],
    name: str,
    grown: Subnetwork,
    direct: Sequence[Read],
    hidden: Sequence[Read],
) -> str:
    reads = (*direct, BIAS)
    if grown.n_units:
        units = Block(f"{name} units", (*hidden, BIAS), grown.hidden, grown.activation)
        blocks[units.name] = units
        reads = (*reads, units.name)
    blocks[name] = Block(name, reads, grown.output)
    return name


def entered_names(version: Version) -> list[str]:
    """The columns that have a stage, in their order."""
    pairs = zip(version.groups, version.stages, strict=False)
    return [
        version.schema.names[j] for group, stage in pairs if stage.blocks for j in group.columns
    ]


def with_stages(
    start: Version,
    ensemble: Ensemble,
    variant: Variant,
    groups: Sequence[Group],
    entered: Sequence[Group],
) -> Version:
    """With further `groups`, of which the chains have new stages for those that `entered`."""
    blocks = dict(start.blocks)
    first = sum(bool(stage.blocks) for stage in start.stages)
    seen = entered_names(start)
    stages = []
    for position, (group, score) in enumerate(zip(entered, ensemble.scores, strict=False), first):
        own = tuple([start.schema.names[j] for j in group.columns])
        seen += own
        hidden = [tuple(seen) if variant.reads_all else own]
        grown = [chain.stages[position].subnetwork for chain in ensemble.chains]
        names = []
        for member, subnetwork in enumerate(grown, 1):
            name = free_name(f"member {member} stage", blocks, position + 1)
            names.append(add_grown(blocks, name, subnetwork, [own], hidden))
        stages.append(stage_record(names, group, grown, score))
    version = replace(
        start, blocks=blocks, groups=(*start.groups, *entered), stages=(*start.stages, *stages)
    )
    has_entered = set(entered)
    return ended(version, [group for group in groups if group not in has_entered], variant)


def freeze(
    start: Version,
    finished: Finished,
    variant: Variant,
    groups: Sequence[Group],
    entered: Sequence[Group],
) -> Version:
    """The version that has learned `groups` after those of `start`, which in a fit has none."""
    version = with_stages(start, finished.ensemble, variant, groups, entered)
    blocks = dict(version.blocks)
    stages = [stage.blocks for stage in version.stages if stage.blocks]
    first = sum(bool(stage.blocks) for stage in start.stages)
    columns = tuple(entered_names(version)) if variant.chain else version.schema.names
    members = []
    for member in range(len(finished.nets)):
        outputs = tuple([names[member] for names in stages])
        name = free_name(f"member {member + 1} top", blocks)
        earlier_tops = start.members[member] if start.members else ()
        top = finished.tops[member] if variant.top else None
        if isinstance(top, DeepTop):
            blocks.update({block.name: block for block in top.blocks(name)})
            outputs = (name,)
        elif top and variant.top == "collapse":
            chain = Block(f"{name} chain", outputs, None, version.target.loss.activation)
            blocks[chain.name] = chain
            outputs = (add_grown(blocks, name, top, [columns, chain.name], []),)
        elif top:
            reads: list[Read] = [columns]
            for stage in outputs[first:]:
                reads += blocks[stage].reads[2:]  # its units, if it has any
            outputs = (*earlier_tops, add_grown(blocks, name, top, reads, reads))
        members.append(outputs)
    needed = needed_by([name for names in (*members, *stages) for name in names], blocks)
    return replace(version, blocks=needed, members=tuple(members), score=finished.score)


def ended(version: Version, rest: Sequence[Group], variant: Variant) -> Version:
    """With further groups, which come after the end of the ordering."""
    stages = version.stages
    if variant.chain:
        last = Score(stages[-1].validation_loss, stages[-1].validation_error) if stages else Score()
        stages += tuple(left_out(group, last) for group in rest)
    return replace(version, groups=(*version.groups, *rest), stages=stages)


def thaw(version: Version) -> list[tuple[Stage, ...]]:
    """Each member's stages, as a chain holds them."""
    members: list[list[Stage]] = [[] for _ in version.members]
    for group, record in zip(version.groups, version.stages, strict=False):
        if not record.blocks:
            continue
        inputs = tuple(group.inputs(version.schema))
        for stages, name in zip(members, record.blocks, strict=True):
            block = version.blocks[name]
            units = version.blocks[str(block.reads[2])] if len(block.reads) > 2 else NO_UNITS
            assert units.weights is not None and block.weights is not None
            subnetwork = Subnetwork(units.activation, units.weights, block.weights, NO_REPORT)
            stages.append(Stage(inputs, subnetwork, nan, nan))
    return list(map(tuple, members))
