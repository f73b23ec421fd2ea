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
    """Adds [direct inputs, 1, units] @ output to a net input; units read [hidden inputs, 1]."""

    activation: str
    hidden: Weights  # [hidden inputs + 1, units]
    output: Weights  # [direct inputs + 1 + units, outputs]
    report: Report

    @property
    def n_units(self) -> int:
        return int(self.hidden.shape[1])

    def units(
        self,
        inputs: Sequence[Base_Node],
        bias: Bias_Node,
        rescale: tuple[Weights, Weights] | None = None,
    ) -> list[Base_Node]:
        """Its hidden units as a frozen node; the list is empty if it has none."""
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
        """Add it, frozen, to an output node. Returns its units."""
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
    """Grow a sub-network on the data's base; returns it and the new net input of every row.

    Its direct links read the nodes `direct` and its hidden units the nodes `hidden`: input nodes,
    or frozen nodes over them.
    """
    weights = grow_weights(data, list(direct), list(hidden), objective, growth, seed, watch)
    subnetwork = Subnetwork(growth.activation, *weights)
    output = Feed_Forward_Node(data.targets.n_columns)
    subnetwork.wire(direct, hidden, Bias_Node(), output)
    return subnetwork, Network(output).run(data.inputs, data.base, watch=watch)
