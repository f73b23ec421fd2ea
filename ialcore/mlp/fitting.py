"""Fitting a plain network, to the same kind of Model as IAL gives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np
import pandas as pd

from ialcore._utils.messages import unknown
from ialcore.core import Epoch_BP_Link, Schedule, Trainer
from ialcore.core.links import MAX_WEIGHTS
from ialcore.core.losses import find_loss
from ialcore.data.encoding import Limits, declared_codes
from ialcore.data.examples import Examples
from ialcore.data.folds import TRAIN
from ialcore.data.packing import Packed, TrainingSet
from ialcore.data.schema import TypedColumns, announce
from ialcore.data.splitting import RandomState, seed_of
from ialcore.data.targets import ClassTarget, Target, find_target
from ialcore.mlp.layers import Layers
from ialcore.mlp.solvers import SOLVERS, Problem, solver_names
from ialcore.model.history import Model, Step
from ialcore.model.records import Score, SolverRun
from ialcore.model.version import Version

ACTIVATIONS = ("tanh", "logistic", "relu", "linear")
VALIDATION_FOLDS = 5
GOAL = 1e-12  # of the mean loss of one output


@dataclass(repr=False, eq=False)
class NetworkSettings:
    """The plain estimators inherit these as their parameters, and describe them."""

    hidden: int | Sequence[int] = (16,)
    solver: str | Sequence[str] = "rprop"
    max_epochs: int = 500
    early_stopping: bool = True
    patience: int = 50
    activation: str = "tanh"
    learning_rate: float | None = None
    momentum: float = 0.9
    l2: float = 0.0
    input_range: Limits | None = None
    output_range: Limits | None = None
    random_state: RandomState = None


def network_target(
    examples: Examples, limits: Limits | None, other: object, threshold: float
) -> Target:
    y = examples.y
    if other is not None and y.ndim > 1:
        raise ValueError("other is not for rows with several labels, which can all be 0")
    if other is not None:  # it is a class even if no row has it
        y = np.array([*pd.unique(y).tolist(), other], dtype=object)
    target = find_target(y, examples.classify, "natural")
    if limits is not None:
        target = target.bounded(y, limits)
    if other is not None and isinstance(target, ClassTarget):
        target = target.rejecting(other, threshold)
    return target


def first_layers(settings: NetworkSettings, n_inputs: int, n_outputs: int, seed: int) -> Layers:
    hidden = np.atleast_1d(np.array(settings.hidden, object)).tolist()
    if not all(isinstance(units, Integral) and int(units) > 0 for units in hidden):
        raise ValueError(f"hidden must list positive numbers of units, got {settings.hidden!r}")
    if settings.activation not in ACTIVATIONS:
        raise unknown("activation", settings.activation, ACTIVATIONS)
    sizes = [n_inputs, *map(int, hidden), n_outputs]
    if (count := sum(map(int.__mul__, sizes, sizes[1:]))) > MAX_WEIGHTS:
        raise ValueError(f"the network would have {count:,} weights; the limit is {MAX_WEIGHTS:,}")
    return Layers.drawn(sizes, settings.activation, seed)


def fit_network(
    examples: Examples, validation: Examples | None, target: Target, settings: NetworkSettings
) -> Model:
    solvers = solver_names(settings.solver)
    seed = seed_of(settings.random_state)
    schedule = Schedule.patient(settings.max_epochs, settings.patience)
    schedule = replace(schedule, early_stopping=bool(settings.early_stopping))
    columns = TypedColumns.of(examples.frame)
    announce(columns.header, columns.kinds)
    schema = columns.schema("standard", y=examples.y)
    if settings.input_range is not None:
        codes = declared_codes(schema.codes, settings.input_range, means=columns.summary[3])
        schema = replace(schema, codes=codes)
    layers = first_layers(settings, len(schema.codes), len(target.codes), seed)

    rows = TrainingSet(schema, target, [examples, validation], columns.numbers)
    if validation is None and not settings.early_stopping:
        roles = np.full((1, len(examples.y)), TRAIN, np.int8)
    else:
        roles, _ = rows.roles(1, VALIDATION_FOLDS, seed)
    (data,) = Packed(rows, roles).members

    runs = []
    caution = min(1, 17 / max(len(matrix) for matrix in layers.weights))
    goal = GOAL * find_loss(target.loss.name).unit(1)
    for name in solvers:
        rate = settings.learning_rate or (0.01 if name == "backprop" else 0.1) * caution
        problem = Problem(
            data, target.loss, schedule, rate, settings.momentum, settings.l2, goal, seed
        )
        layers, epochs, reason = SOLVERS[name](layers, problem)
        runs.append(SolverRun(name, epochs, reason))
    trainer = Trainer(layers.wired(target.loss, Epoch_BP_Link), data)
    (loss,) = trainer.loss()
    if not np.isfinite(loss) or not all(np.isfinite(w).all() for w in layers.weights):
        raise ValueError("training diverged; lower learning_rate, or use early_stopping")
    score = Score(trainer.loss(data.validation)[0]) if data.validation else Score()
    blocks = layers.blocks(schema.names)
    version = Version(schema, target, blocks, ((list(blocks)[-1],),), score)
    return Model((Step("fit", version, runs=tuple(runs), train_loss=loss),))
