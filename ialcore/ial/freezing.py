"""From trained chains and tops to a model's blocks, and back to chains that can go on."""

from collections import Counter
from collections.abc import Sequence
from math import nan

import numpy as np

from ialcore.core import Effort, Report, Stage, Subnetwork
from ialcore.data.groups import Group
from ialcore.ial.deep import DeepTop
from ialcore.ial.ilia import Finished, Learner, Variant
from ialcore.model.blocks import BIAS, Block, Read
from ialcore.model.history import Score, StageRecord, Version
from ialcore.model.inspection import marginals
from ialcore.model.versions import Model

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
    return StageRecord((), group.name, 0, 0, 0, nan, *before, LEFT_OUT, 0.0)


def freeze(
    finished: Finished,
    learner: Learner,
    groups: Sequence[Group],
    entered: Sequence[Group],
    earlier: Model | None = None,
) -> tuple[dict[str, Block], Version]:
    """All blocks, and the version that has learned `groups` on top of any `earlier` model.

    Of the groups, the chain has stages for those that `entered`.
    """
    variant = learner.variant
    schema = learner.packed.schema
    blocks = dict(earlier.blocks) if earlier else {}
    old = list(zip(earlier.groups, earlier.stages, strict=False)) if earlier else []
    stages = [record for _, record in old if record.blocks]
    chains = finished.ensemble.chains
    first = len(stages)

    def add(name: str, grown: Subnetwork, direct: Sequence[Read], hidden: Sequence[Read]) -> str:
        reads = (*direct, BIAS)
        if grown.n_units:
            units = Block(f"{name} units", (*hidden, BIAS), grown.hidden, grown.activation)
            blocks[units.name] = units
            reads = (*reads, units.name)
        blocks[name] = Block(name, reads, grown.output)
        return name

    seen = [schema.names[j] for group, record in old if record.blocks for j in group.columns]
    for group, score in zip(entered, finished.ensemble.scores, strict=False):  # batch has no stages
        own = tuple([schema.names[j] for j in group.columns])
        seen += own
        hidden = [tuple(seen) if variant.reads_all else own]
        grown = [chain.stages[len(stages)].subnetwork for chain in chains]
        names = [
            add(f"member {member + 1} stage {len(stages) + 1}", subnetwork, [own], hidden)
            for member, subnetwork in enumerate(grown)
        ]
        stages.append(stage_record(names, group, grown, score))

    members = []
    columns = tuple(seen) if variant.chain else schema.names
    for member in range(len(chains)):
        outputs = tuple([stage.blocks[member] for stage in stages])
        name = f"member {member + 1} top {len(earlier.versions) + 1 if earlier else 1}"
        earlier_tops = earlier.versions[-1].members[member] if earlier else ()
        top = finished.tops[member] if variant.top else None
        if isinstance(top, DeepTop):
            blocks.update({block.name: block for block in top.blocks(name)})
            outputs = (*earlier_tops, name)
        elif top and variant.top == "collapse":
            chain = Block(f"{name} chain", outputs, None, learner.target.loss.activation)
            blocks[chain.name] = chain
            outputs = (add(name, top, [columns, chain.name], []),)
        elif top:
            reads: list[Read] = [columns]
            for stage in outputs[first:]:
                reads += blocks[stage].reads[2:]  # its units, if it has any
            outputs = (*earlier_tops, add(name, top, reads, reads))
        members.append(outputs)

    n_old = len(earlier.kinds) if earlier else 0
    version = Version(
        n_columns=len(schema.kinds),
        members=tuple(members),
        score=finished.score,
        groups=tuple(entered),
        stages=tuple(stages[first:]),
        marginals=marginals(learner.packed, n_old),
    )
    has_entered = set(entered)
    return blocks, ended(version, [group for group in groups if group not in has_entered], variant)


def ended(version: Version, rest: Sequence[Group], variant: Variant) -> Version:
    """With further groups, which come after the end of the ordering."""
    stages = version.stages
    if variant.chain:
        last = Score(stages[-1].validation_loss, stages[-1].validation_error) if stages else Score()
        stages += tuple(left_out(group, last) for group in rest)
    return version._replace(groups=(*version.groups, *rest), stages=stages)


def thaw(model: Model) -> list[tuple[Stage, ...]]:
    """Each member's stages, as a chain holds them."""
    members: list[list[Stage]] = [[] for _ in model.versions[-1].members]
    for group, record in zip(model.groups, model.stages, strict=False):
        if not record.blocks:
            continue
        inputs = tuple(group.inputs(model.schema))
        for stages, name in zip(members, record.blocks, strict=True):
            block = model.blocks[name]
            units = model.blocks[str(block.reads[2])] if len(block.reads) > 2 else NO_UNITS
            assert units.weights is not None and block.weights is not None
            subnetwork = Subnetwork(units.activation, units.weights, block.weights, NO_REPORT)
            stages.append(Stage(inputs, subnetwork, nan, nan))
    return list(map(tuple, members))
