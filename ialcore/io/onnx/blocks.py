"""A version's blocks as ONNX operators."""

import numpy as np

from ialcore.io.onnx.graph import Graph, Tensor
from ialcore.io.onnx.inputs import inputs_of
from ialcore.model.blocks import BIAS, Block, Read
from ialcore.model.version import Version

OPERATORS = {
    "relu": "Relu",
    "tanh": "Tanh",
    "logistic": "Sigmoid",
    "softmax": "Softmax",
    "exp": "Exp",
}


def activated(graph: Graph, net: Tensor, activation: str) -> Tensor:
    if activation == "exp":
        net = graph("Min", net, np.float32(20))
    return net if activation == "linear" else graph(OPERATORS[activation], net)


def curves(graph: Graph, x: Tensor, block: Block) -> Tensor:
    """A bisection finds the knot below each input, and the heights there are interpolated."""
    assert block.knots is not None and block.weights is not None
    n_curves, size = block.knots.shape
    knots = graph.constant(block.knots.ravel())
    x = graph("Min", graph("Max", x, block.knots[:, 0]), block.knots[:, -1])
    below = graph.constant(np.arange(n_curves) * size, np.int64)
    for power in reversed(range(size.bit_length() - 1)):
        further = graph("Add", below, np.int64(2**power))
        is_past = graph("GreaterOrEqual", x, graph("Gather", knots, further))
        below = graph("Where", is_past, further, below)
    heights = block.weights.reshape(n_curves, -1, size).transpose(0, 2, 1)
    widths = np.diff(block.knots, append=np.float32(np.inf))
    slopes = (
        np.diff(heights, axis=1, append=heights[:, -1:])
        / np.where(widths > 0, widths, np.inf)[..., None]
    )
    distance = graph("Unsqueeze", graph("Sub", x, graph("Gather", knots, below)), np.array([2]))
    at_knot, slope = (
        graph("Gather", table.reshape(n_curves * size, -1).astype(np.float32), below)
        for table in (heights, slopes)
    )
    return graph("Flatten", graph.affine(distance, slope, at_knot))


def weighted_sum(
    graph: Graph, block: Block, values: dict[Read, Tensor], widths: dict[Read, int]
) -> Tensor:
    if block.weights is None:
        return graph("Sum", *(values[read] for read in block.reads))
    bias = sum(widths[read] for read in block.reads[: block.reads.index(BIAS)])
    sources = graph.side_by_side([values[read] for read in block.reads if read != BIAS])
    return graph("Gemm", sources, np.delete(block.weights, bias, axis=0), block.weights[bias])


def net_of(graph: Graph, numbers: Tensor, places: dict[str, int], version: Version) -> Tensor:
    """[rows, outputs]; the earlier version's, for rows that lack all added columns."""
    inputs = inputs_of(graph, numbers, places, version.schema)
    values: dict[Read, Tensor] = {}
    widths: dict[Read, int] = {}
    for name, block in version.answering.items():
        for read in block.reads:
            if isinstance(read, tuple) and read not in values:
                own = version.schema.inputs_of(read)
                values[read], widths[read] = graph.columns(inputs, own), len(own)
        widths[name] = (
            len(version.target.codes) if block.weights is None else block.weights.shape[1]
        )
        if block.knots is None:
            values[name] = activated(
                graph, weighted_sum(graph, block, values, widths), block.activation
            )
        else:
            values[name] = curves(graph, values[block.reads[0]], block)
            widths[name] = widths[name] // block.knots.shape[1] * len(block.knots)
    total = graph("Sum", *(values[name] for name in version.outputs))
    net = graph.affine(total, np.float32(version.share), version.damping.offset)
    if not version.earlier or not version.added:
        return net
    added = graph.columns(numbers, [places[version.schema.names[j]] for j in version.added])
    is_gap = graph.cast(graph("IsNaN", added), np.float32)
    lacks_all = graph.cast(graph("ReduceMin", is_gap, axes=[1]), np.bool_)
    return graph("Where", lacks_all, net_of(graph, numbers, places, version.earlier), net)
