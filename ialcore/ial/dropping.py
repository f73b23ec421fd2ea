"""Dropping columns from a trained model."""

from collections.abc import Sequence
from dataclasses import replace
from math import nan

import numpy as np

from ialcore.data.encoding import column_of
from ialcore.data.examples import Examples
from ialcore.data.folds import Roles
from ialcore.data.packing import TrainingSet
from ialcore.data.revising import NEW, revised
from ialcore.ial.fitting import FitOptions
from ialcore.ial.forecasting import with_forecast
from ialcore.ial.held_out import HeldOut, clusters_of
from ialcore.ial.lessons import Lesson, Pacing, roles_again, with_sparse_groups
from ialcore.ial.retraining import Intensity
from ialcore.ial.screening import further_readings
from ialcore.ial.widening import columns_read, widened
from ialcore.model.blocks import Read
from ialcore.model.carrying import with_lineage
from ialcore.model.history import Method
from ialcore.model.records import Score, Verdict
from ialcore.model.version import Version

DROP = Pacing(Intensity(0.8, 0.25), Intensity(0.8, 0.25), 1.0)


def with_stand_ins(lesson: Lesson) -> tuple[Version, set[Read]]:
    """In a wide table, columns that the tops left out may now be the best that there are."""
    start, deep = lesson.start, lesson.method.recipe.deep
    if not lesson.is_deep or deep is None:
        return start, set()
    read = columns_read(start)
    unread = sorted(set(start.schema.used) - set(read))
    if len(read) >= deep.narrow or not unread:
        return start, set()
    return widened(start, further_readings(lesson.packed, start.target, replace(deep, curves=0), unread, read))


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
    return lesson.trained(lesson.retrainer(*with_stand_ins(lesson)), DROP)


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
    version = with_lineage(lesson.recorded(replace(version, score=scale.score(net))), old)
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
