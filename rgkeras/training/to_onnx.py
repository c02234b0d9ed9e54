"""From a Keras model to an ONNX graph."""

import keras
import onnx
import tensorflow as tf
import tf2onnx

from rgkeras.console import muted

OPSET = 17


def image_spec(model: keras.Model) -> tf.TensorSpec:
    return tf.TensorSpec(model.inputs[0].shape, model.inputs[0].dtype, name="image")


def to_onnx(model: keras.Model) -> onnx.ModelProto:
    """Convert a model of one input and named outputs, for any batch size."""
    function = tf.function(lambda image: model(image, training=False), autograph=False)
    with muted():
        graph, _ = tf2onnx.convert.from_function(function, [image_spec(model)], opset=OPSET)
    return graph
