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

SHARED_HELP = """\
    It learns all columns at once, and reads the same tables as the other estimators.

    Parameters
    ----------
    hidden : int or sequence of int
        The number of units of each hidden layer. With `()` there is no hidden layer.
    solver : str or sequence of str
        How the weights are learned. Several solvers run one after the other if they are listed, or
        joined as in "annealing+cg".

        - "rprop" is resilient backpropagation, on all rows at once.
        - "adam" is Adam, in shuffled batches of `batch_size` rows.
        - "backprop" is gradient descent with momentum after each row, and "batch-backprop" after
          each epoch.
        - "annealing" is simulated annealing, and "cg" is conjugate gradient.
    max_epochs : int
        The most epochs (passes over the rows) for each solver, or the most iterations of "cg".
    early_stopping : bool
        Whether to validate on `X_val`, or else on a fifth of the rows, and keep the best weights.
    patience : int
        Early stopping ends the training after this many epochs without a gain. With 0, it never
        does.
    activation : str
        The activation of the hidden units: "tanh", "logistic", "relu" or "linear".
    learning_rate : float, optional
        The constant rate of Adam and of both kinds of backprop, which is above 0. By default it is
        0.003 for "adam", 0.01 for "backprop" and 0.1 for "batch-backprop". The last two are lowered
        for layers of over 16 inputs.
    momentum : float
        The momentum of those three solvers, which is at least 0 and under 1.
    l2 : float
        The penalty on the squared weights. It is weighed against the loss summed over all rows, or
        for Adam and `partial_fit` over each batch, like scikit-learn's `alpha`.
    input_range : pair, optional
        The limits (low, high) of the inputs, which are mapped to -0.9 and 0.9. Each is a number, or
        has one for each column. By default the inputs are standardised.
    output_range : pair, optional
        The limits (low, high) of the targets; those of a classifier are 0 and 1. The outputs are
        then bounded units that reach these limits at 90% of their swing, and they are trained by
        squared error.
    random_state : int, RandomState or Generator, optional
        The seed of the first weights, the held-out rows and the batches. Give a whole number to get
        the same model each time.
    batch_size : int
        The number of rows in each of Adam's updates.
    warm_start : bool
        Whether a further `fit` starts from the trained weights, with a fresh solver. The layers and
        the classes must stay the same."""


class PlainNetwork(Estimator, NetworkSettings):
    """What the plain classifier and regressor share."""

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
        """Train the network, from new weights unless `warm_start` is set.

        Parameters
        ----------
        X, y, sample_weight
            The rows to learn from, their targets and any weights, as for `IALClassifier.fit`.
        X_val, y_val : table and array-like, optional
            Validation rows and their targets. Without them, early stopping holds out a fifth of X.
        groups : array-like, optional
            A label for each row, such as its customer. Rows with the same label are held out
            together.

        Returns
        -------
        self
            The fitted estimator.
        """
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
        """Compute the values of the output units.

        Parameters
        ----------
        X : table
            Rows with the model's columns, as for `predict`.

        Returns
        -------
        ndarray of shape (n_rows, n_outputs)
            A column for each output unit, in the targets' own range.
        """
        model, frame = to_predict(self._model, Frame.of(X), type(self).__name__)
        return model.target.outputs(model.net(frame))

    @property
    def coefs_(self) -> list[NDArray[np.float32]]:
        """A list with each layer's weights, as a matrix of shape (n_inputs, n_units).

        The first layer reads the encoded inputs, of which one column may give several.
        """
        return [block.weights[:-1] for block in self._model.latest.blocks.values()]

    @property
    def intercepts_(self) -> list[NDArray[np.float32]]:
        """A list with each layer's biases, as a vector with one for each unit."""
        return [block.weights[-1] for block in self._model.latest.blocks.values()]

    @property
    def n_iter_(self) -> int:
        """The epochs of the last fit, summed over its solvers, or the number of partial fits."""
        return int(sum(run.epochs for run in self._model.history[-1].runs))

    @property
    def stop_reason_(self) -> str:
        """Why the last solver ended, such as "epoch limit", or "no gain" when it stopped early."""
        return str(self._model.history[-1].runs[-1].reason)

    @property
    def loss_(self) -> float:
        """The loss on the training rows of the last call.

        It is the cross-entropy, or 100 times the mean squared error of the output units.
        """
        return float(self._model.history[-1].train_loss)

    @property
    def validation_loss_(self) -> float | None:
        """The same loss as `loss_` on the validation rows, or None if there were none."""
        loss = self._model.latest.score.loss
        return None if isnan(loss) else loss


@dataclass(repr=False, eq=False)
class NetworkClassifier(MultilabelClassifier, PlainNetwork):
    __doc__ = f"""A classifier that is a plain, fully connected network.

{SHARED_HELP}
    other : object, optional
        A label that means "none of the classes". Its rows get targets of all zeros, and it has no
        output of its own.
    threshold : float
        With `other`, that label is the answer when no output passes this value.
    """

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

        It never stops early, and it uses Adam in place of the solver "rprop". A network with the
        solver "cg" or "annealing", or with several solvers, does not have this method.

        Parameters
        ----------
        X, y, sample_weight
            These are as for `fit`. A single row is enough.
        classes : array-like, optional
            All labels that will ever come. The first call needs them, unless y is a matrix of
            several labels for each row.

        Returns
        -------
        self
            The estimator.
        """
        return self._partial_fit(Examples.of(X, y, True, sample_weight, multilabel=True), classes)


class NetworkRegressor(Regressor, PlainNetwork):
    __doc__ = f"""A regressor that is a plain, fully connected network.

{SHARED_HELP}
    """

    @available_if(PlainNetwork._learns_from_streams)
    def partial_fit(
        self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn from these rows for one epoch, going on from any earlier fit or partial fit.

        It never stops early, and it uses Adam in place of the solver "rprop". A network with the
        solver "cg" or "annealing", or with several solvers, does not have this method.

        Parameters
        ----------
        X, y, sample_weight
            These are as for `fit`. A single row is enough.

        Returns
        -------
        self
            The estimator.
        """
        return self._partial_fit(Examples.of(X, y, False, sample_weight), None)
