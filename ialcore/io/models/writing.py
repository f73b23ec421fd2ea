"""From an estimator to the objects of the format."""

from collections.abc import Mapping
from dataclasses import asdict, fields
from io import BytesIO
from math import isfinite
from numbers import Integral

import numpy as np
import pandas as pd

from ialcore.compose.inclusive import InclusiveModel
from ialcore.compose.multinet import MultiModel
from ialcore.data.kinds import Kind
from ialcore.data.targets import ClassTarget, LabelsTarget, Target
from ialcore.estimators.base import Estimator
from ialcore.io.models import format as stored
from ialcore.io.models.reading import ESTIMATORS
from ialcore.model.history import Step
from ialcore.model.recipe import Recipe
from ialcore.model.versions import Method, Model
from ialcore.ordering.ranking import Ranking, SetScore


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
    folds = learned.folds and stored.Folds(**learned.folds._asdict())
    recipe = recipe_settings(learned.recipe)
    return stored.Method(**{**learned._asdict(), "recipe": recipe, "folds": folds})


class Writer:
    def __init__(self) -> None:
        self.arrays = BytesIO()

    def array(self, array: np.ndarray) -> stored.Array:
        if array.dtype.kind in "OU":
            values = [each.item() if isinstance(each, np.generic) else each for each in array]
            for odd in (each for each in values if not isinstance(each, str | int | float)):
                kind = type(odd).__name__
                raise TypeError(f"labels of type {kind} cannot be saved; fit on text or numbers")
            return stored.Array(array.dtype.kind, values=values)
        dtype = stored.CODE if array.dtype.names else array.dtype.newbyteorder("<")
        offset = self.arrays.tell()
        self.arrays.write(array.astype(dtype, copy=False).tobytes())
        return stored.Array("code" if array.dtype.names else dtype.str, array.shape, offset)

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

    def step(self, step: Step) -> stored.Step:
        addition = step.addition and stored.Addition(**step.addition._asdict())
        written = stored.Step(step.action, None, addition, step.runs, step.train_loss)
        if version := step.version:
            written.version = stored.Version(
                n_columns=version.n_columns,
                members=version.members,
                validation_loss=version.score.loss,
                validation_error=version.score.error,
                groups=version.groups,
                stages=tuple(stored.Stage(**stage._asdict()) for stage in version.stages),
                marginals=None if version.marginals is None else self.array(version.marginals),
            )
        return written

    def network(self, model: Model) -> stored.Network:
        blocks = []
        for name, reads, weights, activation, knots in model.blocks.values():
            block = stored.Block(name, reads, None, activation)
            block.weights = None if weights is None else self.array(weights)
            block.knots = None if knots is None else self.array(knots)
            blocks.append(block)
        lookups = model.schema.lookups
        return stored.Network(
            header=stored.Header(**model.header._asdict()),
            columns=tuple(map(column, model.kinds, model.schema.two_valued)),
            codes=self.array(model.schema.codes),
            target=self.target(model.target),
            blocks=tuple(blocks),
            history=tuple(map(self.step, model.history)),
            method=model.method and method(model.method),
            lookups=self.array(lookups) if lookups.size else None,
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
            parameters["order"] = [j for group in model.versions[0].groups for j in group.columns]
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
