"""What every block of a version computes, for a few rows."""

from collections.abc import Iterator

import numpy as np

from ialcore.core import pack
from ialcore.data.schema import Schema
from ialcore.data.splitting import Indices
from ialcore.model.blocks import BIAS, Block, Blocks, Read, Values, activation_of, wire


class Trace:
    """`values` has all that any block reads or gives, and `nets` the sums before activation.

    `owners` says which column each unit of a leaf belongs to. Leaves are inputs and curves.
    """

    def __init__(self, blocks: Blocks, schema: Schema, inputs: Values) -> None:
        self.values: dict[Read, Values] = {BIAS: np.ones((len(inputs), 1), np.float32)}
        self.nets: dict[str, Values] = {}
        self.owners: dict[Read, Indices] = {}
        table = pack(inputs)
        for name, block in blocks.items():
            for read in block.reads:
                if isinstance(read, tuple) and read not in self.values:
                    own = schema.inputs_of(read)
                    self.values[read] = inputs[:, own]
                    self.owners[read] = schema.codes["column"][own]
            if block.knots is None:
                terms = [
                    self.values[read] if weights is None else self.values[read] @ weights
                    for read, weights in self.terms(block)
                ]
                self.nets[name] = sum(terms[1:], terms[0])
                self.values[name] = activation_of(self.nets[name], block.activation)
            else:
                curves = wire([name], {name: block}, schema).run(table).unpack()
                owners = self.owners[block.reads[0]]
                self.values[name] = curves
                self.owners[name] = owners.repeat(curves.shape[1] // len(owners))

    def terms(self, block: Block) -> Iterator[tuple[Read, Values | None]]:
        """What the block reads, each with its rows of the weights, if there are any."""
        row = 0
        for read in block.reads:
            width = self.values[read].shape[1]
            yield read, None if block.weights is None else block.weights[row : row + width]
            row += width
