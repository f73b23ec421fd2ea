"""IALClassifier and IALRegressor."""

from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass, field
from numbers import Integral
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ialcore._utils.messages import warn
from ialcore.core.threads import ThreadPool
from ialcore.data.examples import ClassWeight, Examples
from ialcore.data.folds import Splitter
from ialcore.data.frames import Frame, TableLike
from ialcore.data.groups import ColumnList, FeatureGroups, position_of
from ialcore.data.splitting import RandomState, seed_of
from ialcore.data.targets import QUANTILES, Target, find_target
from ialcore.estimators.base import Estimator, MultilabelClassifier, Regressor
from ialcore.estimators.matching import among_new, to_add, to_predict
from ialcore.ial.adding import add_columns
from ialcore.ial.fitting import FitOptions, fit_model
from ialcore.ial.progress import Progress
from ialcore.ial.recipes import at_effort, find_recipe
from ialcore.ial.sparse import fit_wide_sparse, is_wide_sparse
from ialcore.model import inspection
from ialcore.model.history import Addition
from ialcore.model.importance import importances
from ialcore.model.recipe import Recipe
from ialcore.ordering.ranking import Ordering

if TYPE_CHECKING:
    from ialcore.plotting.canvas import Axes, Figure


@dataclass(repr=False, eq=False)
class IAL(Estimator):
    """A network that learns its features one at a time, and can take more of them later.

    Parameters
    ----------
    variant : "ilia1" to "ilia5", or "batch" for the conventional network
    recipe : "modern", "thesis" or a Recipe
    order : "auto", a method's name, columns (names, or positions from 0), a function (X, y) that
        returns them, or a SetScore
    feature_groups : columns that enter together, as {name: columns} or a list of lists
    cv : how rows are held out when there is no X_val: a number of folds, a scikit-learn splitter
        or (train, validation) pairs. The model gets one member for each split.
    class_weight : "balanced" or {class: weight}; classifier only
    n_jobs : threads that train the members; the result does not depend on it
    verbose : print the validation figures after each group, and how far a long top is
    effort : "fast", "normal" or "best": how much time the modern recipe spends on accuracy
    loss : "squared" for the mean, "poisson" for the mean of counts, or "quantile"; regressor only
    quantiles : with loss="quantile", `predict` gives a column for each, or a vector for one number
    """

    variant: str = "ilia5"
    recipe: str | Recipe = "modern"
    order: Ordering = "auto"
    feature_groups: FeatureGroups = None
    cv: Splitter = None
    n_jobs: int | None = None
    random_state: RandomState = None
    verbose: bool = False
    effort: str = field(default="normal", kw_only=True)

    def _options(self, order: Ordering, groups: FeatureGroups, threads: ThreadPool) -> FitOptions:
        folds = int(self.cv) if isinstance(self.cv, Integral) else None
        progress = Progress() if self.verbose else None
        class_weight = getattr(self, "class_weight", None)
        return FitOptions(order, groups, class_weight, folds, threads, progress)

    def _target(self, y: np.ndarray, outputs: str) -> Target:
        return find_target(y, self._classify, outputs)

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
        """Train on X and validate on X_val, or hold rows out by `cv` and the rows' `groups`."""
        cv = self.cv if X_val is None else None
        with self._training(), ThreadPool(self.n_jobs) as threads:
            examples = Examples.of(X, y, self._classify, sample_weight, groups, cv, multilabel=True)
            validation = examples.validation(X_val, y_val)
            options = self._options(self.order, self.feature_groups, threads)
            recipe = at_effort(find_recipe(self.recipe), self.effort, len(examples.y))
            target = self._target(examples.y, recipe.outputs)
            seed = seed_of(self.random_state)
            fit = fit_wide_sparse if is_wide_sparse(examples, options, recipe) else fit_model
            self.model_ = fit(examples, validation, target, options, self.variant, recipe, seed)
        return self

    def add_features(
        self,
        X: TableLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: "TableLike | None" = None,
        y_val: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        order: Ordering | None = None,
        feature_groups: FeatureGroups = None,
        force: bool = False,
    ) -> Self:
        """Learn new columns on top of the trained model; no old weight changes.

        X holds the old columns and the new: by name, or last in an array. Its rows may be any,
        old or new. The columns are kept if they beat a shuffled control (see `additions_`), or,
        with `force`, without that test. `order` and `feature_groups` speak of the new columns.
        """
        with self._training(), ThreadPool(self.n_jobs) as threads:
            model = self._model
            name = type(self).__name__
            frame, new = to_add(model.header, Frame.of(X), name)
            cv = self.cv if X_val is None and model.method.fits_rows(frame, groups) else None
            examples = Examples.of(
                frame, y, self._classify, sample_weight, groups, cv, multilabel=True
            )
            if X_val is not None:
                X_val, _ = to_add(model.header, Frame.of(X_val), name)
            validation = examples.validation(X_val, y_val)
            if order is None:
                order = self.order if isinstance(self.order, str) else "original"
            order = among_new(order, len(model.kinds), new)
            feature_groups = among_new(feature_groups, len(model.kinds), new)
            options = self._options(order, feature_groups, threads)
            self.model_ = add_columns(model, examples, validation, new, options, force)
        return self

    def restrict(self, columns: int | ColumnList) -> Self:
        """A new estimator: the model as it was when it had just these columns, or this many."""
        model = self._model
        positions = {name: j for j, name in enumerate(model.header.names)}
        columns = columns if isinstance(columns, Iterable) else range(columns)
        wanted = {position_of(column, positions) for column in columns}
        for number, version in enumerate(model.versions):
            if wanted == set(range(version.n_columns)):
                earlier = copy(self)
                earlier.model_ = model.as_of(number)
                return earlier
        sizes = " or ".join(str(version.n_columns) for version in model.versions)
        raise ValueError(f"no fit or addition left just these columns, only the first {sizes}")

    def staged_predict(self, X: TableLike) -> Iterator[np.ndarray]:
        """The chain's answer after each group, then the top's. The last equals `predict`."""
        model, frame = to_predict(self._model, Frame.of(X), type(self).__name__)
        return map(model.target.predictions, model.staged_nets(frame))

    @property
    def additions_(self) -> list[Addition]:
        """The verdict on each call of `add_features`."""
        return list(self._model.additions)

    @property
    def order_(self) -> list[int]:
        """Column positions in the order in which they were learned."""
        return [column for group in self._model.groups for column in group.columns]

    @property
    def validation_loss_(self) -> float:
        return float(self._model.versions[-1].score.loss)

    @property
    def validation_error_(self) -> float:
        """The percentage wrong, or E for regression."""
        return float(self._model.versions[-1].score.error)

    @property
    def stages_(self) -> pd.DataFrame:
        """One row for each group; units, epochs and seconds are summed over the members."""
        return inspection.stage_table(self._model)

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """How much the whole model's outputs move when a column is redrawn; they sum to 1."""
        return importances(self._model).copy()

    def plot_stages(self, ax: "Axes | None" = None) -> "Figure":
        """Validation error after each group. Returns the Matplotlib figure."""
        from ialcore.plotting import stages

        return stages.plot_stages(self._model, ax)

    def plot_features(self, features: ColumnList | int | None = None) -> "Figure":
        """What each feature's sub-network adds to the outputs; by default the first 12 learned."""
        from ialcore.plotting import stages

        return stages.plot_features(self._model, features)


@dataclass(repr=False, eq=False)
class IALClassifier(MultilabelClassifier, IAL):
    __doc__ = IAL.__doc__

    class_weight: ClassWeight = None


@dataclass(repr=False, eq=False)
class IALRegressor(Regressor, IAL):
    __doc__ = IAL.__doc__

    loss: str = field(default="squared", kw_only=True)
    quantiles: ArrayLike = field(default=QUANTILES, kw_only=True)

    def _target(self, y: np.ndarray, outputs: str) -> Target:
        if self.loss != "quantile" and not np.array_equal(self.quantiles, QUANTILES):
            warn(f"quantiles are only for loss='quantile', and the loss is {self.loss!r}")
        return find_target(y, False, outputs, self.loss, self.quantiles)

    def score(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R²; for quantiles, the mean share of the pinball loss that is explained."""
        quantiles = self._model.target.loss.quantiles
        if not quantiles:
            return float(super().score(X, y, sample_weight))
        from sklearn.metrics import d2_pinball_score  # slow to import, and seldom needed

        columns = self.predict(X).reshape(-1, len(quantiles)).T
        shares = [
            d2_pinball_score(y, column, alpha=quantile, sample_weight=sample_weight)
            for quantile, column in zip(quantiles, columns, strict=True)
        ]
        return float(np.mean(shares))
