"""Dropping columns from a trained model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ialcore.data.examples import Examples
from ialcore.data.revising import NEW, revised
from ialcore.ial.fitting import FitOptions
from ialcore.ial.forecasting import stand_in, with_forecast
from ialcore.ial.lessons import Lesson, with_sparse_groups
from ialcore.ial.retraining import Intensity
from ialcore.ial.screening import further_readings
from ialcore.ial.widening import widened
from ialcore.model.blocks import Read
from ialcore.model.history import Method
from ialcore.model.records import Score, Verdict
from ialcore.model.version import Version

DROP = Intensity(0.8, 0.25)
SAME_ROWS = 0.9  # of the number that the model has learned from
MEMORISED_ROWS = 10_000  # in a larger table, a member does little better on rows that it has seen


def with_substitutes(lesson: Lesson) -> tuple[Version, set[Read]]:
    """In a wide table, columns that the tops left out may now be the best that there are."""
    start, deep = lesson.start, lesson.method.recipe.deep
    if not lesson.is_deep or deep is None:
        return start, set()
    read = start.columns_read
    unread = sorted(set(start.schema.used) - set(read))
    if len(read) >= deep.narrow or not unread:
        return start, set()
    return widened(
        start, further_readings(lesson.packed, start.target, replace(deep, curves=0), unread, read)
    )


def lesson_for(
    old: Version, tables: tuple[Examples, Examples | None], method: Method, options: FitOptions
) -> Lesson:
    """Of the columns that the tables have."""
    frame = tables[0].frame
    columns = [old.schema.positions[name] for name in frame.header.names]
    revision, numbers = revised(old.schema.select(columns), frame, method.recipe.scaling)
    origin = np.append(old.schema.inputs_at(columns), NEW)[revision.origin]
    revision = revision._replace(origin=origin)
    return Lesson.of(old, revision, old.target, tables, numbers, method, options)


def relearned(lesson: Lesson) -> Version:
    retrainer = lesson.retrainer(*with_substitutes(lesson))
    return retrainer.trained(lesson.members, lesson.gentle(DROP))


def would_flatter(old: Version, lesson: Lesson) -> bool:
    """Whether these may be a small table's own rows, whose folds went with the columns."""
    examples = lesson.examples
    are_lost = (
        lesson.start.folds != old.folds and examples.groups is None and examples.roles is None
    )
    return are_lost and lesson.share > SAME_ROWS and len(examples.y) <= MEMORISED_ROWS


def drop_columns(
    old: Version,
    names: Sequence[str],
    tables: tuple[Examples, Examples | None],
    method: Method,
    options: FitOptions,
) -> tuple[Version, Verdict]:
    """The tables have the old version's columns, or just those that stay."""
    kept = [j for j, name in enumerate(old.schema.names) if name not in names]
    examples, validation = with_sparse_groups(tables[0], old), tables[1]
    lesson = lesson_for(old, (examples, validation), method, options)
    before = None
    if examples.frame.n_columns > len(kept):
        before = lesson.held_out().net(lesson.start)
        lesson = lesson.select(kept)
    version = relearned(lesson)
    held_out = lesson.held_out()
    scale, net = held_out.scale, held_out.net(version)
    score = scale.score(net)
    if before is None and validation is None and would_flatter(old, lesson):
        score = stand_in(lesson.examples, old.target, method, options).score
    version = lesson.recorded(replace(version, score=score))
    verdict = Verdict(tuple(names), True, n_rows=len(examples.y)).between(Score(), version.score)
    if before is not None:
        gain = scale.gain(scale.losses(before) - scale.losses(net))
        verdict = verdict._replace(gain=gain.mean, interval=gain.interval)
        verdict = verdict.between(scale.score(before), version.score)

    def from_rows(rows: Examples) -> Version:
        return relearned(lesson_for(old, (rows, None), method, options))

    if validation is None:
        version = with_forecast(version, old, lesson.examples, from_rows, method, options)
    return version, verdict
