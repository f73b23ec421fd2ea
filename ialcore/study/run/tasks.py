"""Training the orders of one trial, so that a prefix is trained once however many share it."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ialcore.core import Chain, Stage, Subnetwork, Watch
from ialcore.core.measures import mean_net
from ialcore.core.threads import ThreadPool
from ialcore.core.tree import Tree
from ialcore.ial.deep import DeepTop
from ialcore.ial.ilia import VARIANTS
from ialcore.ial.itid import Ensemble
from ialcore.study.plan.metrics import Metric
from ialcore.study.plan.orderings import stages_of
from ialcore.study.run.packing import SplitCache
from ialcore.study.run.records import Done
from ialcore.study.store.records import COSTS, FIGURES, STAGE, order_text, stage_paths

TASK_CELLS = 1_000_000  # stages times rows times outputs: a tenth or two of a second
MOST_GROWTH = 8  # of that, while so much work is left that large tasks keep no worker waiting
TEST_ERROR = FIGURES.index("test_error")


class Task(NamedTuple):
    """Sorted orders that share one kind of chain and their first stages, which are `trained`."""

    dataset: str
    recipe: str
    split: int
    seed: int
    trial: int
    metrics: Sequence[Metric]
    variants: Sequence[str]
    orders: NDArray[np.int32]  # [orders, groups]
    wanted: NDArray[np.bool_]  # [orders, variants]
    trained: tuple[tuple[Stage, ...], ...] = ()  # by member
    loss: float = np.nan  # after them
    fair_runs: int = 0  # that one task may take of those that are left

    @property
    def part(self) -> str:
        return f"recipe {self.recipe}"


def effort(grown: Sequence[Subnetwork | DeepTop]) -> list[float]:
    """Units, then seconds, epochs and candidates of the direct and the pool phase."""
    each = [(s.n_units, *s.report.direct, *s.report.pool) for s in grown]
    return list(map(sum, zip(*each, strict=True))) if each else [0] * len(COSTS)


def shares(steps: np.ndarray, most: int) -> list[slice]:
    """Whole branches of orders that part at these steps, joined up to `most` orders."""
    forks = [0, *(np.flatnonzero(np.diff(steps)) + 1).tolist(), len(steps)]
    edges = [0]
    for start, end in pairwise(forks):
        if start > edges[-1] and end - edges[-1] > most:
            edges.append(start)
    return [slice(*pair) for pair in pairwise([*edges, len(steps)])]


class Walk:
    """`steps` are the orders as positions in `plans`, with a column for each stage that is left."""

    def __init__(self, cache: SplitCache, task: Task, watch: Watch | None) -> None:
        self.task = task
        self.threads = ThreadPool(watch=watch)
        self.split = cache.prepared(task.dataset, task.recipe, task.split)
        self.done = Done(task.dataset, task.part, task.metrics)
        learner = self.split.learner(task.variants[0], self.threads)
        self.chains = learner.start(task.seed).resumed(task.trained).chains
        self.kind = learner.variant.chain
        self.first = len(self.chains[0].stages)
        at_a_time = self.split.at_a_time
        if at_a_time == 1:
            entering: list = [[group] for group in range(task.orders.shape[1])]
            steps = task.orders
        else:
            numbers: dict[Sequence[int], int] = {}
            stages = (stages_of(tuple(order), at_a_time) for order in task.orders.tolist())
            steps = np.array([[numbers.setdefault(s, len(numbers)) for s in own] for own in stages])
            entering = list(numbers)
        self.steps = steps[:, self.first :]
        self.plans = [self.split.plan(groups) for groups in entering]

    def run(self) -> Done:
        if self.kind is None:
            self.finish_apart(0, self.chains)
            return self.done
        targets = self.chains[0].data.targets
        whole = self.split.packed.targets
        budget = TASK_CELLS // (whole.n_rows * whole.n_columns * len(self.chains))
        fair = self.task.fair_runs // len(self.task.variants) * self.steps.shape[1]
        budget = min(max(budget, fair), MOST_GROWTH * budget)
        if len(self.steps) > 1 and self.steps.size > budget:
            self.hand_on(budget)
        else:
            self.finish_all(is_sample=targets is not whole)
        return self.done

    def grow(self, steps: np.ndarray, collapsed: object, kept: object, with_nets: bool) -> Tree:
        """Also notes the stages."""
        chain = self.chains[0]
        test = self.split.test
        tree = Tree(
            self.chains,
            [(plan.inputs, plan.has_units(chain)) for plan in self.plans],
            steps,
            test.views[chain.data.targets.n_rows][1],
            collapse=self.split.recipe.collapse,
            collapsed=np.asarray(collapsed),
            kept=np.asarray(kept),
            with_nets=with_nets,
            watch=self.threads.watch,
        ).grow()
        tree.figures[..., TEST_ERROR] = test.with_strangers(tree.figures[..., TEST_ERROR])
        order, depth = np.nonzero(np.arange(steps.shape[1]) >= tree.shared[:, None])
        paths = stage_paths(self.task.orders[: len(steps)], self.split.at_a_time)
        records = np.empty(len(order), STAGE)
        records["path"] = paths[order, self.first + depth]
        records["stage"] = self.first + depth + 1
        for name, values in zip(FIGURES + COSTS, tree.figures[order, depth].T, strict=True):
            records[name] = values
        before = np.where(depth > 0, tree.figures[order, depth - 1, 0], self.task.loss)
        records["gain"] = before - records["validation_loss"]
        self.done.stages.append((self.task.trial, str(self.kind), records.tobytes()))
        return tree

    def hand_on(self, budget: int) -> None:
        """Train what all the orders share, and leave their branches to further tasks."""
        task = self.task
        shared = int((self.steps[0] != self.steps[-1]).argmax())
        if shared:
            tree = self.grow(self.steps[:1, :shared], False, True, False)
            trained = tuple(chain.stages for chain in tree.chains[0])
            task = task._replace(trained=trained, loss=float(tree.figures[0, shared - 1, 0]))
        left = self.steps.shape[1] - shared
        for rows in shares(self.steps[:, shared], min(budget // left, len(self.steps) - 1)):
            child = task._replace(orders=task.orders[rows], wanted=task.wanted[rows])
            self.done.children.append(child)

    def finish_all(self, is_sample: bool) -> None:
        """The tree finishes a variant itself, unless that has a grown top or more rows to learn."""
        task = self.task
        tops = [VARIANTS[name].top for name in task.variants]
        is_apart = np.array([is_sample or top == "grow" for top in tops])
        is_collapse = np.array([top == "collapse" for top in tops]) & ~is_apart
        collapsed = task.wanted[:, is_collapse].any(axis=1)
        kept = task.wanted[:, is_apart].any(axis=1)
        tree = self.grow(self.steps, collapsed, kept, bool(task.metrics) and not is_sample)
        texts = [order_text(order) for order in task.orders.tolist()]
        for position in np.flatnonzero(~is_apart & task.wanted.any(axis=0)).tolist():
            rows = np.flatnonzero(task.wanted[:, position])
            has_top = int(is_collapse[position])
            figures = tree.figures[rows, has_top - 2]
            figures[:, len(FIGURES) :] *= has_top  # a run's costs are those of its top
            keys = [(task.trial, texts[row], task.variants[position]) for row in rows.tolist()]
            nets = None if tree.nets is None else tree.nets[rows, has_top]
            self.add_runs(keys, figures, nets)
        for row, chains in tree.chains.items():
            self.finish_apart(row, chains, task.wanted[row] & is_apart)

    def finish_apart(self, row: int, chains: tuple[Chain, ...], wanted: object = True) -> None:
        task = self.task
        test = self.split.test
        for name in np.array(task.variants)[task.wanted[row] & np.asarray(wanted)].tolist():
            learner = self.split.learner(name, self.threads)
            _, tops, nets, score = learner.finish(Ensemble(chains, self.split.packed))
            net = mean_net(nets)
            key = task.trial, order_text(task.orders[row].tolist()), name
            figures = np.array([[score.loss, score.error, test.error(net), *effort(tops)]])
            self.add_runs([key], figures, net.tiles[None, test.tiles] if task.metrics else None)

    def add_runs(self, keys: list, figures: np.ndarray, nets: np.ndarray | None) -> None:
        self.done.add_runs(keys, figures, None if nets is None else self.split.test.answers(nets))


def run_task(cache: SplitCache, task: Task, watch: Watch | None = None) -> Done:
    try:
        return Walk(cache, task, watch).run()
    except Exception as error:
        return Done(task.dataset, task.part, error=error)
