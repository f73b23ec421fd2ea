"""Whether a model that was read is consistent. This runs before any compiled code sees it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ialcore.core import Stage, Subnetwork
from ialcore.core.columns import CODE, KINDS
from ialcore.core.nodes import ACTIVATIONS
from ialcore.data.encoding import Encoding
from ialcore.data.targets import Target
from ialcore.estimators.inclusive import InclusiveModel
from ialcore.ilia import VARIANTS, Member, Top, Variant
from ialcore.model import Model
from ialcore.multinet import MultiModel
from ialcore.plain import PlainModel

OBJECTIVES = {
    *(("logistic", "squared"), ("linear", "squared")),
    *(("logistic", "cross_entropy"), ("softmax", "cross_entropy")),
}


def require(condition: Any, what: str) -> None:
    if not condition:
        raise ValueError(f"{what} do not fit")


def check_weights(matrix: Any, rows: int, columns: int) -> None:
    require(matrix.shape == (rows, columns) and np.isfinite(matrix).all(), "a network's weights")


def check_codes(codes: Any, n_columns: int) -> None:
    require(codes.dtype == CODE and codes.ndim == 1 and len(codes), "the codes")
    require(all(np.isfinite(codes[name]).all() for name in codes.dtype.names), "the codes' numbers")
    require(np.isin(codes["kind"], list(KINDS.values())).all(), "the codes' kinds")
    require(np.isin(np.diff(codes["column"], prepend=0), (0, 1)).all(), "the codes' columns")
    require(codes["column"][0] == 0 and codes["column"][-1] == n_columns - 1, "the codes' columns")


def check_data(encoding: Encoding, target: Target) -> None:
    n, outputs, objective = len(encoding.names), len(target.codes), target.objective
    sizes = len(set(encoding.names)), len(encoding.categories), len(encoding.two_valued)
    require(sizes == (n, n, n), "the columns")
    check_codes(encoding.codes, n)
    check_codes(target.codes, outputs if target.classes is None else 1)
    require((objective.activation, objective.loss) in OBJECTIVES, "the outputs and their loss")
    if target.classes is None:
        require(
            len(objective.error_scale or ()) == outputs and objective.loss == "squared",
            "the targets",
        )
    else:
        spare = 1 if outputs == 1 or target.threshold is not None else 0
        require(target.classes.shape == (outputs + spare,), "the classes and outputs")
        require(np.isin(target.codes["offset"], range(outputs + spare)).all(), "the classes' codes")


def check_subnetwork(part: Subnetwork, n_direct: int, n_hidden: int, n_outputs: int) -> None:
    require(part.activation in ACTIVATIONS[:-1] and part.hidden.ndim == 2, "the hidden units")
    check_weights(part.hidden, n_hidden + 1 if part.n_units else len(part.hidden), part.n_units)
    check_weights(part.output, n_direct + 1 + part.n_units, n_outputs)


def check_member(member: Member, variant: Variant, n_inputs: int, n_outputs: int) -> None:
    parts: list[Stage | Top] = [*member.stages, *member.tops]
    for part in parts:
        require(
            part.columns and 0 <= min(part.columns) <= max(part.columns) < n_inputs, "the inputs"
        )
    seen = 0
    for stage in member.stages:
        seen = len(stage.columns) + seen * (variant.chain == "all")
        check_subnetwork(stage.subnetwork, len(stage.columns), seen, n_outputs)
    for top in member.tops:
        require(0 <= top.first_stage <= top.n_stages <= len(member.stages), "a top's stages")
        units = sum(s.subnetwork.n_units for s in member.stages[top.first_stage : top.n_stages])
        reads = len(top.columns) + (n_outputs if variant.top == "collapse" else units)
        require(variant.top == "grow" or not top.subnetwork.n_units, "a top's units")
        check_subnetwork(top.subnetwork, reads, reads, n_outputs)


def check_ial(model: Model) -> None:
    check_data(model.encoding, model.target)
    variant, columns, stages = VARIANTS[model.variant], 0, 0
    accepted = sum(addition.accepted for addition in model.additions)
    require(model.members and len(model.layers) == accepted + 1, "the members and additions")
    for count, layer in enumerate(model.layers, 1):
        own = sorted(column for group in layer.groups for column in group.columns)
        require(own and len(own) == layer.n_columns - columns, "the groups")
        require(own == list(range(columns, layer.n_columns)), "the groups")
        stages += len(layer.stage_scores)
        require(len(layer.stage_scores) == len(layer.groups) * bool(variant.chain), "the scores")
        n_inputs = model.encoding.inputs[own[-1]].stop
        width = n_inputs - model.encoding.inputs[columns].start
        check_weights(layer.marginals, max(1, len(layer.marginals)), width)
        roles = layer.ledger.roles
        require(roles.shape == (len(model.members), *layer.ledger.exact.shape), "the rows' roles")
        require(layer.ledger.exact.shape == layer.ledger.coarse.shape, "the rows' hashes")
        require(roles.ndim == 2 and layer.n_stages == stages, "the stages")
        for member in model.members:
            earlier = Member(member.stages[:stages], member.tops[:count])
            check_member(earlier, variant, n_inputs, len(model.target.codes))
        columns = layer.n_columns
    require(columns == len(model.encoding.names), "the columns")
    tops = len(model.layers) * bool(variant.top)
    require(
        all((len(m.stages), len(m.tops)) == (stages, tops) for m in model.members), "the members"
    )


def check_plain(model: PlainModel) -> None:
    check_data(model.encoding, model.target)
    require(model.runs and model.layers.activation in ACTIVATIONS[:-1], "the hidden units")
    width = len(model.encoding.codes)
    for matrix in model.layers.weights:
        check_weights(matrix, width + 1, width := max(1, matrix.shape[-1]))
    require(model.layers.weights and width == len(model.target.codes), "the outputs")


def n_answers(estimator: Any) -> int:
    target = estimator.model_.target
    return len(target.codes if target.classes is None else target.classes)


def check_multi(model: MultiModel) -> None:
    for specialist in model.specialists:
        columns: Sequence[int] = specialist.columns
        require(len(columns) == specialist.estimator.n_features_in_, "a specialist's columns")
        require(0 <= min(columns) <= max(columns) < len(model.encoding.names), "the groups")
    width = sum(n_answers(specialist.estimator) for specialist in model.specialists)
    require(width == model.integrator.n_features_in_, "the specialists and the integrator")


def check_inclusive(model: InclusiveModel) -> None:
    require(model.classes.ndim == 1 and model.from_inner.min() >= 0, "the classes")


CHECKS: dict[type, Any] = {
    Model: check_ial,
    PlainModel: check_plain,
    MultiModel: check_multi,
    InclusiveModel: check_inclusive,
}
