"""A plain network's weights while it trains."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ialcore.core import (
    Base_Link,
    Base_Node,
    Bias_Node,
    BP_Middle_Node,
    BP_Output_Node,
    Input_Node,
    Network,
)
from ialcore.core.subnetwork import Weights
from ialcore.data.losses import Floats, Loss
from ialcore.data.revising import NEW
from ialcore.data.splitting import Indices
from ialcore.model.blocks import BIAS, Block, Blocks, Read

Linker = Callable[[Sequence[Base_Node], Base_Node, Weights], Base_Link]

DIVERGED = "training diverged; lower learning_rate, or use early_stopping"


class Layers(NamedTuple):
    """One matrix [inputs + 1, units] for each layer; its last row is the bias."""

    weights: tuple[Weights, ...]
    activation: str

    @classmethod
    def drawn(cls, sizes: Sequence[int], activation: str, seed: int) -> "Layers":
        rng = np.random.default_rng(seed)
        weights = []
        for inputs, units in pairwise(sizes):
            rows = inputs + 1
            weights.append(rng.normal(0, rows**-0.5, (rows, units)))
        return cls(tuple(matrix.astype(np.float32) for matrix in weights), activation)

    @classmethod
    def of(cls, blocks: Blocks) -> "Layers":
        weights = [block.weights for block in blocks.values() if block.weights is not None]
        return cls(tuple(weights), next(iter(blocks.values())).activation)

    @property
    def hidden(self) -> list[int]:
        return [matrix.shape[1] for matrix in self.weights[:-1]]

    def check_finite(self) -> None:
        if not all(np.isfinite(matrix).all() for matrix in self.weights):
            raise ValueError(DIVERGED)

    def reading(self, origin: Indices) -> "Layers":
        """For other inputs, given each one's old position. A NEW one has no effect yet."""
        first, *later = self.weights
        first = np.vstack([first[origin] * (origin != NEW)[:, None], first[-1:]])
        return self._replace(weights=(first, *later))

    def for_targets(self, factor: Floats, shift: Floats) -> "Layers":
        """The same answers for linear outputs, whose old targets are `factor` * new + `shift`."""
        *earlier, last = self.weights
        rows = [last[:-1] / factor, (last[-1] - shift) / factor]
        return self._replace(weights=(*earlier, np.vstack(rows, dtype=np.float32)))

    def wired(self, loss: Loss, link: Linker) -> Network:
        bias = Bias_Node()
        node: Base_Node = Input_Node(len(self.weights[0]) - 1)
        for depth, matrix in enumerate(self.weights, 1):
            source = node
            if depth < len(self.weights):
                node = BP_Middle_Node(matrix.shape[1], self.activation)
            else:
                node = BP_Output_Node(matrix.shape[1], loss.activation, loss.name)
            link([source, bias], node, matrix)
        return Network(node)

    def read_from(self, network: Network) -> "Layers":
        return self._replace(weights=tuple([link.weights.copy() for link in network.links]))

    def blocks(self, columns: tuple[str, ...]) -> dict[str, Block]:
        blocks = {}
        source: Read = columns
        for depth, matrix in enumerate(self.weights, 1):
            name = f"layer {depth}"
            activation = self.activation if depth < len(self.weights) else "linear"
            blocks[name] = Block(name, (source, BIAS), matrix, activation)
            source = name
        return blocks
