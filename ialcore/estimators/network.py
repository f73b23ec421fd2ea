"""NetworkClassifier and NetworkRegressor: a plain layered network."""

from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ialcore.core import Epoch_BP_Link, Schedule, Trainer
from ialcore.core.links import MAX_WEIGHTS
from ialcore.data.encoding import Survey
from ialcore.data.examples import Examples, joint_weights
from ialcore.data.packing import Packed
from ialcore.data.splitting import TRAIN, seed_of
from ialcore.data.targets import Target
from ialcore.estimators.base import Classifier, Estimator, Regressor
from ialcore.estimators.guard import training
from ialcore.messages import unknown
from ialcore.plain import Layers, PlainModel, Run
from ialcore.solvers import SOLVERS, Task, solver_names

ACTIVATIONS = ("tanh", "logistic", "relu", "linear")
VALIDATION_FOLDS = 5
GOAL = 1e-12  # of the mean squared error


class PlainNetwork(Estimator):
    """A fully connected network.

    Parameters
    ----------
    hidden : units of each hidden layer; () for none
    solver : "rprop", "backprop" (per pattern), "batch-backprop", "annealing" or "cg" (conjugate
        gradient); several run one after the other, as in "annealing+cg"
    max_epochs : the most epochs, or iterations of "cg", for each solver
    early_stopping : validate on X_val or on a fifth of the rows, stop after `patience` epochs
        without a gain, and keep the best weights
    activation : of the hidden units: "tanh", "logistic", "relu" or "linear"
    learning_rate, momentum : of both kinds of backprop; the default rate is 0.01 per pattern and
        0.1 in batch, and less for layers of over 16 inputs
    l2 : penalty on the squared weights, against the loss summed over rows
    input_range : (low, high), numbers or one for each column, mapped to ±0.9; without it the
        inputs are standardised
    output_range : (low, high) of the targets. The outputs are then bounded units that reach these
        ends at 90% of their swing, trained by squared error. A classifier's targets are 0 and 1.
    other, threshold : classifier only. Rows labelled `other` get all-zero targets and no output of
        their own; `other` is the answer when no output passes `threshold`.
    """

    model_: PlainModel
    _classify: bool

    def __init__(
        self,
        hidden: Any = (16,),
        solver: Any = "rprop",
        max_epochs: int = 500,
        early_stopping: bool = True,
        patience: int = 50,
        activation: str = "tanh",
        learning_rate: float | None = None,
        momentum: float = 0.9,
        l2: float = 0.0,
        input_range: Any = None,
        output_range: Any = None,
        random_state: Any = None,
    ) -> None:
        self.hidden = hidden
        self.solver = solver
        self.max_epochs = max_epochs
        self.early_stopping = early_stopping
        self.patience = patience
        self.activation = activation
        self.learning_rate = learning_rate
        self.momentum = momentum
        self.l2 = l2
        self.input_range = input_range
        self.output_range = output_range
        self.random_state = random_state

    def _target(self, examples: Examples) -> Target:
        y, other = examples.y, getattr(self, "other", None)
        if other is not None:  # it is a class even if no row has it
            y = np.array([*pd.unique(y).tolist(), other], dtype=object)
        target = Target.of(y, self._classify, "natural")
        if self.output_range is not None:
            target = target.bounded(y, self.output_range)
        return target if other is None else target.rejecting(other, getattr(self, "threshold", 0))

    def _first_layers(self, n_inputs: int, n_outputs: int, seed: int) -> Layers:
        hidden = [self.hidden] if isinstance(self.hidden, Integral) else list(self.hidden)
        if not all(isinstance(units, Integral) and int(units) > 0 for units in hidden):
            raise ValueError(f"hidden must list positive numbers of units, got {self.hidden!r}")
        if self.activation not in ACTIVATIONS:
            raise unknown("activation", self.activation, ACTIVATIONS)
        sizes = [n_inputs, *map(int, hidden), n_outputs]
        if (count := sum(map(int.__mul__, sizes, sizes[1:]))) > MAX_WEIGHTS:
            raise ValueError(
                f"the network would have {count:,} weights; the limit is {MAX_WEIGHTS:,}"
            )
        return Layers.drawn(sizes, self.activation, seed)

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        groups: Any = None,
    ) -> Self:
        """Train on X. For early stopping without X_val, rows are held out by their `groups`."""
        with training(self):
            examples = Examples.of(X, y, self._classify, sample_weight, groups)
            self.model_ = self._trained(examples, examples.further(X_val, y_val))
        return self

    def _trained(self, examples: Examples, held_out: Examples | None) -> PlainModel:
        solvers, seed = solver_names(self.solver), seed_of(self.random_state)
        schedule = Schedule.patient(self.max_epochs, self.patience)
        schedule = replace(schedule, early_stopping=bool(self.early_stopping))
        survey, target = Survey(examples.frame), self._target(examples)
        encoding = survey.encoding("standard")
        if self.input_range is not None:
            encoding = encoding.declared(self.input_range, survey.summary[3])
        layers = self._first_layers(len(encoding.codes), len(target.codes), seed)

        if held_out is None and not self.early_stopping:
            roles = np.full((1, len(examples.y)), TRAIN, np.int8)
        else:
            roles = examples.deal(1, VALIDATION_FOLDS, seed, held_out)
        parts = [examples] if held_out is None else [examples, held_out]
        sources = [examples.source(encoding, target, survey.numbers)]
        sources += [part.source(encoding, target) for part in parts[1:]]
        (data,) = Packed(sources, encoding, target, roles, joint_weights(parts)).members

        runs, caution = [], min(1, 17 / max(len(matrix) for matrix in layers.weights))
        goal = 100 * GOAL if target.objective.loss == "squared" else GOAL
        for name in solvers:
            rate = self.learning_rate or (0.01 if name == "backprop" else 0.1) * caution
            task = Task(data, target.objective, schedule, rate, self.momentum, self.l2, goal, seed)
            layers, epochs, reason = SOLVERS[name](layers, task)
            runs.append(Run(name, epochs, reason))
        trainer = Trainer(layers.wired(target.objective, Epoch_BP_Link), data)
        (loss,) = trainer.loss()
        if not np.isfinite(loss) or not all(np.isfinite(w).all() for w in layers.weights):
            raise ValueError("training diverged; lower learning_rate, or use early_stopping")
        validation_loss = trainer.loss(data.validation)[0] if data.validation else None
        return PlainModel(encoding, target, layers, tuple(runs), loss, validation_loss)

    def outputs(self, X: Any) -> NDArray[np.float64]:
        """The output units' values, one column each, in the targets' own range."""
        target, net = self._net(X)
        return target.outputs(net)

    @property
    def coefs_(self) -> list[NDArray[np.float32]]:
        """Each layer's weights [inputs, units]; the first reads the encoded inputs."""
        return [matrix[:-1] for matrix in self._model.layers.weights]

    @property
    def intercepts_(self) -> list[NDArray[np.float32]]:
        return [matrix[-1] for matrix in self._model.layers.weights]

    @property
    def n_iter_(self) -> int:
        return int(sum(run.epochs for run in self._model.runs))

    @property
    def stop_reason_(self) -> str:
        return str(self._model.runs[-1].reason)

    @property
    def loss_(self) -> float:
        """On the training rows: cross-entropy, or 100 times the outputs' mean squared error."""
        return float(self._model.train_loss)

    @property
    def validation_loss_(self) -> float | None:
        return self._model.validation_loss


class NetworkClassifier(Classifier, PlainNetwork):
    __doc__ = PlainNetwork.__doc__

    def __init__(
        self,
        hidden: Any = (16,),
        solver: Any = "rprop",
        max_epochs: int = 500,
        early_stopping: bool = True,
        patience: int = 50,
        activation: str = "tanh",
        learning_rate: float | None = None,
        momentum: float = 0.9,
        l2: float = 0.0,
        input_range: Any = None,
        output_range: Any = None,
        random_state: Any = None,
        other: Any = None,
        threshold: float = 0.5,
    ) -> None:
        super().__init__(
            *(hidden, solver, max_epochs, early_stopping, patience, activation, learning_rate),
            *(momentum, l2, input_range, output_range, random_state),
        )
        self.other = other
        self.threshold = threshold


class NetworkRegressor(Regressor, PlainNetwork):
    __doc__ = PlainNetwork.__doc__
