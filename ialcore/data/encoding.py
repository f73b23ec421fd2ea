"""How a column's numbers become a network's inputs. No column's codes depend on another's."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ialcore.core.columns import CODE, KINDS, number_codes
from ialcore.data.cycles import DAY, Run, moment_codes, waves
from ialcore.data.kinds import Category, Ignored, Kind, Moment, TimeOfDay

Numbers: TypeAlias = np.ndarray | list[np.ndarray]  # a matrix, or its columns
Codes: TypeAlias = NDArray[np.void]  # one CODE for each input
Summary: TypeAlias = NDArray[np.float64]  # [count, least, most, mean, deviation; columns]
Limits: TypeAlias = Sequence[ArrayLike]  # low and high, for all columns or for each

SOFT_LIMIT = 5.0  # standardised values approach this, but never pass it
SKEW = 3.0  # one extreme this many times as far from the mean as the other marks a long tail
OUTLYING = 6.0  # deviations; both extremes this far out mark two long tails
BEND_SAMPLE = 2048
SWING = 0.9  # the part of a bounded unit's range that a declared range takes
LEVEL_VALUE = {"range": 1.0, "standard": 2.0}
# So many levels of a column get an input each; more, up to MOST_LEVELS, if they have a few rows
# each and the inputs stay within LEVEL_CELLS.
LEVELS, MOST_LEVELS, LEVEL_CELLS = 100, 1000, 20_000_000


class Statistics(NamedTuple):
    """A category of over `most_one_hot` levels is looked up, and gives so many inputs."""

    most_one_hot: int
    n_inputs: int


def column_of(numbers: Numbers, position: int) -> np.ndarray:
    return numbers[position] if isinstance(numbers, list) else numbers[:, position]


def some_numbers(
    numbers: Numbers, rows: np.ndarray, columns: Sequence[int] | None = None
) -> Numbers:
    """Of the given rows, and of all columns or the given ones."""
    if isinstance(numbers, list):
        return [numbers[j][rows] for j in (range(len(numbers)) if columns is None else columns)]
    return numbers[rows] if columns is None else numbers[rows][:, columns]


def checked_summary(summary: Summary, names: Sequence[str]) -> Summary:
    """With zeros for an empty column."""
    if not np.isfinite(summary).all():
        summary[:, summary[0] == 0] = 0
        for column in np.flatnonzero(~np.isfinite(summary).all(axis=0)).tolist():
            size = "an infinite" if np.isinf(summary[1:3, column]).any() else "a too large"
            raise ValueError(f"column {names[column]!r} holds {size} value")
    return summary


def checked_range(name: str, limits: Limits, n: int) -> NDArray[np.float64]:
    """[2, n] lows and highs."""
    try:
        low, high = (np.broadcast_to(np.asarray(end, float), n) for end in limits)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be (low, high), each one number or {n} of them") from None
    if not ((low < high) & np.isfinite(high - low)).all():
        raise ValueError(f"{name} needs finite ends with low below high, got {limits!r}")
    return np.array([low, high])


def has_two_values(least: float, most: float, mean: float, deviation: float) -> bool:
    """Only a column with nothing between its extremes reaches the Bhatia-Davis bound."""
    return deviation * deviation >= (most - mean) * (mean - least) * (1 - 1e-9)


def bend(code: np.void, values: NDArray[np.float64], bulk: float) -> None:
    """Make a code linear near the quantile `bulk`, logarithmic far from it, and standardised."""
    values = np.sort(values)  # NaN sorts last
    values = values[: values.searchsorted(np.inf)]
    if len(values) < 3 or values[0] == values[-1]:
        return
    origin = values[round(bulk * (len(values) - 1))]
    apart = np.sort(np.abs(values[values != origin] - origin))
    width = apart[len(apart) // 2] * (2 if bulk == 0.5 else 0.4)
    if width < 1e-300:
        return
    z = np.arcsinh((values - origin) / width)
    mean = z.sum() / len(z)
    gain = 1 / np.sqrt(np.square(z - mean).sum() / len(z))
    code["offset"], code["scale"], code["fill"] = origin, 1 / width, np.sinh(mean)
    code["gain"], code["shift"] = gain, -mean * gain


def decoded(encoded: np.ndarray, code: np.void) -> NDArray[np.float64]:
    """The numbers for which a number's code gives these inputs."""
    plain = encoded.astype(float)
    if code["clip"] and code["kind"] == KINDS["number"]:
        plain /= np.sqrt(1 - (plain / code["clip"]) ** 2)
    if code["gain"]:
        plain = np.sinh(np.clip((plain - code["shift"]) / code["gain"], -100, 100))
    return np.asarray(plain / (code["scale"] or np.inf) + code["offset"])


def temper(codes: Codes, numbers: Numbers, summary: Summary, two_valued: np.ndarray) -> None:
    """Improve on plain standardisation, which blows up rare flags and squashes skewed bulks."""
    _, least, most, mean, deviation = summary
    flags = two_valued & (codes["scale"] > 0)
    codes["scale"][flags] = LEVEL_VALUE["standard"] / (most - least)[flags]
    above = most - mean
    below = mean - least
    nearer = np.minimum(above, below)
    is_skewed = np.maximum(above, below) > SKEW * nearer
    has_tail = ~two_valued & (is_skewed | (nearer > OUTLYING * deviation))
    for j in np.flatnonzero(has_tail).tolist():
        column = column_of(numbers, j)
        sample = column[:: max(1, len(column) // BEND_SAMPLE)].astype(np.float64)
        bulk = 0.01 if above[j] > below[j] else 0.99
        bend(codes[j], sample, bulk if is_skewed[j] else 0.5)
    codes["clip"] = SOFT_LIMIT


def one_hot_levels(positions: np.ndarray, n_levels: int) -> list[int]:
    """The commonest levels; of equally common ones, those that appear first."""
    if n_levels <= LEVELS:
        return list(range(n_levels))
    rows, levels = pd.factorize(positions[positions >= 0])
    counts = np.bincount(rows)
    room = min(MOST_LEVELS, LEVEL_CELLS // len(positions), np.count_nonzero(counts >= 5))
    common = np.argsort(-counts, kind="stable")[: max(LEVELS, room)]
    return sorted(levels[common].astype(int).tolist()) or [0]


def input_codes(
    kinds: Sequence[Kind],
    numbers: Numbers,
    summary: Summary,
    scaling: str,
    statistics: Statistics | None = None,
    y: np.ndarray | None = None,
) -> tuple[Codes, tuple[bool, ...]]:
    """A run of one or more codes for each column, and whether its inputs have just two values."""
    codes = number_codes(summary, scaling == "standard", -1.0, 1.1)
    counts, *figures = summary.tolist()
    has_levels = [isinstance(kind, Category | Ignored) for kind in kinds]
    two_valued = np.array(list(map(has_two_values, *figures))) | has_levels
    has_times = False
    if scaling == "standard":
        temper(codes, numbers, summary, two_valued)
        has_times = any(isinstance(kind, Moment | TimeOfDay) for kind in kinds)
    n_rows = len(column_of(numbers, 0))
    if min(counts) == n_rows and not any(has_levels) and not has_times:
        return codes, tuple(two_valued.tolist())

    runs: Run = []
    value = LEVEL_VALUE[scaling]
    slot = 0
    for j, (code, kind) in enumerate(zip(codes.tolist(), kinds, strict=True)):
        column = column_of(numbers, j)
        if isinstance(kind, Ignored):  # one input, which is always 0
            runs.append((j, KINDS["equals"], 0, 0, 0, 0, 0, 0))
            continue
        if isinstance(kind, Category):
            n_levels = len(kind.levels)
            if statistics and n_levels > statistics.most_one_hot:  # a gap has a slot of its own
                for _ in range(statistics.n_inputs):
                    runs.append((j, KINDS["lookup"], 0, 1, n_levels, 0, slot, 0))
                    slot += n_levels + 2
                two_valued[j] = False
                continue
            for level in one_hot_levels(column, n_levels):
                runs.append((j, KINDS["equals"], level, value, 0, 0, 0, 0))
        elif has_times and isinstance(kind, Moment) and summary[1, j] < summary[2, j]:
            runs += moment_codes(j, column, y)
        elif has_times and isinstance(kind, TimeOfDay) and not two_valued[j]:
            runs += [code, *waves(j, column, [DAY])]
        else:
            runs.append(code)
        if 0 < counts[j] < n_rows:
            runs.append((j, KINDS["missing"], 0, value, 0, 0, 0, 0))
    return np.array(runs, CODE), tuple(two_valued.tolist())


def slots_of(codes: Codes) -> int:
    """The width of the lookups that the codes read."""
    looked_up = codes[codes["kind"] == KINDS["lookup"]]
    return int(looked_up["fill"].sum()) + 2 * len(looked_up)


def are_numbers(codes: Codes) -> NDArray[np.bool_]:
    return np.isin(codes["kind"], [KINDS["number"], KINDS["bounded"]])


def declared_codes(codes: Codes, limits: Limits, means: NDArray[np.float64]) -> Codes:
    """With each number column's declared (low, high) mapped to ±SWING."""
    low, high = checked_range("input_range", limits, len(means))
    codes = codes.copy()
    is_number = are_numbers(codes)
    column = codes["column"][is_number]
    centre = (low + high)[column] / 2
    scale = 2 * SWING / (high - low)[column]
    codes["offset"][is_number], codes["scale"][is_number] = centre, scale
    codes["fill"][is_number] = (means[column] - centre) * scale
    codes["kind"][is_number] = KINDS["number"]
    codes["gain"] = codes["shift"] = codes["clip"] = 0
    return codes
