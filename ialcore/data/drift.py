"""Scales that follow a stream of rows, whose first batch may say little about the rest."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ialcore.core.columns import KINDS, Columns, number_codes
from ialcore.data.cells import Mask
from ialcore.data.encoding import (
    BEND_SAMPLE,
    Codes,
    Numbers,
    Summary,
    are_numbers,
    checked_summary,
    temper,
)
from ialcore.data.losses import Floats
from ialcore.data.schema import Schema
from ialcore.data.splitting import Indices

DRIFT = 0.1  # deviations, by which a column's mean or deviation may move before it is rescaled
TAIL_DRIFT = 2.0  # likewise for a long-tailed column, whose deviation says little
SATURATED = 2.0  # the root mean square of an input whose scale is too narrow
COUNT, LEAST, MOST, MEAN = range(4)  # rows of a Summary


class Bounds(NamedTuple):
    """The columns' scales hold while their running Summary stays between these two."""

    low: Summary
    high: Summary

    @classmethod
    def around(cls, summary: Summary, codes: Codes, follows: Mask) -> "Bounds":
        """Only the codes marked in `follows` can drift."""
        summary = np.nan_to_num(summary)
        slack = np.full(summary.shape, np.inf)
        own = codes[follows & are_numbers(codes)]
        mean, deviation = summary[MEAN:, own["column"]]
        allowed = np.where(own["gain"], TAIL_DRIFT, DRIFT) * deviation
        slack[MEAN:, own["column"]] = allowed + 1e-9 * np.abs(mean)  # and a constant's rounding
        low, high = summary - slack, summary + slack
        unscaled = own["column"][own["scale"] == 0]
        high[MOST, unscaled] = low[LEAST, unscaled] = summary[LEAST, unscaled]  # until it varies
        return cls(low, high)

    def passed_by(self, summary: Summary) -> Mask:
        """Of each figure."""
        return (summary < self.low) | (summary > self.high)

    def renewed(self, other: "Bounds", columns: Mask) -> "Bounds":
        return Bounds(*(np.where(columns, new, old) for new, old in zip(other, self, strict=True)))


class Scales(NamedTuple):
    """Unless they are `free`, only a column that has no scale yet gets one."""

    free: bool
    summary: Summary | None = None  # of all rows so far
    bounds: Bounds | None = None

    def bounds_for(self, summary: Summary, codes: Codes) -> Bounds:
        return Bounds.around(summary, codes, self.free | (codes["scale"] == 0))

    def after(
        self, summary: Summary, codes: Codes, names: Sequence[str], clip: float
    ) -> tuple["Scales", Codes]:
        """Given the summary of all rows. The codes stay the same object while they hold."""
        bounds = self.bounds or self.bounds_for(summary, codes)
        passed = bounds.passed_by(summary)
        if not np.count_nonzero(passed):
            return Scales(self.free, summary, bounds), codes
        columns = np.count_nonzero(passed, axis=0) > 0
        chosen = are_numbers(codes) & columns[codes["column"]]
        codes = codes.copy()
        standard = number_codes(checked_summary(summary.copy(), names), True, 0.0, 0.0)
        codes[chosen] = standard[codes["column"][chosen]]
        codes["clip"][chosen] = clip
        bounds = bounds.renewed(Bounds.around(summary, codes, chosen), columns)
        return Scales(self.free, summary, bounds), codes

    def restarted(self, columns: Indices) -> "Scales":
        """For columns that are now read in another way."""
        if self.summary is None:
            return self
        summary = self.summary.copy()
        summary[COUNT, columns] = 0
        return Scales(self.free, summary)


def old_from_new(old: Codes, new: Codes) -> tuple[Floats, Floats]:
    """A factor and a shift for each target's code, which give its old value from its new one.

    They are 1 and 0 where either has no scale.
    """
    is_scaled = (old["scale"] != 0) & (new["scale"] != 0)
    factor = np.where(is_scaled, old["scale"] / np.where(is_scaled, new["scale"], 1), 1)
    return factor, np.where(is_scaled, (new["offset"] - old["offset"]) * old["scale"], 0)


def unsaturated(schema: Schema, numbers: Numbers) -> Codes:
    """The schema's codes, but with new scales for numbers that lie mostly near the soft limit."""
    columns, codes = Columns(numbers), schema.codes.copy()
    sample = np.arange(0, columns.n_rows, max(1, columns.n_rows // BEND_SAMPLE))
    sizes = np.square(schema.encode(columns, sample).unpack()).mean(axis=0) ** 0.5
    summary = checked_summary(columns.summarise(), schema.names)
    own = number_codes(summary, True, 0.0, 0.0)
    temper(own, numbers, summary, np.array(schema.two_valued))
    own = own[codes["column"]]
    is_narrow = (codes["kind"] == KINDS["number"]) & (sizes > SATURATED) & (own["scale"] > 0)
    codes[is_narrow] = own[is_narrow]
    return codes
