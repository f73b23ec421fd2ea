"""MultiNetworkClassifier and MultiNetworkRegressor."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from ialcore._utils.messages import unknown
from ialcore.compose.multinet import Composer, Lessons, Specialist, for_specialists
from ialcore.compose.rules import Rules, outputs_for
from ialcore.data.folds import Splitter
from ialcore.data.frames import Frame, TableLike
from ialcore.data.groups import ColumnList, FeatureGroups, named_groups
from ialcore.data.splitting import RandomState, seed_of
from ialcore.data.tasks import is_classification
from ialcore.estimators.base import Classifier, Estimator, Regressor
from ialcore.estimators.ial import IAL, IALClassifier, IALRegressor
from ialcore.estimators.matching import names_error, to_predict
from ialcore.estimators.network import NetworkClassifier, NetworkRegressor, PlainNetwork

KINDS = ("ial", "rprop", "backprop")


SHARED_HELP = """\
    Each named group of columns gets a network of its own, called a specialist. A further network,
    the integrator, reads their outputs and gives the answer. A specialist can later be retrained,
    replaced or added, while the others stay as they are.

    Parameters
    ----------
    feature_groups : dict, optional
        The columns of each specialist, as `{name: columns}`, by their names or their positions from
        0. Other columns are not used. By default all columns form one group.
    specialists : str, estimator or dict
        What kind of network the specialists are. "ial" is the default model of Incremental
        Attribute Learning (IAL), and "rprop" and "backprop" are plain networks with that solver.
        You may also give an IAL or plain estimator to copy, or a dict of any of these by group
        name, in which a missing group gets "ial".
    integrator : estimator, optional
        An IAL or plain estimator to copy as the integrator. By default it is a plain network, which
        has a hidden layer only if there are rules.
    rules : DataFrame, dict or callable, optional
        What each combination of the specialists' answers means. It is a DataFrame with a column for
        each specialist and one for the answer, a dict `{combination: answer}`, or a function of the
        answers in the groups' order. In a table, `"*"` stands for any answer. With rules, the
        integrator learns from generated combinations. Without them, it learns from the specialists'
        outputs for rows that they did not train on.
    cv : int or splitter
        The number of folds, or a scikit-learn splitter, that gives those held-out outputs.
    n_jobs : int, optional
        The number of threads that train the specialists. None means one, and -1 one for each CPU.
        The result does not depend on it.
    random_state : int, RandomState or Generator, optional
        The seed of the folds, and of every network that has no seed of its own."""


def network_of(kind: object, classify: bool) -> Estimator:
    if isinstance(kind, IAL | PlainNetwork):
        return kind
    if not isinstance(kind, str) or kind not in KINDS:
        raise unknown("kind of specialist", kind, KINDS)
    if kind == "ial":
        return IALClassifier() if classify else IALRegressor()
    return (NetworkClassifier if classify else NetworkRegressor)(solver=kind)


@dataclass(repr=False, eq=False)
class MultiNetwork(Estimator):
    """What the multi-network classifier and regressor share."""

    feature_groups: FeatureGroups = None
    specialists: str | Estimator | Mapping[str, str | Estimator] = "ial"
    integrator: Estimator | None = None
    rules: Rules | None = None
    cv: Splitter = 5
    n_jobs: int | None = None
    random_state: RandomState = None

    def _untrained(
        self, name: str, columns: tuple[int, ...], kind: object, lessons: Lessons
    ) -> Specialist:
        targets = lessons.targets
        default = self.specialists
        if targets is not None and not hasattr(targets, "keys"):
            raise ValueError("targets must be a dict or a DataFrame, by the specialists' names")
        if kind is None:
            kind = default.get(name, "ial") if isinstance(default, Mapping) else default
        if targets is None or name not in targets:
            return Specialist(name, columns, network_of(kind, self._classify))
        return Specialist(
            name, columns, network_of(kind, is_classification(targets[name])), None, True
        )

    def _composer(self, seed: int) -> Composer:
        network = NetworkClassifier if self._classify else NetworkRegressor
        integrator = self.integrator and network_of(self.integrator, self._classify)
        return Composer(network, integrator, self.cv, seed, self.n_jobs)

    def fit(
        self,
        X: TableLike,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        targets: Mapping[str, ArrayLike] | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Train all specialists, and then the integrator.

        Parameters
        ----------
        X : table
            The rows to learn from, as for `IALClassifier.fit`.
        y : array-like, optional
            The final answer for each row. It is needed unless there are rules, which do not use it.
        sample_weight : array-like, optional
            A weight for each row, which is at least 0.
        targets : dict or DataFrame, optional
            Targets of their own for some specialists, by name. The others learn y. With rules,
            every specialist needs one.
        groups : array-like, optional
            A label for each row, such as its customer. Rows with the same label are held out
            together.

        Returns
        -------
        self
            The fitted estimator.
        """
        with self._training():
            lessons = Lessons(Frame.of(X), y, self.rules, sample_weight, targets, groups)
            columns = lessons.frame.header.names
            wanted = {"all": columns} if self.feature_groups is None else self.feature_groups
            found = named_groups(wanted, columns)
            names = [group.name for group in found]
            if not found:
                raise ValueError("feature_groups is empty")
            if isinstance(self.specialists, Mapping):
                for name in set(self.specialists) - set(names):
                    raise unknown("feature group in specialists", name, names)
            specialists = [self._untrained(*group, None, lessons) for group in found]
            composer = self._composer(seed_of(self.random_state))
            self.model_ = composer.compose(specialists, names, lessons)
        return self

    def _change(
        self, name: str, estimator: object, columns: ColumnList | None, lessons: Lessons
    ) -> Self:
        """A fitted `estimator` is kept as it is. `columns` is None for a specialist that exists."""
        with self._training():
            model = self._model
            header = lessons.frame.header
            old = model.header.labels
            places = model.header.places_in(header)
            if places is None:
                old = model.header.names
                places = {n: j for j, n in enumerate(header.names)}
            if not places.keys() >= set(old):
                raise names_error(places, old)
            kept = {
                s.name: s._replace(columns=tuple(places[old[j]] for j in s.columns))
                for s in model.specialists
            }
            if columns is None and name not in kept:
                raise unknown("specialist", name, kept)
            if columns is not None and name in kept:
                raise ValueError(f"there is already a specialist {name!r}")
            wanted = {name: columns or (), **{key: s.columns for key, s in kept.items()}}
            own = named_groups(wanted, header.names)[0].columns
            new = self._untrained(name, own, estimator, lessons)
            is_fitted = estimator is not None and hasattr(new.estimator, "model_")
            if is_fitted:
                new = new._replace(estimator=copy(estimator), limits=kept.get(name, new).limits)
                # This fails now if it reads other columns.
                new.outputs(for_specialists(lessons.frame, header).rows(slice(1)))
            if lessons.table is None:
                lessons = lessons._replace(table=self.rules)
            if model.by_rules and lessons.table is None:
                raise ValueError(
                    "the rules were a function, which is not saved; pass them as rules"
                )
            specialists = list({**kept, name: new}.values())
            to_train = [] if is_fitted else [name]
            self.model_ = self._composer(model.seed).compose(specialists, to_train, lessons)
            self.rules = lessons.table
            if columns is not None:  # so that a clone has the new specialist too
                names = header.names
                self.feature_groups = {s.name: [names[j] for j in s.columns] for s in specialists}
        return self

    def retrain_specialist(
        self,
        name: str,
        X: TableLike,
        y: ArrayLike | None = None,
        *,
        rules: Rules | None = None,
        **options: Any,
    ) -> Self:
        """Train one specialist anew, and then the integrator.

        Parameters
        ----------
        name : str
            The name of the specialist.
        X, y
            These are as for `fit`. X has the columns of all specialists.
        rules : DataFrame, dict or callable, optional
            Rules that replace the estimator's. A function is not saved in a model file, so pass it
            again after loading.
        **options
            Any of `sample_weight`, `targets` and `groups`, as for `fit`.

        Returns
        -------
        self
            The estimator.
        """
        old = self.specialists_.get(name)
        return self._change(
            name, old and clone(old), None, Lessons(Frame.of(X), y, rules, **options)
        )

    def replace_specialist(
        self,
        name: str,
        estimator: str | Estimator,
        X: TableLike,
        y: ArrayLike | None = None,
        *,
        rules: Rules | None = None,
        **options: Any,
    ) -> Self:
        """Put another network in the place of one specialist, and train the integrator anew.

        Parameters
        ----------
        name : str
            The name of the specialist.
        estimator : str or estimator
            The new network, of a kind that `specialists` allows. It is trained on X unless it is
            fitted already. Without rules, copies of it learn y or its entry in `targets` for the
            held-out outputs, so give the target that it was fitted to.
        X, y, rules, **options
            These are as for `retrain_specialist`.

        Returns
        -------
        self
            The estimator.
        """
        return self._change(name, estimator, None, Lessons(Frame.of(X), y, rules, **options))

    def add_specialist(
        self,
        name: str,
        columns: ColumnList,
        X: TableLike,
        y: ArrayLike | None = None,
        *,
        estimator: str | Estimator | None = None,
        rules: Rules | None = None,
        **options: Any,
    ) -> Self:
        """Add a specialist for further columns, and train the integrator anew.

        Parameters
        ----------
        name : str
            A name that no specialist has yet.
        columns : list
            Its columns in X, by their names or their positions from 0. They must not belong to
            another specialist.
        X, y, rules, **options
            These are as for `retrain_specialist`. A model that was trained by rules needs new
            rules, which include this specialist.
        estimator : str or estimator, optional
            The network, as for `replace_specialist`. By default `specialists` decides.

        Returns
        -------
        self
            The estimator.
        """
        return self._change(
            name, estimator, list(columns), Lessons(Frame.of(X), y, rules, **options)
        )

    @property
    def specialists_(self) -> dict[str, Estimator]:
        """A dict of the trained specialists by name. Each can be saved and used alone."""
        return {s.name: copy(s.estimator) for s in self._model.specialists}

    @property
    def integrator_(self) -> Estimator:
        """The trained estimator that turns the specialists' outputs into the final answer."""
        return copy(self._model.integrator)

    def integrate(self, combinations: Iterable[Sequence[object]]) -> np.ndarray:
        """Ask the integrator what it makes of given answers of the specialists.

        Parameters
        ----------
        combinations : iterable of sequences, or DataFrame
            Rows with an answer for each specialist, in the groups' order. A DataFrame has a column
            with each specialist's name.

        Returns
        -------
        ndarray
            The final answer for each row.
        """
        scales = [specialist.scale for specialist in self._model.specialists]
        if isinstance(combinations, pd.DataFrame):
            combinations = combinations[[scale.name for scale in scales]].itertuples(index=False)
        return self._model.integrator.predict(outputs_for(scales, list(combinations)))

    def report(self, X: TableLike) -> pd.DataFrame:
        """Show each specialist's answer beside the final one.

        Parameters
        ----------
        X : table
            Rows with the model's columns, as for `predict`.

        Returns
        -------
        DataFrame
            A column for each specialist, and the column "answer". Each answer that is a class is
            followed by its probability.
        """
        model, frame = to_predict(self._model, Frame.of(X), type(self).__name__)
        frame = for_specialists(frame, model.header)
        answering = [(s.name, s.estimator, frame.select(s.columns)) for s in model.specialists]
        parts = []
        for name, estimator, own in (*answering, ("answer", self, frame)):
            answers = pd.DataFrame(estimator.predict(own))
            answers.columns = (
                [f"{name} {k + 1}" for k in answers] if answers.shape[1] > 1 else [name]
            )
            parts.append(answers)
            if estimator._classify:
                chances = estimator.predict_proba(own).max(axis=1)
                parts.append(pd.Series(chances, name=f"{name} probability"))
        table = pd.concat(parts, axis=1)
        return table.set_axis(X.index) if isinstance(X, pd.DataFrame) else table


class MultiNetworkClassifier(Classifier, MultiNetwork):
    __doc__ = f"""A classifier that is composed of several networks.

{SHARED_HELP}
    """


class MultiNetworkRegressor(Regressor, MultiNetwork):
    __doc__ = f"""A regressor that is composed of several networks.

{SHARED_HELP}
    """
