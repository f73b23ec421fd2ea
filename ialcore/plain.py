"""A plain layered network: wiring it, and the trained value that predicts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ialcore.core import (
    Base_Link,
    Base_Node,
    Bias_Node,
    BP_Middle_Node,
    BP_Output_Node,
    Input_Node,
    Network,
    Objective,
)
from ialcore.core.subnetwork import Weights
from ialcore.data.encoding import Encoding
from ialcore.data.frames import Frame
from ialcore.data.targets import Target

Linker = Callable[[Sequence[Base_Node], Base_Node, Weights], Base_Link]


class Layers(NamedTuple):
    """One matrix [inputs + 1, units] for each layer; its last row is the bias."""

    weights: tuple[Weights, ...]
    activation: str

    @classmethod
    def drawn(cls, sizes: Sequence[int], activation: str, seed: int) -> "Layers":
        rng = np.random.default_rng(seed)
        weights = [rng.normal(0, (n + 1) ** -0.5, (n + 1, units)) for n, units in pairwise(sizes)]
        return cls(tuple(matrix.astype(np.float32) for matrix in weights), activation)

    def wired(self, objective: Objective, link: Linker = Base_Link) -> Network:
        bias = Bias_Node()
        node: Base_Node = Input_Node(len(self.weights[0]) - 1)
        for depth, matrix in enumerate(self.weights, 1):
            source = node
            if depth < len(self.weights):
                node = BP_Middle_Node(matrix.shape[1], self.activation)
            else:
                node = BP_Output_Node(matrix.shape[1], objective.activation, objective.loss)
            link([source, bias], node, matrix)
        return Network(node)

    def read_from(self, network: Network) -> "Layers":
        return self._replace(weights=tuple(link.weights.copy() for link in network.links))


class Run(NamedTuple):
    """One solver's part in a fit."""

    solver: str
    epochs: int
    reason: str


@dataclass(frozen=True, eq=False)
class PlainModel:
    encoding: Encoding
    target: Target
    layers: Layers
    runs: tuple[Run, ...]
    train_loss: float
    validation_loss: float | None

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def network(self) -> Network:
        return self.layers.wired(self.target.objective)

    def net(self, frame: Frame) -> NDArray[np.float32]:
        return self.encoding.apply(frame, lambda table: self.network.predict(table, raw=True))
