"""The verdict on new groups of columns, from a short trial that reads them all.

A group must pass two tests on held-out rows. The trial must miss it when each row gets the values
of a similar row. And if its values run alike in rows that belong together, the trial must miss it
more than controls do, which were trained with them moved to other rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import ceil

import numpy as np
from scipy.special import ndtr

from ialcore.data.folds import VALIDATE
from ialcore.data.groups import Group
from ialcore.data.losses import Floats
from ialcore.data.schema import TypedColumns
from ialcore.data.splitting import Indices
from ialcore.ial.controls import donors, is_dependent, moved, with_implied_groups
from ialcore.ial.held_out import STANDARD_ERRORS, Gain, clusters_of
from ialcore.ial.lessons import Lesson
from ialcore.ial.reliance import Run, likenesses, matched_donors
from ialcore.model.records import GroupVerdict, Verdict
from ialcore.model.version import Version

# In a large table fewer members take the trial, to validate on so many rows. Each group costs a
# pass over them, so many groups get fewer.
MOST_ROWS, FEWEST_ROWS, ROWS_OF_ALL_GROUPS = 40_000, 12_000, 250_000
FALSE_SHARE = float(ndtr(-STANDARD_ERRORS))  # of the accepted groups that may be useless
# Deviations by which the groups that failed alone must gain together: at first, and beside others.
TOGETHER, FURTHER = 2.5, 1.75
CONTROLS = 4  # a slow column may follow a drift by luck, but seldom better than all of these do
NO_GAIN = Gain(0.0, 0.0, 1)

# Trains so many members to read all groups, on the packed rows as they are then.
Trial = Callable[[int], Version]


def discoveries(gains: Sequence[Gain]) -> list[bool]:
    """By Benjamini and Hochberg's rule, since among many useless groups some gain by luck."""
    chances = np.array([gain.chance for gain in gains])
    ordered = np.sort(chances)
    passing = ordered[ordered <= FALSE_SHARE * np.arange(1, len(gains) + 1) / len(gains)]
    return list((chances <= passing.max(initial=-1)).tolist())


def weaker(*gains: Gain) -> Gain:
    return max(gains, key=lambda gain: gain.chance)


class Judge:
    """Groups go by their positions among `inputs`."""

    def __init__(
        self, lesson: Lesson, columns: TypedColumns, groups: Sequence[Group], trial: Trial
    ) -> None:
        self.names = columns.header.names
        if len(lesson.tables) == 1:
            examples = with_implied_groups(lesson.examples, columns)
            if examples is not lesson.examples:
                lesson = replace(lesson, tables=[examples], clusters=clusters_of(examples))
        self.lesson, self.groups, self.trial = lesson, groups, trial
        packed, start = lesson.packed, lesson.start
        self.members = len(packed.members)
        if lesson.is_deep:
            each = np.count_nonzero(packed.roles[0] == VALIDATE)
            rows = np.clip(ROWS_OF_ALL_GROUPS / len(groups), FEWEST_ROWS, MOST_ROWS)
            self.members = min(self.members, ceil(rows / each))
        self.held_out = lesson.held_out(self.members)
        self.scale = self.held_out.scale
        self.random = np.random.default_rng(lesson.method.seed)
        self.inputs = [packed.schema.inputs_at(group.columns) for group in groups]
        self.real = Run(trial(self.members), self.held_out)
        old = np.array(sorted(start.inputs_read), np.intp)
        self.likenesses = likenesses(self.held_out, old, self.inputs, self.random)
        self.controls: list[Run] = []

    def missed(self, groups: Sequence[int]) -> Floats:
        """Similar rows share what the old columns tell of a group, so only the rest counts."""
        changes = []
        for g in groups:
            likeness: Sequence[Floats | None] = self.likenesses[g] or [None] * self.members
            pairs = zip(self.held_out.places, likeness, strict=True)
            own = [matched_donors(len(places), alike, self.random) for places, alike in pairs]
            changes.append((self.inputs[g], self.real.donated(self.inputs[g], own)))
        return self.real.reliance(changes)

    def control(self, number: int) -> Run:
        """It is trained when it is first needed."""
        if number == len(self.controls):
            tables = self.lesson.tables
            firsts = np.cumsum([0, *(len(table.y) for table in tables)])
            pairs = zip(firsts, tables, strict=False)
            donor = np.concatenate([first + donors(table, self.random) for first, table in pairs])
            with moved(self.lesson.packed, np.concatenate(self.inputs), donor):
                self.controls.append(Run(self.trial(self.members), self.held_out))
        return self.controls[number]

    def excess(self, groups: Sequence[int], control: Run) -> Floats:
        """Of the trial's reliance over the control's, each given the other's values."""
        inputs: Indices = np.concatenate([self.inputs[g] for g in groups])
        real = self.real
        in_vain = control.reliance([(inputs, real.values(inputs))])
        return real.reliance([(inputs, control.values(inputs))]) - in_vain

    def unbiased(self, gain: Gain) -> Gain:
        """A grown trial chose its units by these rows, so it must beat a control that did too."""
        if self.lesson.is_deep or not gain.passes():
            return gain
        return weaker(gain, self.scale.robust_gain(self.control(0).losses - self.real.losses))

    def gain(self, groups: Sequence[int]) -> Gain:
        """By the test that they pass less surely."""
        read = self.real.version.inputs_read
        groups = [g for g in groups if not read.isdisjoint(self.inputs[g].tolist())]
        if not groups:
            return NO_GAIN
        gain = self.scale.robust_gain(self.missed(groups))
        inputs = np.concatenate([self.inputs[g] for g in groups])
        if gain.passes() and is_dependent(self.lesson.packed, inputs, self.lesson.examples):
            for control in map(self.control, range(CONTROLS)):
                gain = weaker(gain, self.scale.robust_gain(self.excess(groups, control)))
                if not gain.passes():
                    break
        return self.unbiased(gain)

    def accepted(self, gains: Sequence[Gain]) -> list[bool]:
        """Many groups may each be too weak to tell. While the rest gain, their best enter."""
        accepted = discoveries(gains)
        rest = sorted(
            (g for g, own in enumerate(accepted) if not own), key=lambda g: gains[g].chance
        )
        while len(rest) > 1 and self.gain(rest).passes(FURTHER if any(accepted) else TOGETHER):
            count = ceil(len(rest) / 4)
            for g in rest[:count]:
                accepted[g] = True
            rest = rest[count:]
        return accepted

    def verdict(self) -> Verdict:
        every = range(len(self.groups))
        gains = [self.gain([g]) for g in every]
        accepted = self.accepted(gains)
        whole = self.gain(every) if len(every) > 1 else gains[0]
        before = self.held_out.score(self.lesson.start)
        after = self.held_out.score(self.real.version)
        return Verdict(
            columns=self.names,
            accepted=any(accepted),
            gain=whole.mean,
            interval=whole.interval,
            control_loss=after.loss + whole.mean,
            n_rows=len(self.lesson.examples.y),
            groups=tuple(
                GroupVerdict(group.name, is_accepted, gain.mean, gain.interval)
                for group, is_accepted, gain in zip(self.groups, accepted, gains, strict=True)
            ),
        ).between(before, after)
