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
    """Gives a classifier one more output, for rows that belong to none of its classes.

    y holds labels, where any outside `classes` means none, or 0/1 rows with a column for each
    class, where all zeros mean none.

    Parameters
    ----------
    estimator : any of ialcore's classifiers; by default IALClassifier()
    classes : the real classes; by default every label but `other`, or y's columns
    other : the answer for none of them; give a number if the classes are numbers
    threshold : do without the extra output, and answer `other` when no output passes this. Only
        NetworkClassifier can.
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
        """`options`, such as X_val, y_val and groups, go to the inner classifier."""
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
        return self._model.classes[self._model.sorting]

    @property
    def estimator_(self) -> Classifier:
        return copy(self._model.estimator)

    def _by_class(self, model: InclusiveModel, inner: NDArray[np.float64]) -> NDArray[np.float64]:
        values = np.zeros((len(inner), len(model.classes)))
        values[:, model.from_inner] = inner
        return values

    def predict_proba(self, X: TableLike) -> NDArray[np.float64]:
        model = self._model
        return self._by_class(model, model.estimator.predict_proba(X))[:, model.sorting]

    def predict(self, X: TableLike) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def labels(self, y: ArrayLike) -> np.ndarray:
        """y as members of `classes_`: whatever is outside the classes becomes `other`."""
        positions = self._model.positions(y, len(np.asarray(y)))
        if positions.max() == len(self.classes_):
            raise ValueError("y has labels outside the classes, but the model has seen none such")
        return self._model.classes[positions]

    def score(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Accuracy, where `other` is right for every row outside the classes."""
        given = self._model.sorting[self.predict_proba(X).argmax(axis=1)]
        true = self._model.positions(y, len(given))
        return accuracy_score(true, given, sample_weight=sample_weight)

    def confusion_matrix(self, X: TableLike, y: ArrayLike) -> pd.DataFrame:
        """Counts, with true classes in rows and answers in columns; `other` is last in both."""
        classes = self._model.classes
        true, given = (positions_in(classes, each) for each in (self.labels(y), self.predict(X)))
        counts = confusion_matrix(true, given, labels=range(len(classes)))
        return pd.DataFrame(counts, classes, classes).rename_axis(index="true", columns="predicted")

    def output_errors(self, X: TableLike, y: ArrayLike) -> pd.DataFrame:
        """Each output minus its target, for each row. With a threshold, `other` has no output."""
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
        """The confusion matrix as a figure, saved as SVG, PDF or PNG if `path` is given."""
        from ialcore.plotting.errors import plot_confusion

        return plot_confusion(self.confusion_matrix(X, y), path)

    def plot_output_errors(
        self, X: TableLike, y: ArrayLike, path: FilePath | None = None
    ) -> "Figure":
        """Each output's error by row as a figure, saved as SVG, PDF or PNG if `path` is given."""
        from ialcore.plotting.errors import plot_output_errors

        return plot_output_errors(self.output_errors(X, y), path)
