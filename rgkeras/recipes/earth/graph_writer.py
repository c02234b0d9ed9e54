"""Writing ONNX operations one after another."""

from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from rgkeras.arrays import Array

# Without VNNI, x86 processors add pairs of products in 16 bits: 2 × 255 × 64 just fits.
_WEIGHT_LEVELS = 64


class GraphWriter:
    """Adds to a model in place. Text names a value in the graph; anything else is a constant."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.model = model
        self.graph = model.graph

    def __call__(self, operation: str, *inputs: Any, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"{operation}_{len(self.graph.node)}"
        self.graph.node.append(helper.make_node(operation, names, [output], **attributes))
        return output

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        name = f"constant_{len(self.graph.initializer)}"
        narrowed = array.astype(np.float32) if array.dtype.kind == "f" else array
        self.graph.initializer.append(numpy_helper.from_array(narrowed, name))
        return name

    def output(self, name: str, value: str, width: int) -> None:
        self.graph.node.append(helper.make_node("Identity", [value], [name]))
        shape = ("batch", width)
        self.graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))

    def layer(self, x: str, layer: Any) -> str:
        """A Keras layer of a head."""
        if weights := layer.get_weights():
            return self.dense(x, *weights)
        return self(
            {"UnitNormalization": "LpNormalization", "Softmax": "Softmax"}[type(layer).__name__], x
        )

    def dense(self, x: str, kernel: Array, bias: Array) -> str:
        return self("Add", self("MatMul", x, kernel), bias)

    def dense_int8(self, x: str, kernel: Array, bias: Array) -> str:
        """`dense` in 8-bit arithmetic, which is about three times as fast.

        Each column of weights and each row of `x` has its own scale. One scale for all of `x`,
        as is usual, would make an image's answer depend on the others in its batch.
        """
        steps = np.maximum(np.abs(kernel).max(axis=0), 1e-20) / _WEIGHT_LEVELS
        weights = np.rint(kernel / steps).astype(np.int8)
        peaks = self("Max", self("ReduceMax", self("Abs", x), [-1]), 1e-12)
        zero = np.uint8(128)
        levels = self("QuantizeLinear", self("Div", x, peaks), 1 / 127, zero)
        sums = self("Cast", self("MatMulInteger", levels, weights, zero), to=TensorProto.FLOAT)
        products = self("Mul", sums, steps / 127)
        return self("Add", self("Mul", products, peaks), bias)
