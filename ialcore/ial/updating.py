"""Updating a trained model with new rows alone."""

from dataclasses import replace
from math import ceil
from typing import NamedTuple

import numpy as np

from ialcore._utils.messages import warn
from ialcore.data.cells import Mask
from ialcore.data.encoding import column_of
from ialcore.data.examples import Examples
from ialcore.data.kinds import Category
from ialcore.data.losses import Floats, Net, SquaredError
from ialcore.data.revising import output_map, output_origin, revised, revised_target
from ialcore.data.schema import Schema
from ialcore.data.targets import ClassTarget, Target, class_count
from ialcore.data.timeline import ages, latest
from ialcore.ial.fitting import FitOptions
from ialcore.ial.forecasting import best_damping, centre_of, scale_of
from ialcore.ial.lessons import Lesson, with_sparse_groups
from ialcore.ial.rehearsal import MASK
from ialcore.ial.retraining import Intensity, shrunk
from ialcore.model.history import Method
from ialcore.model.records import Verdict
from ialcore.model.version import Damping, Version

INTENSITIES = (Intensity(0.05, 0.2, fresh_rate=1.0), Intensity(0.2, 0.4), Intensity(0.7, 0.8))
NEW_CLASSES = Intensity(0.7, 1.5)
STEEP_NET = 3.0
HELD_OUT, NEARLY_ALL = 0.25, 0.9
FEWEST_ROWS = 8
TRIAL_ROWS = 10_000  # summed over the members that take the trials, of which there are two or more
SURE = 1.5  # deviations, by which an update must gain, and a stronger one over a gentler one


def held_out_rows(old: Version, examples: Examples) -> Mask:
    """The latest. What is new must be on both sides, though: of a new class, and of classes and
    new levels that come only late, their own latest rows are held out.
    """
    moments = ages(examples)
    if moments.min() == moments.max():
        moments = ages(examples._replace(times=None))
    is_later = latest(moments, HELD_OUT)
    has_new_level = np.zeros(len(moments), bool)
    numbers = old.schema.convert(examples.frame)
    for j in old.schema.used:
        if isinstance(old.schema.kinds[j], Category):
            has_new_level |= column_of(numbers, j) < 0
    sorts = [(has_new_level, 2 * HELD_OUT)]  # each with the share of it that may be held out
    if type(old.target) is ClassTarget and examples.has_classes:
        is_new, labels = old.target.positions(examples.y) < 0, examples.strata
        for label in np.unique(labels):
            own = labels == label
            sorts.append((own, -1 if is_new[own][0] else NEARLY_ALL))
    for own, most in sorts:
        if own.any() and is_later[own].mean() > most:
            is_later[own] = latest(np.argsort(np.argsort(moments[own], kind="stable")), HELD_OUT)
    if not is_later.any():  # each row is a class of its own
        raise ValueError("an update needs some rows of known classes, or several of a new one")
    return is_later


def unsaturated(version: Version) -> Version:
    """With smaller net inputs in the same order. Under squared error, a logistic output that is
    sure of the wrong class has no gradient.
    """
    assert version.typical is not None
    largest = np.abs(version.run_encoded(version.typical)).max()
    share = max(0.0, 1 - STEEP_NET / float(largest or 1))
    smaller = {name: shrunk(version.blocks[name], share) for name in version.outputs}
    return replace(version, blocks={**version.blocks, **smaller})


class Update:
    """Some new rows, read and packed."""

    def __init__(
        self, old: Version, target: Target, examples: Examples, method: Method, options: FitOptions
    ) -> None:
        self.has_new_classes = class_count(target) > class_count(old.target)
        outputs = output_origin(old.target, target) if self.has_new_classes else None
        revision, numbers = revised(old.schema, examples.frame, method.recipe.scaling, outputs)
        lesson = Lesson.of(old, revision, target, (examples, None), numbers, method, options)
        self.lesson = replace(lesson, are_new=True)
        start = replace(lesson.start, damping=Damping())
        if self.has_new_classes and isinstance(target.loss, SquaredError):
            start = unsaturated(start)
        self.retrainer = self.lesson.retrainer(start)

    def trained(self, intensity: Intensity, members: int | None = None) -> Version:
        return self.retrainer.trained(self.lesson.members[:members], intensity)


class Outcome(NamedTuple):
    """Of a trial, on the held-out rows. Its `losses` give nothing for forgetting a class."""

    intensity: Intensity
    damping: Damping
    net: Net
    losses: Floats


def stale_net(old: Version, target: Target, rows: Examples, members: int) -> Net:
    """The old version's answer by so many members, on the new outputs. It gives no new class."""
    net = replace(old, members=old.members[:members]).net(rows.frame)
    if (
        isinstance(old.target, ClassTarget)
        and isinstance(target, ClassTarget)
        and target is not old.target
    ):
        net = (net @ output_map(old.target, target)).astype(np.float32)
        net[:, old.target.positions(target.classes) < 0] = MASK
    return net


def grown_columns(old: Schema, new: Schema) -> tuple[str, ...]:
    return tuple(
        name
        for j, name in enumerate(new.names)
        if new.kinds[j] is not old.kinds[j] or len(new.inputs[j]) > len(old.inputs[j])
    )


def update_rows(
    old: Version,
    tables: tuple[Examples, Examples | None],
    method: Method,
    options: FitOptions,
    force: bool,
) -> tuple[Version | None, Verdict]:
    """Trials on the earlier rows show on the latest how hard to train, and whether that helps."""
    examples, later = with_sparse_groups(tables[0], old), tables[1]
    n_rows = len(examples.y)
    if n_rows < FEWEST_ROWS:
        raise ValueError(f"an update needs at least {FEWEST_ROWS} rows, and X has {n_rows}")
    target = revised_target(old.target, examples.y, method.recipe.outputs)
    earlier = examples
    if later is None:
        is_later = held_out_rows(old, examples)
        earlier, later = examples.only(~is_later), examples.only(is_later)
    update = Update(old, target, earlier, method, options)
    members = max(2, ceil(TRIAL_ROWS / n_rows))
    scale = scale_of(later, target, options.class_weight)
    rehearsal = update.lesson.rehearsal
    if rehearsal and rehearsal.has_one_class:
        warn("the update's rows are all of one class, so they can neither teach nor test the model")
        return None, Verdict((), False, n_rows=n_rows)
    mask = rehearsal.mask(scale.wanted) if rehearsal else np.zeros_like(scale.wanted)
    centre = centre_of(examples, target, options.class_weight)
    numbers = update.lesson.start.schema.convert(later.frame)

    def trial(intensity: Intensity) -> Outcome:
        net = update.trained(intensity, members).net_of(numbers)
        lacks_classes = rehearsal and rehearsal.is_lacking.any()
        damping = Damping() if lacks_classes else best_damping(net, scale, centre)
        return Outcome(intensity, damping, damping.of(net), scale.losses(damping.of(net) + mask))

    first, *stronger = [NEW_CLASSES] if update.has_new_classes else INTENSITIES
    best = trial(first)
    for outcome in map(trial, stronger):  # the next rows favour more of it than later ones do
        if not scale.gain(best.losses - outcome.losses).passes(SURE):
            break
        best = outcome
    stale = stale_net(old, target, later, members)
    gain = scale.gain(scale.losses(stale + mask) - best.losses)
    is_accepted = force or gain.passes(SURE) or (update.has_new_classes and gain.mean > 0)
    if is_accepted and earlier is not examples:
        update = Update(old, target, examples, method, options)
    grown = grown_columns(old.schema, update.lesson.start.schema)
    verdict = Verdict(grown, is_accepted, gain.mean, gain.interval, n_rows=n_rows)
    score = scale.score(best.net)
    verdict = verdict.between(scale.score(stale), score)
    if not is_accepted:
        return None, verdict
    version = update.trained(best.intensity)
    version = replace(version, damping=best.damping, score=score)
    return update.lesson.recorded(version), verdict
