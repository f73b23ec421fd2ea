"""Whether a model that was read is consistent. This runs before any compiled code sees it."""

from itertools import chain

import numpy as np

from ialcore.compose.multinet import MultiModel
from ialcore.core.columns import CODE, KINDS
from ialcore.core.losses import find_loss
from ialcore.core.nodes import ACTIVATIONS
from ialcore.data.encoding import Codes
from ialcore.data.headers import Header
from ialcore.data.targets import ClassTarget, Target
from ialcore.estimators.base import Estimator
from ialcore.estimators.ial import IAL
from ialcore.estimators.inclusive import InclusiveClassifier
from ialcore.estimators.multinet import MultiNetwork
from ialcore.ial.ilia import VARIANTS
from ialcore.model.blocks import BIAS, Read
from ialcore.model.versions import Model


def require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"{what} do not fit")


def is_matrix(matrix: np.ndarray) -> bool:
    return bool(matrix.dtype == np.float32 and matrix.ndim == 2 and np.isfinite(matrix).all())


def check_header(header: Header, n_columns: int) -> None:
    for names in (header.names, header.labels or header.names):
        require(len(names) == len(set(names)) == n_columns, "the columns' names")


def check_codes(codes: Codes, n_columns: int) -> None:
    require(codes.dtype == CODE and codes.ndim == 1 and len(codes), "the codes")
    require(all(np.isfinite(codes[name]).all() for name in CODE.names or ()), "the codes' numbers")
    require(np.isin(codes["kind"], list(KINDS.values())).all(), "the codes' kinds")
    steps = np.diff(codes["column"], prepend=0)
    require(np.isin(steps, (0, 1)).all(), "the codes' columns")
    require(codes["column"][0] == 0 and codes["column"][-1] == n_columns - 1, "the codes' columns")


def check_target(target: Target) -> None:
    outputs = len(target.codes)
    activation = target.loss.activation
    require(activation in find_loss(target.loss.name).activations, "the outputs and their loss")
    if isinstance(target, ClassTarget):
        check_codes(target.codes, 1)
        n_classes = outputs + (outputs == 1 or target.threshold is not None)
        require(target.classes.shape == (n_classes,), "the classes and outputs")
        require(np.isin(target.codes["offset"], range(n_classes)).all(), "the classes' codes")
    else:
        check_codes(target.codes, outputs)
        require(len(target.error_scale) == outputs and activation != "softmax", "the targets")


def output_blocks(model: Model) -> dict[Read, int]:
    """Check all blocks. Gives those that can be summed into outputs, with the columns they need."""
    position = {name: j for j, name in enumerate(model.schema.names)}
    width: dict[Read, int] = {BIAS: 1}
    reach: dict[Read, int] = {BIAS: 0}
    outputs: dict[Read, int] = {}
    for name, reads, weights, activation in model.blocks.values():
        for columns in (read for read in reads if isinstance(read, tuple)):
            require(columns and position.keys() >= set(columns), f"the columns of {name!r}")
            width[columns] = sum(len(model.schema.inputs[position[each]]) for each in columns)
            reach[columns] = 1 + max(position[each] for each in columns)
        is_wired = reads and width.keys() >= set(reads) and name not in width
        require(is_wired and activation in ACTIVATIONS, f"the sources of {name!r}")
        reach[name] = max(reach[read] for read in reads)
        width[name] = len(model.target.codes)
        if weights is None:
            require(outputs.keys() >= set(reads), f"the terms of {name!r}")
            continue
        rows = sum(width[read] for read in reads)
        require(is_matrix(weights) and weights.size and len(weights) == rows, f"{name!r}'s weights")
        if activation == "linear" and weights.shape[1] == width[name]:
            outputs[name] = reach[name]
        width[name] = weights.shape[1]
    return outputs


def check_network(model: Model) -> None:
    schema = model.schema
    method = model.method
    check_header(schema.header, len(schema.kinds))
    check_codes(schema.codes, len(schema.kinds))
    check_target(model.target)
    outputs = output_blocks(model)
    first = 0
    members = len(model.versions[0].members)
    for version in model.versions:
        lists = [version.members, *(stage.blocks for stage in version.stages)]
        require(all(version.members) and {*map(len, lists)} == {members or -1}, "the members")
        for names in (list(chain(*version.members)), *(stage.blocks for stage in version.stages)):
            fit = [outputs.get(name, np.inf) <= version.n_columns for name in set(names)]
            require(all(fit) and len(fit) == len(names), "a version's blocks")
        require(first < version.n_columns <= len(schema.kinds), "the versions' columns")
        if method:
            own = sorted(column for group in version.groups for column in group.columns)
            require(own == list(range(first, version.n_columns)), "the groups")
            n_stages = len(version.groups) if VARIANTS[method.variant].chain else 0
            require(len(version.stages) == n_stages, "the stages")
            width = schema.inputs[own[-1]].stop - schema.inputs[first].start
            quantiles = np.asarray(version.marginals)
            require(is_matrix(quantiles) and quantiles[0].shape == (width,), "the marginals")
        first = version.n_columns
    require(first == len(schema.kinds), "the versions' columns")
    require(method or model.history[-1].runs, "the solvers' runs")
    require(not (method and method.folds) or 0 < method.folds.n_columns <= first, "the folds")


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
