"""Searches for the order of groups, given a score of sets of them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ialcore.ordering.sample import Floats

Order = tuple[list[int], Floats]  # the groups, and the score of each where it stands

EXACT_GROUPS = 20
BEAM_WIDTH = 64
CHUNK_BITS = 12


class SetFunction(NamedTuple):
    """A set's score is `value` of the sum of its groups' `parts` [groups, k], for many at once."""

    parts: Floats
    value: Callable[[Floats], Floats]
    exact_groups: int = EXACT_GROUPS
    beam_width: int = BEAM_WIDTH

    def along(self, order: list[int]) -> Order:
        return order, self.value(np.cumsum(self.parts[order], axis=0))


def first_best(scores: Floats) -> int:
    """Scores that differ only by rounding are tied, and the first of them wins."""
    best = scores.max()
    if np.isfinite(best):
        best -= 1e-12 * abs(best)
    return int(np.argmax(scores >= best))


def descending(scores: Floats) -> Order:
    order = np.argsort(-scores, kind="stable")
    return order.tolist(), scores[order]


def greedy(function: SetFunction) -> Order:
    """At each step, the group that gives the set so far the highest score."""
    left = list(range(len(function.parts)))
    order = []
    scores = []
    total = np.zeros(function.parts.shape[1])
    while left:
        values = function.value(total + function.parts[left])
        best = first_best(values)
        order.append(left.pop(best))
        scores.append(values[best])
        total += function.parts[order[-1]]
    return order, np.array(scores)


def summable(values: Floats) -> Floats:
    """Infinite scores become finite ones that still outweigh all others."""
    return np.clip(values, -1e9, 1e9) if np.isinf(values).any() else values


def best_mean(function: SetFunction) -> Order:
    """The order with the highest mean score over its prefixes."""
    if len(function.parts) <= function.exact_groups:
        return function.along(exact_order(function))
    # A beam may lose the greedy path on the way, so that one competes too.
    found = [greedy(function), function.along(beam_order(function))]
    return max(found, key=lambda order: summable(order[1]).sum())


def subset_sums(parts: Floats) -> Floats:
    """Row s is the sum of the parts whose bits are set in s."""
    sums = np.zeros((1, parts.shape[1]))
    for part in parts:
        sums = np.vstack([sums, sums + part])
    return sums


def exact_order(function: SetFunction) -> list[int]:
    """Dynamic programming: best[s] is the most that the prefixes from set s on can sum to."""
    n = len(function.parts)
    low = subset_sums(function.parts[:CHUNK_BITS])
    high = subset_sums(function.parts[CHUNK_BITS:])
    chunks = [function.value(low[1:])]
    chunks += [function.value(low + rest) for rest in high[1:]]
    best = summable(np.concatenate([[0.0], *chunks]))
    sizes = subset_sums(np.ones((n, 1)))[:, 0]
    for size in range(n - 1, 0, -1):
        sets = np.flatnonzero(sizes == size)
        onward = np.full(len(sets), -np.inf)
        for group in range(n):
            larger = sets | 1 << group
            np.maximum(onward, best[larger], out=onward, where=larger != sets)
        best[sets] += onward
    order = []
    left = list(range(n))
    chosen = 0
    while left:
        order.append(left.pop(first_best(best[[chosen | 1 << group for group in left]])))
        chosen |= 1 << order[-1]
    return order


def beam_order(function: SetFunction) -> list[int]:
    n = len(function.parts)
    width = max(1, min(function.beam_width, 4_000_000 // n**2))
    orders = np.empty((1, 0), np.intp)
    taken = np.zeros((1, n), bool)
    totals = np.zeros((1, function.parts.shape[1]))
    sums = np.zeros(1)
    for _ in range(n):
        paths, groups = np.nonzero(~taken)
        grown = totals[paths] + function.parts[groups]
        scores = sums[paths] + summable(function.value(grown))
        kept: dict[bytes, int] = {}  # the best path to each set
        for candidate in np.argsort(-scores, kind="stable"):
            members = taken[paths[candidate]].copy()
            members[groups[candidate]] = True
            kept.setdefault(members.tobytes(), candidate)
            if len(kept) == width:
                break
        keep = list(kept.values())
        orders = np.column_stack([orders[paths[keep]], groups[keep]])
        taken = np.frombuffer(b"".join(kept), bool).reshape(-1, n)
        totals = grown[keep]
        sums = scores[keep]
    return orders[0].tolist()
