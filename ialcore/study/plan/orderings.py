"""From what a caller calls an ordering to a labelled rule, and from that to orders."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, count, permutations
from math import factorial, prod
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

from ialcore.core.columns import permutation
from ialcore.data.groups import ColumnList
from ialcore.ordering.ranking import REVERSED, Ordering, Ranking, SetScore, check_method, is_method

ALL, SAMPLED, CONVENTIONAL = "all", "sampled", "conventional"
RESERVED = (ALL, SAMPLED, CONVENTIONAL)

# The kinds of label. Statistics go by these, and never by a label's name.
POOL = "pool"  # all orders, or a random sample of them: what rules are measured against
SEVERAL = "several"  # other sets of orders
RANDOM = "random"  # another order for each split and seed
METHOD, FUNCTION, GIVEN = "method", "function", "given"
BASELINE = "baseline"  # also a baseline's variant

Order: TypeAlias = tuple[int, ...]


@dataclass(frozen=True)
class Prefix:
    """An ordering for `run_study` that fixes only how the order begins.

    Parameters
    ----------
    start : list
        The columns that come first, by their names or their positions from 0.
    then : ordering or int
        What places the other columns. It is any `method` of `order_features`, or "all" for every
        order of them, or a number for that many random orders.
    """

    start: ColumnList
    then: Ordering | int = "original"


def stages_of(order: Sequence[int], at_a_time: int) -> list[Sequence[int]]:
    return [order[first : first + at_a_time] for first in range(0, len(order), at_a_time)]


def canonical(order: Sequence[int], at_a_time: int) -> Order:
    """Features that enter together have no order, so they are sorted."""
    if at_a_time == 1:
        return tuple(order)
    return tuple(group for stage in stages_of(order, at_a_time) for group in sorted(stage))


def arrangements(groups: Sequence[int], sizes: Sequence[int]) -> Iterator[Order]:
    """Every way to deal the groups to stages of these sizes."""
    if all(size == 1 for size in sizes):
        yield from permutations(groups)
        return
    for stage in combinations(groups, sizes[0]):
        for rest in arrangements([g for g in groups if g not in stage], sizes[1:]):
            yield stage + rest


def open_places(n_groups: int, n_fixed: int, at_a_time: int) -> list[int]:
    """Of each stage that the fixed beginning does not fill."""
    stages = stages_of(range(n_groups), at_a_time)
    return [sum(place >= n_fixed for place in stage) for stage in stages if stage[-1] >= n_fixed]


class Pool(NamedTuple):
    """All orders, or `size` distinct random ones; a larger pool begins with the smaller."""

    size: int | None

    def n_orders(self, n_groups: int, n_fixed: int, at_a_time: int) -> int:
        sizes = open_places(n_groups, n_fixed, at_a_time)
        every = factorial(sum(sizes)) // prod(map(factorial, sizes))
        return min(every, self.size or every)

    def orders(self, n_groups: int, start: Order, at_a_time: int) -> list[Order]:
        rest = [group for group in range(n_groups) if group not in start]
        shape = n_groups, len(start), at_a_time
        if self.n_orders(*shape) == Pool(None).n_orders(*shape):
            ends = list(arrangements(rest, open_places(*shape)))
            return [canonical(start + end, at_a_time) for end in ends] if start else ends
        found: dict[Order, None] = {}
        for draw in count():
            if len(found) == self.size:
                break
            end = [rest[place] for place in permutation(len(rest), (draw, 1)).tolist()]
            found[canonical([*start, *end], at_a_time)] = None
        return list(found)


class Rule(NamedTuple):
    """The columns that come first, and how the others are placed."""

    start: tuple[str | int, ...]
    then: Pool | Ordering

    @property
    def kind(self) -> str:
        then = self.then
        if isinstance(then, Pool):
            return SEVERAL if self.start else POOL
        if isinstance(then, str):
            return RANDOM if then.removesuffix(REVERSED) == "random" else METHOD
        return FUNCTION if callable(then) or isinstance(then, SetScore) else GIVEN

    def described(self, first_names: Sequence[str]) -> str:
        """Where its orders come from."""
        then = self.then
        if isinstance(then, Pool):
            rest = "random orders, the same on every split" if then.size else "every order"
        elif self.kind == RANDOM:
            rest = f"{then}, drawn for each split and seed"
        elif isinstance(then, str) and then.removesuffix(REVERSED) == "original":
            rest = "the columns' own order" + ", reversed" * then.endswith(REVERSED)
        elif self.kind == GIVEN:
            rest = "a given order"
        else:
            by = then if isinstance(then, str) else f"the caller's function {own_name(then)}"
            rest = f"{by}, on training rows"
        return f"given: {', '.join(first_names)}; then {rest}" if first_names else rest


Item: TypeAlias = Ordering | Prefix | int
Orderings: TypeAlias = Item | Iterable[Item] | Mapping[str, Item]


def own_name(item: object) -> str:
    return getattr(item.score if isinstance(item, SetScore) else item, "__name__", "<unnamed>")


def as_rule(item: Any) -> Rule:
    if isinstance(item, Prefix):
        start = [item.start] if isinstance(item.start, str | int) else item.start
        rest = as_rule(item.then)
        return Rule((*start, *rest.start), rest.then)
    if isinstance(item, str) and item.startswith("random:"):
        item = int(item[7:]) if item[7:].isdecimal() else 0
    if isinstance(item, Integral):
        if int(item) < 1:
            raise ValueError("a number of random orderings must be at least 1, as in random:100")
        return Rule((), Pool(int(item)))
    if isinstance(item, str):
        if item == ALL:
            return Rule((), Pool(None))
        check_method(item)
    elif isinstance(item, Iterable):
        item = list(item)
        if item and item[-1] is ...:
            return Rule(tuple(item[:-1]), "original")
    elif not callable(item) and not isinstance(item, SetScore | Ranking):
        raise ValueError(
            f"{item!r} is no ordering; give a method's name such as 'sd', or put your own order "
            "in a list of its own, as in orderings=[['age', 'income']]"
        )
    return Rule((), item)


def default_label(rule: Rule) -> str:
    then = rule.then
    if isinstance(then, Pool):
        name = SAMPLED if then.size else ALL
    elif isinstance(then, str):
        name = then
    elif (name := own_name(then)).startswith("<"):
        name = "own"
    elif name in RESERVED or is_method(name):
        name = f"own {name}"
    return f"{', '.join(map(str, rule.start))}, then {name}" if rule.start else name


def labelled(orderings: Orderings) -> dict[str, Rule]:
    pairs: list[tuple[str | None, Any]] = [(None, orderings)]
    if isinstance(orderings, Mapping):
        pairs = [(str(label), each) for label, each in orderings.items()]
    elif isinstance(orderings, Iterable) and not isinstance(orderings, str):
        pairs = [(None, each) for each in orderings]
    if sum(isinstance(item, Integral) for _, item in pairs) > 1:
        raise ValueError("put an explicit order in a list of its own, as in orderings=[[2, 0, 1]]")
    rules: dict[str, Rule] = {}
    for label, item in pairs:
        rule = as_rule(item)
        if label is None or rule.kind == POOL:
            label = default_label(rule)
            if rule.kind in (FUNCTION, GIVEN):
                numbered = (f"{label} {i}".removesuffix(" 1") for i in count(1))
                label = next(name for name in numbered if name not in rules)
            elif rules.get(label, rule) != rule:
                raise ValueError("a study takes one number of random orderings")
        elif label in RESERVED:
            raise ValueError(f"the label {label!r} is reserved")
        rules[label] = rule
    return rules
