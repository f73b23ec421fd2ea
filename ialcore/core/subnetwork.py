"""A grown sub-network: its weights, and the frozen nodes that compute it."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ialcore.core.links import Base_Link
from ialcore.core.network import Network
from ialcore.core.nodes import Base_Node, Bias_Node, BP_Node, Feed_Forward_Node
from ialcore.core.pool import grow_weights
from ialcore.core.settings import Growth, Objective, Report
from ialcore.core.table import Data, Table
from ialcore.core.watch import Watch

Seed: TypeAlias = int | tuple[int, ...]
Weights: TypeAlias = NDArray[np.float32]


class Subnetwork(NamedTuple):
    """The weights that `grow` has learned: direct links, a bias, and any hidden units.

    It adds `[direct inputs, 1, units] @ output` to a net input, where the units are the activation
    of `[hidden inputs, 1] @ hidden`.

    Parameters
    ----------
    activation : str
        The activation of the hidden units.
    hidden : ndarray of shape (n_hidden_inputs + 1, n_units)
        The weights into the hidden units. The last row is the bias.
    output : ndarray of shape (n_direct_inputs + 1 + n_units, n_outputs)
        The weights into the outputs.
    report : Report
        How it grew.
    """

    activation: str
    hidden: Weights  # [hidden inputs + 1, units]
    output: Weights  # [direct inputs + 1 + units, outputs]
    report: Report

    @property
    def n_units(self) -> int:
        """The number of its hidden units."""
        return int(self.hidden.shape[1])

    def units(
        self,
        inputs: Sequence[Base_Node],
        bias: Bias_Node,
        rescale: tuple[Weights, Weights] | None = None,
    ) -> list[Base_Node]:
        """Wire only its hidden units, as a frozen node.

        Parameters
        ----------
        inputs : sequence of Base_Node
            The nodes that the units read, like those that they were grown on.
        bias : Bias_Node
            The node for their bias.
        rescale : pair of ndarray, optional
            This is as for `BP_Node`.

        Returns
        -------
        list of Base_Node
            The node, or an empty list if there are no hidden units.
        """
        if not self.n_units:
            return []
        node = BP_Node(self.n_units, self.activation, rescale=rescale)
        Base_Link([*inputs, bias], node, self.hidden)
        return [node]

    def wire(
        self,
        direct: Sequence[Base_Node],
        hidden: Sequence[Base_Node],
        bias: Bias_Node,
        output: Feed_Forward_Node,
    ) -> list[Base_Node]:
        """Add the sub-network, frozen, to an output node.

        Parameters
        ----------
        direct, hidden : sequence of Base_Node
            The nodes that its direct links and its hidden units read, as for `grow`.
        bias : Bias_Node
            The node for its biases.
        output : Feed_Forward_Node
            The node that it adds to.

        Returns
        -------
        list of Base_Node
            Its hidden units, as `units` gives them.
        """
        units = self.units(hidden, bias)
        Base_Link([*direct, bias, *units], output, self.output)
        return units


def grow(
    data: Data,
    direct: Sequence[Base_Node],
    hidden: Sequence[Base_Node],
    objective: Objective,
    growth: Growth,
    seed: Seed = 0,
    watch: Watch | None = None,
) -> tuple[Subnetwork, Table]:
    """Grow one sub-network that improves on the frozen base of the data.

    Parameters
    ----------
    data : Data
        The packed rows, which must include validation rows. They are not changed.
    direct : sequence of Base_Node
        The nodes that are linked straight to the outputs: input nodes, or frozen nodes over them.
    hidden : sequence of Base_Node
        The nodes that the hidden units read. If it is empty, no units are grown.
    objective : Objective
        The activation and the loss of the outputs.
    growth : Growth
        How the sub-network grows, and when it stops.
    seed : int or tuple of int
        The same seed gives the same weights.
    watch : Watch, optional
        A means to cancel the work, or to give it a deadline.

    Returns
    -------
    subnetwork : Subnetwork
        What was grown.
    net : Table
        The new net input of every packed row, with the base included. Pass it to `Data.on` to grow
        further.
    """
    weights = grow_weights(data, list(direct), list(hidden), objective, growth, seed, watch)
    subnetwork = Subnetwork(growth.activation, *weights)
    output = Feed_Forward_Node(data.targets.n_columns)
    subnetwork.wire(direct, hidden, Bias_Node(), output)
    return subnetwork, Network(output).run(data.inputs, data.base, watch=watch)
