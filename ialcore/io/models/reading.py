"""From the objects of the format to an estimator."""

from dataclasses import fields
from math import prod
from typing import Any, cast, get_type_hints

import msgspec
import numpy as np
import pandas as pd

from ialcore.compose.inclusive import InclusiveModel
from ialcore.compose.multinet import MultiModel, Specialist
from ialcore.core import Adam, Growth, Muon, Rprop
from ialcore.core.columns import CODE
from ialcore.data.cells import Style
from ialcore.data.folds import Folds
from ialcore.data.groups import Group
from ialcore.data.headers import Header
from ialcore.data.kinds import KINDS, Kind
from ialcore.data.losses import LOSSES
from ialcore.data.schema import Schema
from ialcore.data.targets import ClassTarget, LabelsTarget, NumberTarget, Target
from ialcore.estimators.base import Estimator
from ialcore.estimators.ial import IALClassifier, IALRegressor
from ialcore.estimators.inclusive import InclusiveClassifier
from ialcore.estimators.multinet import MultiNetworkClassifier, MultiNetworkRegressor
from ialcore.estimators.network import NetworkClassifier, NetworkRegressor
from ialcore.io.models import format as stored
from ialcore.io.models.checks import check_estimator, require
from ialcore.model.blocks import Block, Read
from ialcore.model.history import Addition, Score, SolverRun, StageRecord, Step, Version
from ialcore.model.recipe import Recipe
from ialcore.model.versions import Method, Model

ESTIMATORS = {
    "IALClassifier": IALClassifier,
    "IALRegressor": IALRegressor,
    "NetworkClassifier": NetworkClassifier,
    "NetworkRegressor": NetworkRegressor,
    "MultiNetworkClassifier": MultiNetworkClassifier,
    "MultiNetworkRegressor": MultiNetworkRegressor,
    "InclusiveClassifier": InclusiveClassifier,
}
RULES = {"Rprop": Rprop, "Adam": Adam, "Muon": Muon}
CONTAINERS = {"float": float, "tuple": tuple, "dict": dict, "table": pd.DataFrame}
as_dict = msgspec.structs.asdict


def settings(kind: type, values: Any) -> Any:
    """A Recipe or a part of one, with each value checked against its annotation."""
    if kind not in (Recipe, Growth):
        return msgspec.convert(values, kind, strict=False)
    hints = get_type_hints(kind)
    values = dict(values)
    if kind is Growth:
        ((name, values["rule"]),) = values["rule"].items()
        hints["rule"] = RULES[name]
    return kind(**{name: settings(hints[name], value) for name, value in values.items()})


def kind_of(column: stored.Column) -> Kind:
    kind = KINDS[column.kind]
    own = {field.name: getattr(column, field.name) for field in fields(kind) if not field.kw_only}
    return kind(**own, style=Style(column.missing, column.decimal, column.dates))


def method(found: stored.Method) -> Method:
    folds = found.folds and Folds(**as_dict(found.folds))
    return Method(**{**as_dict(found), "recipe": settings(Recipe, found.recipe), "folds": folds})


class Reader:
    def __init__(self, arrays: bytes) -> None:
        self.arrays = arrays
        self.unread = len(arrays)

    def array(self, found: stored.Array) -> np.ndarray:
        if found.dtype in ("O", "U"):
            return np.array(found.values, found.dtype)
        dtype = stored.CODE if found.dtype == "code" else np.dtype(found.dtype)
        self.unread -= prod(found.shape) * dtype.itemsize  # so that no part is copied many times
        require(
            self.unread >= 0 and (found.dtype == "code" or dtype.kind in "biufmMS"), "its arrays"
        )
        array = np.frombuffer(self.arrays, dtype, prod(found.shape), found.offset)
        return array.reshape(found.shape).astype(CODE if dtype.names else dtype.newbyteorder("="))

    def target(self, found: stored.Target) -> Target:
        loss = LOSSES[found.loss](found.activation, found.quantiles)
        codes = self.array(found.codes)
        if found.classes:
            kind = LabelsTarget if found.multilabel else ClassTarget
            return kind(loss, codes, self.array(found.classes), found.threshold)
        return NumberTarget(loss, codes, found.error_scale or (), found.flat, found.never_negative)

    def version(self, found: stored.Version) -> Version:
        return Version(
            n_columns=found.n_columns,
            members=found.members,
            score=Score(found.validation_loss, found.validation_error),
            groups=tuple(Group(*group) for group in found.groups),
            stages=tuple(StageRecord(**as_dict(stage)) for stage in found.stages),
            marginals=self.array(found.marginals) if found.marginals else None,
        )

    def step(self, found: stored.Step) -> Step:
        version = self.version(found.version) if found.version else None
        addition = Addition(**as_dict(found.addition)) if found.addition else None
        runs = tuple(SolverRun(*run) for run in found.runs)
        return Step(found.action, version, addition, runs, found.train_loss)

    def network(self, found: stored.Network) -> Model:
        schema = Schema(
            header=Header(**as_dict(found.header)),
            kinds=tuple(map(kind_of, found.columns)),
            codes=self.array(found.codes),
            two_valued=tuple(column.two_valued for column in found.columns),
            lookups=self.array(found.lookups) if found.lookups else np.empty(0, np.float32),
        )
        blocks = {}
        for block in found.blocks:
            weights = self.array(block.weights) if block.weights else None
            knots = self.array(block.knots) if block.knots else None
            reads = cast(tuple[Read, ...], block.reads)  # the checks see that none is mixed
            blocks[block.name] = Block(block.name, reads, weights, block.activation, knots)
        target = self.target(found.target)
        history = tuple(map(self.step, found.history))
        return Model(
            schema, target, blocks, history, method(found.method) if found.method else None
        )

    def multi(self, found: stored.Multi) -> MultiModel:
        specialists = tuple(
            Specialist(**{**as_dict(each), "estimator": self.estimator(each.estimator)})
            for each in found.specialists
        )
        header = Header(**as_dict(found.header))
        integrator = self.estimator(found.integrator)
        return MultiModel(header, specialists, integrator, found.by_rules, found.seed)

    def estimator(self, found: stored.Estimator) -> Estimator:
        parameters = {name: self.parameter(value) for name, value in found.parameters.items()}
        estimator = ESTIMATORS[found.estimator](**parameters)
        model = found.model
        if isinstance(model, stored.Network):
            estimator.model_ = self.network(model)
        elif isinstance(model, stored.Multi):
            estimator.model_ = self.multi(model)
        elif isinstance(model, stored.Inclusive):
            inner = self.estimator(model.estimator)
            classes = self.array(model.classes)
            estimator.model_ = InclusiveModel(inner, classes, model.inclusive)
        if model:
            check_estimator(estimator)
        return estimator

    def parameter(self, value: object) -> object:
        if isinstance(value, list):
            return list(map(self.parameter, value))
        if not isinstance(value, dict):
            return value
        if "estimator" in value:
            return self.estimator(msgspec.convert(value, stored.Estimator, strict=False))
        ((tag, content),) = value.items()
        if tag == "recipe":
            return settings(Recipe, content)
        return CONTAINERS[tag](self.parameter(content))
