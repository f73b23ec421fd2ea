"""What all estimators share: reading X as it was read at fit time, and answering from a net."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from ialcore.data.frames import Frame, TableLike
from ialcore.data.schema import describe
from ialcore.estimators.matching import to_predict
from ialcore.model.history import Model
from ialcore.model.scores import score_table

# By the estimator's id. It is kept apart from them, so that a copy of one is not in training.
IN_TRAINING: dict[int, object] = {}


class Estimator(BaseEstimator):
    """All that is learned is one immutable value, `model_`, set by a single assignment. So a call
    that fails leaves the estimator as it was, and threads can predict while another one trains.
    """

    model_: Any  # a Model, MultiModel or InclusiveModel
    _classify: bool

    @property
    def _model(self) -> Any:
        try:
            return self.model_
        except AttributeError:
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            ) from None

    @contextmanager
    def _training(self) -> Iterator[None]:
        token = object()
        if IN_TRAINING.setdefault(id(self), token) is not token:  # one step under the GIL
            raise RuntimeError(f"this {type(self).__name__} is being trained by another thread")
        try:
            yield
        finally:
            del IN_TRAINING[id(self)]

    @property
    def n_features_in_(self) -> int:
        """The number of columns that the model has, including any that it set aside."""
        return len(self._model.header.names)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """The names of the model's columns. It exists only if they had text labels."""
        if not self._model.header.named:
            raise AttributeError("the columns had no names at fit time")
        return np.array(self._model.header.names, dtype=object)

    @feature_names_in_.setter
    def feature_names_in_(self, names: None) -> None:
        """SHAP sets this to None in a copy, before it passes that copy arrays."""
        if names is not None:
            raise AttributeError("feature_names_in_ comes from the fit")

    @property
    def schema_(self) -> pd.DataFrame:
        """A DataFrame that says how the model reads each column, with a row for each.

        - `kind` is what the column was taken for, such as "number", "category" or "moment".
        - `levels` lists the known values of a category.
        - `no_data_outside` gives the limits beyond which a number counts as missing.
        - `missing_marks` has the marks for a missing value that the command line was told.
        - `set_aside` gives the reason, if the column is never read.
        """
        return describe(self._model.header, self._model.kinds)

    @property
    def ignored_columns_(self) -> list[str]:
        """The names of the columns that were set aside, and are never read. `schema_` says why."""
        columns = zip(self._model.header.names, self._model.kinds, strict=True)
        return [name for name, kind in columns if kind.set_aside]

    def predict(self, X: TableLike) -> np.ndarray:
        """Predict the target of each row.

        Parameters
        ----------
        X : table
            Rows with the model's columns. These are matched by their labels, or by position if
            either table has none.

        Returns
        -------
        ndarray
            A class or a number for each row. With several labels, targets or quantiles, it is a
            matrix with a column for each.
        """
        model, frame = to_predict(self._model, Frame.of(X), type(self).__name__)
        return model.target.predictions(model.net(frame))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


class Classifier(ClassifierMixin, Estimator):
    _classify = True

    @property
    def classes_(self) -> np.ndarray:
        """The class labels, in the order of the columns of `predict_proba`."""
        return self._model.target.classes

    def predict_proba(self, X: TableLike) -> NDArray[np.float64]:
        """Estimate the probability of each class.

        Parameters
        ----------
        X : table
            Rows with the model's columns, as for `predict`.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            A column for each of `classes_`. Each row sums to 1, unless the model was fitted to
            several labels for each row: then each label has its own probability.
        """
        model, frame = to_predict(self._model, Frame.of(X), type(self).__name__)
        return model.target.probabilities(model.net(frame))


class MultilabelClassifier(Classifier):
    """It also takes a 0/1 matrix as y. `predict_proba` then gives each label's own probability."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class Regressor(RegressorMixin, Estimator):
    _classify = False

    @property
    def validation_scores_(self) -> pd.DataFrame:
        """The `rmse`, `mae` and `r2` on the validation rows, with a row for each target.

        The errors are in the target's own units. With `loss="quantile"`, the table has each
        quantile's `pinball_loss`. The figures are NaN if there were no validation rows.
        """
        if not isinstance(self._model, Model):
            raise AttributeError("a multi-network model has no validation rows of its own")
        return score_table(self._model.latest.score, self._model.target)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
