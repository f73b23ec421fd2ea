"""The deep top: learned curves of the inputs, then layers of hidden units, trained together."""

from collections.abc import Callable, Sequence
from functools import cache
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
from ialcore.core.subnetwork import Seed, Weights
from ialcore.data.losses import Loss
from ialcore.model.blocks import BIAS, Block, Read
from ialcore.model.deep import Deep

SHAPES = ((4, 1.0), (12, 0.5))  # so many tents across a curve, and their height
START_TILES = 32  # enough rows for the outputs' first bias


class Reading(NamedTuple):
    """The inputs that one member's top reads: as they are, and through curves on these knots."""

    plain: tuple[int, ...]
    curved: tuple[int, ...]
    knots: Weights

    @property
    def width(self) -> int:
        return len({*self.plain, *self.curved})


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
        reads: list[Read] = [plain] if plain else []
        if curved:
            blocks.append(Block(f"{name} curves", (curved,), self.heights, knots=knots))
            reads.append(blocks[-1].name)
        for depth, weights in enumerate(self.layers[:-1], 1):
            blocks.append(Block(f"{name} layer {depth}", (*reads, BIAS), weights, self.activation))
            reads = [blocks[-1].name]
        return [*blocks, Block(name, (*reads, BIAS), self.layers[-1])]


def knots_for(ordered: NDArray[np.float32], size: int) -> NDArray[np.float64]:
    """Quantiles of ascending values. Fewer distinct ones each get a knot, with more between."""
    chosen = ordered[np.append(True, ordered[1:] != ordered[:-1])]
    if len(chosen) > size:
        chosen = np.unique(ordered[np.arange(size) * (len(ordered) - 1) // (size - 1)])
    places = np.arange(len(chosen)) * (size - 1) // max(1, len(chosen) - 1)
    return np.interp(np.arange(size), places, chosen)


@cache
def broad_shapes(size: int) -> NDArray[np.float64]:
    shapes = []
    for count, height in SHAPES:
        distances = np.abs(np.linspace(0, count - 1, size) - np.arange(count)[:, None])
        shapes.append(height * np.maximum(0, 1 - distances))
    return np.vstack(shapes)


def stage_curves(reading: Reading, stages: Sequence[Stage]) -> NDArray[np.float32]:
    """[curves, knots]: what each input's stage adds to the output that it moves most."""
    curves = np.zeros_like(reading.knots)
    position = {input_: c for c, input_ in enumerate(reading.curved)}
    for stage in stages:
        grown = stage.subnetwork
        for row, input_ in enumerate(stage.columns):
            if input_ in position:
                x = reading.knots[position[input_], :, None]
                net = x * grown.output[row]
                if grown.n_units:
                    units = np.maximum(x * grown.hidden[row] + grown.hidden[-1], 0)
                    net += np.einsum("ku,uo->ko", units, grown.output[-grown.n_units :])
                curves[position[input_]] = net[:, np.abs(net[-1] - net[0]).argmax()]
    return curves


def first_heights(
    reading: Reading, stages: Sequence[Stage], deep: Deep, random: np.random.Generator
) -> NDArray[np.float64]:
    """A curve's first value starts as its stage left it, and the others as ever faster waves."""
    n_curves, size = reading.knots.shape
    turns = np.linspace(0, np.pi, size) * np.arange(1, deep.values + 1)[:, None]
    heights = deep.cinit * np.cos(turns + 2 * np.pi * random.random((n_curves, deep.values, 1)))
    learned = stage_curves(reading, stages)
    learned -= learned.mean(axis=1, keepdims=True)
    deviation = learned.std(axis=1)
    moves = deviation > 1e-4
    heights[moves, 0] = deep.stage * learned[moves] / deviation[moves, None]
    return heights.reshape(n_curves, -1)


def first_bias(data: Data, loss: Loss) -> NDArray[np.float64] | float:
    if data.base is not None:
        return 0.0
    tiles = data.train.tiles[:: -(-data.train.n_tiles // START_TILES)]
    weights = data.train.weights.tiles[tiles].ravel()
    return loss.best_constant(data.targets.take(tiles).unpack()[weights > 0], weights[weights > 0])


def train_deep_top(
    data: Data,
    reading: Reading,
    stages: Sequence[Stage],
    loss: Loss,
    growth: Growth,
    deep: Deep,
    seed: Seed,
    watch: Watch,
    on_review: Callable[[int, float], None] | None = None,
) -> tuple[DeepTop, Network]:
    """On the data's base. The network's raw outputs are the new net input."""
    start = perf_counter()
    random = np.random.Generator(np.random.PCG64(seed))
    bias = Bias_Node()
    sources: list[Base_Node] = [Input_Node(reading.plain)] if reading.plain else []
    curve_link = None
    if reading.curved:
        curves = Curve_Node(reading.knots, deep.values)
        curve_link = Curve_Link(
            Input_Node(reading.curved),
            curves,
            first_heights(reading, stages, deep, random),
            shapes=broad_shapes(reading.knots.shape[1]),
            rate=deep.curve_rate,
            decay=deep.decay,
            detail=deep.detail,
            l1=deep.curve_l1,
            averaged=getattr(growth.rule, "averaged", 0.0),
        )
        sources.append(curves)
    links = []
    for _ in range(deep.layers):
        units = BP_Middle_Node(growth.units, growth.activation)
        links.append(growth.rule.link([*sources, bias], units))
        weights = links[-1].weights
        spread = growth.spread * (3 / (len(weights) - 1)) ** 0.5 if growth.by_fan_in else growth.spread
        weights[...] = spread * (2 * random.random(weights.shape, np.float32) - 1)
        sources = [units]
    width = data.targets.n_columns
    output = BP_Output_Node(width, loss.activation, loss.name, quantiles=loss.quantiles)
    links.append(growth.rule.link([*sources, bias], output))
    links[-1].weights[-1] = first_bias(data, loss)

    network = Network(output)
    trainer = Trainer(network, data, seed=seed, watch=watch, on_review=on_review)
    (outcome,) = trainer.train(growth.schedule)
    effort = Effort(perf_counter() - start, outcome.epochs, 1)
    report = Report(np.nan, outcome.validation_loss or 0.0, outcome.reason, Effort(0.0, 0, 0), effort)
    heights = curve_link.weights.copy() if curve_link else None
    layers = [link.weights.copy() for link in links]
    return DeepTop(reading, heights, layers, growth.activation, report), network
