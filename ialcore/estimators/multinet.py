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
    """One specialist network for each named group of columns, and a network that integrates them.

    Parameters
    ----------
    feature_groups : {name: columns}; other columns are not used. By default all are one group.
    specialists : "ial", "rprop", "backprop" or one of ialcore's IAL or plain estimators; or a dict
        of these by group name
    integrator : a plain or IAL estimator, in place of the default
    rules : what each combination of the specialists' answers means: a DataFrame with a column for
        each specialist and one for the answer, {combination: answer}, or a function of the answers
        in the groups' order. "*" in a table stands for any answer. With rules, the integrator
        learns from generated combinations; without, from out-of-fold outputs.
    cv : folds, or a scikit-learn splitter, for the out-of-fold outputs
    n_jobs : threads that train the specialists; the result does not depend on it
    """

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
        """`targets` gives specialists targets of their own, by name; the others learn y.

        With rules, every specialist needs one, and y is not used.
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
        """Train one specialist anew, then the integrator. `options` are those of `fit`."""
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
        """Put another network in one's place, trained on X unless it is fitted already.

        Out-of-fold copies of it learn y, or its entry in `targets`: give what it was fitted to.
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
        """Add one for further columns of X. A model trained by rules needs new `rules`."""
        return self._change(
            name, estimator, list(columns), Lessons(Frame.of(X), y, rules, **options)
        )

    @property
    def specialists_(self) -> dict[str, Estimator]:
        """The trained specialists by name: estimators that can be saved and used alone."""
        return {s.name: copy(s.estimator) for s in self._model.specialists}

    @property
    def integrator_(self) -> Estimator:
        return copy(self._model.integrator)

    def integrate(self, combinations: Iterable[Sequence[object]]) -> np.ndarray:
        """The final answer for rows of the specialists' answers, in the groups' order."""
        scales = [specialist.scale for specialist in self._model.specialists]
        if isinstance(combinations, pd.DataFrame):
            combinations = combinations[[scale.name for scale in scales]].itertuples(index=False)
        return self._model.integrator.predict(outputs_for(scales, list(combinations)))

    def report(self, X: TableLike) -> pd.DataFrame:
        """Each row's specialist answers, with their probabilities, beside the final answer."""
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
    __doc__ = MultiNetwork.__doc__


class MultiNetworkRegressor(Regressor, MultiNetwork):
    __doc__ = MultiNetwork.__doc__
