"""From what a caller asks for to the orders to run, and the runs that are still missing."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import count, permutations
from math import factorial
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

from ialcore.core.columns import permutation
from ialcore.core.threads import ThreadPool
from ialcore.data.schema import TypedColumns, announce
from ialcore.ial.ilia import VARIANTS
from ialcore.model.recipe import Recipe
from ialcore.ordering.ranking import Ordering, SetScore, check_method, rank
from ialcore.ordering.sample import Sample
from ialcore.study.splits import GroupedData
from ialcore.study.tasks import Order, Task, order_text

ALL, SAMPLED, CONVENTIONAL = "all", "sampled", "conventional"
POOLS = (ALL, SAMPLED)  # labels of many orders; every other label is one rule
MAX_RUNS = 5_000_000
MAX_STAGES = 50_000_000


class Pool(NamedTuple):
    """All orders, or `size` distinct random ones; a larger pool begins with the smaller."""

    size: int | None

    def count(self, n_groups: int) -> int:
        every = factorial(n_groups)
        return min(every, self.size or every)

    def orders(self, n_groups: int) -> list[Order]:
        if self.count(n_groups) == factorial(n_groups):
            return list(permutations(range(n_groups)))
        found: dict[Order, None] = {}
        for draw in count():
            if len(found) == self.size:
                break
            found[tuple(permutation(n_groups, (draw, 1)).tolist())] = None
        return list(found)


Orderings: TypeAlias = Ordering | int | Iterable[Ordering | int] | Mapping[str, Ordering | int]
Labelled: TypeAlias = dict[str, Pool | Ordering]


def as_pool(item: object) -> Pool | None:
    if isinstance(item, str) and item.startswith("random:"):
        item = int(item[7:]) if item[7:].isdecimal() else 0
    if isinstance(item, Integral):
        if int(item) < 1:
            raise ValueError("a number of random orderings must be at least 1, as in random:100")
        return Pool(int(item))
    return Pool(None) if isinstance(item, str) and item == ALL else None


def labelled(orderings: Orderings) -> Labelled:
    """Each ordering by its label: a Pool, or anything that `rank` takes."""
    pairs: list[tuple[str | None, Any]] = [(None, orderings)]
    if isinstance(orderings, Mapping):
        pairs = list(orderings.items())
    elif isinstance(orderings, Iterable) and not isinstance(orderings, str):
        pairs = [(None, each) for each in orderings]
    if sum(isinstance(item, Integral) for _, item in pairs) > 1:
        raise ValueError("put an explicit order in a list of its own, as in orderings=[[2, 0, 1]]")
    result: Labelled = {}
    for label, item in pairs:
        if pool := as_pool(item):
            label = SAMPLED if pool.size else ALL
            item = pool
        elif label in (*POOLS, CONVENTIONAL):
            raise ValueError(f"the label {label!r} is reserved")
        elif isinstance(item, str):
            check_method(item)
            label = label or item
        elif label is None:
            own = getattr(item.score if isinstance(item, SetScore) else item, "__name__", "<")
            stem = "own" if own.startswith("<") or own in (*POOLS, CONVENTIONAL) else own
            numbered = (f"{stem} {i}".removesuffix(" 1") for i in count(1))
            label = next(name for name in numbered if name not in result)
        if isinstance(item, Pool) and result.get(label, item) != item:
            raise ValueError("a study takes one number of random orderings")
        result[str(label)] = item
    if not result:
        raise ValueError("a study needs at least one ordering")
    return result


def check_size(
    sources: Iterable[GroupedData], orderings: Labelled, repeats: int, variants: int
) -> None:
    """`repeats` is splits times seeds."""
    runs = stages = 0
    for source in sources:
        n = len(source.groups)
        orders = sum(o.count(n) if isinstance(o, Pool) else 1 for o in orderings.values())
        runs += orders * repeats * variants
        stages += orders * repeats * n
        if runs > MAX_RUNS or stages > MAX_STAGES:
            fits = min(MAX_RUNS // (repeats * variants), MAX_STAGES // (repeats * n), 1000)
            advice = f"a random sample of orderings, as in random:{fits}; or " if fits else ""
            size = [f"{x:,}" if x < 10**12 else f"{Decimal(x):.1e}" for x in (orders, runs, stages)]
            raise ValueError(
                f"this study is too large: {size[0]} orderings of {source.data.name}'s {n} "
                f"features make {size[1]} runs of {size[2]} stages, and the limits are "
                f"{MAX_RUNS:,} and {MAX_STAGES:,}. Ask for {advice}fewer seeds, splits or "
                "variants, or group the features"
            )


def resolve(
    source: GroupedData,
    split: int,
    seeds: Sequence[int],
    orderings: Labelled,
    recipe: Recipe,
    threads: ThreadPool,
) -> dict[int, dict[str, list[Order]]]:
    """By seed and label, the orders that the split's training rows give."""
    train = source.parts(split)[0]
    columns = TypedColumns.of(train.frame)
    announce(columns.header, columns.kinds)
    sample = Sample(train, columns, source.groups)
    position = {group: g for g, group in enumerate(source.groups)}

    def orders_of(item: Pool | Ordering, seed: int) -> list[Order]:
        if isinstance(item, Pool):
            return item.orders(len(position))
        ranking = rank(item, sample, recipe, seed, threads)
        return [tuple(position[group] for group in ranking.groups)]

    by_seed: dict[int, dict[str, list[Order]]] = {seed: {} for seed in seeds}
    for label, item in orderings.items():
        is_seeded = isinstance(item, str) and item.startswith("random")
        same = None if is_seeded else orders_of(item, 0)
        for seed in seeds:
            by_seed[seed][label] = same or orders_of(item, seed)
    return by_seed


def missing_tasks(
    key: tuple[str, int, int],
    orders: Iterable[Order],
    variants: Sequence[str],
    done: set[tuple[str, str]],
) -> Iterator[Task]:
    """One task for each kind of chain. `done` holds the (order, variant) pairs that are stored."""
    ordered = sorted(set(orders))
    for kind in dict.fromkeys(VARIANTS[name].chain for name in variants):
        names = tuple(name for name in variants if VARIANTS[name].chain == kind)
        wanted = []
        for order in ordered if kind else [()]:
            left = tuple(n for n in names if (order_text(order), n) not in done) if done else names
            if left:
                wanted.append((order, left))
        if wanted:
            yield Task(*key, wanted)
