"""Walking the tree of prefixes, so that each is trained once however many orders share it."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple, TypeAlias

from ialcore.core import Stage, Subnetwork, Table, Watch, assess
from ialcore.core.measures import mean_net
from ialcore.core.threads import ThreadPool
from ialcore.ial.deep import DeepTop
from ialcore.ial.ilia import VARIANTS, Learner, Variant
from ialcore.ial.itid import Ensemble
from ialcore.study.splits import SplitCache

Order: TypeAlias = tuple[int, ...]
Wanted: TypeAlias = tuple[Order, tuple[str, ...]]  # an order, and its variants that are missing

TASK_CELLS = 1_500_000  # stages times rows times outputs: a few tenths of a second


def next_path(path: Any, group: Any) -> Any:
    """A 63-bit name for a prefix, from its parent's; for ints and for arrays of uint64."""
    mixed = (path + group + 1) * 0x1E3779B97F4A7C15 & (2**63 - 1)
    return mixed ^ (mixed >> 29)


def order_text(order: Order) -> str:
    return " ".join(map(str, order))


class Task(NamedTuple):
    """Sorted orders that share one kind of chain and their first groups, which are `trained`."""

    dataset: str
    split: int
    seed: int
    wanted: Sequence[Wanted]
    trained: tuple[tuple[Stage, ...], ...] = ()  # by member
    path: int = 0
    loss: float | None = None


class Done(NamedTuple):
    """Rows for the store's tables, and the tasks that are left of a large one."""

    stages: list[tuple[object, ...]]
    runs: list[tuple[object, ...]]
    children: list[Task]


def effort(grown: Sequence[Subnetwork | DeepTop]) -> list[float]:
    """Units, then seconds, epochs and candidates of the direct and the pool phase."""
    each = [(s.n_units, *s.report.direct, *s.report.pool) for s in grown]
    return list(map(sum, zip(*each, strict=True))) if each else [0] * 7


def branches(wanted: Sequence[Wanted], depth: int) -> list[list[Wanted]]:
    return [list(run) for _, run in groupby(wanted, lambda w: w[0][depth])]


class Walk:
    def __init__(self, cache: SplitCache, task: Task, watch: Watch | None) -> None:
        self.task = task
        self.threads = ThreadPool(watch=watch)
        self.split = cache.prepared(task.dataset, task.split)
        self.variant = VARIANTS[task.wanted[0][1][0]]
        self.done = Done([], [], [])

    def learner(self, variant: Variant) -> Learner:
        split = self.split
        return Learner(
            variant, split.recipe, split.packed, split.target, self.threads, split.readings
        )

    def test_error(self, nets: Sequence[Table]) -> float:
        targets, rows = self.split.tests[nets[0].n_rows]
        return assess(mean_net(nets), targets, rows, self.split.target.objective)[1]

    def extend(
        self, ensemble: Ensemble, group: int, path: int, loss: float | None
    ) -> tuple[Ensemble, int, float]:
        ensemble = ensemble.extend(self.split.plans[group], self.threads)
        path = next_path(path, group)
        chains = ensemble.chains
        score = ensemble.scores[-1]
        place = self.variant.chain, path, len(chains[0].stages), group
        gain = None if loss is None else loss - score.loss
        error = self.test_error([chain.net for chain in chains if chain.net])
        costs = effort([chain.stages[-1].subnetwork for chain in chains])
        self.done.stages.append((*self.task[:3], *place, gain, *score, error, *costs))
        return ensemble, path, score.loss

    def finish(self, ensemble: Ensemble, order: Order, variants: Sequence[str]) -> None:
        for name in variants:
            _, tops, nets, score = self.learner(VARIANTS[name]).finish(ensemble)
            figures = *score, self.test_error(nets), *effort(tops)
            self.done.runs.append((*self.task[:3], order_text(order), name, *figures))

    def run(self) -> Done:
        """Depth first, so that few net inputs are alive at a time."""
        task = self.task
        packed = self.split.packed
        recipe = self.split.recipe
        ensemble = self.learner(self.variant).start(task.seed).resumed(task.trained)
        budget = TASK_CELLS // (packed.targets.n_rows * packed.targets.n_columns * recipe.members)
        start = len(task.trained[0]) if task.trained else 0
        stack = [(ensemble, task.path, task.loss, start, task.wanted)]
        while stack:
            ensemble, path, loss, depth, wanted = stack.pop()
            if depth > start:
                ensemble, path, loss = self.extend(ensemble, wanted[0][0][depth - 1], path, loss)
            left = len(wanted[0][0]) - depth
            if not left:
                self.finish(ensemble, *wanted[0])
                continue
            onward = branches(wanted, depth)
            if len(onward) > 1 and len(wanted) * left > budget:
                trained = tuple(chain.stages for chain in ensemble.chains)
                for part in shares(onward, budget // left):
                    self.done.children.append(Task(*task[:3], part, trained, path, loss))
            else:
                stack += [(ensemble, path, loss, depth + 1, branch) for branch in onward]
        return self.done


def shares(onward: list[list[Wanted]], most: int) -> list[list[Wanted]]:
    """Whole branches, joined while they have at most `most` orders."""
    parts: list[list[Wanted]] = []
    for wanted in onward:
        if parts and len(parts[-1]) + len(wanted) <= most:
            parts[-1] += wanted
        else:
            parts.append(wanted)
    return parts


def run_task(cache: SplitCache, task: Task, watch: Watch | None = None) -> Done:
    return Walk(cache, task, watch).run()
