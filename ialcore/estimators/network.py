"""NetworkClassifier and NetworkRegressor: a plain layered network."""

from dataclasses import dataclass
from math import isnan
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ialcore.data.examples import Examples
from ialcore.data.frames import Frame, TableLike
from ialcore.estimators.base import Estimator, MultilabelClassifier, Regressor
from ialcore.estimators.matching import to_predict
from ialcore.mlp.fitting import NetworkSettings, fit_network, network_target


class PlainNetwork(Estimator, NetworkSettings):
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

    def fit(
        self,
        X: TableLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: "TableLike | None" = None,
        y_val: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Train on X. For early stopping without X_val, rows are held out by their `groups`."""
        with self._training():
            examples = Examples.of(X, y, self._classify, sample_weight, groups, multilabel=True)
            other = getattr(self, "other", None)
            threshold = getattr(self, "threshold", 0.0)
            target = network_target(examples, self.output_range, other, threshold)
            self.model_ = fit_network(examples, examples.validation(X_val, y_val), target, self)
        return self

    def outputs(self, X: TableLike) -> NDArray[np.float64]:
        """The output units' values, one column each, in the targets' own range."""
        model, frame = to_predict(self._model, Frame.of(X), type(self).__name__)
        return model.target.outputs(model.net(frame))

    @property
    def coefs_(self) -> list[NDArray[np.float32]]:
        """Each layer's weights [inputs, units]; the first reads the encoded inputs."""
        return [block.weights[:-1] for block in self._model.latest.blocks.values()]

    @property
    def intercepts_(self) -> list[NDArray[np.float32]]:
        return [block.weights[-1] for block in self._model.latest.blocks.values()]

    @property
    def n_iter_(self) -> int:
        return int(sum(run.epochs for run in self._model.history[-1].runs))

    @property
    def stop_reason_(self) -> str:
        return str(self._model.history[-1].runs[-1].reason)

    @property
    def loss_(self) -> float:
        """On the training rows: cross-entropy, or 100 times the outputs' mean squared error."""
        return float(self._model.history[-1].train_loss)

    @property
    def validation_loss_(self) -> float | None:
        loss = self._model.latest.score.loss
        return None if isnan(loss) else loss


@dataclass(repr=False, eq=False)
class NetworkClassifier(MultilabelClassifier, PlainNetwork):
    __doc__ = PlainNetwork.__doc__

    other: object = None
    threshold: float = 0.5


class NetworkRegressor(Regressor, PlainNetwork):
    __doc__ = PlainNetwork.__doc__
