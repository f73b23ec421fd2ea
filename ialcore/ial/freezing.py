"""From trained chains and tops to a model's blocks, and back to chains that can go on."""

from collections import Counter
from collections.abc import Sequence
from math import nan

import numpy as np

from ialcore.core import Effort, Report, Stage, Subnetwork
from ialcore.data.groups import Group
from ialcore.data.schema import Schema
from ialcore.data.targets import Target
from ialcore.ial.ilia import Finished, Variant
from ialcore.model.blocks import BIAS, Block, Read
from ialcore.model.history import Score, StageRecord, Version
from ialcore.model.versions import Model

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


def freeze(
    finished: Finished,
    variant: Variant,
    groups: Sequence[Group],
    schema: Schema,
    target: Target,
    earlier: Model | None = None,
) -> tuple[dict[str, Block], Version]:
    """All blocks, and the version that has learned `groups` on top of any `earlier` model."""
    blocks = dict(earlier.blocks) if earlier else {}
    old_groups, stages = (earlier.groups, earlier.stages) if earlier else ([], [])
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

    seen = [schema.names[j] for group in old_groups for j in group.columns]
    for group, score in zip(groups, finished.ensemble.scores, strict=False):  # batch has no stages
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
        if variant.top == "collapse":
            chain = Block(f"{name} chain", outputs, None, target.loss.activation)
            blocks[chain.name] = chain
            outputs = (add(name, finished.tops[member], [columns, chain.name], []),)
        elif variant.top == "grow":
            reads: list[Read] = [columns]
            for stage in outputs[first:]:
                reads += blocks[stage].reads[2:]  # its units, if it has any
            outputs = earlier.versions[-1].members[member] if earlier else ()
            outputs += (add(name, finished.tops[member], reads, reads),)
        members.append(outputs)
    new_stages = tuple(stages[first:])
    return blocks, Version(
        len(schema.kinds), tuple(members), finished.score, (*groups,), new_stages
    )


def thaw(model: Model) -> list[tuple[Stage, ...]]:
    """Each member's stages, as a chain holds them."""
    members: list[list[Stage]] = [[] for _ in model.versions[-1].members]
    for group, record in zip(model.groups, model.stages, strict=False):
        inputs = tuple(group.inputs(model.schema))
        for stages, name in zip(members, record.blocks, strict=True):
            block = model.blocks[name]
            units = model.blocks[str(block.reads[2])] if len(block.reads) > 2 else NO_UNITS
            assert units.weights is not None and block.weights is not None
            subnetwork = Subnetwork(units.activation, units.weights, block.weights, NO_REPORT)
            stages.append(Stage(inputs, subnetwork, nan, nan))
    return list(map(tuple, members))
