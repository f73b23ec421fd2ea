"""What the steps after a fit share: their rows, packed for a version that is carried over."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ialcore.data.cells import Mask
from ialcore.data.encoding import Numbers
from ialcore.data.examples import Examples
from ialcore.data.folds import Folds, Roles, is_usable, recalled_roles
from ialcore.data.gaps import FEWEST_BLANKS
from ialcore.data.packing import Packed, TrainingSet
from ialcore.data.revising import NEW, Revision
from ialcore.data.schema import lacking
from ialcore.data.splitting import Indices
from ialcore.data.targets import Target
from ialcore.ial.fitting import FitOptions
from ialcore.ial.held_out import HeldOut, clusters_of
from ialcore.ial.ilia import VARIANTS
from ialcore.ial.retraining import Intensity, Retrainer
from ialcore.ial.sparse import with_row_groups
from ialcore.ial.widening import of_known_columns, widened
from ialcore.model.blocks import Read
from ialcore.model.carrying import carried, carried_folds, with_lineage
from ialcore.model.history import Method
from ialcore.model.typical import blended, typical_rows
from ialcore.model.version import Version

AGAIN = 1.4  # times its epochs, from which a pilot runs again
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

    A network that has little to learn is only unsettled by high rates.
    """

    least: Intensity
    most: Intensity
    full_gain: float

    def at(self, gain: float) -> Intensity:
        share = min(1.0, gain / self.full_gain)
        least, most = self.least, self.most
        return Intensity(
            least.rate + (most.rate - least.rate) * share**RATE_POWER,
            least.epochs + (most.epochs - least.epochs) * share,
            least.fresh_rate + (most.fresh_rate - least.fresh_rate) * share**RATE_POWER,
            least.shrink + (most.shrink - least.shrink) * share,
        )


class Lesson(NamedTuple):
    """`start` has the step's schema and target, and has not learned from the rows yet.

    `new_inputs` marks those that the old version lacks.
    """

    start: Version
    tables: list[Examples]
    clusters: list[Indices]
    packed: Packed
    new_inputs: Mask
    method: Method
    options: FitOptions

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
        data = TrainingSet(revision.schema, target, tables, numbers)
        roles, folds = roles_again(carried_folds(old, revision), len(old.members), method, data)
        data.learn_levels(roles, folds)
        start = carried(old, revision._replace(schema=data.schema), target, renewed)
        packed = Packed(data, roles, options.class_weight)
        is_new = revision.origin == NEW
        clusters = clusters_of(data.tables[-1])
        start = replace(start, folds=folds)
        return cls(start, data.tables, clusters, packed, is_new, method, options)

    def select(self, columns: Sequence[int]) -> "Lesson":
        """With just these columns, and the same rows in the same folds."""
        revision = Revision.unchanged(self.start.schema).select(columns)
        return self._replace(
            start=carried(self.start, revision, self.start.target),
            tables=[rows.select(columns) for rows in self.tables],
            packed=self.packed.select(*revision),
            new_inputs=self.new_inputs[revision.origin],
        )

    @property
    def examples(self) -> Examples:
        return self.tables[0]

    def held_out(self, members: int | None = None) -> HeldOut:
        return HeldOut(self.packed, self.start.target, self.clusters, members)

    @property
    def is_deep(self) -> bool:
        return VARIANTS[self.method.variant].is_deep(self.method.recipe)

    @property
    def share(self) -> float:
        """Its rows, beside those that the version has learned from; at most 1."""
        return min(1.0, len(self.examples.y) / max(1, self.start.n_rows))

    def retrainer(
        self, version: Version, fresh: Collection[Read] = (), new_columns: Collection[int] = ()
    ) -> Retrainer:
        """Its deep tops also read the new inputs of their old columns, such as new levels."""
        is_added = np.isin(version.schema.codes["column"], list(new_columns))
        if self.is_deep and len(inputs := np.flatnonzero(self.new_inputs & ~is_added)):
            version, levels = widened(version, of_known_columns(version, inputs))
            fresh = {*fresh, *levels}
        return Retrainer(version, self.method, self.options, fresh)

    def gentle(self, intensity: Intensity) -> Intensity:
        """A few rows must not undo what many have taught."""
        return intensity._replace(
            rate=intensity.rate * self.share**0.5, shrink=intensity.shrink * self.share**2
        )

    def trained(self, retrainer: Retrainer, pacing: Pacing) -> Version:
        """All members. The first deep top is a pilot, which tries again if it gains much."""
        members = self.packed.members
        if not self.is_deep:
            return retrainer.trained(members, self.gentle(pacing.least))
        held_out = self.held_out(1)
        before = held_out.score(retrainer.start).loss
        intensity = pacing.least
        while True:
            pilot = retrainer.trained(members[:1], self.gentle(intensity))
            after = held_out.score(pilot).loss
            if after >= before:  # without shrinking, early stopping can keep a member as it is
                return retrainer.trained(members, self.gentle(pacing.least._replace(shrink=0.0)))
            due = pacing.at(1 - after / before)
            if due.epochs <= AGAIN * intensity.epochs:
                return retrainer.trained(members, self.gentle(intensity), pilot)
            intensity = due

    def blank_rows(self, columns: Sequence[int]) -> Mask:
        """Of all tables: those with a gap in each of these columns."""
        schema = self.start.schema.select(columns)
        numbers = [schema.convert(rows.frame.select(columns)) for rows in self.tables]
        return np.concatenate([lacking(own, schema.used) for own in numbers])

    def succeeding(self, old: Version, version: Version) -> Version:
        """After an update or a drop. It answers for blank rows if it has learned from enough."""
        version = with_lineage(version, old)
        if version.added and np.count_nonzero(self.blank_rows(version.added)) >= FEWEST_BLANKS:
            return replace(version, reads_blanks=True)
        return version

    def recorded(self, version: Version, are_new: bool = False) -> Version:
        """With what it keeps of these rows. Unless they `are_new`, it may have seen them before."""
        n_rows = len(self.examples.y)
        total = self.start.n_rows + n_rows if are_new else max(self.start.n_rows, n_rows)
        typical = typical_rows(self.packed, version.target)
        assert self.start.typical is not None
        old = self.start.typical.copy()
        owners = version.schema.codes["column"]
        is_new_column = ~np.isin(owners, owners[~self.new_inputs])
        drawn = np.random.default_rng(0).permutation(len(old)) * len(typical) // len(old)
        old[:, is_new_column] = typical[drawn][:, is_new_column]
        typical = blended(old, typical, n_rows / total)
        last_time = version.last_time
        if (times := self.examples.times) is not None:
            last_time = max(float(times.max()), -np.inf if last_time is None else last_time)
        return replace(version, typical=typical, n_rows=total, last_time=last_time)
