"""InclusiveClassifier: a classifier that can also answer "none of these"."""

from copy import copy
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone

from ialcore.data.frames import Frame, spelled
from ialcore.data.targets import checked_y, find_classes, positions_in
from ialcore.estimators.base import Classifier
from ialcore.estimators.guard import training
from ialcore.estimators.ial import IALClassifier
from ialcore.estimators.network import NetworkClassifier
from ialcore.files import FilePath
from ialcore.messages import listed


class InclusiveModel(NamedTuple):
    """`classes` ends with the "none" label if `inclusive`."""

    estimator: Any
    classes: NDArray[Any]
    inclusive: bool

    @property
    def encoding(self) -> Any:
        return self.estimator.model_.encoding

    def positions(self, y: Any, n_rows: int) -> NDArray[np.intp]:
        """Each row's position in `classes`."""
        named = self.classes[: len(self.classes) - self.inclusive].tolist()
        return class_positions(y, n_rows, named)

    @property
    def sorting(self) -> NDArray[np.intp]:
        """scikit-learn's metrics expect sorted classes. Text among numbers stays where it is."""
        return (
            np.arange(len(self.classes)) if self.classes.dtype == object else self.classes.argsort()
        )

    @property
    def inner_labels(self) -> NDArray[Any]:
        """The classes as the inner classifier knows them: as text, if they mix text and numbers."""
        labels = self.classes.tolist()
        is_mixed = len({isinstance(label, str) for label in labels}) > 1
        return np.array(list(map(spelled, labels)) if is_mixed else labels)

    @property
    def from_inner(self) -> NDArray[np.intp]:
        """For each of the inner classifier's classes, its position in `classes`."""
        return np.asarray(pd.Index(self.inner_labels).get_indexer(self.estimator.classes_))


def is_indicator(y: Any) -> bool:
    return np.asarray(y).ndim == 2 and np.asarray(y).shape[1] > 1


def class_positions(y: Any, n_rows: int, classes: list[Any]) -> NDArray[np.intp]:
    """From labels or 0/1 rows; a row of none of the classes gets len(classes)."""
    if not is_indicator(y):
        positions = positions_in(classes, checked_y(y, n_rows, classify=True))
        return np.where(positions < 0, len(classes), positions)
    if isinstance(y, pd.DataFrame) and set(y.columns) == set(classes):
        y = y[classes]
    rows = checked_y(y, n_rows, classify=False)
    if rows.shape[1] != len(classes) or not np.isin(rows, (0, 1)).all() or rows.sum(1).max() > 1:
        raise ValueError(f"target rows must have {len(classes)} values: zeros, and at most one 1")
    return np.where(rows.any(axis=1), rows.argmax(axis=1), len(classes))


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

    model_: InclusiveModel

    def __init__(
        self,
        estimator: Any = None,
        classes: Any = None,
        other: Any = "other",
        threshold: float | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.classes = classes
        self.other = other
        self.threshold = threshold
        self.random_state = random_state

    def _real_classes(self, y: Any, n_rows: int) -> list[Any]:
        if self.classes is not None:
            classes = np.asarray(self.classes, dtype=object).tolist()
            if not classes or len(set(map(spelled, [*classes, self.other]))) <= len(classes):
                raise ValueError(f"classes must be distinct, and not include {self.other!r}")
            return list(classes)
        if is_indicator(y):
            return list(getattr(y, "columns", range(np.asarray(y).shape[1])))
        found = find_classes(checked_y(y, n_rows, classify=True)).tolist()
        return [label for label in found if label != self.other]

    def _inner(self, other: Any) -> Any:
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

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **options: Any) -> Self:
        """`options`, such as X_val, y_val and groups, go to the inner classifier."""
        with training(self):
            if not isinstance(self.other, str | Real):
                raise ValueError(f"other must be text or a number, got {self.other!r}")
            frame = Frame.of(X)
            classes = self._real_classes(y, frame.n_rows)
            positions = class_positions(y, frame.n_rows, classes)
            counts = np.bincount(positions, minlength=len(classes) + 1)
            if absent := [
                label for label, count in zip(classes, counts, strict=False) if not count
            ]:
                raise ValueError(f"no row belongs to the classes {listed(absent)}")
            inclusive = bool(counts[-1]) or self.threshold is not None
            if not inclusive and self.classes is not None:
                raise ValueError(
                    "every row belongs to one of the classes, so there is nothing to learn "
                    f"{self.other!r} from; add such rows, or reject by threshold"
                )
            labels = [*classes, self.other][: len(classes) + inclusive]
            is_mixed = len({isinstance(label, str) for label in labels}) > 1
            model = InclusiveModel(
                None, np.array(labels, dtype=object if is_mixed else None), inclusive
            )
            if options.get("y_val") is not None:
                held_out = model.positions(options["y_val"], len(options["y_val"]))
                options["y_val"] = model.inner_labels.take(held_out)
            inner = self._inner(model.inner_labels[-1].item())
            if isinstance(weights := getattr(inner, "class_weight", None), dict) and is_mixed:
                inner.set_params(class_weight={spelled(k): w for k, w in weights.items()})
            inner.fit(frame, model.inner_labels[positions], sample_weight, **options)
            self.model_ = model._replace(estimator=inner)
        return self

    @property
    def classes_(self) -> NDArray[Any]:
        return self._model.classes[self._model.sorting]

    @property
    def estimator_(self) -> Any:
        return copy(self._model.estimator)

    def _by_class(self, model: InclusiveModel, inner: NDArray[np.float64]) -> NDArray[np.float64]:
        values = np.zeros((len(inner), len(model.classes)))
        values[:, model.from_inner] = inner
        return values

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        model = self._model
        return self._by_class(model, model.estimator.predict_proba(X))[:, model.sorting]

    def predict(self, X: Any) -> NDArray[Any]:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def labels(self, y: Any) -> NDArray[Any]:
        """y as members of `classes_`: whatever is outside the classes becomes `other`."""
        positions = self._model.positions(y, len(np.asarray(y)))
        if positions.max() == len(self.classes_):
            raise ValueError("y has labels outside the classes, but the model has seen none such")
        return self._model.classes[positions]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy, where `other` is right for every row outside the classes."""
        given = self._model.sorting[self.predict_proba(X).argmax(axis=1)]
        return float(
            np.average(given == self._model.positions(y, len(given)), weights=sample_weight)
        )

    def confusion_matrix(self, X: Any, y: Any) -> pd.DataFrame:
        """Counts, with true classes in rows and answers in columns; `other` is last in both."""
        from ialcore.evaluation import confusion_matrix

        return confusion_matrix(self.labels(y), self.predict(X), self._model.classes)

    def output_errors(self, X: Any, y: Any) -> pd.DataFrame:
        """Each output minus its target, for each row. With a threshold, `other` has no output."""
        model = self._model
        inner = model.estimator
        if isinstance(inner, NetworkClassifier) and len(inner.model_.target.codes) > 1:
            shown = model.from_inner[inner.model_.target.codes["offset"].astype(int)]
            outputs, shown = inner.outputs(X)[:, shown.argsort()], np.sort(shown)
        else:
            outputs, shown = (
                self._by_class(model, inner.predict_proba(X)),
                np.arange(len(model.classes)),
            )
        wanted = model.positions(y, len(outputs))[:, None] == shown
        return pd.DataFrame(outputs - wanted, columns=model.classes[shown])

    def plot_confusion(self, X: Any, y: Any, path: FilePath | None = None) -> Any:
        """The confusion matrix as a figure, saved as SVG, PDF or PNG if `path` is given."""
        from ialcore.evaluation import plot_confusion

        return plot_confusion(self.confusion_matrix(X, y), path)

    def plot_output_errors(self, X: Any, y: Any, path: FilePath | None = None) -> Any:
        """Each output's error by row as a figure, saved as SVG, PDF or PNG if `path` is given."""
        from ialcore.evaluation import plot_output_errors

        return plot_output_errors(self.output_errors(X, y), path)
