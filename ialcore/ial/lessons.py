"""What the steps after a fit share: their rows, packed for a version that is carried over."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from ialcore._utils.messages import listed
from ialcore.core import Data
from ialcore.data.cells import Mask
from ialcore.data.encoding import Numbers
from ialcore.data.examples import Examples
from ialcore.data.folds import Folds, Roles, is_usable, recalled_roles
from ialcore.data.packing import Packed, TrainingSet
from ialcore.data.revising import NEW, Revision, of_new_columns
from ialcore.data.schema import lacking
from ialcore.data.splitting import Indices
from ialcore.data.targets import ClassTarget, Target
from ialcore.ial.fitting import FitOptions
from ialcore.ial.held_out import HeldOut, clusters_of
from ialcore.ial.ilia import VARIANTS
from ialcore.ial.rehearsal import Rehearsal, uncovered_rows
from ialcore.ial.retraining import Intensity, Retrainer
from ialcore.ial.sparse import with_row_groups
from ialcore.ial.widening import of_known_columns, widened
from ialcore.model.blocks import Read
from ialcore.model.carrying import carried, carried_folds
from ialcore.model.history import Method
from ialcore.model.typical import blended, typical_rows
from ialcore.model.version import Version

AGAIN = 1.4  # times more or fewer epochs than a pilot's, that call for another intensity
MEAGRE = 0.003  # a gain that a pilot may have by luck
RATE_POWER = 0.4  # rates rise sooner than epochs do


def with_sparse_groups(examples: Examples, old: Version) -> Examples:
    """A fit on a wide sparse table took its folds from the stored values."""
    if old.folds is None or len(old.schema.read) == len(old.schema.kinds):
        return examples
    return with_row_groups(examples, min(old.folds.n_columns, examples.frame.n_columns))


def roles_again(
    folds: Folds | None, members: int, method: Method, data: TrainingSet
) -> tuple[Roles, Folds | None]:
    """The fit's folds where they can be found again, so that no member validates on a row that it
    has trained on. Any such row makes a verdict more cautious, as the control has seen it too.
    """
    examples = data.tables[0]
    if folds and len(data.tables) == 1:
        roles = recalled_roles(data.row_values(folds), examples.strata, members, folds)
        if is_usable(roles):
            return roles, folds
    if examples.roles is not None and not is_usable(examples.roles):
        data.tables[0] = examples._replace(roles=None)
    roles, own = data.roles(members, max(members, method.recipe.folds), method.seed)
    return roles[np.arange(members) % len(roles)], folds or own


class Pacing(NamedTuple):
    """From the `least` intensity to the `most`, which is for a pilot run that gains `full_gain`.

    A network that has little to learn is only unsettled by high rates. But some columns show their
    worth only after long training, so the first pilot runs as for a gain of `first_gain`.
    """

    least: Intensity
    most: Intensity
    full_gain: float
    first_gain: float

    def at(self, gain: float) -> Intensity:
        share = min(1.0, gain / self.full_gain)
        least, most = self.least, self.most
        return Intensity(
            least.rate + (most.rate - least.rate) * share**RATE_POWER,
            least.epochs + (most.epochs - least.epochs) * share,
            least.fresh_rate + (most.fresh_rate - least.fresh_rate) * share**RATE_POWER,
            least.shrink + (most.shrink - least.shrink) * share,
        )


@dataclass(frozen=True)
class Lesson:
    """`start` is the `old` version with the step's schema and target, before it has learned.

    `origin` has the old input of each of its inputs. Rows that `are_new` move on in time, so they
    need not cover the old ones' ranges.
    """

    old: Version
    start: Version
    origin: Indices
    tables: list[Examples]
    clusters: list[Indices]
    packed: Packed
    method: Method
    options: FitOptions
    are_new: bool = False

    @classmethod
    def of(
        cls,
        old: Version,
        revision: Revision,
        target: Target,
        tables: tuple[Examples, Examples | None],
        numbers: Numbers,
        method: Method,
        options: FitOptions,
        renewed: Collection[str] = (),
    ) -> "Lesson":
        """`numbers` are the first table's, and `renewed` columns enter again."""
        y = tables[0].y
        if (
            type(target) is ClassTarget
            and y.ndim == 1
            and (is_new := target.positions(y) < 0).any()
        ):
            new = listed(pd.unique(y[is_new]).tolist())
            raise ValueError(f"y has classes that the model lacks: {new}; an update can learn them")
        data = TrainingSet(revision.schema, target, tables, numbers)
        roles, folds = roles_again(carried_folds(old, revision), len(old.members), method, data)
        data.learn_levels(roles, folds)
        start = carried(old, revision._replace(schema=data.schema), target, renewed)
        packed = Packed(data, roles, options.class_weight)
        clusters = clusters_of(data.tables[-1])
        start = replace(start, folds=folds)
        return cls(old, start, revision.origin, data.tables, clusters, packed, method, options)

    def select(self, columns: Sequence[int]) -> "Lesson":
        """With just these columns, and the same rows in the same folds."""
        revision = Revision.unchanged(self.start.schema).select(columns)
        return replace(
            self,
            start=carried(self.start, revision, self.start.target),
            origin=self.origin[revision.origin],
            tables=[rows.select(columns) for rows in self.tables],
            packed=self.packed.select(*revision),
        )

    @property
    def examples(self) -> Examples:
        return self.tables[0]

    @property
    def is_deep(self) -> bool:
        return VARIANTS[self.method.variant].is_deep(self.method.recipe)

    @property
    def share(self) -> float:
        """Its rows, beside those that the version has learned from; at most 1."""
        return min(1.0, len(self.examples.y) / max(1, self.start.n_rows))

    @cached_property
    def rehearsal(self) -> Rehearsal | None:
        uncovered = uncovered_rows(self.old, self.packed, self.origin, not self.are_new)
        return Rehearsal.of(self.old, self.start.target, self.origin, self.examples.y, uncovered)

    @cached_property
    def members(self) -> Sequence[Data]:
        """What each member trains on."""
        return self.rehearsal.members(self.packed) if self.rehearsal else self.packed.members

    def held_out(self, members: int | None = None) -> HeldOut:
        return HeldOut(self.packed, self.start.target, self.clusters, members)

    def retrainer(
        self, version: Version, fresh: Collection[Read] = (), added: Sequence[int] = ()
    ) -> Retrainer:
        """Its deep tops also read the new inputs, such as levels, of all but `added` columns."""
        is_grown = (self.origin == NEW) & ~np.isin(version.schema.codes["column"], added)
        if self.is_deep and is_grown.any():
            version, levels = widened(version, of_known_columns(version, np.flatnonzero(is_grown)))
            fresh = {*fresh, *levels}
        return Retrainer(version, self.method, self.options, fresh)

    def gentle(self, intensity: Intensity) -> Intensity:
        """A few rows, or rows of just some sorts, must not undo what many have taught."""
        shrink = 0.0 if self.rehearsal else intensity.shrink * self.share**2
        return intensity._replace(rate=intensity.rate * self.share**0.5, shrink=shrink)

    def trained(self, retrainer: Retrainer, pacing: Pacing) -> Version:
        """All deep tops. The first is a pilot, whose gain sets the intensity."""
        held_out = self.held_out(1)
        before = held_out.score(retrainer.start).loss
        intensity = pacing.at(pacing.first_gain)
        while True:
            pilot = retrainer.trained(self.members[:1], self.gentle(intensity))
            after = held_out.score(pilot).loss
            if after >= before * (1 - MEAGRE):  # unshrunk, a member can stay as it is
                return retrainer.trained(self.members, self.gentle(pacing.least._replace(shrink=0)))
            due = pacing.at(1 - after / before)
            if due.epochs <= AGAIN * intensity.epochs:
                is_alike = due.epochs * AGAIN >= intensity.epochs
                rest = self.gentle(intensity if is_alike else due)
                return retrainer.trained(self.members, rest, pilot)
            intensity = due

    def blank_rows(self, columns: Sequence[int]) -> Mask:
        """Of all tables: those with a gap in each of these columns."""
        schema = self.start.schema.select(columns)
        numbers = [schema.convert(rows.frame.select(columns)) for rows in self.tables]
        return np.concatenate([lacking(own, schema.used) for own in numbers])

    def recorded(self, version: Version) -> Version:
        """With what it keeps of these rows."""
        n_rows = len(self.examples.y)
        total = self.start.n_rows + n_rows if self.are_new else max(self.start.n_rows, n_rows)
        typical = typical_rows(self.packed, version.target)
        old = np.array(self.start.typical)
        is_added = of_new_columns(version.schema, self.origin)
        drawn = np.random.default_rng(0).permutation(len(old)) * len(typical) // len(old)
        old[:, is_added] = typical[drawn][:, is_added]
        share = n_rows / total
        if share > 0.5 and self.rehearsal:  # the old ones show what these lack
            share = 0.5
        last_time = version.last_time
        if (times := self.examples.times) is not None:
            last_time = max(float(times.max()), -np.inf if last_time is None else last_time)
        typical = blended(old, typical, share)
        return replace(version, typical=typical, n_rows=total, last_time=last_time)
