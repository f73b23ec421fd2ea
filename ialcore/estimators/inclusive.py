"""InclusiveClassifier: a classifier that can also answer "none of these"."""

from copy import copy
from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.metrics import accuracy_score, confusion_matrix

from ialcore._utils.files import FilePath
from ialcore.compose.inclusive import InclusiveModel, unfitted_model
from ialcore.data.examples import check_index
from ialcore.data.frames import Frame, TableLike
from ialcore.data.spelling import spelled
from ialcore.data.splitting import RandomState
from ialcore.data.tasks import positions_in
from ialcore.estimators.base import Classifier
from ialcore.estimators.ial import IALClassifier
from ialcore.estimators.network import NetworkClassifier

if TYPE_CHECKING:
    from ialcore.plotting.canvas import Figure


@dataclass(repr=False, eq=False)
class InclusiveClassifier(Classifier):
    """A classifier that can also answer "none of these".

    It gives another classifier one more output, for rows that belong to none of the classes.

    Parameters
    ----------
    estimator : classifier, optional
        Any of ialcore's classifiers, of which a copy is trained. By default it is an
        `IALClassifier`, or with a threshold a `NetworkClassifier`.
    classes : array-like, optional
        The real classes. By default they are all labels but `other`, or the columns of y.
    other : str or number
        The answer for a row of none of the classes. Give a number if the classes are numbers.
    threshold : float, optional
        With it there is no extra output, and the answer is `other` when no output passes this
        value. Only a `NetworkClassifier` can do that.
    random_state : int, RandomState or Generator, optional
        A seed that replaces that of the inner classifier.
    """

    estimator: Classifier | None = None
    classes: ArrayLike | None = None
    other: object = "other"
    threshold: float | None = None
    random_state: RandomState = None

    def _inner(self, other: object) -> Classifier:
        default = IALClassifier if self.threshold is None else NetworkClassifier
        inner = default() if self.estimator is None else clone(self.estimator)
        if not isinstance(inner, Classifier):
            raise TypeError(f"estimator must be one of ialcore's classifiers, not {inner!r}")
        if self.random_state is not None:
            inner.set_params(random_state=self.random_state)
        if self.threshold is None:
            return inner
        if not isinstance(inner, NetworkClassifier):
            raise ValueError("only NetworkClassifier can reject by threshold")
        return inner.set_params(other=other, threshold=self.threshold)

    def fit(
        self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None, **options: Any
    ) -> Self:
        """Train the inner classifier on the classes, and on the rows that belong to none.

        Parameters
        ----------
        X, sample_weight
            The rows to learn from and any weights, as for `IALClassifier.fit`.
        y : array-like
            Either labels, where any label outside `classes` means none of them, or a matrix of 0
            and 1 with a column for each class, where a row of zeros means none. The matrix may also
            have a column for none: one that `other` names or numbers, or one beyond `classes`.
        **options
            Further arguments for the inner classifier's `fit`, such as `X_val`, `y_val` and
            `groups`.

        Returns
        -------
        self
            The fitted estimator.
        """
        with self._training():
            if not isinstance(self.other, str | Real):
                raise ValueError(f"other must be text or a number, got {self.other!r}")
            frame = Frame.of(X)
            check_index(X, y=y)
            by_threshold = self.threshold is not None
            model = unfitted_model(y, frame.n_rows, self.classes, self.other, by_threshold)
            if options.get("y_val") is not None:
                held_out = model.positions(options["y_val"], len(options["y_val"]))
                options["y_val"] = model.inner_labels.take(held_out)
            inner = self._inner(model.inner_labels[-1].item())
            weights = getattr(inner, "class_weight", None)
            if isinstance(weights, dict) and model.classes.dtype == object:
                inner.set_params(class_weight={spelled(k): w for k, w in weights.items()})
            labels = model.inner_labels[model.positions(y, frame.n_rows)]
            inner.fit(frame, labels, sample_weight, **options)
            self.model_ = replace(model, estimator=inner)
        return self

    @property
    def classes_(self) -> np.ndarray:
        """The possible answers, in the order of the columns of `predict_proba`.

        They include `other` if the fit saw such rows, or if there is a threshold.
        """
        return self._model.classes[self._model.sorting]

    @property
    def estimator_(self) -> Classifier:
        """The trained inner classifier."""
        return copy(self._model.estimator)

    def _by_class(self, model: InclusiveModel, inner: NDArray[np.float64]) -> NDArray[np.float64]:
        values = np.zeros((len(inner), len(model.classes)))
        values[:, model.from_inner] = inner
        return values

    def predict_proba(self, X: TableLike) -> NDArray[np.float64]:
        """Estimate the probability of each class, and of belonging to none.

        Parameters
        ----------
        X : table
            Rows with the model's columns, as for `predict`.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            A column for each of `classes_`.
        """
        model = self._model
        return self._by_class(model, model.estimator.predict_proba(X))[:, model.sorting]

    def predict(self, X: TableLike) -> np.ndarray:
        """Predict the class of each row, or that it has none.

        Parameters
        ----------
        X : table
            Rows with the columns that the fit had.

        Returns
        -------
        ndarray
            One of `classes_` for each row.
        """
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def labels(self, y: ArrayLike) -> np.ndarray:
        """Turn targets into the answers that would be right, to compare with `predict`.

        Parameters
        ----------
        y : array-like
            Targets in either form that `fit` takes.

        Returns
        -------
        ndarray
            One of `classes_` for each row. Whatever is outside the classes becomes `other`.
        """
        positions = self._model.positions(y, len(np.asarray(y)))
        if positions.max() == len(self.classes_):
            raise ValueError(
                "y has labels outside the classes, but the model was fitted without such rows; "
                "leave them out, or fit again with them"
            )
        return self._model.classes[positions]

    def score(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Measure the accuracy, where `other` is right for every row outside the classes.

        Parameters
        ----------
        X, y, sample_weight
            The rows to judge, their true targets and any weights, as for `fit`.

        Returns
        -------
        float
            The share of right answers, from 0 to 1.
        """
        given = self._model.sorting[self.predict_proba(X).argmax(axis=1)]
        true = self._model.positions(y, len(given))
        return accuracy_score(true, given, sample_weight=sample_weight)

    def confusion_matrix(self, X: TableLike, y: ArrayLike) -> pd.DataFrame:
        """Count how often each true class gets each answer.

        Parameters
        ----------
        X, y
            The rows to judge and their true targets, as for `fit`.

        Returns
        -------
        DataFrame
            The counts, with true classes in rows and answers in columns. `other` is last in both.
        """
        classes = self._model.classes
        true, given = (positions_in(classes, each) for each in (self.labels(y), self.predict(X)))
        counts = confusion_matrix(true, given, labels=range(len(classes)))
        return pd.DataFrame(counts, classes, classes).rename_axis(index="true", columns="predicted")

    def output_errors(self, X: TableLike, y: ArrayLike) -> pd.DataFrame:
        """Compute how far each output lies from its target of 0 or 1.

        Parameters
        ----------
        X, y
            The rows to judge and their true targets, as for `fit`.

        Returns
        -------
        DataFrame
            The output minus its target, for each row and class. With a threshold, `other` has no
            output, and so no column.
        """
        model = self._model
        inner = model.estimator
        if isinstance(inner, NetworkClassifier) and len(inner.model_.target.codes) > 1:
            shown = model.from_inner[inner.model_.target.codes["offset"].astype(int)]
            outputs = inner.outputs(X)[:, shown.argsort()]
            shown = np.sort(shown)
        else:
            outputs = self._by_class(model, inner.predict_proba(X))
            shown = np.arange(len(model.classes))
        wanted = model.positions(y, len(outputs))[:, None] == shown
        return pd.DataFrame(outputs - wanted, columns=model.classes[shown])

    def plot_confusion(self, X: TableLike, y: ArrayLike, path: FilePath | None = None) -> "Figure":
        """Plot the table that `confusion_matrix` gives.

        Parameters
        ----------
        X, y
            The rows to judge and their true targets, as for `fit`.
        path : str or Path, optional
            An SVG, PDF or PNG file to save the figure in.

        Returns
        -------
        matplotlib.figure.Figure
            The figure.
        """
        from ialcore.plotting.errors import plot_confusion

        return plot_confusion(self.confusion_matrix(X, y), path)

    def plot_output_errors(
        self, X: TableLike, y: ArrayLike, path: FilePath | None = None
    ) -> "Figure":
        """Plot the errors that `output_errors` gives, row by row.

        Parameters
        ----------
        X, y, path
            These are as for `plot_confusion`.

        Returns
        -------
        matplotlib.figure.Figure
            The figure.
        """
        from ialcore.plotting.errors import plot_output_errors

        return plot_output_errors(self.output_errors(X, y), path)
