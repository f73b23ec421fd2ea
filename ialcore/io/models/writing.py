"""From an estimator to the objects of the format."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, fields
from hashlib import sha256
from io import BytesIO
from math import isfinite
from numbers import Integral
from typing import TypeVar

import numpy as np
import pandas as pd

from ialcore.compose.inclusive import InclusiveModel
from ialcore.compose.multinet import MultiModel
from ialcore.data.kinds import Kind
from ialcore.data.targets import ClassTarget, LabelsTarget, Target
from ialcore.estimators.base import Estimator
from ialcore.io.models import format as stored
from ialcore.io.models.reading import ESTIMATORS
from ialcore.model.blocks import Block
from ialcore.model.history import Method, Model
from ialcore.model.recipe import Recipe
from ialcore.model.records import StageRecord
from ialcore.model.version import Version
from ialcore.ordering.ranking import Ranking, SetScore

T = TypeVar("T")


def is_ours(value: object) -> bool:
    return type(value) in ESTIMATORS.values()


def recipe_settings(recipe: Recipe) -> dict[str, object]:
    """Its fields are public names, so they are the format's too. A rule goes under its class's."""
    settings = asdict(recipe)
    for name, growth in vars(recipe).items():
        if hasattr(growth, "rule"):
            settings[name]["rule"] = {type(growth.rule).__name__: asdict(growth.rule)}
    return settings


def column(kind: Kind, two_valued: bool) -> stored.Column:
    own = {field.name: getattr(kind, field.name) for field in fields(kind) if field.name != "style"}
    return stored.Column(kind.name, two_valued, **kind.style._asdict(), **own)


def method(learned: Method) -> stored.Method:
    return stored.Method(**{**learned._asdict(), "recipe": recipe_settings(learned.recipe)})


def positions(items: Iterable[T], known: dict[T, int]) -> tuple[int, ...]:
    """Among the `known` items, which the new ones join."""
    return tuple([known.setdefault(item, len(known)) for item in items])


class Writer:
    def __init__(self) -> None:
        self.arrays = BytesIO()
        self.offsets: dict[bytes, int] = {}  # by digest, so that equal arrays are written once

    def array(self, array: np.ndarray) -> stored.Array:
        if array.dtype.kind in "OU":
            values = [each.item() if isinstance(each, np.generic) else each for each in array]
            for odd in (each for each in values if not isinstance(each, str | int | float)):
                kind = type(odd).__name__
                raise TypeError(f"labels of type {kind} cannot be saved; fit on text or numbers")
            return stored.Array(array.dtype.kind, values=values)
        dtype = stored.CODE if array.dtype.names else array.dtype.newbyteorder("<")
        content = array.astype(dtype, copy=False).tobytes()
        digest = sha256(content).digest()
        if digest not in self.offsets:
            self.offsets[digest] = self.arrays.tell()
            self.arrays.write(content)
        name = "code" if array.dtype.names else dtype.str
        return stored.Array(name, array.shape, self.offsets[digest])

    def target(self, target: Target) -> stored.Target:
        shared = target.loss.name, target.loss.activation, self.array(target.codes)
        if isinstance(target, ClassTarget):
            classes = self.array(target.classes)
            multilabel = isinstance(target, LabelsTarget)
            return stored.Target(*shared, classes, target.threshold, multilabel=multilabel)
        return stored.Target(
            *shared,
            error_scale=target.error_scale,
            flat=target.flat,
            never_negative=target.never_negative,
            quantiles=target.loss.quantiles,
        )

    def block(self, block: Block) -> stored.Block:
        name, reads, weights, activation, knots = block
        written = stored.Block(name, reads, None, activation)
        written.weights = None if weights is None else self.array(weights)
        written.knots = None if knots is None else self.array(knots)
        return written

    def network(self, model: Model) -> stored.Network:
        versions = [step.version for step in model.history]
        blocks = {id(b): b for version in versions if version for b in version.blocks.values()}
        known_blocks = {key: position for position, key in enumerate(blocks)}
        columns: dict[tuple[Kind, bool], int] = {}
        stages: dict[StageRecord, int] = {}

        def written(version: Version) -> stored.Version:
            schema = version.schema
            return stored.Version(
                header=stored.Header(**schema.header._asdict()),
                columns=positions(zip(schema.kinds, schema.two_valued, strict=True), columns),
                codes=self.array(schema.codes),
                target=self.target(version.target),
                blocks=positions(map(id, version.blocks.values()), known_blocks),
                members=version.members,
                lookups=self.array(schema.lookups) if schema.lookups.size else None,
                validation_loss=version.score.loss,
                validation_error=version.score.error,
                validation_scores=version.score.in_units,
                groups=version.groups,
                stages=positions(version.stages, stages),
                typical=None if version.typical is None else self.array(version.typical),
                folds=version.folds and stored.Folds(**version.folds._asdict()),
                n_rows=version.n_rows,
                last_time=version.last_time,
                damping=version.damping.factor,
                centre=version.damping.centre,
                earlier=versions.index(version.earlier) if version.earlier else None,
                reads_blanks=version.reads_blanks,
            )

        history = []
        for action, version, verdict, layout, runs, train_loss in model.history:
            given = written(version) if version else None
            judged = verdict and stored.Verdict(**verdict._asdict())
            history.append(stored.Step(action, given, judged, layout, runs, train_loss))
        return stored.Network(
            columns=tuple(column(*each) for each in columns),
            blocks=tuple(map(self.block, blocks.values())),
            history=tuple(history),
            stages=tuple(stored.Stage(**stage._asdict()) for stage in stages),
            method=model.method and method(model.method),
            forgotten=model.forgotten,
        )

    def multi(self, model: MultiModel) -> stored.Multi:
        specialists = tuple(
            stored.Specialist(**{**each._asdict(), "estimator": self.estimator(each.estimator)})
            for each in model.specialists
        )
        header = stored.Header(**model.header._asdict())
        integrator = self.estimator(model.integrator)
        return stored.Multi(header, specialists, integrator, model.by_rules, model.seed)

    def estimator(self, estimator: Estimator) -> stored.Estimator:
        model = getattr(estimator, "model_", None)
        parameters = estimator.get_params(deep=False)
        order = parameters.get("order", "")
        if model and (callable(order) or isinstance(order, SetScore | Ranking)):
            groups = model.history[0].version.groups
            parameters["order"] = [j for group in groups for j in group.columns]
        if not isinstance(parameters.get("cv", 0), Integral):
            parameters["cv"] = None  # code, or a list of rows
        settings = {name: self.parameter(value) for name, value in parameters.items()}
        written = stored.Estimator(type(estimator).__name__, settings, None)
        if isinstance(model, Model):
            written.model = self.network(model)
        elif isinstance(model, MultiModel):
            written.model = self.multi(model)
        elif isinstance(model, InclusiveModel):
            inner = self.estimator(model.estimator)
            written.model = stored.Inclusive(inner, self.array(model.classes), model.inclusive)
        return written

    def parameter(self, value: object) -> object:
        """Code, such as a function, is written as null."""
        value = value.item() if isinstance(value, np.generic) else value
        if isinstance(value, float) and not isfinite(value):
            return {"float": str(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, Estimator) and is_ours(value):
            return self.estimator(value)
        if isinstance(value, Recipe):
            return {"recipe": recipe_settings(value)}
        if isinstance(value, pd.DataFrame):
            return {"table": self.parameter(value.to_dict("list"))}
        if isinstance(value, Mapping):
            return {"dict": [list(map(self.parameter, pair)) for pair in value.items()]}
        if isinstance(value, list | tuple | set | range | np.ndarray | pd.Index | pd.Series):
            items = list(map(self.parameter, value))
            return {"tuple": items} if isinstance(value, tuple) else items
        return None
