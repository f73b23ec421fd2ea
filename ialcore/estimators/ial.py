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

SHARED_HELP = """\
    This is Incremental Attribute Learning (IAL). Each column, or group of columns, gets a small
    network of its own, called a stage, which is trained while the earlier stages stay frozen. The
    stages form a chain, and most variants end with a top, a network that combines what they have
    learned. A model averages several such networks, its members. Once it is fitted, it can take new
    columns with `add_features` and new rows with `update`.

    Parameters
    ----------
    variant : str
        The form of the network. ILIA stands for incremental learning in terms of input attributes.

        - "ilia1" is the chain alone, in which each stage reads only its own columns.
        - "ilia2" adds a new output layer, which reads all columns and the chain's outputs.
        - "ilia3" and "ilia4" are like these two, but a stage's hidden units read all columns so
          far.
        - "ilia5" adds a top with hidden units of its own to the chain of "ilia1".
        - "batch" is the conventional network, which has no chain and learns all columns at once.
    recipe : str or Recipe
        The settings of the training: "modern" for `MODERN`, "thesis" for `THESIS`, or your own.
    order : str, list, callable, SetScore or Ranking
        The order in which the columns are learned. It is "auto" for the recipe's own method, or
        anything that `order_features` takes as its `method`.
    feature_groups : dict or list of lists, optional
        Columns that enter together, as `{name: columns}` or as lists of columns. A column is given
        by its name, or by its position from 0. Any other column is a group of its own.
    cv : int, splitter or iterable, optional
        How rows are held out for validation when `fit` gets no `X_val`. It is a number of folds, a
        scikit-learn splitter, or pairs of training and validation rows. The model gets one member
        for each split. By default the recipe and the effort decide.
    n_jobs : int, optional
        The number of threads that train the members. None means one, and -1 one for each CPU. The
        result does not depend on it.
    random_state : int, RandomState or Generator, optional
        The seed of the folds and the first weights. Give a whole number to get the same model each
        time.
    verbose : bool
        Whether to print the validation figures after each stage, and the progress of a long top.
    effort : str
        How much time the modern recipe spends on accuracy. "fast" trains one member, "normal" six,
        and "best" up to ten wider ones. A recipe without a deep top ignores it."""


@dataclass(repr=False, eq=False)
class IAL(Insight):
    """The parameters and the steps that the IAL classifier and regressor share."""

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
        if y.ndim == 1 and y.dtype.kind in "iuf" and len(np.unique(y)) > max(20, len(y) / 2):
            warn("most rows have a class of their own; if y is a quantity, use IALRegressor")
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
        """Train a new model, which replaces any earlier one and its history.

        Parameters
        ----------
        X : table
            The rows to learn from, as a pandas DataFrame, an Arrow or Polars table, an array or a
            sparse matrix. Text, dates and missing values need no preparing.
        y : array-like
            The target of each row, paired with X by position. A classifier takes labels, or a
            matrix of 0 and 1 for several labels in each row. A regressor takes numbers, in one
            column or several.
        sample_weight : array-like, optional
            A weight for each row, which is at least 0. Rows of weight 0 are dropped.
        X_val, y_val : table and array-like, optional
            Validation rows and their targets, which decide when the training stops. Without them,
            each member holds out a part of X, as `cv` says.
        groups : array-like, optional
            A label for each row, such as its customer. Rows with the same label are held out
            together.
        time : str or array-like, optional
            The name of a column of dates or numbers, or a date or number for each row. With it, the
            validation figures say how the model does on later rows than it has learned from. That
            takes a second fit, unless there is an `X_val`.

        Returns
        -------
        self
            The fitted estimator.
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
        """Offer new columns to the model, which learns those that help in a new version.

        A short trial on held-out rows decides on each new group of columns, and `additions_`
        records the verdicts. A column that has been empty so far counts as new.

        Parameters
        ----------
        X : table
            The model's columns and the new ones. They are told apart by name, and in an array the
            new ones come last. The rows may be old, new or both.
        y, sample_weight, X_val, y_val, groups
            These are as for `fit`. Pass `groups` or `X_val` again if the fit had them.
        time : str or array-like, optional
            This is as for `fit`. By default it is the column that the fit named, if any.
        order : str, list, callable, SetScore or Ranking, optional
            The order of the new columns. By default it is the estimator's `order` if that is text,
            and otherwise they enter as they stand.
        feature_groups : dict or list of lists, optional
            New columns that are judged and learned together. A column that was dropped earlier is
            offered again only if it is named here.
        force : bool
            Whether to keep all new columns without a test.

        Returns
        -------
        self
            The estimator, which answers as before if nothing was accepted.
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

        The update is kept if a trial on the earlier of these rows does better than the model did,
        on the latest quarter of them or on `X_val`. `history_` records the verdict.

        Parameters
        ----------
        X : table
            At least eight rows that the model has not seen, with the model's columns.
        y, sample_weight, X_val, y_val, groups
            These are as for `fit`.
        time : str or array-like, optional
            This is as for `add_features`. Without any times, the rows are taken to come oldest
            first.
        force : bool
            Whether to keep the update even if the trial shows no gain.

        Returns
        -------
        self
            The estimator, which answers as before if the update was rejected.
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
        """Make a new version that never reads some columns, and learns to do without them.

        The earlier versions still read them; see `version` for a model without those.

        Parameters
        ----------
        columns : str, int or list of them
            The names of the columns to drop, or their positions from 0. At least one column that
            the model reads must remain.
        X : table
            The rows to learn from, ideally all that you have. X may lack the dropped columns. If it
            has them, its rows keep their folds, and `history_` says what the drop cost.
        y, sample_weight, X_val, y_val, groups, time
            These are as for `add_features`.

        Returns
        -------
        self
            The estimator, with its new version.
        """
        with self._training(), ThreadPool(self.n_jobs) as threads:
            model, name, given = self._model, type(self).__name__, Frame.of(X)
            check_index(X, y=y, sample_weight=sample_weight, groups=groups, time=time)
            leaving = names_of(columns, model)
            if not leaving or {model.header.names[j] for j in model.schema.used} <= set(leaving):
                raise ValueError(
                    "name at least one column to drop, and leave one that the model uses"
                )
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
        """Get the model as one of its steps left it.

        Parameters
        ----------
        number : int
            The step, as `history_` numbers it. The fit is 0, and -1 is the last step.
        alone : bool
            Whether to leave out the earlier versions, which makes its file small. It then answers
            itself for rows that lack all of an addition's columns, where it would otherwise ask the
            version before.

        Returns
        -------
        estimator
            A new estimator, which can take further steps of its own. This one is not changed.
        """
        steps = range(len(self._model.history))
        if not isinstance(number, Integral) or not -len(steps) <= number < len(steps):
            raise ValueError(f"there is no step {number!r}: they run from 0 to {steps[-1]}")
        model = self._model.as_of(steps[number])
        other = copy(self)
        other.model_ = model.alone() if alone else model
        return other

    def restrict(self, columns: int | ColumnList) -> Self:
        """Get the model as it last was with exactly the given columns.

        Nothing is trained, so it is an error if no step left just these columns.

        Parameters
        ----------
        columns : list or int
            The names of the columns, or their positions from 0. A number means that many columns
            from the first on.

        Returns
        -------
        estimator
            A new estimator, as `version` gives it.
        """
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
        raise ValueError(f"no step left just these columns; a version has only the first {sizes}")


@dataclass(repr=False, eq=False)
class IALClassifier(MultilabelClassifier, IAL):
    __doc__ = f"""A classifier that learns its columns one at a time, and can take more later.

{SHARED_HELP}
    class_weight : "balanced" or dict, optional
        A weight for the rows of each class, as `{{class: weight}}`. With "balanced", all classes
        weigh the same in total. It is not for a target with several labels in each row.
    """

    class_weight: ClassWeight = None


@dataclass(repr=False, eq=False)
class IALRegressor(Regressor, IAL):
    __doc__ = f"""A regressor that learns its columns one at a time, and can take more later.

{SHARED_HELP}
    loss : str
        What the model predicts: "squared" gives the mean, "poisson" the mean of counts or rates,
        and "quantile" the `quantiles`.
    quantiles : float or sequence of float
        For the loss "quantile", the quantiles to predict, between 0 and 1. `predict` then gives a
        column for each, or a vector for a single number.
    """

    loss: str = field(default="squared", kw_only=True)
    quantiles: ArrayLike = field(default=QUANTILES, kw_only=True)

    def _target(self, y: np.ndarray, outputs: str) -> Target:
        if self.loss != "quantile" and not np.array_equal(self.quantiles, QUANTILES):
            warn(f"quantiles are only for loss='quantile', and the loss is {self.loss!r}")
        return find_target(y, False, outputs, self.loss, self.quantiles)

    def score(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Measure how well the model predicts, where 1 is perfect and higher is better.

        Parameters
        ----------
        X, y, sample_weight
            The rows to judge, their true targets and any weights, as for `fit`.

        Returns
        -------
        float
            The coefficient of determination, R². For the loss "quantile" it is the share of the
            pinball loss that is explained, averaged over the quantiles.
        """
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
