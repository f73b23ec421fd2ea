"""One run's training curves, from running it again: it comes out the same, bit for bit."""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from ialcore.core import Subnetwork, Watch
from ialcore.core.settings import TrainingCurve
from ialcore.core.threads import ThreadPool
from ialcore.ial.deep import DeepTop
from ialcore.study.plan.orderings import Order, stages_of
from ialcore.study.run.packing import SplitCache
from ialcore.study.store.records import EPOCH


class Replay(NamedTuple):
    dataset: str
    recipe: str
    split: int
    seed: int
    order: Order
    variant: str


def epochs_of(curves: list[TrainingCurve], grown: Subnetwork | DeepTop) -> np.ndarray:
    """Round 0 trains the direct links. Growth keeps the rounds up to the best one."""
    first = 0 if grown.report.direct.candidates else 1
    bests = [curve.losses[curve.best_epoch, 1] for curve in curves]
    last_kept = int(np.argmin(np.abs(np.array(bests) - grown.report.validation_loss)))
    parts = []
    for position, curve in enumerate(curves):
        records = np.zeros(len(curve.losses), EPOCH)
        records["round"], records["epoch"] = first + position, np.arange(len(records))
        records["train_loss"], records["validation_loss"] = curve.losses.T
        records["best"][curve.best_epoch] = True
        records["kept"] = position <= last_kept
        parts.append(records)
    return np.concatenate(parts)


def replayed(cache: SplitCache, run: Replay) -> np.ndarray:
    """Records of EPOCH. A top is the stage after the last."""
    curves: list[TrainingCurve] = []
    threads = ThreadPool(watch=Watch(curves=curves))
    split = cache.prepared(run.dataset, run.recipe, run.split)
    learner = split.learner(run.variant, threads)
    ensemble = learner.start(run.seed)
    grown: list[tuple[int, int, Subnetwork | DeepTop]] = []
    for groups in stages_of(run.order, split.at_a_time):
        ensemble = ensemble.extend(split.plan(groups), threads)
        for member, chain in enumerate(ensemble.chains):
            grown.append((member, len(chain.stages), chain.stages[-1].subnetwork))
    after = len(ensemble.chains[0].stages) + 1
    grown += [(member, after, top) for member, top in enumerate(learner.finish(ensemble).tops)]
    parts = []
    by_seed = (list(some) for _, some in groupby(curves, lambda curve: curve.seed))
    for (member, stage, subnetwork), own in zip(grown, by_seed, strict=True):
        parts.append(epochs_of(own, subnetwork))
        parts[-1]["member"], parts[-1]["stage"] = member, stage
    return np.concatenate(parts)
