"""The kinds of column. Each converts whatever it is given to numbers, or refuses it by name."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd
import pyarrow as pa

from ialcore._utils.messages import listed
from ialcore.data import parsing, spelling
from ialcore.data.cells import Cells, Mask, Style, matches
from ialcore.data.parsing import Floats

EMPTY, IDENTIFIER = "empty", "an identifier or free text"
UNREAD = "one of the least relevant in a wide sparse table"
GAP_WORDS = (*spelling.MISSING, "None", "<NA>", "NaT")  # unless they are levels
MOST_LEVELS = 200_000
SORTED_VALUES = 1000  # the commonest, which show what sorts of value a column holds


@dataclass(frozen=True, kw_only=True)
class Kind:
    """`style` is how the column was written at fit; it settles doubts about later text."""

    name: ClassVar[str]
    style: Style = Style()

    @property
    def set_aside(self) -> str:
        """Why the model does not use the column, if it does not."""
        return ""

    @property
    def takes_any_number(self) -> bool:
        """Whether a column of numbers can be encoded as it is, without `convert`."""
        return False

    def convert(self, cells: Cells) -> np.ndarray:
        """A number for each row, with NaN for a gap."""
        raise NotImplementedError


@dataclass(frozen=True)
class Measure(Kind):
    """A kind whose values lie on a scale. Its text has the form `pattern`."""

    pattern: ClassVar[str]

    def fits(self, cells: Cells) -> Mask:
        """Which of the distinct texts spell such a value."""
        return matches(cells.text, self.pattern)

    def parse(self, cells: Cells) -> Floats:
        """The value of each distinct text."""
        raise NotImplementedError

    def typed(self, numbers: np.ndarray) -> np.ndarray | pd.api.extensions.ExtensionArray:
        """The inverse of `convert`: a column whose type declares this kind."""
        return numbers.astype(float, copy=False)

    def convert(self, cells: Cells) -> np.ndarray:
        if cells.native is None:
            if (stray := ~self.fits(cells) & ~cells.is_gap).any():
                self.refuse(cells, stray)
            return cells.by_row(np.where(cells.is_gap, np.nan, self.parse(cells)))
        if cells.holds != self.name and not np.isnan(cells.native).all():
            self.refuse(cells, cells.counts > 0)
        return cells.native

    def refuse(self, cells: Cells, stray: Mask) -> None:
        advice = cells.advice(
            "name it with --missing, or fit with the column in --text",
            "make it NaN, or fit with the column as a category",
        )
        cells.fail(stray, f"is not a {self.name}, which this column holds; correct it, {advice}")


@dataclass(frozen=True)
class Number(Measure):
    """A value outside `limits` is a mark for no data, such as 1e20, and counts as a gap."""

    name = "number"
    limits: tuple[float, float] | None = None

    @property
    def takes_any_number(self) -> bool:
        return self.limits is None and not self.style.missing

    def fits(self, cells: Cells) -> Mask:
        _, by_point, by_comma = parsing.bare_numbers(cells.text)
        return by_point | by_comma

    def parse(self, cells: Cells) -> Floats:
        return parsing.parse_numbers(cells)

    def convert(self, cells: Cells) -> np.ndarray:
        numbers = cells.numbers
        if numbers is None:
            is_flag = cells.native is None and cells.are_truths()
            numbers = Flag().convert(cells) if is_flag else super().convert(cells)
        for mark in cells.marks:
            mark = mark.replace(",", ".") if cells.decimal == "," else mark
            if spelling.LEVEL_NUMBER.fullmatch(mark.lower()):
                numbers = np.where(numbers == float(mark), np.nan, numbers)
        if self.limits:
            wide = numbers.astype(float, copy=False)
            is_outside = (wide < self.limits[0]) | (wide > self.limits[1])
            numbers = np.where(is_outside & np.isfinite(wide), np.nan, wide)
        return numbers


@dataclass(frozen=True)
class Flag(Measure):
    name = "flag"
    pattern = r"^(?i:true|false|[01](?:[.,]0*)?)$"

    def parse(self, cells: Cells) -> Floats:
        return matches(cells.text, "^[tT1]").astype(float)

    def typed(self, numbers: np.ndarray) -> pd.arrays.BooleanArray:
        return pd.arrays.BooleanArray(numbers == 1, np.isnan(numbers))

    def convert(self, cells: Cells) -> np.ndarray:
        """Shares between 0 and 1 pass, since model-agnostic tools fill in a column's mean."""
        if cells.holds != "number" or cells.native is None:
            return super().convert(cells)
        numbers = cells.native
        if ((numbers < 0) | (numbers > 1)).any():
            distinct = np.array(cells.factors[1].tolist())
            self.refuse(cells, (distinct < 0) | (distinct > 1))
        return numbers


def microseconds(seconds: np.ndarray) -> pa.Array:
    rounded = pa.array(np.round(seconds * 1e6), from_pandas=True)
    return rounded.cast(pa.int64(), safe=False)


@dataclass(frozen=True)
class Moment(Measure):
    """Seconds since 1970."""

    name = "moment"
    pattern = spelling.MOMENT

    def parse(self, cells: Cells) -> Floats:
        return parsing.parse_moments(cells)

    def convert(self, cells: Cells) -> np.ndarray:
        return super().convert(cells) if cells.moments is None else cells.moments

    def typed(self, numbers: np.ndarray) -> np.ndarray:
        return microseconds(numbers).cast(pa.timestamp("us")).to_numpy(zero_copy_only=False)


@dataclass(frozen=True)
class TimeOfDay(Measure):
    """Seconds since midnight."""

    name = "time of day"
    pattern = spelling.CLOCK

    def parse(self, cells: Cells) -> Floats:
        return parsing.parse_clock_times(cells)

    def typed(self, numbers: np.ndarray) -> pd.arrays.ArrowExtensionArray:
        return pd.arrays.ArrowExtensionArray(microseconds(numbers).cast(pa.time64("us")))


@dataclass(frozen=True)
class Duration(Measure):
    """Seconds."""

    name = "duration"
    pattern = spelling.DURATION

    def parse(self, cells: Cells) -> Floats:
        return parsing.parse_durations(cells)

    def typed(self, numbers: np.ndarray) -> np.ndarray:
        return microseconds(numbers).cast(pa.duration("us")).to_numpy(zero_copy_only=False)


@dataclass(frozen=True)
class NumberOrTime(Measure):
    """From a file of format 1, which did not say what a column measured.

    `is_time` is set if its notes show that it was a moment or a duration.
    """

    name = "number or time"
    is_time: bool = False

    @property
    def takes_any_number(self) -> bool:
        return not self.is_time and not self.style.missing

    def convert(self, cells: Cells) -> np.ndarray:
        if cells.values.dtype.kind == "O" and cells.holds in ("moment", "duration"):
            objects = pd.Series(np.asarray(cells.factors[1], object))  # periods, or timedeltas
            return cells.by_row(pd.to_numeric(objects).to_numpy(float))
        if cells.holds == "duration":
            return Duration().convert(cells)
        is_dated = cells.holds == "moment"
        if cells.native is None and cells.numbers is None:
            is_dated = bool(Moment().fits(cells).any())
        return (Moment() if is_dated or self.is_time else Number()).convert(cells)

    def typed(self, numbers: np.ndarray) -> np.ndarray:
        return (Moment() if self.is_time else Number()).typed(numbers)


def are_mostly_unique(counts: np.ndarray) -> bool:
    """From how often each value occurs."""
    return bool(np.count_nonzero(counts == 1) > max(10, counts.sum() / 2))


@dataclass(frozen=True)
class Category(Kind):
    """A value's position among the `levels`, or -1 for a rare or new one.

    `sorts` are the sorts of value that the fit saw, as `level_key` names them. If it saw no gap,
    a gap stands for the level at `gap`: pandas reads "NA" or "None" from a CSV file as missing.
    """

    name = "category"
    levels: tuple[str, ...] = ()
    sorts: tuple[str, ...] = ()
    gap: int | None = None

    @classmethod
    def of(cls, cells: Cells) -> "Category":
        """With the commonest values that occur twice or more; none, if most rows are unique."""
        counts = cells.counts
        if are_mostly_unique(counts):
            return cls()
        wanted = max(SORTED_VALUES, min(MOST_LEVELS, np.count_nonzero(counts > 1)))
        common = np.argsort(-counts, kind="stable")[:wanted]
        seen = [spelling.cleaned(text) for text in cells.spellings(common)]
        levels = {text for text, count in zip(seen, counts[common], strict=True) if count > 1}
        in_order = sorted(levels - {""}, key=lambda text: (text.casefold(), text))
        usual = [text for text in seen[:SORTED_VALUES] if text not in spelling.MISSING]
        sorts = {spelling.level_key(text)[0] for text in usual}
        gaps = [k for k, level in enumerate(in_order) if level in GAP_WORDS]
        has_gaps = counts.sum() < len(cells.values) or "" in seen
        gap = gaps[0] if len(gaps) == 1 and not has_gaps else None
        return cls(tuple(in_order), tuple(sorted(sorts)), gap)

    @property
    def set_aside(self) -> str:
        return "" if self.levels else IDENTIFIER

    @cached_property
    def by_text(self) -> dict[str, int]:
        return {level: position for position, level in enumerate(self.levels)}

    @cached_property
    def by_value(self) -> dict[tuple[str, object], int | None]:
        """None for a value that several levels spell."""
        keys = [spelling.level_key(level) for level in self.levels]
        counts = Counter(keys)
        return {key: position if counts[key] == 1 else None for position, key in enumerate(keys)}

    def positions(self, cells: Cells) -> np.ndarray:
        """For each distinct value: by its text, or else by the value that the text spells."""
        texts = cells.spellings()
        gaps = GAP_WORDS + cells.marks
        if cells.holds == "number" and cells.values.dtype.kind == "f":
            is_rounded = np.abs(np.array(cells.factors[1].tolist())) >= 2**53
            if is_rounded.any():
                cells.fail(is_rounded, "has lost digits as a float; read it as text")
        # The number 1 has lost the spelling that told the level 1 from the level 01.
        by_text = self.by_text if cells.native is None else {}
        positions = np.array([by_text.get(text, -1) for text in texts], np.float32)
        is_foreign = np.zeros(len(texts), bool)
        for k in np.flatnonzero(positions < 0).tolist():
            text = spelling.cleaned(texts[k])
            if text in by_text or text in gaps:
                positions[k] = by_text.get(text, np.nan)
                continue
            key = spelling.level_key(text)
            position = self.by_value.get(key, -1)
            if position is None and key[0] != "word":
                cells.fail(np.arange(len(texts)) == k, "could be several of this column's levels")
            positions[k] = -1 if position is None else position
            is_foreign[k] = key[0] not in self.sorts
        # One strange text is a new level; several, or another type, are another kind of column.
        is_suspect = is_foreign.sum() > (cells.native is None)
        if self.sorts and is_suspect and (is_foreign | np.isnan(positions)).all():
            cells.fail(
                is_foreign, f"is unlike this column's levels, such as {listed(self.levels, 2)}"
            )
        return positions

    def extended(self, cells: Cells) -> "Category":
        """With further levels: those of these new values that occur twice, the commonest first."""
        new = np.flatnonzero(cells.counts > 1)
        new = new[np.argsort(-cells.counts[new], kind="stable")]
        texts = dict.fromkeys(map(spelling.cleaned, cells.spellings(new)))
        levels = (*self.levels, *texts)[:MOST_LEVELS]
        sorts = {spelling.level_key(text)[0] for text in list(texts)[:SORTED_VALUES]}
        return replace(self, levels=levels, sorts=tuple(sorted({*self.sorts, *sorts})))

    def convert(self, cells: Cells) -> np.ndarray:
        return cells.by_row(self.positions(cells), np.nan if self.gap is None else self.gap)


@dataclass(frozen=True)
class Ignored(Kind):
    name = "ignored"
    reason: str = EMPTY

    @property
    def set_aside(self) -> str:
        return self.reason

    @property
    def takes_any_number(self) -> bool:
        return True

    def convert(self, cells: Cells) -> np.ndarray:
        return np.zeros(len(cells.values), np.uint8)


KINDS: dict[str, type[Kind]] = {
    kind.name: kind
    for kind in (Number, Flag, Moment, TimeOfDay, Duration, NumberOrTime, Category, Ignored)
}
