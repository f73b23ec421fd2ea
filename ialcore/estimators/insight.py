"""What a fitted IAL estimator shows of itself: explanations, figures, tables and plots."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ialcore.data.frames import Frame, TableLike
from ialcore.data.groups import ColumnList
from ialcore.estimators.base import Estimator
from ialcore.estimators.matching import to_predict
from ialcore.model import inspection
from ialcore.model.explaining import explanation_table
from ialcore.model.importance import importances
from ialcore.model.records import Verdict

if TYPE_CHECKING:
    from ialcore.plotting.canvas import Axes, Figure


class Insight(Estimator):
    def staged_predict(self, X: TableLike) -> Iterator[np.ndarray]:
        """The chain's answer after each group, then the top's. The last equals `predict`."""
        model, frame = to_predict(self._model, Frame.of(X), type(self).__name__)
        return map(model.target.predictions, model.staged_nets(frame))

    def explain(self, X: TableLike, background: "TableLike | None" = None) -> pd.DataFrame:
        """Each column's part in each row's answer, and a "(base)" with which they add up to it.

        That is the logit of a class, the logarithm of a Poisson mean, or else the prediction. With
        several outputs, the table's columns are pairs of an output and a part. The parts are
        estimates of Shapley values, against the `background` rows or the model's typical ones.
        """
        name = type(self).__name__
        version, frame = to_predict(self._model, Frame.of(X), name)
        reference = None
        if background is not None:
            own, reference = to_predict(self._model, Frame.of(background), name)
            if own is not version:
                raise ValueError("background must have the same columns as X")
        table = explanation_table(version, frame, reference)
        return table.set_axis(X.index) if isinstance(X, pd.DataFrame) else table

    @property
    def history_(self) -> pd.DataFrame:
        """A row for each step, with its verdict. Each was measured on its own rows."""
        return inspection.history_table(self._model)

    @property
    def additions_(self) -> list[Verdict]:
        """The verdict on each call of `add_features`."""
        return [step.verdict for step in self._model.history if step.action == "add"]

    @property
    def order_(self) -> list[int]:
        """Column positions in the order in which they were learned."""
        return [column for group in self._model.latest.groups for column in group.columns]

    @property
    def validation_loss_(self) -> float:
        return float(self._model.latest.score.loss)

    @property
    def validation_error_(self) -> float:
        """The percentage wrong, or E for regression."""
        return float(self._model.latest.score.error)

    @property
    def stages_(self) -> pd.DataFrame:
        """One row for each group; units, epochs and seconds are summed over the members."""
        return inspection.stage_table(self._model.latest)

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """How much the whole model's outputs move when a column is redrawn; they sum to 1."""
        return importances(self._model.latest).copy()

    def plot_stages(self, ax: "Axes | None" = None) -> "Figure":
        """Validation error after each group. Returns the Matplotlib figure."""
        from ialcore.plotting.stages import plot_stages

        return plot_stages(self._model, ax)

    def plot_history(self, ax: "Axes | None" = None) -> "Figure":
        """What each step gained or lost on its own held-out rows."""
        from ialcore.plotting.history import plot_history

        return plot_history(self._model, ax)

    def plot_features(self, features: ColumnList | int | None = None) -> "Figure":
        """The model's mean answer along each feature; by default the first 12 learned."""
        from ialcore.plotting.effects import plot_features

        return plot_features(self._model.latest, features)

    def plot_explanation(
        self, X: TableLike, row: int = 0, output: object = None, ax: "Axes | None" = None
    ) -> "Figure":
        """How the parts of `explain` add up to the answer for the row at this position.

        Of several outputs it shows the given one; by default the likeliest class, or the first.
        """
        from ialcore.plotting.explanation import plot_explanation

        version, frame = to_predict(self._model, Frame.of(X), type(self).__name__)
        return plot_explanation(version, frame, row, output, ax)
