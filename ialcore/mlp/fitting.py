"""Fitting a plain network, to the same kind of Model as IAL gives."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral

import numpy as np
import pandas as pd

from ialcore._utils.messages import listed, unknown
from ialcore.core import Epoch_BP_Link, Schedule, Trainer
from ialcore.core.links import MAX_WEIGHTS
from ialcore.core.losses import find_loss
from ialcore.core.settings import require_counts
from ialcore.data.drift import old_from_new, unsaturated
from ialcore.data.encoding import Limits, Numbers, declared_codes
from ialcore.data.examples import Examples
from ialcore.data.folds import TRAIN
from ialcore.data.packing import Packed, TrainingSet
from ialcore.data.revising import revised, revised_target
from ialcore.data.schema import Schema, TypedColumns, announce
from ialcore.data.splitting import RandomState, seed_of
from ialcore.data.targets import ClassTarget, NumberTarget, Target, find_target
from ialcore.mlp.layers import DIVERGED, Layers
from ialcore.mlp.problem import Problem
from ialcore.mlp.solvers import SOLVERS, solver_names
from ialcore.model.history import Model, Step
from ialcore.model.records import Score, SolverRun
from ialcore.model.scores import with_units
from ialcore.model.version import Version

ACTIVATIONS = ("tanh", "logistic", "relu", "linear")
VALIDATION_FOLDS = 5
RATES = {"backprop": 0.01, "batch-backprop": 0.1, "adam": 0.003}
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
    _: KW_ONLY
    batch_size: int = 200
    warm_start: bool = False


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


def hidden_sizes(settings: NetworkSettings) -> list[int]:
    hidden = np.atleast_1d(np.array(settings.hidden, object)).tolist()
    if not all(isinstance(units, Integral) and int(units) > 0 for units in hidden):
        raise ValueError(f"hidden must list positive numbers of units, got {settings.hidden!r}")
    if settings.activation not in ACTIVATIONS:
        raise unknown("activation", settings.activation, ACTIVATIONS)
    return list(map(int, hidden))


def first_layers(settings: NetworkSettings, n_inputs: int, n_outputs: int, seed: int) -> Layers:
    sizes = [n_inputs, *hidden_sizes(settings), n_outputs]
    if (count := sum(map(int.__mul__, sizes, sizes[1:]))) > MAX_WEIGHTS:
        raise ValueError(f"the network would have {count:,} weights; the limit is {MAX_WEIGHTS:,}")
    return Layers.drawn(sizes, settings.activation, seed)


def check_shape(layers: Layers, settings: NetworkSettings) -> None:
    hidden = hidden_sizes(settings)
    if hidden != layers.hidden or (hidden and settings.activation != layers.activation):
        raise ValueError(
            f"the trained network has hidden={tuple(layers.hidden)} and the activation "
            f"{layers.activation!r}, which cannot change; fit it anew, without warm_start"
        )


def learning_rate(
    settings: NetworkSettings, solver: str, layers: Layers, batch_rows: float = np.inf
) -> float:
    """Adam scales its own steps; plain descent takes more care in wide layers and tiny batches."""
    if settings.learning_rate is not None and not settings.learning_rate > 0:
        raise ValueError(f"learning_rate must be above 0, or None; got {settings.learning_rate}")
    caution = 1 if solver == "adam" else min(1, 17 / max(map(len, layers.weights)))
    usual = min(RATES.get(solver, 0), RATES["backprop"] * batch_rows)
    return settings.learning_rate or usual * caution


def first_schema(columns: TypedColumns, y: np.ndarray, settings: NetworkSettings) -> Schema:
    schema = columns.schema("standard", y=y)
    if settings.input_range is None:
        return schema
    codes = declared_codes(schema.codes, settings.input_range, means=columns.summary[3])
    return replace(schema, codes=codes)


def check_classes(target: Target, other: Target) -> None:
    if isinstance(target, ClassTarget) and isinstance(other, ClassTarget):
        known, given = target.classes.tolist(), other.classes.tolist()
        if known != given:
            raise ValueError(
                f"the trained network has the classes {listed(known)}, not {listed(given)}; "
                "warm_start and partial_fit need the same classes each time"
            )


def model_of(
    schema: Schema,
    target: Target,
    layers: Layers,
    score: Score,
    runs: Sequence[SolverRun],
    loss: float,
) -> Model:
    blocks = layers.blocks(schema.names)
    version = Version(schema, target, blocks, ((list(blocks)[-1],),), score)
    return Model((Step("fit", version, runs=tuple(runs), train_loss=loss),))


def fit_network(
    examples: Examples,
    validation: Examples | None,
    target: Target,
    settings: NetworkSettings,
    start: Model | None = None,
) -> Model:
    solvers = solver_names(settings.solver)
    require_counts(settings, batch_size=1)
    seed = seed_of(settings.random_state)
    schedule = Schedule.patient(settings.max_epochs, settings.patience)
    schedule = replace(schedule, early_stopping=bool(settings.early_stopping))
    if start is None:
        columns = TypedColumns.of(examples.frame)
        announce(columns.header, columns.kinds)
        schema, numbers = first_schema(columns, examples.y, settings), columns.numbers
        layers = first_layers(settings, len(schema.codes), len(target.codes), seed)
    else:
        schema, target, layers, numbers = warm_start(start, examples, target, settings)

    rows = TrainingSet(schema, target, [examples, validation], numbers)
    if validation is None and not settings.early_stopping:
        roles = np.full((1, len(examples.y)), TRAIN, np.int8)
    else:
        roles, _ = rows.roles(1, VALIDATION_FOLDS, seed)
    packed = Packed(rows, roles)
    (data,) = packed.members

    runs = []
    goal = GOAL * find_loss(target.loss.name).unit(1)
    for name in solvers:
        problem = Problem(
            data,
            packed.positions,
            target.loss,
            schedule,
            learning_rate(settings, name, layers),
            settings.momentum,
            settings.l2,
            settings.batch_size,
            goal,
            seed,
        )
        layers, epochs, reason = SOLVERS[name](layers, problem)
        layers.check_finite()
        runs.append(SolverRun(name, epochs, reason))
    network = layers.wired(target.loss, Epoch_BP_Link)
    trainer = Trainer(network, data)
    (loss,) = trainer.loss()
    if not np.isfinite(loss):
        raise ValueError(DIVERGED)
    score = Score(trainer.loss(data.validation)[0]) if data.validation else Score()
    if data.validation and isinstance(target, NumberTarget):
        net = network.run(data.inputs, raw=True)
        score = with_units(score, target, data.targets, [(net, data.validation)])
    return model_of(schema, target, layers, score, runs, loss)


def warm_start(
    start: Model, examples: Examples, own_target: Target, settings: NetworkSettings
) -> tuple[Schema, Target, Layers, Numbers]:
    """The trained layers with their way of reading rows, but for scales that are too narrow."""
    check_classes(start.target, own_target)
    layers = Layers.of(start.latest.blocks)
    check_shape(layers, settings)
    (schema, origin), numbers = revised(start.schema, examples.frame, "standard")
    layers = layers.reading(origin)
    if settings.input_range is None:
        schema = replace(schema, codes=unsaturated(schema, numbers))
    target = revised_target(start.target, examples.y, "natural")
    if isinstance(target, NumberTarget) and target.loss.activation == "linear":
        old, own = target.codes, own_target.codes
        is_narrow = (own["scale"] > 0) & ((old["scale"] == 0) | (old["scale"] > 2 * own["scale"]))
        codes = np.where(is_narrow & (own_target.loss == target.loss), own, old)
        layers, target = layers.for_targets(*old_from_new(old, codes)), replace(target, codes=codes)
    return schema, target, layers, numbers
