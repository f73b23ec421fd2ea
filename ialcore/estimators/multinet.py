"""MultiNetworkClassifier and MultiNetworkRegressor."""

from collections.abc import Mapping, Sequence
from copy import copy
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone

from ialcore import multinet, rules
from ialcore.crew import Crew
from ialcore.data.examples import Examples
from ialcore.data.frames import Frame
from ialcore.data.groups import named_groups
from ialcore.data.splitting import seed_of
from ialcore.data.targets import is_classification
from ialcore.estimators.base import Classifier, Estimator, Regressor, names_error
from ialcore.estimators.guard import training
from ialcore.estimators.ial import IAL, IALClassifier, IALRegressor
from ialcore.estimators.network import NetworkClassifier, NetworkRegressor, PlainNetwork
from ialcore.messages import unknown
from ialcore.multinet import Inputs, MultiModel, Specialist

KINDS = ("ial", "rprop", "backprop")


def network_of(kind: Any, classify: bool) -> Any:
    if isinstance(kind, IAL | PlainNetwork):
        return kind
    if not isinstance(kind, str) or kind not in KINDS:
        raise unknown("kind of specialist", kind, KINDS)
    if kind == "ial":
        return IALClassifier() if classify else IALRegressor()
    return (NetworkClassifier if classify else NetworkRegressor)(solver=kind)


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

    model_: MultiModel
    _classify: bool

    def __init__(
        self,
        feature_groups: Any = None,
        specialists: Any = "ial",
        integrator: Any = None,
        rules: Any = None,
        cv: Any = 5,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.feature_groups = feature_groups
        self.specialists = specialists
        self.integrator = integrator
        self.rules = rules
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _untrained(
        self, name: str, columns: tuple[int, ...], kind: Any, targets: Any
    ) -> Specialist:
        if targets is not None and not hasattr(targets, "keys"):
            raise ValueError("targets must be a dict or a DataFrame, by the specialists' names")
        if kind is None:
            by_name = isinstance(self.specialists, Mapping)
            kind = self.specialists.get(name, "ial") if by_name else self.specialists
        has_own = targets is not None and name in targets
        classify = is_classification(targets[name]) if has_own else self._classify
        return Specialist(name, columns, network_of(kind, classify), own_target=has_own)

    def _compose(
        self,
        frame: Frame,
        specialists: Sequence[Specialist],
        to_train: Sequence[str],
        seed: int,
        table: Any,
        y: Any,
        sample_weight: Any = None,
        targets: Any = None,
        groups: Any = None,
    ) -> MultiModel:
        """Train the named specialists, then the integrator."""
        names = [specialist.name for specialist in specialists]
        for name in () if targets is None else set(targets) - set(names):
            raise unknown("specialist in targets", name, names)

        def examples_of(specialist: Specialist) -> Examples:
            has_own = targets is not None and specialist.name in targets
            if (table is not None or specialist.own_target) and not has_own:
                raise ValueError(f"targets must give {specialist.name!r} its own target")
            own = targets[specialist.name] if has_own else y
            return Examples.of(frame, own, specialist.estimator._classify, sample_weight, groups)

        def trained(specialist: Specialist) -> Specialist:
            if specialist.name not in to_train:
                return specialist
            return specialist.trained(examples_of(specialist), seed)

        template = self.integrator and network_of(self.integrator, self._classify)
        with Crew(self.n_jobs) as crew:
            specialists = crew.map(trained, specialists)
            if table is not None:
                integrator = multinet.from_rules(template, table, specialists, self._classify, seed)
            else:
                examples = Examples.of(
                    frame.as_given(), y, self._classify, sample_weight, groups, self.cv
                )
                folds = int(self.cv) if isinstance(self.cv, Integral) else 5
                roles, own = (
                    examples.deal(folds, folds, seed, None),
                    list(map(examples_of, specialists)),
                )
                outputs = multinet.out_of_fold(specialists, own, roles, seed, crew)
                integrator = multinet.from_data(template, outputs, examples, seed)
        inputs = Inputs(frame.column_names, frame.names is not None)
        return MultiModel(inputs, specialists, integrator, table is not None, seed)

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        targets: Any = None,
        groups: Any = None,
    ) -> Self:
        """`targets` gives specialists targets of their own, by name; the others learn y.

        With rules, every specialist needs one, and y is not used.
        """
        with training(self):
            frame = Frame.of(X)
            names = frame.column_names
            wanted = {"all": names} if self.feature_groups is None else self.feature_groups
            found = named_groups(wanted, names)
            labels = [group.name for group in found]
            if not found:
                raise ValueError("feature_groups is empty")
            for name in (
                set(self.specialists) - set(labels) if isinstance(self.specialists, Mapping) else ()
            ):
                raise unknown("feature group in specialists", name, labels)
            specialists = [self._untrained(*group, None, targets) for group in found]
            seed = seed_of(self.random_state)
            self.model_ = self._compose(
                frame, specialists, labels, seed, self.rules, y, sample_weight, targets, groups
            )
        return self

    def _change(
        self, name: str, estimator: Any, columns: Any, X: Any, y: Any, table: Any, **options: Any
    ) -> Self:
        """A fitted `estimator` is kept as it is. `columns` is None for a specialist that exists."""
        with training(self):
            model, frame = self._model, Frame.of(X)
            old, names = model.encoding.names, frame.column_names
            if not set(names) >= set(old):
                raise names_error(names, old)
            position = {label: j for j, label in enumerate(names)}
            kept = {
                s.name: s._replace(columns=tuple(position[old[j]] for j in s.columns))
                for s in model.specialists
            }
            if columns is None and name not in kept:
                raise unknown("specialist", name, kept)
            if columns is not None and name in kept:
                raise ValueError(f"there is already a specialist {name!r}")
            wanted = {key: s.columns for key, s in kept.items()}
            wanted.setdefault(name, columns)
            own = {group.name: group.columns for group in named_groups(wanted, names)}[name]
            new = self._untrained(name, own, estimator, options.get("targets"))
            is_fitted = estimator is not None and hasattr(new.estimator, "model_")
            if is_fitted:
                new = new._replace(estimator=copy(estimator), limits=kept.get(name, new).limits)
                new.outputs(frame.rows(slice(1)))  # fails now if it reads other columns
            table = self.rules if table is None else table
            if model.by_rules and table is None:
                raise ValueError(
                    "the rules were a function, which is not saved; pass them as rules"
                )
            specialists = list({**kept, name: new}.values())
            to_train = [] if is_fitted else [name]
            self.model_ = self._compose(
                frame, specialists, to_train, model.seed, table, y, **options
            )
            self.rules = table
            if columns is not None:  # so that a clone has the new specialist too
                self.feature_groups = {s.name: [names[j] for j in s.columns] for s in specialists}
        return self

    def retrain_specialist(
        self, name: str, X: Any, y: Any = None, *, rules: Any = None, **options: Any
    ) -> Self:
        """Train one specialist anew, then the integrator. `options` are those of `fit`."""
        old = self.specialists_.get(name)
        return self._change(name, old and clone(old), None, X, y, rules, **options)

    def replace_specialist(
        self, name: str, estimator: Any, X: Any, y: Any = None, *, rules: Any = None, **options: Any
    ) -> Self:
        """Put another network in one's place, trained on X unless it is fitted already.

        Out-of-fold copies of it learn y, or its entry in `targets`: give what it was fitted to.
        """
        return self._change(name, estimator, None, X, y, rules, **options)

    def add_specialist(
        self,
        name: str,
        columns: Any,
        X: Any,
        y: Any = None,
        *,
        estimator: Any = None,
        rules: Any = None,
        **options: Any,
    ) -> Self:
        """Add one for further columns of X. A model trained by rules needs new `rules`."""
        return self._change(name, estimator, list(columns), X, y, rules, **options)

    @property
    def specialists_(self) -> dict[str, Any]:
        """The trained specialists by name: estimators that can be saved and used alone."""
        return {s.name: copy(s.estimator) for s in self._model.specialists}

    @property
    def integrator_(self) -> Any:
        return copy(self._model.integrator)

    def integrate(self, combinations: Any) -> NDArray[Any]:
        """The final answer for rows of the specialists' answers, in the groups' order."""
        scales = [specialist.scale for specialist in self._model.specialists]
        if isinstance(combinations, pd.DataFrame):
            combinations = combinations[[scale.name for scale in scales]].itertuples(index=False)
        return np.asarray(
            self._model.integrator.predict(rules.outputs_for(scales, list(combinations)))
        )

    def report(self, X: Any) -> pd.DataFrame:
        """Each row's specialist answers, with their probabilities, beside the final answer."""
        model, frame = self._matched(self._model, Frame.of(X))
        answering = [(s.name, s.estimator, s.own(frame)) for s in model.specialists]
        parts = []
        for name, estimator, own in (*answering, ("answer", self, frame)):
            answers = pd.DataFrame(estimator.predict(own))
            many = answers.shape[1] > 1
            parts.append(
                answers.set_axis([f"{name} {k + 1}" for k in answers] if many else [name], axis=1)
            )
            if estimator._classify:
                parts.append(
                    pd.Series(estimator.predict_proba(own).max(axis=1), name=f"{name} probability")
                )
        table = pd.concat(parts, axis=1)
        return table.set_axis(X.index) if isinstance(X, pd.DataFrame) else table


class MultiNetworkClassifier(Classifier, MultiNetwork):
    __doc__ = MultiNetwork.__doc__


class MultiNetworkRegressor(Regressor, MultiNetwork):
    __doc__ = MultiNetwork.__doc__
