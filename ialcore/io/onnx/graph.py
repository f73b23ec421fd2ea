"""Building an ONNX graph one operator at a time."""

from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

Tensor = str  # a name in the graph
ML = "ai.onnx.ml"


class Graph:
    def __init__(self, taken: set[str]) -> None:
        """No name of its own begins as one of the `taken` names does."""
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.prefix = "_"
        while any(name.startswith(self.prefix) for name in taken):
            self.prefix += "_"

    def constant(self, value: object, dtype: type | None = None) -> Tensor:
        name = f"{self.prefix}c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def __call__(self, operator: str, *inputs: object, **attributes: Any) -> Tensor:
        """An input that is no Tensor becomes a constant of its NumPy type."""
        names = [each if isinstance(each, Tensor) else self.constant(each) for each in inputs]
        output = attributes.pop("output", f"{self.prefix}t{len(self.nodes)}")
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return str(output)

    def cast(self, values: Tensor, dtype: type) -> Tensor:
        return self("Cast", values, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def columns(self, values: Tensor, which: object) -> Tensor:
        return self("Gather", values, np.asarray(which, np.int64), axis=1)

    def side_by_side(self, parts: list[Tensor]) -> Tensor:
        return parts[0] if len(parts) == 1 else self("Concat", *parts, axis=1)

    def affine(self, values: Tensor, factor: object, offset: object) -> Tensor:
        return self("Add", self("Mul", values, factor), offset)
