"""A trained IAL model: an immutable value that predicts, and can give back its earlier selves."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ialcore.core import Feed_Forward_Node, Network, Table
from ialcore.core.chain import wire_stages
from ialcore.data.encoding import Encoding
from ialcore.data.frames import Frame
from ialcore.data.groups import Group
from ialcore.data.targets import Target
from ialcore.ilia import VARIANTS, Member, wire
from ialcore.itid import Score
from ialcore.ledger import Ledger
from ialcore.recipes import Recipe

Net = NDArray[np.float32]


class Layer(NamedTuple):
    """What the fit, or one accepted addition, brought. Counts include the earlier layers'."""

    n_columns: int
    n_stages: int
    groups: tuple[Group, ...]  # in the order in which they entered
    stage_scores: tuple[Score, ...]
    score: Score  # of the whole model
    ledger: Ledger
    marginals: NDArray[np.float32]  # [values, its inputs], each column sorted on its own


class Addition(NamedTuple):
    """The verdict on new columns: the `gain` in validation loss over a control that had them
    shuffled, and its interval. Without a verdict, the figures that need the control are NaN."""

    columns: tuple[str, ...]
    accepted: bool
    gain: float
    interval: tuple[float, float]
    loss_before: float
    loss: float
    control_loss: float
    n_rows: int


@dataclass(frozen=True, eq=False)
class Model:
    variant: str
    recipe: Recipe
    seed: int
    encoding: Encoding
    target: Target
    members: tuple[Member, ...]
    layers: tuple[Layer, ...]
    additions: tuple[Addition, ...] = ()

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def first_layers(self, count: int) -> "Model":
        """The model as it was with `count` layers."""
        last = self.layers[count - 1]
        accepted = [i for i, addition in enumerate(self.additions) if addition.accepted]
        return replace(
            self,
            encoding=self.encoding.head(last.n_columns),
            members=tuple(Member(m.stages[: last.n_stages], m.tops[:count]) for m in self.members),
            layers=self.layers[:count],
            additions=self.additions[: accepted[count - 2] + 1 if count > 1 else 0],
        )

    @cached_property
    def earlier(self) -> "Model":
        return self.first_layers(len(self.layers) - 1)

    def network_of(self, members: tuple[Member, ...]) -> Network:
        """Its output is the sum of the members' net inputs."""
        output = Feed_Forward_Node(len(self.target.codes))
        for member in members:
            wire(VARIANTS[self.variant], member, self.target.objective.activation, output)
        return Network(output)

    def stage_network(self, position: int) -> Network:
        """Its output is what one stage adds, summed over the members."""
        output, reads_all = (
            Feed_Forward_Node(len(self.target.codes)),
            VARIANTS[self.variant].reads_all,
        )
        for member in self.members:
            wire_stages(member.stages[: position + 1], reads_all, output, first=position)
        return Network(output)

    @cached_property
    def network(self) -> Network:
        return self.network_of(self.members)

    def mean(self, total: Table) -> Net:
        net = total.unpack()
        if len(self.members) > 1:
            net /= len(self.members)
        return net

    def net(self, frame: Frame) -> Net:
        """The members' mean net input. A row is answered by the last layer that it has data for."""
        net = self.encoding.apply(frame, lambda table: self.mean(self.network.run(table)))
        if len(self.layers) > 1:
            n_old = self.layers[-2].n_columns
            lacking = frame.select(range(n_old, frame.n_columns)).lacks_all()
            if lacking.any():
                net[lacking] = self.earlier.net(frame.select(range(n_old)).rows(lacking))
        return net

    def staged_nets(self, frame: Frame) -> Iterator[Net]:
        """The chain's net input after each stage, then the top's."""
        variant, total = VARIANTS[self.variant], None
        table = self.encoding.pack(frame)
        for position in range(self.layers[-1].n_stages - (variant.top is None)):
            total = self.stage_network(position).run(table, total)
            yield self.mean(total)
        yield self.net(frame)
