"""From a net input to an ONNX graph's answers, as a target decodes it."""

import numpy as np

from ialcore.data.spelling import spelled
from ialcore.data.targets import ClassTarget, LabelsTarget, NumberTarget
from ialcore.io.onnx.blocks import activated
from ialcore.io.onnx.graph import ML, Graph, Tensor

Answer = tuple[Tensor, type, list[int]]  # with its type, and its shape after the rows


def probabilities(graph: Graph, net: Tensor, target: ClassTarget) -> Tensor:
    codes = target.codes
    if isinstance(target, LabelsTarget):
        return graph("Sigmoid", net)
    if target.threshold is not None:
        span = (codes["scale"] - codes["fill"]).astype(np.float32)
        outputs = graph(
            "Div", graph("Sub", graph("Sigmoid", net), codes["fill"].astype(np.float32)), span
        )
        outputs = graph("Clip", outputs, np.float32(0), np.float32(1))
        placing = codes["offset"][:, None] == np.arange(len(target.classes))
        rest = target.threshold * ~placing.any(axis=0)
        scores = graph("Gemm", outputs, placing.astype(np.float32), rest.astype(np.float32))
        return graph("Div", scores, graph("ReduceSum", scores, np.array([1])))
    if len(codes) == 1:
        net = graph("Mul", net, np.array([0, 1], np.float32))
    elif target.loss.activation == "logistic":
        net = graph("Neg", graph("Softplus", graph("Neg", net)))
    return graph("Softmax", net)


def class_answers(graph: Graph, net: Tensor, target: ClassTarget) -> dict[str, Answer]:
    chances = probabilities(graph, net, target)
    classes = target.classes
    label: Answer
    if isinstance(target, LabelsTarget):
        label = graph.cast(graph("Greater", net, np.float32(0)), np.int64), np.int64, [len(classes)]
    else:
        scores = net if len(target.codes) == len(classes) else chances
        best = graph("ArgMax", scores, axis=1, keepdims=0)
        if classes.dtype.kind in "biuf":
            dtype = {"b": np.bool_, "f": np.float64}.get(classes.dtype.kind, np.int64)
            label = graph("Gather", classes.astype(dtype), best), dtype, []
        else:
            texts = list(map(spelled, classes))
            table = {"keys_int64s": list(range(len(texts))), "values_strings": texts}
            label = graph("LabelEncoder", best, domain=ML, **table), np.object_, []
    return {"prediction": label, "probabilities": (chances, np.float32, [len(classes)])}


def in_order(graph: Graph, net: Tensor, quantiles: tuple[float, ...]) -> Tensor:
    """Sorted, so that the quantiles never cross."""
    ascending = graph("TopK", net, np.array([len(quantiles)]), largest=0)
    graph.nodes[-1].output.append(f"{ascending}places")
    return graph.columns(ascending, np.argsort(np.argsort(quantiles)))


def number_answers(graph: Graph, net: Tensor, target: NumberTarget) -> dict[str, Answer]:
    loss, code = target.loss, target.codes[0]
    outputs = (
        in_order(graph, net, loss.quantiles)
        if loss.quantiles
        else activated(graph, net, loss.activation)
    )
    values = graph.cast(outputs, np.float64)
    if code["gain"]:  # sinh, which undoes the compression of a long tail
        z = graph("Div", graph("Sub", values, code["shift"]), code["gain"])
        z = graph("Min", graph("Max", z, -100.0), 100.0)
        values = graph("Div", graph("Sub", graph("Exp", z), graph("Exp", graph("Neg", z))), 2.0)
    values = graph("Max", graph.affine(values, *target.unscaling), target.floor)
    if target.flat:
        return {"prediction": (graph("Squeeze", values, np.array([1])), np.float64, [])}
    return {"prediction": (values, np.float64, [len(target.codes)])}
