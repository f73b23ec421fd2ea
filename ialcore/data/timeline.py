"""The order of rows in time: from the caller's `time`, or else as the rows come."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ialcore.core.columns import permutation
from ialcore.data.cells import Cells, Mask
from ialcore.data.examples import Examples
from ialcore.data.frames import Frame
from ialcore.data.groups import position_of
from ialcore.data.kinds import Kind, Measure
from ialcore.data.losses import Floats
from ialcore.data.recognition import measure_of
from ialcore.data.splitting import Indices

Time: TypeAlias = "str | int | ArrayLike | None"  # a column, or a value for each row
SORTED_RUNS = 3  # a table with at most so many runs of each class was sorted by its target


def time_column(time: Time, frame: Frame) -> int | None:
    if not isinstance(time, str | int | np.integer):
        return None
    return position_of(time, {name: j for j, name in enumerate(frame.header.names)})


def times_of(time: Time, frame: Frame, known: Mapping[str, Kind] | None = None) -> Floats | None:
    """A number for each row. A column that the model has is read as its `known` kind."""
    if time is None:
        return None
    if (position := time_column(time, frame)) is not None:
        name, values = frame.header.names[position], frame.column(position)
    elif np.shape(time) == (frame.n_rows,):
        name, values = "time", pd.Series(time)
    else:
        raise ValueError(f"time has shape {np.shape(time)}, but X has {frame.n_rows} rows")
    if not isinstance(values, np.ndarray) and isinstance(values.dtype, pd.CategoricalDtype):
        is_ordered = values.dtype.ordered
        values = values.cat.codes.where(values.notna()) if is_ordered else values.astype(object)
    kind = (known or {}).get(name) if position is not None else None
    return times_from(Cells(values, name, kind.style if kind else frame.styles.get(name)), kind)


def times_from(cells: Cells, kind: Kind | None = None) -> Floats:
    measure = kind if isinstance(kind, Measure) else measure_of(cells, always=True)
    if measure is None:
        raise ValueError(f"time must hold dates or numbers, and {cells.name!r} holds other text")
    times = np.asarray(measure.convert(cells), float)
    if not (is_known := np.isfinite(times)).all():
        raise ValueError(
            f"{cells.name!r} gives no time for {cells.row_name(int(is_known.argmin()))}"
        )
    return times


def is_sorted_by_target(examples: Examples) -> bool:
    if examples.has_classes:
        labels = examples.strata
        return bool(np.count_nonzero(np.diff(labels)) < SORTED_RUNS * (labels.max() + 1))
    steps = np.diff(examples.y.reshape(len(examples.y), -1)[:, 0].astype(float))
    return bool((steps >= 0).all() or (steps <= 0).all())


def sequence(examples: Examples) -> Indices:
    """The rows, oldest first. Without times, the order of a sorted table says nothing."""
    if examples.times is not None:
        return np.argsort(examples.times, kind="stable")
    if is_sorted_by_target(examples):
        return permutation(len(examples.y), 0)
    return np.arange(len(examples.y))


def ages(examples: Examples) -> np.ndarray:
    """Larger for later rows. Without times, the rows of a row group count as of one moment."""
    if examples.times is not None:
        return examples.times
    places = pd.Series(np.argsort(sequence(examples)))
    if examples.groups is not None and len(np.unique(examples.groups)) > 1:
        firsts = places.groupby(examples.groups).transform("min")
        places = places.where(examples.groups == 0, firsts)
    return places.to_numpy()


def latest(moments: np.ndarray, share: float) -> Mask:
    """About this share of the rows. Rows of one moment stay together, so it may be none."""
    distinct, counts = np.unique(moments, return_counts=True)
    if len(distinct) < 2:
        return np.zeros(len(moments), bool)
    later = len(moments) - counts.cumsum()[:-1]
    return np.asarray(moments > distinct[np.abs(later - share * len(moments)).argmin()])
