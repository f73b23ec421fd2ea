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
        """Predict with more and more of the model, to see what each stage adds.

        Parameters
        ----------
        X : table
            Rows with the model's columns, as for `predict`.

        Returns
        -------
        iterator of ndarray
            The chain's answers after each group of columns, and then those of any top. The last
            equal those of `predict`.
        """
        model, frame = to_predict(self._model, Frame.of(X), type(self).__name__)
        return map(model.target.predictions, model.staged_nets(frame))

    def explain(self, X: TableLike, background: "TableLike | None" = None) -> pd.DataFrame:
        """Split each row's answer into a part for each column.

        The parts are estimates of Shapley values: how far each column moves the answer from that
        for some reference rows.

        Parameters
        ----------
        X : table
            The rows to explain, as for `predict`.
        background : table, optional
            The reference rows, with the same columns as X. The time grows with their number. By
            default they are typical rows that the model has made up.

        Returns
        -------
        DataFrame
            A part for each row and column, and a last column "(base)". A row adds up to the logit
            of a class, the logarithm of a Poisson mean, or else the prediction. With several
            outputs, the columns are pairs of an output and a part.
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
        """A DataFrame with a row for each step that the model has taken, rejected ones too.

        Each step was measured on its own held-out rows, so compare its figures with each other, and
        not with another step's. A figure that a step did not measure is NaN.

        - `action` is "fit", "add", "update" or "drop", and `accepted` says whether it gave a
          version.
        - `columns` has those that were fitted, offered or dropped, or that gained levels or gaps in
          an update. `rejected` has the offered ones that were not taken.
        - `n_rows` is the number of rows that the step used.
        - `loss_before`, `loss`, `error_before` and `error` are the figures before and after it. For
          a rejected step, `loss` and `error` are those of its trial.
        - `gain` is the fall in loss, and `interval` its range of about two standard errors. An
          addition's gain is over its trial with other rows' values in the new columns. That of
          other steps is over the model before.
        - `n_features`, `validation_loss` and `validation_error` describe the model after the step.
        """
        return inspection.history_table(self._model)

    @property
    def additions_(self) -> list[Verdict]:
        """A list with a record of each call of `add_features`, oldest first.

        A record has the attributes `columns`, `accepted`, `n_rows`, `loss_before`, `loss`,
        `error_before`, `error`, `gain` and `interval`, which are as in `history_`. Its
        `control_loss` is the loss that the gain is over. Its `verdicts` is a DataFrame with the
        `accepted`, `gain` and `interval` of each group of columns.
        """
        return [step.verdict for step in self._model.history if step.action == "add"]

    @property
    def order_(self) -> list[int]:
        """The positions of the columns, counted from 0, in the order in which they were learned."""
        return [column for group in self._model.latest.groups for column in group.columns]

    @property
    def validation_loss_(self) -> float:
        """The loss that the training minimises, on the validation rows. Lower is better.

        With the modern recipe, a classifier's loss is the cross-entropy. A squared loss is 100
        times the mean squared error of the scaled targets.
        """
        return float(self._model.latest.score.loss)

    @property
    def validation_error_(self) -> float:
        """The percentage of wrong answers on the validation rows, or E for regression.

        E is 100 times the mean squared error, with the targets scaled to lie from 0 to 1. For
        figures in the target's own units, read a regressor's `validation_scores_`.
        """
        return float(self._model.latest.score.error)

    @property
    def stages_(self) -> pd.DataFrame:
        """A DataFrame with a row for each stage of the chain, numbered from 1.

        - `group` names the column or group of columns that entered.
        - `units`, `epochs`, `candidates` and `seconds` are the stage's hidden units and its costs,
          summed over the members.
        - `train_loss`, `validation_loss` and `validation_error` are the chain's figures after it.
        - `stop_reason` says why most members' stages stopped growing, or is "left out" for a column
          of a wide table that got no stage.
        """
        return inspection.stage_table(self._model.latest)

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """For each column, how much the model's outputs move when its values are drawn anew.

        The importances are scaled to sum to 1.
        """
        return importances(self._model.latest).copy()

    def plot_stages(self, ax: "Axes | None" = None) -> "Figure":
        """Plot the validation error after each stage.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default a new figure is made.

        Returns
        -------
        matplotlib.figure.Figure
            The figure that holds the plot.
        """
        from ialcore.plotting.stages import plot_stages

        return plot_stages(self._model, ax)

    def plot_history(self, ax: "Axes | None" = None) -> "Figure":
        """Plot what each step of `history_` gained or lost on its own held-out rows.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default a new figure is made.

        Returns
        -------
        matplotlib.figure.Figure
            The figure that holds the plot.
        """
        from ialcore.plotting.history import plot_history

        return plot_history(self._model, ax)

    def plot_features(self, features: ColumnList | int | None = None) -> "Figure":
        """Plot the model's mean answer along each column, which is its partial dependence.

        Parameters
        ----------
        features : str, int or list of them, optional
            The names of the columns to show, or their positions from 0. By default they are the
            first 12 that were learned.

        Returns
        -------
        matplotlib.figure.Figure
            A figure with a panel for each column.
        """
        from ialcore.plotting.effects import plot_features

        return plot_features(self._model.latest, features)

    def plot_explanation(
        self, X: TableLike, row: int = 0, output: object = None, ax: "Axes | None" = None
    ) -> "Figure":
        """Plot how the parts that `explain` gives add up to the answer for one row.

        Parameters
        ----------
        X : table
            Rows with the model's columns, as for `predict`.
        row : int
            The position of the row in X, counted from 0.
        output : object, optional
            Which of several outputs to show: a class, a quantile, or the position of a column of y.
            By default it is the likeliest class, or else the first output.
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default a new figure is made.

        Returns
        -------
        matplotlib.figure.Figure
            The figure that holds the plot.
        """
        from ialcore.plotting.explanation import plot_explanation

        version, frame = to_predict(self._model, Frame.of(X), type(self).__name__)
        return plot_explanation(version, frame, row, output, ax)
