"""How columns become a network's inputs. A column's encoding depends on no other column."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ialcore.core import Table
from ialcore.core.columns import CODE, KINDS, Columns, InfiniteValue, number_codes
from ialcore.data.frames import Categories, Frame, Numbers, check_size

CHUNK_CELLS = 2**17
SOFT_LIMIT = 5.0  # standardised values approach this, but never pass it
SKEW = 3.0  # one extreme this many times as far from the mean as the other marks a long tail
OUTLYING = 6.0  # deviations; both extremes this far out mark two long tails
BEND_SAMPLE = 2048
SWING = 0.9  # the part of a bounded unit's range that a declared range takes
CATEGORY_VALUE = {"range": 1.0, "standard": 2.0}


def checked_range(name: str, limits: Any, n: int) -> NDArray[np.float64]:
    """[2, n] lows and highs."""
    try:
        low, high = (np.broadcast_to(np.asarray(end, float), n) for end in limits)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be (low, high), each one number or {n} of them") from None
    if not ((low < high) & np.isfinite(high - low)).all():
        raise ValueError(f"{name} needs finite ends with low below high, got {limits!r}")
    return np.array([low, high])


def summarise(numbers: Numbers, names: Sequence[str]) -> NDArray[np.float64]:
    """Rows of known values' count, least, most, mean and deviation; zeros for an empty column."""
    summary = Columns(numbers).summarise()
    if not np.isfinite(summary).all():
        summary[:, summary[0] == 0] = 0
        for column in np.flatnonzero(~np.isfinite(summary).all(axis=0)).tolist():
            size = "an infinite" if np.isinf(summary[1:3, column]).any() else "a too large"
            raise ValueError(f"column {names[column]!r} holds {size} value")
    return summary


def has_two_values(least: float, most: float, mean: float, deviation: float) -> bool:
    """Only a column with nothing between its extremes reaches the Bhatia-Davis bound."""
    return deviation * deviation >= (most - mean) * (mean - least) * (1 - 1e-9)


def bent(code: tuple[Any, ...], values: NDArray[np.float64], bulk: float) -> tuple[Any, ...]:
    """A code that is linear near the quantile `bulk`, logarithmic far from it, and standardised."""
    values = np.sort(values)  # NaN sorts last
    values = values[: values.searchsorted(np.inf)]
    if len(values) < 3 or values[0] == values[-1]:
        return code
    origin = values[round(bulk * (len(values) - 1))]
    apart = np.sort(np.abs(values[values != origin] - origin))
    width = apart[len(apart) // 2] * (2 if bulk == 0.5 else 0.4)
    if width < 1e-300:
        return code
    z = np.arcsinh((values - origin) / width)
    mean = z.sum() / len(z)
    gain = 1 / np.sqrt(np.square(z - mean).sum() / len(z))
    return (*code[:2], origin, 1 / width, np.sinh(mean), gain, -mean * gain, 0)


@dataclass(frozen=True, eq=False)
class Encoding:
    """Each column gives a run of one or more inputs, described by `codes`."""

    names: tuple[str, ...]
    named: bool  # the names came with the data
    categories: tuple[Categories, ...]
    two_valued: tuple[bool, ...]
    codes: NDArray[Any]

    @cached_property
    def inputs(self) -> list[range]:
        """The inputs of each column."""
        edges = [0, *accumulate(np.bincount(self.codes["column"]).tolist())]
        return list(map(range, edges, edges[1:]))

    def head(self, n: int) -> "Encoding":
        codes = self.codes[: self.inputs[n - 1].stop]
        return Encoding(self.names[:n], self.named, self.categories[:n], self.two_valued[:n], codes)

    def __add__(self, new: "Encoding") -> "Encoding":
        codes = np.concatenate([self.codes, new.codes])
        codes["column"][len(self.codes) :] += len(self.names)
        return Encoding(
            self.names + new.names,
            self.named,
            self.categories + new.categories,
            self.two_valued + new.two_valued,
            codes,
        )

    def declared(self, limits: Any, means: NDArray[np.float64]) -> "Encoding":
        """With each number column's declared (low, high) mapped to ±SWING."""
        low, high = checked_range("input_range", limits, len(self.names))
        codes = self.codes.copy()
        numbers = codes["kind"] == KINDS["number"]
        column = codes["column"][numbers]
        centre, scale = (low + high)[column] / 2, 2 * SWING / (high - low)[column]
        codes["offset"][numbers], codes["scale"][numbers] = centre, scale
        codes["fill"][numbers] = (means[column] - centre) * scale
        codes["gain"] = codes["shift"] = codes["clip"] = 0
        return replace(self, codes=codes)

    def pack(self, frame: Frame) -> Table:
        try:
            return Columns(frame.numbers(self.categories)).encode(self.codes)
        except InfiniteValue as error:
            raise self.infinite(error) from None

    def apply(self, frame: Frame, work: Callable[[Table], NDArray[Any]]) -> NDArray[Any]:
        """The rows that `work` gives, from chunks small enough to stay in the cache."""
        size = max(1024, CHUNK_CELLS // len(self.codes))
        if not isinstance(frame.cells, np.ndarray):
            size *= 16  # other containers have a cost for each column of each chunk
        if frame.n_rows <= size:
            return work(self.pack(frame))
        chunks = (slice(start, start + size) for start in range(0, frame.n_rows, size))
        return np.concatenate([work(self.pack(frame.rows(chunk))) for chunk in chunks])

    def infinite(self, error: InfiniteValue) -> ValueError:
        return ValueError(f"column {self.names[error.args[1]]!r} holds an infinite value")


class Survey:
    """What the training rows show of each column; enough to encode it for either recipe."""

    def __init__(self, frame: Frame, names: tuple[str, ...] | None = None) -> None:
        check_size(frame.n_rows, frame.n_columns)
        self.frame = frame
        self.names = names or frame.column_names
        self.categories = frame.find_categories()
        self.numbers = frame.numbers(self.categories)
        self.summary = summarise(self.numbers, self.names)
        self._encodings: dict[str, Encoding] = {}

    def encoding(self, scaling: str) -> Encoding:
        if scaling not in self._encodings:
            self._encodings[scaling] = self._encode(scaling)
        return self._encodings[scaling]

    def _temper(self, codes: NDArray[Any], two_valued: NDArray[np.bool_]) -> None:
        """Improve on plain standardisation, which blows up rare flags and squashes skewed bulks."""
        _, least, most, mean, deviation = self.summary
        flags = two_valued & (codes["scale"] > 0)
        codes["scale"][flags] = CATEGORY_VALUE["standard"] / (most - least)[flags]
        above, below = most - mean, mean - least
        nearer = np.minimum(above, below)
        is_skewed = np.maximum(above, below) > SKEW * nearer
        step = max(1, self.frame.n_rows // BEND_SAMPLE)
        for j in np.flatnonzero(
            ~two_valued & (is_skewed | (nearer > OUTLYING * deviation))
        ).tolist():
            if self.categories[j] is None:
                column = self.numbers[j] if isinstance(self.numbers, list) else self.numbers[:, j]
                bulk = 0.5 if not is_skewed[j] else 0.01 if above[j] > below[j] else 0.99
                codes[j] = bent(codes[j].item(), column[::step].astype(np.float64), bulk)
        codes["clip"] = SOFT_LIMIT

    def _encode(self, scaling: str) -> Encoding:
        codes = number_codes(self.summary, scaling == "standard", -1.0, 1.1)
        counts, *figures = self.summary.tolist()
        two_valued = list(map(has_two_values, *figures))
        if scaling == "standard":
            self._temper(codes, np.array(two_valued))
        gaps = [0 < count < self.frame.n_rows for count in counts]
        if any(gaps) or self.categories.count(None) < len(codes):
            runs = []
            value = CATEGORY_VALUE[scaling]
            for j, (code, known) in enumerate(zip(codes.tolist(), self.categories, strict=True)):
                if known is None:
                    runs.append(code)
                else:  # a column that was set aside keeps one input, which is always 0
                    two_valued[j] = True
                    for position in range(max(1, len(known))):
                        runs.append((j, KINDS["equals"], position, value, 0, 0, 0, 0))
                if gaps[j]:
                    runs.append((j, KINDS["missing"], 0, value, 0, 0, 0, 0))
            codes = np.array(runs, CODE)
        named = self.frame.names is not None
        return Encoding(self.names, named, self.categories, tuple(two_valued), codes)
