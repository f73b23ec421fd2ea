"""to_onnx: a model as a graph with an input for each raw column."""

import json

import numpy as np

from ialcore._utils import __version__
from ialcore._utils.files import FilePath, replacing
from ialcore._utils.messages import optional
from ialcore.data.kinds import Category
from ialcore.data.spelling import spelled
from ialcore.data.targets import ClassTarget
from ialcore.estimators.base import Estimator
from ialcore.model.history import Model

OPSETS = {"": 17, "ai.onnx.ml": 2}
IR_VERSION = 8
UNITS = {
    "category": "text, which is empty for a gap",
    "flag": "0 or 1",
    "moment": "seconds since 1970, in UTC",
    "time of day": "seconds since midnight",
    "duration": "seconds",
}


def to_onnx(model: Estimator, path: FilePath) -> None:
    """Export a model in the ONNX format, so that ONNX Runtime can answer without Python.

    Each column that the model reads becomes an input of its name, with a value for each row. That
    is text for a category, and otherwise a double, with NaN for a missing value. The outputs are
    "prediction" and, for a classifier, "probabilities". It needs the extra `onnx`.

    Parameters
    ----------
    model : estimator
        A fitted `IALClassifier`, `IALRegressor`, `NetworkClassifier` or `NetworkRegressor`.
    path : str or Path
        The file to write, such as "model.onnx".
    """
    if not isinstance(model, Estimator) or not isinstance(model._model, Model):
        raise TypeError(f"only IAL models and plain networks export, not {type(model).__name__}")
    helper = optional("onnx", "onnx").helper
    from ialcore.io.onnx.answers import class_answers, number_answers
    from ialcore.io.onnx.blocks import net_of
    from ialcore.io.onnx.graph import Graph
    from ialcore.io.onnx.inputs import numbers_of

    def declared(name: str, dtype: type, shape: list[int], text: str = "") -> object:
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return helper.make_tensor_value_info(name, element, ["rows", *shape], text)

    version = model._model.latest
    schema, target = version.schema, version.target
    kinds = {schema.names[j]: schema.kinds[j] for j in schema.used}
    if not kinds or "" in kinds:
        raise ValueError("ONNX needs at least one column, and a name for each")
    graph = Graph(set(kinds))
    numbers = graph.side_by_side([numbers_of(graph, name, kind) for name, kind in kinds.items()])
    net = net_of(graph, numbers, {name: j for j, name in enumerate(kinds)}, version)
    facts = {}
    if isinstance(target, ClassTarget):
        answers = class_answers(graph, net, target)
        facts["classes"] = json.dumps(list(map(spelled, target.classes)))
    else:
        answers = number_answers(graph, net, target)

    inputs = [
        declared(
            name,
            np.object_ if isinstance(kind, Category) else np.float64,
            [],
            UNITS.get(kind.name, kind.name),
        )
        for name, kind in kinds.items()
    ]
    outputs = []
    for name, (tensor, dtype, shape) in answers.items():
        while name in kinds:
            name += "_"
        outputs.append(declared(graph("Identity", tensor, output=name), dtype, shape))
    whole = helper.make_model(
        helper.make_graph(graph.nodes, "ialcore", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid(*each) for each in OPSETS.items()],
        ir_version=IR_VERSION,
        producer_name="ialcore",
        producer_version=__version__,
    )
    helper.set_model_props(whole, facts)
    with replacing(path) as file:
        file.write(whole.SerializeToString())
