"""IALClassifier and IALRegressor."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, field
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ialcore._utils.messages import listed, warn
from ialcore.core.threads import ThreadPool
from ialcore.data.examples import ClassWeight, Examples, check_class_weight, check_index
from ialcore.data.folds import Splitter
from ialcore.data.frames import Frame, TableLike
from ialcore.data.groups import ColumnList, FeatureGroups, position_of
from ialcore.data.losses import Floats
from ialcore.data.splitting import RandomState, seed_of
from ialcore.data.targets import QUANTILES, Target, find_target
from ialcore.data.timeline import Time, time_column, times_of
from ialcore.estimators.base import MultilabelClassifier, Regressor
from ialcore.estimators.insight import Insight
from ialcore.estimators.matching import among_new, named_in, names_of, to_add, to_learn
from ialcore.ial.adding import add_columns
from ialcore.ial.dropping import drop_columns
from ialcore.ial.fitting import FitOptions
from ialcore.ial.forecasting import first_version
from ialcore.ial.offers import Offer, columns_to_learn
from ialcore.ial.progress import Progress
from ialcore.ial.recipes import at_effort, find_recipe
from ialcore.ial.updating import update_rows
from ialcore.model.history import Method, Model, Step
from ialcore.model.recipe import Recipe
from ialcore.ordering.ranking import Ordering


@dataclass(repr=False, eq=False)
class IAL(Insight):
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

    def _rows(
        self,
        frame: Frame,
        y: ArrayLike,
        weights: ArrayLike | None,
        groups: ArrayLike | None,
        times: Floats | None,
        cv: Splitter = None,
    ) -> Examples:
        return Examples.of(
            frame, y, self._classify, weights, groups, cv, multilabel=True, times=times
        )

    def _times(self, time: Time, given: Frame, matched: Frame) -> Floats | None:
        """For a later step. By default they are in the column that the fit took them from."""
        model = self._model
        known = dict(zip(model.header.names, model.kinds, strict=True))
        for frame in (matched, given) if given.given_header else (matched,):
            if time is None and model.method.time in frame.header.names:
                return times_of(model.method.time, frame, known)
        return times_of(time, given, known if given.given_header else None)

    def _cv(self, frame: Frame, groups: ArrayLike | None, X_val: object) -> Splitter:
        return self.cv if X_val is None and self._model.method.fits_rows(frame, groups) else None

    def fit(
        self,
        X: TableLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: "TableLike | None" = None,
        y_val: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        time: Time = None,
    ) -> Self:
        """Train on X and validate on X_val, or hold rows out by `cv` and the rows' `groups`.

        `time` is a column, or a date or number for each row. With it, the validation figures say
        how the model does on later rows than it has learned from.
        """
        with self._training(), ThreadPool(self.n_jobs) as threads:
            frame = Frame.of(X)
            check_index(X, y=y, sample_weight=sample_weight, groups=groups, time=time)
            cv = self.cv if X_val is None else None
            examples = self._rows(frame, y, sample_weight, groups, times_of(time, frame), cv)
            validation = examples.validation(X_val, y_val)
            options = self._options(self.order, self.feature_groups, threads)
            check_class_weight(options.class_weight, examples.y)
            n_rows = len(examples.y)
            recipe = at_effort(find_recipe(self.recipe), self.effort, n_rows)
            target = self._target(examples.y, recipe.outputs)
            column = time_column(time, frame)
            name = None if column is None else frame.header.names[column]
            seed = seed_of(self.random_state)
            method = Method(self.variant, recipe, seed, n_rows, groups is not None, name)
            version = first_version(examples, validation, target, options, method)
            self.model_ = Model((Step("fit", version),), method)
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
        time: Time = None,
        order: Ordering | None = None,
        feature_groups: FeatureGroups = None,
        force: bool = False,
    ) -> Self:
        """Learn new columns, and any that were empty so far, in a new version of the model.

        X holds the old columns and the new: by name, or last in an array. Its rows may be any,
        old or new. Each group is kept if it beats a control (see `additions_`), or, with `force`,
        without that test. `order` and `feature_groups` speak of the new columns.
        """
        with self._training(), ThreadPool(self.n_jobs) as threads:
            model, name, given = self._model, type(self).__name__, Frame.of(X)
            check_index(X, y=y, sample_weight=sample_weight, groups=groups, time=time)
            again = named_in(feature_groups)
            _, frame, layout = to_add(model, given, name, again)
            new = columns_to_learn(model.schema, frame)
            if not new:
                dropped = model.named_by("drop").intersection(given.header.names)
                hint = f"; to add {listed(dropped)} again, name it in feature_groups" * bool(
                    dropped
                )
                raise ValueError(f"X has no new columns{hint}")
            times = self._times(time, given, frame)
            examples = self._rows(
                frame, y, sample_weight, groups, times, self._cv(frame, groups, X_val)
            )
            if X_val is not None:
                X_val = to_add(model, Frame.of(X_val), name, again).frame
            offer = Offer(examples, examples.validation(X_val, y_val), new)
            if order is None:
                order = self.order if isinstance(self.order, str) else "original"
            names = frame.header.select(new).names
            order = among_new(order, layout, names)
            feature_groups = among_new(feature_groups, layout, names)
            options = self._options(order, feature_groups, threads)
            version, verdict = add_columns(model.latest, offer, model.method, options, force)
            self.model_ = model.then(Step("add", version, verdict, layout))
        return self

    def update(
        self,
        X: TableLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: "TableLike | None" = None,
        y_val: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        time: Time = None,
        force: bool = False,
    ) -> Self:
        """Learn from new rows alone, with any new levels and classes, in a new version.

        It is kept if a trial on the earlier rows does better on the latest, or on X_val, than the
        model did; or with `force`. Without `time`, the rows are taken to come oldest first.
        """
        with self._training(), ThreadPool(self.n_jobs) as threads:
            model, name, given = self._model, type(self).__name__, Frame.of(X)
            check_index(X, y=y, sample_weight=sample_weight, groups=groups, time=time)
            spare = [time] if isinstance(time, str) else []
            _, frame, layout = to_learn(model, given, name, (), spare)
            examples = self._rows(frame, y, sample_weight, groups, self._times(time, given, frame))
            if X_val is not None:
                X_val = to_learn(model, Frame.of(X_val), name, (), spare).frame
            tables = examples, examples.validation(X_val, y_val)
            options = self._options("auto", None, threads)
            version, verdict = update_rows(model.latest, tables, model.method, options, force)
            self.model_ = model.then(Step("update", version, verdict, layout))
        return self

    def drop_features(
        self,
        columns: ColumnList | str | int,
        X: TableLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: "TableLike | None" = None,
        y_val: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        time: Time = None,
    ) -> Self:
        """Make a new version that never reads these columns, and learns to do without them.

        X may lack them already. If it has them, its rows keep their folds, and `history_` says
        what the drop cost.
        """
        with self._training(), ThreadPool(self.n_jobs) as threads:
            model, name, given = self._model, type(self).__name__, Frame.of(X)
            check_index(X, y=y, sample_weight=sample_weight, groups=groups, time=time)
            leaving = names_of(columns, model)
            if not leaving or {model.header.names[j] for j in model.schema.used} <= set(leaving):
                raise ValueError("name at least one column to drop, and leave one that is read")
            spare = [time] if isinstance(time, str) else []
            _, frame, layout = to_learn(model, given, name, leaving, spare)
            times = self._times(time, given, frame)
            examples = self._rows(
                frame, y, sample_weight, groups, times, self._cv(frame, groups, X_val)
            )
            if X_val is not None:
                X_val = to_learn(model, Frame.of(X_val), name, leaving, spare).frame
            tables = examples, examples.validation(X_val, y_val)
            options = self._options("auto", None, threads)
            version, verdict = drop_columns(model.latest, leaving, tables, model.method, options)
            self.model_ = model.then(Step("drop", version, verdict, layout))
        return self

    def version(self, number: int, *, alone: bool = False) -> Self:
        """A new estimator: the model as this step of `history_` left it; -1 is the last.

        With `alone` it has none of the versions before, so that its file is small. It then
        answers itself for rows that lack all of an addition's columns.
        """
        steps = range(len(self._model.history))
        if not isinstance(number, Integral) or not -len(steps) <= number < len(steps):
            raise ValueError(f"there is no step {number!r}: they run from 0 to {steps[-1]}")
        model = self._model.as_of(steps[number])
        other = copy(self)
        other.model_ = model.alone() if alone else model
        return other

    def restrict(self, columns: int | ColumnList) -> Self:
        """A new estimator: the model as it last was with just these columns, or this many."""
        model = self._model
        steps = [(k, step) for k, step in enumerate(model.history) if step.version]
        known = dict.fromkeys(
            [*model.layout, *(n for _, step in steps for n in step.version.schema.names)]
        )
        positions = {name: j for j, name in enumerate(known)}
        columns = columns if isinstance(columns, Iterable) else range(columns)
        wanted = {list(known)[position_of(column, positions)] for column in columns}
        for number, step in reversed(steps):
            offered = step.layout if step.action == "add" else ()
            if wanted and wanted in (set(step.version.schema.names), set(offered)):
                return self.version(number)
        sizes = " or ".join(dict.fromkeys(str(len(step.version.schema.names)) for _, step in steps))
        raise ValueError(f"no step left just these columns, only the first {sizes}")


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
