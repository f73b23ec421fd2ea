"""Remembering what a step's rows lack: classes, levels, and ranges of values.

Made-up rows of those, with the old version's answers as their targets, hold their ground. And rows
of the other known classes say nothing about a lacking one, so its output is masked there.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ialcore.core import Data, Rows, pack
from ialcore.core.columns import KINDS
from ialcore.data.cells import Mask
from ialcore.data.folds import TRAIN, VALIDATE
from ialcore.data.losses import Floats, Net
from ialcore.data.packing import Packed
from ialcore.data.revising import NEW, of_new_columns
from ialcore.data.splitting import Indices
from ialcore.data.targets import ClassTarget, Target
from ialcore.model.blocks import Values
from ialcore.model.carrying import taken
from ialcore.model.typical import SAMPLE_CELLS, owners_among_read
from ialcore.model.version import Damping, Version

FEW_ROWS, LACKING = 5, 0.05  # a class with fewer rows, and under this share of its usual ones
UNCOVERED, DUE_ROWS = 0.03, 10  # values that are this share of the typical, and due in so many rows
MASK = -30.0
FEWEST_ROWS, MOST_PER_ROW = 512, 4  # that are made up
ANYWHERE = 0.1  # the weight of a typical row of another class, beside one of a lacking class


def answers_of(old: Version, inputs: Values, target: Target) -> Floats:
    """Undamped: the probabilities of the target's classes, or else the outputs."""
    net = replace(old, damping=Damping()).mean(old.network.run(inputs))
    if type(old.target) is not ClassTarget or not isinstance(target, ClassTarget):
        return old.target.loss.outputs(net)
    chances = np.zeros((len(net), len(target.classes)))
    chances[:, target.positions(old.target.classes)] = old.target.probabilities(net)
    return chances


def uncovered_rows(old: Version, packed: Packed, origin: Indices, with_ranges: bool) -> Mask:
    """The typical rows with a level that the packed rows lack, or a value beyond their range."""
    assert old.typical is not None
    known = np.flatnonzero(origin != NEW)
    values = packed.some_rows(SAMPLE_CELLS // len(origin))[0][known]
    typical = old.typical[:, origin[known]]
    codes = packed.schema.codes[known]
    is_beyond = (typical < values.min(axis=1) - 1e-3) | (typical > values.max(axis=1) + 1e-3)
    is_lookup = codes["kind"] == KINDS["lookup"]
    is_beyond &= ~is_lookup if with_ranges else codes["kind"] == KINDS["equals"]
    for rank in np.flatnonzero(is_lookup & (np.diff(codes["column"], prepend=-1) > 0)):
        is_beyond[:, rank] = ~np.isin(typical[:, rank], values[rank])
    shares = is_beyond.mean(axis=0)
    counts = (shares >= UNCOVERED) & (shares * values.shape[1] >= DUE_ROWS)
    return np.asarray(is_beyond[:, counts].any(axis=1))


class Source(NamedTuple):
    """Of made-up rows: how likely each typical row is to be a parent, and their weight in all."""

    parents: Floats
    weight: float


class Rehearsal(NamedTuple):
    """`origin` is that of the step's inputs. The masks go by the step's classes, if it has any."""

    old: Version
    target: Target
    origin: Indices
    sources: list[Source]
    is_lacking: Mask = np.zeros(0, bool)
    is_new: Mask = np.zeros(0, bool)

    @classmethod
    def of(
        cls, old: Version, target: Target, origin: Indices, y: np.ndarray, uncovered: Mask
    ) -> "Rehearsal | None":
        """None if the rows lack nothing."""
        sources = []
        if share := uncovered.mean():
            sources.append(Source(uncovered.astype(float), min(1, share / max(1 - share, 1e-3))))
        rehearsal = cls(old, target, origin, sources)
        if type(old.target) is ClassTarget and isinstance(target, ClassTarget):
            chances = answers_of(old, np.asarray(old.typical), target)
            shares = chances.mean(axis=0)
            counts = np.bincount(target.positions(y), minlength=len(shares))
            is_new = old.target.positions(target.classes) < 0
            is_lacking = ~is_new & (counts < FEW_ROWS) & (counts <= LACKING * len(y) * shares)
            if is_lacking.any():
                shown = max(shares[~is_lacking].sum() + is_new.mean(), 1 / MOST_PER_ROW**2)
                weights = (
                    shares / shown * np.where(is_lacking, 1, ANYWHERE * shares[is_lacking].sum())
                )
                sources += [Source(chances[:, k], own) for k, own in enumerate(weights) if own]
                rehearsal = rehearsal._replace(is_lacking=is_lacking, is_new=is_new)
        return rehearsal if sources else None

    @property
    def has_one_class(self) -> bool:
        """Whether the rows show just one known class, and so can neither teach nor test."""
        return np.count_nonzero(~self.is_lacking) == 1 and not self.is_new.any()

    def mask(self, wanted: Net) -> Net:
        """[rows, outputs], to add to the net input of real rows with these encoded targets."""
        if not self.is_lacking.any():
            return np.zeros_like(wanted)
        labels = wanted.argmax(axis=1) if wanted.shape[1] > 1 else wanted[:, 0].astype(int)
        by_class = MASK * self.is_lacking
        by_output = by_class if wanted.shape[1] > 1 else by_class[1:] - by_class[0]
        is_masked = ~(self.is_new | self.is_lacking)[labels]
        return (is_masked[:, None] * by_output).astype(np.float32)

    def made_up(self, n_real: int) -> tuple[Values, Net, float]:
        """Old inputs that each mix two typical rows, their targets, and the weight of one."""
        old = self.old
        typical = np.asarray(old.typical)
        weights = np.array([source.weight for source in self.sources])
        due = n_real * weights.sum()
        count = int(max(FEWEST_ROWS, min(due, MOST_PER_ROW * n_real)))
        random = np.random.default_rng(0)
        counts = random.multinomial(count, weights / weights.sum())
        pairs = [
            random.choice(len(typical), (n, 2), p=parents / parents.sum())
            for (parents, _), n in zip(self.sources, counts, strict=True)
        ]
        first, second = np.vstack(pairs).T
        is_first = random.random((count, len(old.schema.read))) < 0.5
        inputs = np.where(
            is_first[:, owners_among_read(old.schema)], typical[first], typical[second]
        )
        answers = answers_of(old, inputs, self.target)[:, -len(self.target.codes) :]
        return inputs, answers.astype(np.float32), min(due / count, MOST_PER_ROW)

    def members(self, packed: Packed) -> list[Data]:
        """Each member's rows, real and made up. Those get a real row's values in new columns."""
        positions = packed.positions()
        real = packed.inputs.unpack(positions)
        wanted = packed.targets.unpack(positions)
        inputs, answers, weight = self.made_up(len(real))
        inputs = taken(inputs.T, self.origin[packed.sources]).T
        random = np.random.default_rng(0)
        is_added = of_new_columns(packed.schema, self.origin)[packed.sources]
        inputs[:, is_added] = real[:, is_added][random.integers(len(real), size=len(inputs))]
        order = random.permutation(len(real) + len(inputs))

        def together(real: np.ndarray, made_up: np.ndarray) -> np.ndarray:
            return np.concatenate([real, made_up])[order]

        table, targets = pack(together(real, inputs)), pack(together(wanted, answers))
        base = pack(together(self.mask(wanted), np.zeros_like(answers)))
        real_weights = np.ones(len(real)) if packed.weights is None else packed.weights
        weights = together(real_weights, np.full(len(inputs), weight))
        made_up_roles = np.where(np.arange(len(inputs)) % 6, TRAIN, VALIDATE)
        members = []
        for roles, places in zip(packed.roles, packed.places, strict=True):
            own = together(roles, made_up_roles)
            rows = Rows(weights * (own == TRAIN)), Rows(weights * (own == VALIDATE))
            members.append(Data(table.redirected(places), targets, *rows, base))
        return members
