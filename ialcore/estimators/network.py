"""NetworkClassifier and NetworkRegressor: a plain layered network."""

from copy import deepcopy
from dataclasses import dataclass
from math import isnan
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.metaestimators import available_if

from ialcore.data.examples import Examples
from ialcore.data.frames import Frame, TableLike
from ialcore.data.targets import Target
from ialcore.data.tasks import checked_y
from ialcore.estimators.base import Estimator, MultilabelClassifier, Regressor
from ialcore.estimators.matching import to_predict
from ialcore.mlp.fitting import NetworkSettings, check_classes, fit_network, network_target
from ialcore.mlp.streaming import STREAM_SOLVERS, Stream
from ialcore.model.history import Model


class PlainNetwork(Estimator, NetworkSettings):
    """A fully connected network.

    Parameters
    ----------
    hidden : units of each hidden layer; () for none
    solver : "rprop", "adam", "backprop" (per pattern), "batch-backprop", "annealing" or "cg"
        (conjugate gradient); several run one after the other, as in "annealing+cg"
    max_epochs : the most epochs, or iterations of "cg", for each solver
    early_stopping : validate on X_val or on a fifth of the rows, stop after `patience` epochs
        without a gain, and keep the best weights
    activation : of the hidden units: "tanh", "logistic", "relu" or "linear"
    learning_rate, momentum : of Adam and both kinds of backprop. The rate is constant. By default
        it is 0.003 for Adam; for backprop it is 0.01 per pattern and 0.1 in batch, and less for
        layers of over 16 inputs.
    l2 : penalty on the squared weights, against the loss summed over all rows; for Adam and
        `partial_fit` over each batch, like scikit-learn's `alpha`
    batch_size : the rows of each of Adam's updates, which are shuffled for every epoch
    warm_start : `fit` starts from the trained weights, with a fresh solver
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
            start = getattr(self, "model_", None) if self.warm_start else None
            if start is not None:
                examples = self._matched(examples, start)
            validation = examples.validation(X_val, y_val)
            self.model_ = fit_network(examples, validation, self._target(examples), self, start)
            self._stream: Stream | None = None
        return self

    def __copy__(self) -> Self:
        """A stream changes with every partial fit, so even a shallow copy gets its own."""
        twin = type(self).__new__(type(self))
        twin.__dict__.update(self.__dict__)
        if stream := getattr(self, "_stream", None):
            twin._stream = deepcopy(stream, {id(self.model_): self.model_})
        return twin

    def _target(self, examples: Examples) -> Target:
        other, threshold = getattr(self, "other", None), getattr(self, "threshold", 0.0)
        return network_target(examples, self.output_range, other, threshold)

    def _matched(self, examples: Examples, model: Model) -> Examples:
        _, frame = to_predict(model, examples.frame, type(self).__name__)
        return examples if frame is examples.frame else examples._replace(frame=frame)

    def _partial_fit(self, examples: Examples, classes: ArrayLike | None) -> Self:
        with self._training():
            model: Model | None = getattr(self, "model_", None)
            stream: Stream | None = getattr(self, "_stream", None)
            labelled = examples
            if classes is not None and examples.has_classes:
                labelled = examples._replace(y=checked_y(classes, np.size(classes), classify=True))
            if model is None:
                if classes is None and examples.has_classes:
                    raise ValueError("classes must be passed on the first call to partial_fit.")
                stream = Stream.starting(examples, self._target(labelled), self)
            else:
                examples = self._matched(examples, model)
                if classes is not None and examples.has_classes:
                    check_classes(model.target, self._target(labelled))
                if stream is None or stream.model is not model:
                    stream = Stream.after(model, self)
            self.model_, self._stream = stream.learn(examples, self), stream
        return self

    def _learns_from_streams(self) -> bool:
        if not isinstance(self.solver, str) or self.solver not in STREAM_SOLVERS:
            raise AttributeError(
                f"the solver {self.solver!r} needs all rows at once; for partial_fit, use 'adam'"
            )
        return True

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

    @available_if(PlainNetwork._learns_from_streams)
    def partial_fit(
        self,
        X: TableLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn from these rows for one epoch, going on from any earlier fit or partial fit.

        The first call needs all `classes` that will ever come. It never stops early, and it uses
        Adam in place of the solver "rprop".
        """
        return self._partial_fit(Examples.of(X, y, True, sample_weight, multilabel=True), classes)


class NetworkRegressor(Regressor, PlainNetwork):
    __doc__ = PlainNetwork.__doc__

    @available_if(PlainNetwork._learns_from_streams)
    def partial_fit(
        self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn from these rows for one epoch, going on from any earlier fit or partial fit.

        It never stops early, and it uses Adam in place of the solver "rprop".
        """
        return self._partial_fit(Examples.of(X, y, False, sample_weight), None)
