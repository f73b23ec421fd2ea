"""Blocks: named layers that say what they read. All of a model's networks are made of them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ialcore.core import (
    Base_Link,
    Base_Node,
    Bias_Node,
    BP_Node,
    Curve_Node,
    Feed_Forward_Node,
    Input_Node,
    Network,
    activated,
    pack,
)
from ialcore.core.subnetwork import Weights
from ialcore.data.schema import Schema

# Another block, BIAS, all inputs of some named columns, or the inputs at some positions.
Read: TypeAlias = str | tuple[str, ...] | tuple[int, ...]
Blocks: TypeAlias = Mapping[str, "Block"]  # by name, each after those that it reads
Values: TypeAlias = NDArray[np.float32]  # [rows, units]

BIAS = "bias"


class Block(NamedTuple):
    """Computes activation(reads @ weights). Without weights, it sums the linear blocks it reads.

    With `knots`, it gives curves of the inputs that it reads, as a Curve_Node does.
    """

    name: str
    reads: tuple[Read, ...]
    weights: Weights | None  # [the units of all that it reads, its own units]
    activation: str = "linear"
    knots: Weights | None = None


def activation_of(net: Weights, activation: str) -> Weights:
    """Of a NumPy matrix; the commonest two need no packing."""
    if activation == "relu":
        return np.maximum(net, 0)
    return net if activation == "linear" else activated(pack(net), activation).unpack()


def needed_by(names: Iterable[str], blocks: Blocks) -> dict[str, Block]:
    """The named blocks, with all that they depend on."""
    needed: set[Read] = set(names)
    for name in reversed(list(blocks)):
        if name in needed:
            needed.update(blocks[name].reads)
    return {name: block for name, block in blocks.items() if name in needed}


class Wiring:
    """Makes the nodes and links of a network whose weights stay as they are."""

    def node(self, block: Block, width: int, is_output: bool) -> Feed_Forward_Node:
        return Feed_Forward_Node(width) if is_output else BP_Node(width, block.activation)

    def link(self, block: Block, sources: list[Base_Node], node: Feed_Forward_Node) -> None:
        Base_Link(sources, node, block.weights)


FROZEN = Wiring()


def wire(
    outputs: Sequence[str], blocks: Blocks, schema: Schema, wiring: Wiring = FROZEN
) -> Network:
    """A network of just the blocks that are needed. Its output is the sum of some linear ones.

    Blocks that are summed become links into one node, so a sum of many costs no more than one.
    A block of curves can be the output on its own.
    """
    nodes: dict[Read, Base_Node] = {BIAS: Bias_Node()}

    def node_for(block: Block, terms: Sequence[Block], is_output: bool) -> Feed_Forward_Node:
        assert terms[0].weights is not None
        width = terms[0].weights.shape[1]
        if block.knots is None:
            node = wiring.node(block, width, is_output)
        else:
            node = Curve_Node(block.knots, width // block.knots.shape[1])
        for term in terms:
            for read in term.reads:
                if read not in nodes:
                    nodes[read] = Input_Node(schema.inputs_of(read))
            wiring.link(term, [nodes[read] for read in term.reads], node)
        return node

    needed = needed_by(outputs, blocks).values()
    sources = {read for block in needed if block.weights is not None for read in block.reads}
    for block in needed:
        if block.name in sources:
            terms = [blocks[str(n)] for n in block.reads] if block.weights is None else [block]
            nodes[block.name] = node_for(block, terms, False)
    return Network(node_for(blocks[outputs[0]], [blocks[name] for name in outputs], True))


def free_name(stem: str, blocks: Blocks, number: int = 1) -> str:
    """The stem with the first number, from the given one on, that no block has."""
    while f"{stem} {number}" in blocks:
        number += 1
    return f"{stem} {number}"
