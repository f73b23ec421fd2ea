"""IALClassifier and IALRegressor."""

from collections.abc import Iterator
from copy import copy
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ialcore import inspection
from ialcore.adding import add_columns
from ialcore.crew import Crew
from ialcore.data.examples import Examples
from ialcore.data.frames import Frame, default_names
from ialcore.data.groups import position_of
from ialcore.data.splitting import seed_of
from ialcore.estimators.base import Classifier, Estimator, Regressor, names_error
from ialcore.estimators.guard import training
from ialcore.fitting import Request, fit_model
from ialcore.itid import Score
from ialcore.messages import listed
from ialcore.model import Addition, Model
from ialcore.recipes import Recipe, find_recipe


def show(name: str, score: Score) -> None:
    print(f"{name}: validation loss {score.loss:.4f}, error {score.error:.2f}", flush=True)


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
    verbose : print the validation figures after each group
    """

    model_: Model
    _classify: bool

    def __init__(
        self,
        variant: str = "ilia5",
        recipe: str | Recipe = "modern",
        order: Any = "auto",
        feature_groups: Any = None,
        cv: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.variant = variant
        self.recipe = recipe
        self.order = order
        self.feature_groups = feature_groups
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _request(
        self, examples: Examples, held_out: Examples | None, order: Any, groups: Any, crew: Crew
    ) -> Request:
        folds = int(self.cv) if isinstance(self.cv, Integral) else None
        class_weight, progress = getattr(self, "class_weight", None), show if self.verbose else None
        return Request(examples, held_out, order, groups, class_weight, folds, crew, progress)

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        groups: Any = None,
    ) -> Self:
        """Train on X and validate on X_val, or hold rows out by `cv` and the rows' `groups`."""
        cv = self.cv if X_val is None else None
        with training(self), Crew(self.n_jobs) as crew:
            examples = Examples.of(X, y, self._classify, sample_weight, groups, cv)
            held_out = examples.further(X_val, y_val)
            request = self._request(examples, held_out, self.order, self.feature_groups, crew)
            recipe, seed = find_recipe(self.recipe), seed_of(self.random_state)
            self.model_ = fit_model(request, self.variant, recipe, seed)
        return self

    def add_features(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        groups: Any = None,
        order: Any = None,
        feature_groups: Any = None,
        force: bool = False,
    ) -> Self:
        """Learn new columns on top of the trained model; no old weight changes.

        X holds the old columns and the new: by name, or last in an array. Its rows may be any,
        old or new. The columns are kept if they beat a shuffled control (see `additions_`), or,
        with `force`, without that test. `order` and `feature_groups` speak of the new columns.
        """
        with training(self), Crew(self.n_jobs) as crew:
            model = self._model
            frame, names = old_then_new(model, Frame.of(X))
            self._warn_of_positions(model, frame)
            examples = Examples.of(frame, y, self._classify, sample_weight, groups)
            X_val = X_val if X_val is None else old_then_new(model, Frame.of(X_val))[0]
            if order is None:
                order = self.order if isinstance(self.order, str) else "original"
            n_old = len(model.encoding.names)
            order, feature_groups = among_new(order, n_old), among_new(feature_groups, n_old)
            held_out = examples.further(X_val, y_val)
            request = self._request(examples, held_out, order, feature_groups, crew)
            self.model_ = add_columns(model, request, names, verdict=not force)
        return self

    def restrict(self, columns: Any) -> Self:
        """A new estimator: the model as it was when it had just these columns, or this many."""
        model = self._model
        positions = {name: j for j, name in enumerate(model.encoding.names)}
        columns = range(int(columns)) if isinstance(columns, Integral) else columns
        wanted = {position_of(column, positions) for column in columns}
        for count, layer in enumerate(model.layers, 1):
            if wanted == set(range(layer.n_columns)):
                earlier = copy(self)
                earlier.model_ = model.first_layers(count)
                return earlier
        sizes = " or ".join(str(layer.n_columns) for layer in model.layers)
        raise ValueError(f"no fit or addition left just these columns, only the first {sizes}")

    def _matched(self, model: Model, frame: Frame) -> tuple[Model, Frame]:
        """After additions, X may also have an earlier model's columns, or rejected ones as well."""
        names = model.encoding.names
        if not model.additions or frame.names == names:
            return super()._matched(model, frame)
        widths = [layer.n_columns for layer in model.layers]
        rejected = [each.columns for each in model.additions if not each.accepted]
        if frame.names and model.encoding.named:
            position = {name: j for j, name in enumerate(frame.names)}
            present = sum(name in position for name in names)
            if (
                present not in widths
                or not position.keys() >= set(names[:present])
                or (position.keys() - set(names).union(*rejected))
            ):
                raise names_error(frame.names, names)
            frame = frame.select([position[name] for name in names[:present]])
        elif not model.additions[-1].accepted and frame.n_columns == len(names) + len(rejected[-1]):
            frame = frame.select(range(len(names)))
        while frame.n_columns in widths and frame.n_columns < len(model.encoding.names):
            model = model.earlier
        return super()._matched(model, frame)

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        """The chain's answer after each group, then the top's. The last equals `predict`."""
        model, frame = self._matched(self._model, Frame.of(X))
        return map(model.target.predictions, model.staged_nets(frame))

    @property
    def additions_(self) -> list[Addition]:
        """The verdict on each call of `add_features`."""
        return list(self._model.additions)

    @property
    def order_(self) -> list[int]:
        """Column positions in the order in which they were learned."""
        return [j for layer in self._model.layers for group in layer.groups for j in group.columns]

    @property
    def ignored_columns_(self) -> list[str]:
        """Text columns that were taken for identifiers or free text."""
        encoding = self._model.encoding
        return [
            n for n, known in zip(encoding.names, encoding.categories, strict=True) if known == ()
        ]

    @property
    def validation_loss_(self) -> float:
        return float(self._model.layers[-1].score.loss)

    @property
    def validation_error_(self) -> float:
        """The percentage wrong, or E for regression."""
        return float(self._model.layers[-1].score.error)

    @property
    def stages_(self) -> pd.DataFrame:
        """One row for each group; units, epochs and seconds are summed over the members."""
        return inspection.stage_table(self._model)

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """How much the whole model's outputs move when a column is redrawn; they sum to 1."""
        return inspection.importances(self._model)

    def plot_stages(self, ax: Any = None) -> Any:
        """Validation error after each group. Returns the Matplotlib figure."""
        from ialcore import plots

        return plots.plot_stages(self._model, ax)

    def plot_features(self, features: Any = None) -> Any:
        """What each feature's sub-network adds to the outputs; by default the first 12 learned."""
        from ialcore import plots

        return plots.plot_features(self._model, features)


def old_then_new(model: Model, frame: Frame) -> tuple[Frame, tuple[str, ...]]:
    """The frame with the model's columns first, and the names of the others."""
    old = model.encoding.names
    if frame.names and model.encoding.named:
        position = {name: j for j, name in enumerate(frame.names)}
        if missing := [name for name in old if name not in position]:
            raise ValueError(f"X lacks columns that the model has: {listed(missing)}")
        first = [position.pop(name) for name in old]
        frame, names = frame.select(first + list(position.values())), tuple(position)
    else:
        names = default_names(len(old), frame.n_columns)
    if not names:
        raise ValueError(f"X has no new columns: it has {frame.n_columns}, the model {len(old)}")
    return frame, names


def among_new(columns: Any, n_old: int) -> Any:
    """Positions in the whole table, at any depth of lists, as positions among the new columns."""
    if isinstance(columns, Integral):
        if int(columns) < n_old:
            raise ValueError(f"column {columns} is not one of the new columns")
        return int(columns) - n_old
    if isinstance(columns, dict):
        return {name: among_new(each, n_old) for name, each in columns.items()}
    if isinstance(columns, list | tuple | range | np.ndarray):
        return [among_new(each, n_old) for each in columns]
    return columns


class IALClassifier(Classifier, IAL):
    __doc__ = IAL.__doc__

    def __init__(
        self,
        variant: str = "ilia5",
        recipe: str | Recipe = "modern",
        order: Any = "auto",
        feature_groups: Any = None,
        cv: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
        class_weight: Any = None,
    ) -> None:
        super().__init__(variant, recipe, order, feature_groups, cv, n_jobs, random_state, verbose)
        self.class_weight = class_weight


class IALRegressor(Regressor, IAL):
    __doc__ = IAL.__doc__
