"""What all estimators share: reading X as it was read at fit time, and answering from a net."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError

from ialcore.data.frames import Frame


def names_error(given: tuple[str, ...], fitted: tuple[str, ...]) -> ValueError:
    """In scikit-learn's words, which its checks and its users know."""
    message = "The feature names should match those that were passed during fit.\n"
    for title, odd in (
        ("Feature names unseen at fit time", set(given) - set(fitted)),
        ("Feature names seen at fit time, yet now missing", set(fitted) - set(given)),
    ):
        if odd:
            shown = sorted(odd)[:5] + ["..."] * (len(odd) > 5)
            message += f"{title}:\n" + "".join(f"- {name}\n" for name in shown)
    if set(given) == set(fitted):
        moved = next(name for name, other in zip(given, fitted, strict=True) if name != other)
        message += f"Feature names must be in the same order as they were in fit.\n- {moved}\n"
    return ValueError(message)


class Estimator(BaseEstimator):
    """All that is learned is one immutable value, `model_`, set by a single assignment. So a call
    that fails leaves the estimator as it was, and threads can predict while another one trains.
    """

    model_: Any

    @property
    def _model(self) -> Any:
        try:
            return self.model_
        except AttributeError:
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            ) from None

    @property
    def n_features_in_(self) -> int:
        return len(self._model.encoding.names)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        if not self._model.encoding.named:
            raise AttributeError("the columns had no names at fit time")
        return np.array(self._model.encoding.names, dtype=object)

    def _warn_of_positions(self, model: Any, frame: Frame) -> None:
        """When only one side has names, columns go by position; in scikit-learn's words."""
        encoding, kind = model.encoding, type(self).__name__
        if encoding.named and not frame.names:
            message = f"X does not have valid feature names, but {kind} was fitted with"
        elif (
            not encoding.named
            and frame.names
            and frame.names[: len(encoding.names)] != encoding.names
        ):
            message = f"X has feature names, but {kind} was fitted without"
        else:
            return
        warnings.warn(f"{message} feature names", stacklevel=5)

    def _matched(self, model: Any, frame: Frame) -> tuple[Any, Frame]:
        """The model that answers for these columns, and the columns in its order."""
        encoding = model.encoding
        if frame.names and encoding.named and frame.names != encoding.names:
            raise names_error(frame.names, encoding.names)
        if frame.n_columns != len(encoding.names):
            raise ValueError(
                f"X has {frame.n_columns} features, but {type(self).__name__} is expecting "
                f"{len(encoding.names)} features as input."
            )
        self._warn_of_positions(model, frame)
        return model, frame

    def _net(self, X: Any) -> tuple[Any, NDArray[np.float32]]:
        model, frame = self._matched(self._model, Frame.of(X))
        return model.target, model.net(frame)

    def predict(self, X: Any) -> NDArray[Any]:
        target, net = self._net(X)
        return target.predictions(net)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


class Classifier(ClassifierMixin, Estimator):
    _classify = True

    @property
    def classes_(self) -> NDArray[Any]:
        return self._model.target.classes

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """One column for each of `classes_`; each row sums to 1."""
        target, net = self._net(X)
        return target.probabilities(net)


class Regressor(RegressorMixin, Estimator):
    _classify = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
