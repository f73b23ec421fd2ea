"""How much each column moves a model's outputs.

Running the whole model again for each column would take time as the square of their number. So a
column's change is passed on through just the weights that read it, and the blocks that follow.
"""

from collections import defaultdict
from heapq import heappop, heappush
from weakref import WeakKeyDictionary

import numpy as np

from ialcore.data.losses import Floats, Net
from ialcore.data.targets import ClassTarget
from ialcore.model.blocks import Read, Values, activation_of
from ialcore.model.tracing import Trace
from ialcore.model.typical import independent_rows
from ialcore.model.version import Version

ROWS, ROWS_IF_WIDE, WIDE = 1024, 256, 128
KNOWN: WeakKeyDictionary[Version, Floats] = WeakKeyDictionary()
Reader = tuple[int, Values | None]  # a block's position, and its weights from some units, if any


class Probe:
    """A model's blocks at some rows of inputs, whose columns can be swapped for `other` ones."""

    def __init__(self, version: Version, inputs: Values, other: Values) -> None:
        self.outputs = set(version.outputs)
        self.share = version.share
        self.blocks = [block for block in version.answering.values() if block.knots is None]
        trace = Trace(version.answering, version.schema, inputs)
        swapped = Trace(version.answering, version.schema, other)
        self.nets, self.values = trace.nets, trace.values
        self.readers: dict[Read, list[Reader]] = defaultdict(list)  # of each block
        # For each column: a change of some inputs or curves, and who reads them.
        self.changes: dict[int, list[tuple[Values, slice, Reader]]] = defaultdict(list)
        for position, block in enumerate(self.blocks):
            for read, weights in trace.terms(block):
                if read not in trace.owners:
                    self.readers[read].append((position, weights))
                    continue
                assert weights is not None
                change = swapped.values[read] - trace.values[read]
                columns = trace.owners[read]
                starts = np.flatnonzero(np.diff(columns, prepend=-1)).tolist()
                for run in map(slice, starts, [*starts[1:], len(columns)]):
                    reader = position, weights[run]
                    self.changes[int(columns[run.start])].append((change, run, reader))
        self.net = self.share * np.sum([self.nets[name] for name in version.outputs], axis=0)
        self.net += version.damping.offset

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


def importances(version: Version) -> Floats:
    """Sobol's total effects: the mean squared change of the outputs when one column is redrawn."""
    if version in KNOWN:
        return KNOWN[version]
    target = version.target
    outputs = target.probabilities if isinstance(target, ClassTarget) else target.loss.outputs
    n_rows = ROWS if len(version.schema.read) <= WIDE else ROWS_IF_WIDE
    probe = Probe(version, *(independent_rows(version, n_rows, seed) for seed in (0, 1)))
    before = outputs(probe.net)
    effects = np.zeros(len(version.schema.kinds))
    for column in list(probe.changes):
        effects[column] = np.square(outputs(probe.net_with(column)) - before, dtype=float).sum()
    KNOWN[version] = effects / (effects.sum() or 1)
    return KNOWN[version]
