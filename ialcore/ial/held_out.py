"""Measuring versions row by row, on rows that they have not trained on."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, stdtr, stdtrit

from ialcore.core import TILE_ROWS, Rows, Table, assess, pack
from ialcore.data.examples import Examples
from ialcore.data.folds import VALIDATE, group_numbers
from ialcore.data.losses import Floats, Net
from ialcore.data.packing import Packed
from ialcore.data.splitting import Indices
from ialcore.data.targets import Target
from ialcore.data.timeline import sequence
from ialcore.model.records import Score
from ialcore.model.scores import with_units
from ialcore.model.version import Version

STANDARD_ERRORS = 2.0  # to either side of a gain
WILD_ROWS = 30
STRETCHES = 20  # of neighbouring rows, which may not be independent


def clusters_of(examples: Examples) -> list[Indices]:
    """Ways of numbering the rows, so that those with one number may depend on each other."""
    places = np.argsort(sequence(examples))
    clusters = [places * STRETCHES // len(places), places]
    if examples.groups is not None:
        clusters.append(group_numbers(examples.groups))
    return clusters


class Gain(NamedTuple):
    """A mean, with its standard error and the number of independent parts that this rests on."""

    mean: float
    error: float
    parts: int

    def margin(self, deviations: float = STANDARD_ERRORS) -> float:
        """As sure as so many normal deviations are; Student's t allows for few parts."""
        return self.error * float(stdtrit(max(1, self.parts - 1), ndtr(deviations)))

    @property
    def interval(self) -> tuple[float, float]:
        return self.mean - self.margin(), self.mean + self.margin()

    @property
    def chance(self) -> float:
        """Of so large a mean by luck alone."""
        if not 0 < self.error < np.inf:
            return float(not self.mean > self.error)
        return float(stdtr(max(1, self.parts - 1), -self.mean / self.error))

    def passes(self, deviations: float = STANDARD_ERRORS) -> bool:
        return self.mean > self.margin(deviations)


class Scale(NamedTuple):
    """Some rows' encoded targets, their `shares` of the weight, and their clusters."""

    target: Target
    wanted: Net
    shares: Floats
    clusters: list[Indices]

    @classmethod
    def of(
        cls, target: Target, wanted: Net, weights: Floats | None, clusters: list[Indices]
    ) -> "Scale":
        weights = np.ones(len(wanted)) if weights is None else weights
        return cls(target, wanted, weights / weights.sum(), clusters)

    def losses(self, net: Net) -> Floats:
        return self.target.loss.by_row(net, self.wanted)

    def mean(self, values: Floats) -> float:
        return float((self.shares * values).sum())

    def score(self, net: Net) -> Score:
        rows = Rows(self.shares * len(self.shares))
        nets, targets = pack(net), pack(self.wanted)
        score = Score(*assess(nets, targets, rows, self.target.objective))
        return with_units(score, self.target, targets, [(nets, rows)])

    def robust_gain(self, values: Floats) -> Gain:
        """With the few largest cut down to the next, or some wild rows would hide any gain."""
        kept = len(values) - 1 - min(WILD_ROWS, len(values) // 100)
        limit = np.partition(np.abs(values), kept)[kept]
        return self.gain(np.clip(values, -limit, limit) if limit else values)

    def gain(self, values: Floats) -> Gain:
        """With the widest of the errors that its clusters give."""
        mean = self.mean(values)
        deviations = self.shares * (values - mean)
        gains = []
        for numbers in self.clusters:
            count = int(np.count_nonzero(np.bincount(numbers)))
            if count > 1:
                variance = np.square(np.bincount(numbers, deviations)).sum() * count / (count - 1)
                gains.append(Gain(mean, float(np.sqrt(variance)), count))
        return max(gains, key=Gain.margin, default=Gain(mean, np.inf, 1))


class HeldOut:
    """The validation rows of the first members, each answered by those that validate on it."""

    def __init__(
        self,
        packed: Packed,
        target: Target,
        clusters: Sequence[Indices],
        members: int | None = None,
    ) -> None:
        """`clusters` are of the last table's rows, which is the one that validates."""
        self.packed = packed
        validates = packed.roles[:members] == VALIDATE
        self.rows = np.flatnonzero(validates.any(axis=0))
        self.own_rows = list(map(np.flatnonzero, validates[:, self.rows]))
        self.counts = validates[:, self.rows].sum(axis=0, dtype=np.float32)[:, None]
        positions = packed.positions()[self.rows]
        self.tiles = []
        self.places = []  # of each member's rows, among its tiles
        for own in self.own_rows:
            tiles, within = np.divmod(positions[own], TILE_ROWS)
            is_used = np.bincount(tiles) > 0
            self.tiles.append(np.flatnonzero(is_used).tolist())
            self.places.append((is_used.cumsum()[tiles] - 1) * TILE_ROWS + within)
        weights = None if packed.weights is None else packed.weights[self.rows]
        first = packed.roles.shape[1] - len(clusters[0])
        own_clusters = [numbers[self.rows - first] for numbers in clusters]
        self.scale = Scale.of(target, packed.targets.unpack(positions), weights, own_clusters)

    @cached_property
    def inputs(self) -> list[Table]:
        return self.copied_inputs()

    def copied_inputs(self) -> list[Table]:
        """A copy of each member's tiles."""
        members = zip(self.packed.members, self.tiles, strict=False)
        return [data.inputs[0].take(tiles) for data, tiles in members]

    def combined(self, nets: Sequence[Table]) -> Net:
        total = np.zeros_like(self.scale.wanted)
        for net, own, places in zip(nets, self.own_rows, self.places, strict=False):
            total[own] += net.unpack()[places]
        return total / self.counts

    def net(self, version: Version, inputs: Sequence[Table] | None = None) -> Net:
        members = zip(version.member_networks, inputs or self.inputs, strict=False)
        return version.damping.of(self.combined([network.run(own) for network, own in members]))

    def score(self, version: Version) -> Score:
        return self.scale.score(self.net(version))
