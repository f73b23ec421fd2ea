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
from ialcore.model.history import Method, Model, Step
from ialcore.model.recipe import Recipe
from ialcore.model.records import GroupVerdict, Score, SolverRun, StageRecord, Verdict
from ialcore.model.version import Damping, Version

ESTIMATORS = {
    "IALClassifier": IALClassifier,
    "IALRegressor": IALRegressor,
    "NetworkClassifier": NetworkClassifier,
    "NetworkRegressor": NetworkRegressor,
    "MultiNetworkClassifier": MultiNetworkClassifier,
    "MultiNetworkRegressor": MultiNetworkRegressor,
    "InclusiveClassifier": InclusiveClassifier,
}
MOST_CHARACTERS = 100_000_000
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
    return Method(**{**as_dict(found), "recipe": settings(Recipe, found.recipe)})


def verdict(found: stored.Verdict) -> Verdict:
    groups = tuple(GroupVerdict(*group) for group in found.groups)
    return Verdict(**{**as_dict(found), "groups": groups})


class Reader:
    def __init__(self, arrays: bytes) -> None:
        self.arrays = arrays
        self.unread = len(arrays)  # so that no part is copied many times
        self.parts: dict[tuple[int, int], bytearray] = {}  # by offset and size

    def array(self, found: stored.Array) -> np.ndarray:
        if found.dtype in ("O", "U"):
            lengths = [len(str(value)) for value in found.values or ()]
            n_characters = max(lengths, default=0) * len(lengths)  # NumPy pads to the longest
            require(found.dtype == "O" or n_characters <= MOST_CHARACTERS, "its labels")
            return np.array(found.values, found.dtype)
        dtype = stored.CODE if found.dtype == "code" else np.dtype(found.dtype)
        offset, size = place = found.offset, prod(found.shape) * dtype.itemsize
        if place not in self.parts:
            self.unread -= size
            require(self.unread >= 0, "its arrays")
            self.parts[place] = bytearray(memoryview(self.arrays)[offset : offset + size])
        require(found.dtype == "code" or dtype.kind in "biufmMS", "its arrays")
        array = np.frombuffer(self.parts[place], dtype, prod(found.shape)).reshape(found.shape)
        return array.astype(CODE if dtype.names else dtype.newbyteorder("="), copy=False)

    def target(self, found: stored.Target) -> Target:
        loss = LOSSES[found.loss](found.activation, found.quantiles)
        codes = self.array(found.codes)
        if found.classes:
            kind = LabelsTarget if found.multilabel else ClassTarget
            return kind(loss, codes, self.array(found.classes), found.threshold)
        return NumberTarget(loss, codes, found.error_scale or (), found.flat, found.never_negative)

    def block(self, found: stored.Block) -> Block:
        weights = self.array(found.weights) if found.weights else None
        knots = self.array(found.knots) if found.knots else None
        reads = cast(tuple[Read, ...], found.reads)  # the checks see that none is mixed
        return Block(found.name, reads, weights, found.activation, knots)

    def network(self, found: stored.Network) -> Model:
        kinds = list(map(kind_of, found.columns))
        blocks = list(map(self.block, found.blocks))
        stages = [StageRecord(**as_dict(stage)) for stage in found.stages]
        history: list[Step] = []

        def version(own: stored.Version) -> Version:
            schema = Schema(
                header=Header(**as_dict(own.header)),
                kinds=tuple([kinds[k] for k in own.columns]),
                codes=self.array(own.codes),
                two_valued=tuple([found.columns[k].two_valued for k in own.columns]),
                lookups=self.array(own.lookups) if own.lookups else np.empty(0, np.float32),
            )
            return Version(
                schema=schema,
                target=self.target(own.target),
                blocks={blocks[k].name: blocks[k] for k in own.blocks},
                members=own.members,
                score=Score(own.validation_loss, own.validation_error, own.validation_scores),
                groups=tuple(Group(*group) for group in own.groups),
                stages=tuple([stages[k] for k in own.stages]),
                typical=self.array(own.typical) if own.typical else None,
                folds=Folds(**as_dict(own.folds)) if own.folds else None,
                n_rows=own.n_rows,
                last_time=own.last_time,
                damping=Damping(own.damping, own.centre),
                earlier=None if own.earlier is None else history[own.earlier].version,
                reads_blanks=own.reads_blanks,
            )

        for step in found.history:
            given = version(step.version) if step.version else None
            judged = verdict(step.verdict) if step.verdict else None
            runs = tuple(SolverRun(*run) for run in step.runs)
            history.append(Step(step.action, given, judged, step.layout, runs, step.train_loss))
        return Model(
            tuple(history), method(found.method) if found.method else None, found.forgotten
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
