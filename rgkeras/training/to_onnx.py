"""From a Keras model to an ONNX graph."""

from typing import Any

import keras
import numpy as np
import onnx
import tensorflow as tf
import tf2onnx
from tf2onnx.handler import tf_op

from rgkeras.console import muted

OPSET = 17


@tf_op("Erfc")
class _Erfc:
    """A transformer's GELU needs it, and ONNX has only `Erf`."""

    @classmethod
    def version_9(cls, graph: Any, node: Any, **_: Any) -> None:
        one = graph.make_const(f"{node.name}_one", np.array(1, np.float32))
        erf = graph.make_node("Erf", [node.input[0]])
        node.type = "Sub"
        graph.replace_inputs(node, [one.output[0], erf.output[0]])


def image_spec(model: keras.Model) -> tf.TensorSpec:
    return tf.TensorSpec(model.inputs[0].shape, model.inputs[0].dtype, name="image")


def to_onnx(model: keras.Model) -> onnx.ModelProto:
    """Convert a model of one input and named outputs, for any batch size."""
    function = tf.function(lambda image: model(image, training=False), autograph=False)
    with muted():
        graph, _ = tf2onnx.convert.from_function(function, [image_spec(model)], opset=OPSET)
    # tf2onnx mistakes a tensor that a layer holds, if it is not a variable, for another input.
    for held, placeholder in function.get_concrete_function(image_spec(model)).graph.captures:
        if held.dtype != tf.resource:
            graph.graph.initializer.append(
                onnx.numpy_helper.from_array(held.numpy(), placeholder.name)
            )
    del graph.graph.input[1:]
    return graph
