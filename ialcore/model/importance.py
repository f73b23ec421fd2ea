"""How much each column moves a model's outputs.

Running the whole model again for each column would take time as the square of their number. So a
column's change is passed on through just the weights that read it, and the blocks that follow.
"""

from collections import defaultdict
from heapq import heappop, heappush
from itertools import chain
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ialcore.data.losses import Floats, Net
from ialcore.data.targets import ClassTarget
from ialcore.model.blocks import BIAS, Block, activation_of, needed_by, wire
from ialcore.model.inspection import typical_inputs
from ialcore.model.versions import Model

ROWS, ROWS_IF_WIDE, WIDE = 1024, 256, 128
KNOWN: WeakKeyDictionary[Model, Floats] = WeakKeyDictionary()
Values = NDArray[np.float32]  # [rows, units]
Reader = tuple[int, Values | None]  # a block's position, and its weights from some units, if any


class Probe:
    """A model's blocks at some rows of inputs, whose columns can be swapped for `other` ones."""

    def __init__(self, model: Model, inputs: Values, other: Values) -> None:
        members = model.versions[-1].members
        self.outputs = set(chain(*members))
        self.share = 1 / len(members)
        self.blocks = list(needed_by(self.outputs, model.blocks).values())
        self.nets: dict[str, Values] = {}
        self.values: dict[str, Values] = {BIAS: np.ones((len(inputs), 1), np.float32)}
        self.readers: dict[str, list[Reader]] = defaultdict(list)  # of each block
        # For each column: a change of some inputs or curves, and who reads them.
        self.changes: dict[int, list[tuple[Values, slice, Reader]]] = defaultdict(list)
        self.leaves: dict[object, tuple[Values, Values, np.ndarray]] = {}
        owners = model.schema.codes["column"]
        for position, block in enumerate(self.blocks):
            for read in block.reads:
                if isinstance(read, tuple) and read not in self.leaves:
                    own = model.schema.inputs_of(read)
                    self.leaves[read] = inputs[:, own], other[:, own] - inputs[:, own], owners[own]
            if block.knots is None:
                self.add_sum(position, block)
            else:
                own = model.schema.inputs_of(block.reads[0])
                curves = wire([block.name], {block.name: block}, model.schema)
                before, after = curves.predict(inputs), curves.predict(other)
                columns = owners[own].repeat(before.shape[1] // len(own))
                self.leaves[block.name] = before, after - before, columns
        self.net = self.share * np.sum([self.nets[name] for name in sorted(self.outputs)], axis=0)

    def add_sum(self, position: int, block: Block) -> None:
        terms = []
        row = 0
        for read in block.reads:
            values = self.leaves[read][0] if read in self.leaves else self.values[str(read)]
            weights = None if block.weights is None else block.weights[row:][: values.shape[1]]
            row += values.shape[1]
            terms.append(values if weights is None else values @ weights)
            if read not in self.leaves:
                self.readers[str(read)].append((position, weights))
                continue
            assert weights is not None
            _, change, columns = self.leaves[read]
            starts = np.flatnonzero(np.diff(columns, prepend=-1)).tolist()
            for run in map(slice, starts, [*starts[1:], len(columns)]):
                self.changes[int(columns[run.start])].append(
                    (change, run, (position, weights[run]))
                )
        self.nets[block.name] = sum(terms[1:], terms[0])
        self.values[block.name] = activation_of(self.nets[block.name], block.activation)

    def net_with(self, column: int) -> Net:
        """The model's net input, with this column swapped."""
        net = self.net.copy()
        pending: dict[int, Values] = {}  # changes of the blocks' net inputs
        queue: list[int] = []

        def send(change: Values, reader: Reader) -> None:
            position, weights = reader
            if position not in pending:
                heappush(queue, position)
            pending[position] = pending.get(position, 0) + (
                change if weights is None else np.dot(change, weights)
            )

        for change, run, reader in self.changes[column]:
            send(change[:, run], reader)
        while queue:
            position = heappop(queue)
            name, _, _, activation, _ = self.blocks[position]
            change = (
                activation_of(self.nets[name] + pending[position], activation) - self.values[name]
            )
            if name in self.outputs:
                net += self.share * change
            for reader in self.readers[name]:
                send(change, reader)
        return net


def importances(model: Model) -> Floats:
    """Sobol's total effects: the mean squared change of the outputs when one column is redrawn."""
    if model in KNOWN:
        return KNOWN[model]
    target = model.target
    outputs = target.probabilities if isinstance(target, ClassTarget) else target.loss.outputs
    n_rows = ROWS if len(model.schema.read) <= WIDE else ROWS_IF_WIDE
    probe = Probe(model, *(typical_inputs(model, n_rows, seed) for seed in (0, 1)))
    before = outputs(probe.net)
    effects = np.zeros(len(model.kinds))
    for column in list(probe.changes):
        effects[column] = np.square(outputs(probe.net_with(column)) - before, dtype=float).sum()
    KNOWN[model] = effects / (effects.sum() or 1)
    return KNOWN[model]
