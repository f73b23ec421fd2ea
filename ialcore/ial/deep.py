"""The deep top: learned curves of the inputs, then layers of hidden units, trained together."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from time import perf_counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ialcore.core import (
    Base_Node,
    Bias_Node,
    BP_Middle_Node,
    BP_Output_Node,
    Curve_Link,
    Curve_Node,
    Data,
    Effort,
    Growth,
    Input_Node,
    Network,
    Report,
    Stage,
    Trainer,
    Watch,
)
from ialcore.core.settings import rates_over
from ialcore.core.subnetwork import Seed, Weights
from ialcore.data.losses import Loss
from ialcore.ial.curves import broad_shapes, first_heights, stage_curves
from ialcore.model.blocks import BIAS, Block, Read
from ialcore.model.deep import Deep

CURVE_DECAY = 0.04
START_TILES = 32  # enough rows for the outputs' first bias


def layer_name(top: str, depth: int) -> str:
    return f"{top} layer {depth}"


def curve_link(
    inputs: Base_Node, node: Base_Node, heights: np.ndarray, deep: Deep, growth: Growth
) -> Curve_Link:
    assert isinstance(node, Curve_Node)
    return Curve_Link(
        inputs,
        node,
        heights,
        shapes=broad_shapes(heights.shape[1] // node.values),
        rate=deep.curve_rate,
        decay=CURVE_DECAY,
        l1=deep.curve_l1,
        averaged=getattr(growth.rule, "averaged", 0.0),
        rate_schedule=rates_over(
            growth.schedule.max_epochs, getattr(growth.rule, "rate_schedule", "linear")
        ),
    )


class Reading(NamedTuple):
    """The inputs that one member's top reads: as they are, and also through curves."""

    plain: tuple[int, ...]
    curved: tuple[int, ...] = ()
    knots: Weights = np.empty((0, 0), np.float32)

    @property
    def width(self) -> int:
        return len(self.inputs)

    @property
    def inputs(self) -> list[int]:
        return sorted({*self.plain, *self.curved})


class DeepTop(NamedTuple):
    reading: Reading
    heights: Weights | None  # of the curves
    layers: list[Weights]  # each with its bias last; the last gives the net input
    activation: str
    report: Report

    @property
    def n_units(self) -> int:
        return sum(weights.shape[1] for weights in self.layers[:-1])

    def blocks(self, name: str) -> list[Block]:
        """The last is called `name`."""
        plain, curved, knots = self.reading
        blocks = []
        reads: list[Read] = [plain]
        if curved:
            blocks.append(Block(f"{name} curves", (curved,), self.heights, knots=knots))
            reads.append(blocks[-1].name)
        for depth, weights in enumerate(self.layers[:-1], 1):
            blocks.append(Block(layer_name(name, depth), (*reads, BIAS), weights, self.activation))
            reads = [blocks[-1].name]
        return [*blocks, Block(name, (*reads, BIAS), self.layers[-1])]


def first_bias(data: Data, loss: Loss) -> NDArray[np.float64]:
    tiles = data.train.tiles[:: -(-data.train.n_tiles // START_TILES)]
    weights = data.train.weights.tiles[tiles].ravel()
    return loss.best_constant(data.targets.take(tiles).unpack()[weights > 0], weights[weights > 0])


class TopPlan(NamedTuple):
    """One member's deep top, with its settings fitted to the size of the problem."""

    reading: Reading
    loss: Loss
    growth: Growth
    deep: Deep
    seed: Seed

    def curves(self, stages: Sequence[Stage], random: np.random.Generator) -> Curve_Node:
        _, inputs, knots = self.reading
        node = Curve_Node(knots, self.deep.values)
        heights = first_heights(stage_curves(inputs, knots, stages), self.deep.values, random)
        curve_link(Input_Node(inputs), node, heights, self.deep, self.growth)
        return node

    def network(self, data: Data, stages: Sequence[Stage]) -> Network:
        """Its links are any curves', then each layer's."""
        growth = self.growth
        random = np.random.Generator(np.random.PCG64(self.seed))
        bias = Bias_Node()
        sources: list[Base_Node] = [Input_Node(self.reading.plain)]
        if self.reading.curved:
            sources.append(self.curves(stages, random))
        for _ in range(self.deep.layers):
            units = BP_Middle_Node(growth.units, growth.activation)
            weights = growth.link([*sources, bias], units).weights
            spread = (
                growth.spread * (3 / (len(weights) - 1)) ** 0.5
                if growth.by_fan_in
                else growth.spread
            )
            weights[...] = spread * (2 * random.random(weights.shape, np.float32) - 1)
            sources = [units]
        loss = self.loss
        width = data.targets.n_columns
        output = BP_Output_Node(width, loss.activation, loss.name, quantiles=loss.quantiles)
        growth.link([*sources, bias], output).weights[-1] = first_bias(data, loss)
        return Network(output)

    def train(
        self,
        data: Data,
        stages: Sequence[Stage],
        watch: Watch,
        on_review: Callable[[int, float], None] | None = None,
    ) -> tuple[DeepTop, Network]:
        """The network's raw outputs are its net input."""
        start = perf_counter()
        network = self.network(data, stages)
        trainer = Trainer(network, data, seed=self.seed, watch=watch, on_review=on_review)
        (outcome,) = trainer.train(replace(self.growth.schedule, early_stopping=True))
        assert outcome.validation_loss is not None
        effort = Effort(perf_counter() - start, outcome.epochs, 1)
        report = Report(np.nan, outcome.validation_loss, outcome.reason, Effort(0.0, 0, 0), effort)
        layers = [link.weights.copy() for link in network.links]
        heights = layers.pop(0) if self.reading.curved else None
        return DeepTop(self.reading, heights, layers, self.growth.activation, report), network
