"""Remembering the classes that an update's rows lack.

Rows of the other known classes say nothing about them, so their outputs are masked there. And
made-up rows of the missing classes, labelled by the model as it was, hold their ground.
"""

from typing import NamedTuple

import numpy as np

from ialcore.core import Data, Rows, pack
from ialcore.data.cells import Mask
from ialcore.data.folds import TRAIN, VALIDATE
from ialcore.data.losses import Floats, Net
from ialcore.data.packing import Packed
from ialcore.data.targets import ClassTarget
from ialcore.model.blocks import Values
from ialcore.model.typical import owners_among_read
from ialcore.model.version import Version

LACKING = 0.05  # of its usual share, under which a class counts as lacking
MASK = -30.0
FEWEST_ROWS, MOST_PER_ROW = 512, 4  # that are made up
ANYWHERE = 0.1  # the weight of a typical row of another class, beside one of a lacking class


class Rehearsal(NamedTuple):
    """All arrays go by the new target's classes."""

    target: ClassTarget
    chances: Floats  # [typical rows, classes], as the old version saw them
    is_lacking: Mask
    is_new: Mask

    @classmethod
    def of(cls, old: Version, target: object, y: np.ndarray) -> "Rehearsal | None":
        if type(old.target) is not ClassTarget or not isinstance(target, ClassTarget):
            return None
        assert old.typical is not None
        chances = np.zeros((len(old.typical), len(target.classes)))
        net = old.mean(old.network.run(old.typical))
        chances[:, target.positions(old.target.classes)] = old.target.probabilities(net)
        counts = np.bincount(target.positions(y), minlength=len(target.classes))
        is_new = old.target.positions(target.classes) < 0
        is_lacking = ~is_new & (counts <= LACKING * len(y) * chances.mean(axis=0))
        is_lacking &= (counts == 0) | (counts < 5)
        return cls(target, chances, is_lacking, is_new) if is_lacking.any() else None

    def by_output(self, by_class: np.ndarray) -> np.ndarray:
        return by_class[..., self.target.codes["offset"].astype(int)]

    def mask(self, wanted: Net) -> Net:
        """[rows, outputs], to add to the net input of real rows with these encoded targets."""
        labels = wanted.argmax(axis=1) if wanted.shape[1] > 1 else wanted[:, 0].astype(int)
        by_class = MASK * self.is_lacking
        by_output = by_class if wanted.shape[1] > 1 else by_class[1:] - by_class[0]
        is_masked = ~(self.is_new | self.is_lacking)[labels]
        return (is_masked[:, None] * by_output).astype(np.float32)

    def made_up(self, start: Version, n_real: int) -> tuple[Values, Net, float]:
        """Inputs that mix the columns of two typical rows, their targets, and each one's weight."""
        shares = self.chances.mean(axis=0)
        shares[self.is_new] = 1 / len(shares)
        due = n_real * shares[self.is_lacking].sum() / max(shares[~self.is_lacking].sum(), 1e-3)
        count = int(np.clip(due, FEWEST_ROWS, max(FEWEST_ROWS, MOST_PER_ROW * n_real)))
        random = np.random.default_rng(0)
        typical = np.asarray(start.typical)
        weights = shares * np.where(self.is_lacking, 1, ANYWHERE * ~self.is_new)
        parents = []
        for label, n in enumerate(random.multinomial(count, weights / weights.sum())):
            if n:
                chances = self.chances[:, label]
                parents.append(random.choice(len(typical), (n, 2), p=chances / chances.sum()))
        first, second = np.vstack(parents).T
        is_first = random.random((count, len(start.schema.read))) < 0.5
        inputs = np.where(
            is_first[:, owners_among_read(start.schema)], typical[first], typical[second]
        )
        net = start.mean(start.network.run(inputs))
        net[:, self.by_output(self.is_new)] = MASK
        chances = self.by_output(self.target.probabilities(net))
        return inputs, chances.astype(np.float32), min(due / count, MOST_PER_ROW)

    def members(self, start: Version, packed: Packed) -> list[Data]:
        """Each member's rows, real and made up, shuffled together."""
        positions = packed.positions()
        inputs, chances, weight = self.made_up(start, len(positions))
        wanted = packed.targets.unpack(positions)
        order = np.random.default_rng(0).permutation(len(positions) + len(inputs))

        def together(real: np.ndarray, made_up: np.ndarray) -> np.ndarray:
            return np.concatenate([real, made_up])[order]

        table = pack(together(packed.inputs.unpack(positions), inputs[:, packed.sources]))
        targets = pack(together(wanted, chances))
        base = pack(together(self.mask(wanted), np.zeros_like(chances)))
        real_weights = np.ones(len(wanted)) if packed.weights is None else packed.weights
        weights = together(real_weights, np.full(len(inputs), weight))
        made_up_roles = np.where(np.arange(len(inputs)) % 6, TRAIN, VALIDATE)
        members = []
        for roles, places in zip(packed.roles, packed.places, strict=True):
            own = together(roles, made_up_roles)
            rows = Rows(weights * (own == TRAIN)), Rows(weights * (own == VALIDATE))
            members.append(Data(table.redirected(places), targets, *rows, base))
        return members
