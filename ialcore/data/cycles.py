"""The inputs that a date gives: its trend, and its place in the year, the week and the day."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from ialcore.core.columns import KINDS

Run: TypeAlias = list[tuple[float, ...]]  # of codes

DAY = 86_400.0
PERIODS = (365.2425 * DAY, 7 * DAY, DAY)
LEAST_CYCLES, MANY_CYCLES = 1.5, 6
SLICES = 12  # of a cycle
TREND_END = 3**0.5  # evenly spread dates then have a deviation of 1


def waves(j: int, seconds: np.ndarray, periods: Sequence[float]) -> Run:
    """A sine and a cosine for each period within which the times differ."""
    known = seconds[np.isfinite(seconds)]
    return [
        (j, KINDS["wave"], start, 1 / period, 0, 0, 0, 0)
        for period in periods
        if np.ptp(known % period) > 0
        for start in (0, -period / 4)
    ]


def is_one_off(cycles: np.ndarray, y: np.ndarray) -> bool:
    """Whether the target clearly moves with time, but not alike in one cycle and the next.

    Given the cycle, a network would then take a one-off rise for a season, and undo it later.
    """
    first = y.reshape(len(y), -1)[:, 0]
    signal = first if first.dtype.kind == "f" else first == pd.Series(first).mode()[0]
    slices = pd.Series(signal, dtype=float).groupby((cycles * SLICES).astype(int))
    means = slices.mean().reindex(range(int(cycles.max() * SLICES) + 1))
    steps = means.diff()
    steps -= steps.median()
    noise = 2 * slices.sem().pow(2).mean()  # the variance of a step
    pairs = pd.concat([steps, steps.shift(SLICES)], axis=1).dropna().to_numpy()
    movement = np.square(pairs).sum()
    is_repeated = pairs.prod(axis=1).sum() > 3 * np.sqrt(noise * movement)
    return bool(movement > 3 * noise * pairs.size and not is_repeated)


def moment_codes(j: int, seconds: np.ndarray, y: np.ndarray | None) -> Run:
    """The trend goes no further than the dates that were seen, of which some must differ."""
    is_known = np.isfinite(seconds)
    known = seconds[is_known]
    least, most = float(known.min()), float(known.max())
    middle = (least + most) / 2
    scale = TREND_END / (most - middle)
    trend = (j, KINDS["bounded"], middle, scale, (known.mean() - middle) * scale, 0, 0, TREND_END)

    def is_useful(period: float) -> bool:
        n_cycles = (most - least) / period
        if y is None or not LEAST_CYCLES <= n_cycles < MANY_CYCLES:
            return n_cycles >= LEAST_CYCLES
        return not is_one_off((known - least) / period, y[is_known])

    return [trend, *waves(j, known, list(filter(is_useful, PERIODS)))]
