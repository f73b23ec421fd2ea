"""Feature orderings: the named rules, and a user's own."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from ialcore._utils.messages import listed, unknown
from ialcore.core.columns import permutation
from ialcore.core.subnetwork import Seed
from ialcore.core.threads import ThreadPool
from ialcore.data.groups import ColumnList, Group, position_of
from ialcore.model.recipe import Recipe
from ialcore.ordering import scores, trained
from ialcore.ordering.relevance import relevance
from ialcore.ordering.sample import Floats, Sample
from ialcore.ordering.searches import Order, SetFunction, best_mean, descending, greedy

REVERSED = "-reversed"
STATISTICAL: dict[str, Callable[[Sample], Order]] = {
    "sd": lambda sample: descending(scores.single_discriminability(sample)),
    "ad": lambda sample: greedy(scores.discriminability(sample)),
    "mmdc": lambda sample: best_mean(scores.discriminability(sample)),
    "fisher": lambda sample: descending(scores.fisher(sample)),
    "correlation": lambda sample: descending(scores.correlation(sample)),
    "information": lambda sample: descending(scores.information(sample)),
    "relevance": lambda sample: descending(relevance(sample)),
    "mrmr": scores.mrmr,
    "mrmr-quotient": lambda sample: scores.mrmr(sample, quotient=True),
}
TRAINED = {"contribution": trained.contribution, "forward": trained.forward}
METHODS = ("original", "random", *STATISTICAL, *TRAINED)


@dataclass(frozen=True)
class SetScore:
    """An ordering that searches by your own score of a set of columns.

    Parameters
    ----------
    score : callable
        A function of (X, y) that returns a number, where higher is better. X holds the training
        rows of just the columns in the set.
    search : str
        With "greedy", each step adds the column or group that gives the best score. With "mmdc",
        the search seeks the highest mean score over all beginnings of the order, and is exact for
        up to 12 groups.
    """

    score: Callable[[np.ndarray | pd.DataFrame, np.ndarray], float]
    search: Literal["greedy", "mmdc"] = "greedy"

    def __post_init__(self) -> None:
        if self.search not in ("greedy", "mmdc"):
            raise unknown("search", self.search, ["greedy", "mmdc"])

    def order(self, sample: Sample) -> Order:
        def value(sets: Floats) -> Floats:
            values = np.empty(len(sets))
            for i, chosen in enumerate(sets):
                columns = sorted(j for g in chosen.nonzero()[0] for j in sample.groups[g].columns)
                frame = sample.examples.frame.select(columns)
                values[i] = self.score(frame.as_given().copy(), sample.examples.y.copy())
                if np.isnan(values[i]):
                    raise ValueError(f"the set score gave NaN for columns {columns}")
            return values

        function = SetFunction(np.eye(len(sample.groups)), value, exact_groups=12, beam_width=4)
        return greedy(function) if self.search == "greedy" else best_mean(function)


@dataclass(frozen=True, eq=False)
class Ranking:
    """The columns or groups of a table from first to last, as `order_features` returns them.

    Attributes
    ----------
    scores : ndarray
        The score of each column or group at its place in the order. It is NaN if the method gives
        none.
    """

    groups: tuple[Group, ...]
    scores: Floats

    @property
    def names(self) -> list[str]:
        """The names of the columns or groups, from first to last."""
        return [group.name for group in self.groups]

    @property
    def order(self) -> list[int]:
        """The positions of the columns, counted from 0. A group's columns stand together."""
        return [column for group in self.groups for column in group.columns]

    def to_series(self) -> pd.Series:
        """Return the scores as a pandas Series, indexed by the names in their order."""
        return pd.Series(self.scores, index=pd.Index(self.names, name="feature"), name="score")

    def __repr__(self) -> str:
        return self.to_series().to_string()


Ordering: TypeAlias = str | ColumnList | SetScore | Ranking | Callable[..., "ColumnList | Ranking"]


def given_start(wanted: ColumnList, groups: Sequence[Group], names: Sequence[str]) -> list[int]:
    """Some groups in order, from group names or from the names or positions of their columns."""
    positions = {name: j for j, name in enumerate(names)}
    by_name = {group.name: g for g, group in enumerate(groups)}
    owner = {column: g for g, group in enumerate(groups) for column in group.columns}
    order: dict[int, None] = {}
    seen = set()
    for item in wanted:
        if isinstance(item, str) and item in by_name:
            group = by_name[item]
            shown = item
        else:
            column = position_of(item, positions)
            group = owner[column]
            shown = names[column]
        if item in seen or (group in order and group != next(reversed(order))):
            raise ValueError(f"the order has {shown!r} twice, or apart from the rest of its group")
        seen.add(item)
        order[group] = None
    return list(order)


def given_order(wanted: ColumnList, groups: Sequence[Group], names: Sequence[str]) -> list[int]:
    order = given_start(wanted, groups, names)
    if left_out := sorted(set(range(len(groups))).difference(order)):
        raise ValueError(f"the order leaves out {listed(groups[g].name for g in left_out)}")
    return order


def is_method(name: str) -> bool:
    return name.removesuffix(REVERSED) in METHODS


def check_method(name: str) -> None:
    if not is_method(name):
        raise unknown("ordering", name, METHODS)


def rank(
    method: Ordering, sample: Sample, recipe: Recipe, seed: Seed, threads: ThreadPool
) -> Ranking:
    """Apply a method's name, a SetScore, a rule(X, y) or an explicit order."""
    groups = sample.groups
    names = sample.columns.header.names
    values = np.full(len(groups), np.nan)
    if isinstance(method, str):
        check_method(method)
        name = method.removesuffix(REVERSED)
        if name in STATISTICAL:
            order, values = STATISTICAL[name](sample)
        elif name in TRAINED:
            order, values = TRAINED[name](sample, recipe, threads)
        elif name == "random":
            order = permutation(len(groups), seed).tolist()
        else:
            order = list(range(len(groups)))
        if name != method:
            order = order[::-1]
            values = values[::-1]
    elif isinstance(method, SetScore):
        order, values = method.order(sample)
    else:
        if callable(method):  # on copies: it may change what it is given
            method = method(sample.examples.frame.as_given().copy(), sample.examples.y.copy())
        wanted = method.order if isinstance(method, Ranking) else method
        if not isinstance(wanted, Iterable) or isinstance(wanted, str):
            raise ValueError(f"an order must be a method's name or a list of columns: {wanted!r}")
        order = given_order(wanted, groups, names)
    return Ranking(tuple([groups[g] for g in order]), values)
