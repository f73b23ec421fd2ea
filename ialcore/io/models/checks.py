"""Whether a model that was read is consistent. This runs before any compiled code sees it."""

from collections.abc import Sequence

import numpy as np

from ialcore.compose.multinet import MultiModel
from ialcore.core import Curve_Node
from ialcore.core.columns import CODE, KINDS
from ialcore.core.losses import find_loss
from ialcore.core.nodes import ACTIVATIONS
from ialcore.data.encoding import Codes
from ialcore.data.headers import Header
from ialcore.data.kinds import UNREAD
from ialcore.data.losses import Pinball
from ialcore.data.schema import Schema
from ialcore.data.targets import ClassTarget, LabelsTarget, Target
from ialcore.estimators.base import Estimator
from ialcore.estimators.ial import IAL
from ialcore.estimators.inclusive import InclusiveClassifier
from ialcore.estimators.multinet import MultiNetwork
from ialcore.ial.ilia import VARIANTS
from ialcore.model.blocks import BIAS, Block, Read
from ialcore.model.history import Method, Model
from ialcore.model.version import Version


def require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"{what} do not fit the rest of the file")


def is_matrix(matrix: np.ndarray) -> bool:
    return bool(matrix.dtype == np.float32 and matrix.ndim == 2 and np.isfinite(matrix).all())


def check_header(header: Header, n_columns: int) -> None:
    for names in (header.names, header.labels or header.names):
        require(len(names) == len(set(names)) == n_columns, "the columns' names")


def check_codes(codes: Codes, columns: Sequence[int], slots: int = 0) -> None:
    """Each of the `columns` has a run of codes, and lookups lie one after the other in `slots`."""
    require(codes.dtype == CODE and codes.ndim == 1 and len(codes), "the codes")
    require(all(np.isfinite(codes[name]).all() for name in CODE.names or ()), "the codes' numbers")
    require(np.isin(codes["kind"], list(KINDS.values())).all(), "the codes' kinds")
    is_sorted = (np.diff(codes["column"]) >= 0).all()
    require(is_sorted and np.array_equal(np.unique(codes["column"]), columns), "the codes' columns")
    looked_up = codes[codes["kind"] == KINDS["lookup"]]
    edges = np.cumsum([0, *looked_up["fill"] + 2])
    is_packed = np.array_equal(edges, [*looked_up["shift"], slots])
    require(is_packed and (looked_up["fill"] >= 0).all(), "the codes and the lookups")


def check_target(target: Target) -> None:
    outputs = len(target.codes)
    loss = target.loss
    activations = find_loss(loss.name, loss.quantiles).activations
    require(loss.activation in activations, "the outputs and their loss")
    require(len(loss.quantiles) == outputs * isinstance(loss, Pinball), "the quantiles")
    if isinstance(target, LabelsTarget):
        check_codes(target.codes, range(outputs))
        require(target.classes.shape == (outputs,) and loss.activation == "logistic", "the labels")
    elif isinstance(target, ClassTarget):
        check_codes(target.codes, [0])
        n_classes = outputs + (outputs == 1 or target.threshold is not None)
        require(target.classes.shape == (n_classes,), "the classes and outputs")
        require(np.isin(target.codes["offset"], range(n_classes)).all(), "the classes' codes")
    else:
        check_codes(target.codes, range(len(target.distinct_codes)))
        require(len(target.error_scale) == outputs and loss.activation != "softmax", "the targets")
        require(set(target.never_negative) <= set(range(outputs)), "the targets' floors")


def checked_inputs(read: tuple[str | int, ...], schema: Schema, block: str) -> list[int]:
    is_named = schema.positions.keys() >= set(read)
    is_numbered = all(isinstance(item, int) and item < len(schema.codes) for item in read)
    inputs = schema.inputs_of(read) if is_named or is_numbered else []
    require(inputs, f"the columns of {block!r}")
    return inputs


def curve_units(block: Block, inputs: int) -> int:
    knots, weights = np.asarray(block.knots), np.asarray(block.weights)
    what = f"the knots of {block.name!r}"
    is_of_inputs = len(block.reads) == 1 and isinstance(block.reads[0], tuple)
    require(is_of_inputs and is_matrix(knots) and len(knots) == inputs and knots.size, what)
    values, rest = divmod(weights.shape[1], knots.shape[1])
    require(not rest and block.activation == "linear", what)
    return Curve_Node(knots, values).width


def output_blocks(version: Version) -> set[Read]:
    """Check all blocks. Gives those that can be summed into outputs."""
    width: dict[Read, int] = {BIAS: 1}
    outputs: set[Read] = set()
    for block in version.blocks.values():
        name, reads, weights, activation, knots = block
        for read in (read for read in reads if isinstance(read, tuple) and read not in width):
            width[read] = len(checked_inputs(read, version.schema, name))
        is_wired = reads and width.keys() >= set(reads) and name not in width
        require(is_wired and activation in ACTIVATIONS, f"the sources of {name!r}")
        width[name] = len(version.target.codes)
        if weights is None:
            require(outputs >= set(reads) and knots is None, f"the terms of {name!r}")
            continue
        rows = sum(width[read] for read in reads)
        require(is_matrix(weights) and weights.size and len(weights) == rows, f"{name!r}'s weights")
        if activation == "linear" and weights.shape[1] == width[name] and knots is None:
            outputs.add(name)
        width[name] = weights.shape[1] if knots is None else curve_units(block, rows)
    return outputs


def check_version(version: Version, method: Method | None) -> None:
    schema = version.schema
    n_columns = len(schema.kinds)
    n_outputs = len(version.target.codes)
    check_header(schema.header, n_columns)
    require(is_matrix(schema.lookups[None]), "the lookups")
    read = [j for j, kind in enumerate(schema.kinds) if kind.set_aside != UNREAD]
    check_codes(schema.codes, read, len(schema.lookups))
    check_target(version.target)
    outputs = output_blocks(version)
    entered = [stage.blocks for stage in version.stages if stage.blocks]
    sizes = {len(names) for names in (version.members, *entered)}
    require(version.members and all(version.members) and len(sizes) == 1, "the members")
    for names in (version.outputs, *entered):
        require(outputs >= set(names) and len(set(names)) == len(names), "a version's blocks")
    factor, centre = version.damping
    is_damping = 0 < factor <= 1 and np.isfinite(centre).all() and len(centre) in (1, n_outputs)
    require(is_damping, "the damping and the outputs")
    require(not version.folds or 0 < version.folds.n_columns <= n_columns, "the folds")
    if earlier := version.earlier:
        is_part = schema.positions.keys() >= set(earlier.schema.names)
        require(is_part and len(earlier.target.codes) == n_outputs, "the versions")
    if method:
        own = sorted(column for group in version.groups for column in group.columns)
        require(own == list(range(n_columns)), "the groups")
        n_stages = len(version.groups) if VARIANTS[method.variant].chain else 0
        require(len(version.stages) == n_stages, "the stages")
        typical = np.asarray(version.typical)
        require(is_matrix(typical) and typical[0].shape == schema.codes.shape, "the typical rows")


def check_network(model: Model) -> None:
    require(model.history and model.history[0].version, "the steps")
    for action, version, verdict, layout, _, _ in model.history:
        require(bool(verdict) == (action != "fit"), "the steps and their verdicts")
        require(len(set(layout)) == len(layout), "the layouts")
        if version:
            check_version(version, model.method)
            require(not layout or set(layout) >= set(version.schema.names), "the layouts")
    require(model.method or model.history[-1].runs, "the solvers' runs")


def check_multi(model: MultiModel) -> None:
    check_header(model.header, len(model.header.names))
    width = 0
    for _, columns, estimator, _, _ in model.specialists:
        require(len(columns) == estimator.n_features_in_, "a specialist's columns")
        require(max(columns) < len(model.header.names), "the groups")
        width += len(getattr(estimator, "classes_", estimator.model_.target.codes))
    require(width == model.integrator.n_features_in_, "the specialists and the integrator")


def check_estimator(estimator: Estimator) -> None:
    model = estimator.model_
    if isinstance(estimator, InclusiveClassifier):
        require(model.classes.ndim == 1 and model.from_inner.min() >= 0, "the classes")
        return
    if isinstance(estimator, MultiNetwork):
        check_multi(model)
    else:
        check_network(model)
        require(isinstance(estimator, IAL) == bool(model.method), "the estimator and its model")
    require(estimator._classify == isinstance(model.target, ClassTarget), "the task and target")
