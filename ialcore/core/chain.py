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
    """One step of a `Chain`: a group of columns, and the sub-network that was grown for it.

    Parameters
    ----------
    columns : tuple of int
        The positions of the columns that entered at this stage.
    subnetwork : Subnetwork
        What was grown for them.
    loss, error : float
        The validation figures of the whole chain once this stage was added, as `assess` gives them.
    """

    columns: tuple[int, ...]
    subnetwork: Subnetwork
    loss: float
    error: float


def wire_stages(stages: Sequence[Stage], reads_all: bool, output: Feed_Forward_Node) -> None:
    """Add the stages, frozen, to an output node."""
    bias = Bias_Node()
    seen: tuple[int, ...] = ()
    for stage in stages:
        seen = seen + stage.columns if reads_all else stage.columns
        stage.subnetwork.wire([Input_Node(stage.columns)], [Input_Node(seen)], bias, output)


class Chain(NamedTuple):
    """A sequence of frozen sub-networks, one for each group of columns, that add into one output.

    This is the structure that Incremental Attribute Learning (IAL) builds. A chain never changes:
    `extend` returns a new one, so you can extend it in several ways and keep the best.

    Parameters
    ----------
    data : Data
        The packed rows, which must include validation rows.
    objective : Objective
        The activation and the loss of the outputs.
    growth : Growth
        How each stage's sub-network grows.
    seed : int or tuple of int
        The same seed gives the same weights.
    reads_all : bool
        Whether a stage's hidden units read every column so far, and not only the stage's own.
    stages : tuple of Stage
        The stages so far. Leave it empty to start a chain.
    """

    data: Data
    objective: Objective = Objective()
    growth: Growth = Growth()
    seed: Seed = 0
    reads_all: bool = False
    stages: tuple[Stage, ...] = ()

    @property
    def net(self) -> Table | None:
        """The net input of every packed row, as a `Table`.

        Before the first stage it is the base of the data, which is usually None.
        """
        return self.data.base

    @property
    def columns(self) -> tuple[int, ...]:
        """The positions of all columns so far, in the order in which they entered."""
        return tuple(column for stage in self.stages for column in stage.columns)

    @property
    def loss(self) -> float:
        """The validation loss after the last stage. It is infinite before the first."""
        return self.stages[-1].loss if self.stages else float("inf")

    def network(self) -> Network:
        """Return the chain as a frozen `Network`, for other rows with the same columns.

        Its outputs are the net input, to which the activation has not been applied.
        """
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
        """Grow one more stage.

        Parameters
        ----------
        columns : iterable of int
            The positions of the columns that enter, counted from 0.
        units : bool
            Whether the stage may grow hidden units. Without them it has only direct links from its
            columns to the outputs.
        watch : Watch, optional
            A means to cancel the work, or to give it a deadline.

        Returns
        -------
        Chain
            A new chain, which has this one's stages and the new one.
        """
        columns = tuple(columns)
        data = self.data
        validation = self.data.validation
        if validation is None:
            raise ValueError(
                "a chain needs validation rows; make its Data with some, as pack_split does"
            )
        new = Input_Node(columns)
        seen = Input_Node(self.columns + columns) if self.reads_all else new
        subnetwork, net = grow(
            data, [new], [seen] if units else [], self.objective, self.growth, self.key(), watch
        )
        stage = Stage(columns, subnetwork, *assess(net, data.targets, validation, self.objective))
        return Chain(self.data.on(net), *self[1:-1], (*self.stages, stage))

    def collapse(self, growth: Growth, watch: Watch | None = None) -> tuple[Subnetwork, Table]:
        """Train a new output layer that reads the chain's columns and its activated outputs.

        This is the top of the variants ilia2 and ilia4. It has no hidden units.

        Parameters
        ----------
        growth : Growth
            How the layer is trained.
        watch : Watch, optional
            A means to cancel the work, or to give it a deadline.

        Returns
        -------
        subnetwork : Subnetwork
            The new layer.
        net : Table
            Its net input for every packed row, which takes the place of the chain's.
        """
        if self.net is None:
            raise ValueError("a chain without stages has no outputs to collapse; extend it first")
        outputs = activated(self.net, self.objective.activation)
        old = self.data
        data = Data((*old.inputs, outputs), old.targets, old.train, old.validation)
        reads = [Input_Node(self.columns), Input_Node(outputs.n_columns, table=len(old.inputs))]
        return grow(data, reads, [], self.objective, growth, self.key(TOP), watch)
