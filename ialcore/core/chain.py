"""The chain: sub-networks that add into the same outputs, one for each group of columns."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ialcore.core.measures import activated, assess
from ialcore.core.network import Network
from ialcore.core.nodes import Bias_Node, Feed_Forward_Node, Input_Node
from ialcore.core.settings import Growth, Objective
from ialcore.core.subnetwork import Seed, Subnetwork, grow
from ialcore.core.table import Data, Table
from ialcore.core.watch import Watch

TOP = 1  # tells a top's seed from that of the next stage


class Stage(NamedTuple):
    """One group's sub-network, with the chain's validation figures once it was added."""

    columns: tuple[int, ...]
    subnetwork: Subnetwork
    loss: float
    error: float


def wire_stages(
    stages: Sequence[Stage], reads_all: bool, output: Feed_Forward_Node, first: int = 0
) -> None:
    """Add the stages from `first` on, frozen, to an output node."""
    bias = Bias_Node()
    seen: tuple[int, ...] = ()
    for position, stage in enumerate(stages):
        seen = seen + stage.columns if reads_all else stage.columns
        if position >= first:
            stage.subnetwork.wire([Input_Node(stage.columns)], [Input_Node(seen)], bias, output)


class Chain(NamedTuple):
    """An immutable chain. `extend` returns a new one, so a fork costs nothing.

    With `reads_all`, a stage's hidden units read every column so far, not only its own.
    """

    data: Data
    objective: Objective = Objective()
    growth: Growth = Growth()
    seed: Seed = 0
    reads_all: bool = False
    stages: tuple[Stage, ...] = ()

    @property
    def net(self) -> Table | None:
        """The cached net input of every row; None before the first stage."""
        return self.data.base

    @property
    def columns(self) -> tuple[int, ...]:
        return tuple(column for stage in self.stages for column in stage.columns)

    @property
    def loss(self) -> float:
        """Validation loss; infinite before the first stage."""
        return self.stages[-1].loss if self.stages else float("inf")

    def network(self) -> Network:
        """The frozen chain, for other rows with the same columns; its outputs are the net input."""
        output = Feed_Forward_Node(self.data.targets.n_columns)
        wire_stages(self.stages, self.reads_all, output)
        return Network(output)

    def key(self, *parts: int) -> tuple[int, ...]:
        """A seed for the next step. It depends on the step's position, not on what ran before."""
        seed = self.seed if isinstance(self.seed, tuple) else (self.seed,)
        return (*seed, len(self.stages), *parts)

    def extend(
        self, columns: Iterable[int], *, units: bool = True, watch: Watch | None = None
    ) -> "Chain":
        """This chain with one more stage; with `units` off, it gets direct links only."""
        columns = tuple(columns)
        data = self.data
        validation = self.data.validation
        if validation is None:
            raise ValueError("a chain needs validation rows")
        new = Input_Node(columns)
        seen = Input_Node(self.columns + columns) if self.reads_all else new
        subnetwork, net = grow(
            data, [new], [seen] if units else [], self.objective, self.growth, self.key(), watch
        )
        stage = Stage(columns, subnetwork, *assess(net, data.targets, validation, self.objective))
        return Chain(self.data.on(net), *self[1:-1], (*self.stages, stage))

    def collapse(self, growth: Growth, watch: Watch | None = None) -> tuple[Subnetwork, Table]:
        """A new output layer over the chain's columns and its outputs, with its net input."""
        if self.net is None:
            raise ValueError("a chain without stages has no outputs to collapse")
        outputs = activated(self.net, self.objective.activation)
        old = self.data
        data = Data((*old.inputs, outputs), old.targets, old.train, old.validation)
        reads = [Input_Node(self.columns), Input_Node(outputs.n_columns, table=len(old.inputs))]
        return grow(data, reads, [], self.objective, growth, self.key(TOP), watch)
