"""`pretrained_features` on a DINOv2 backbone, written straight into ONNX.

A traced transformer comes out as thousands of small operations that ONNX Runtime cannot fuse or
run in 8 bits. Written by hand it is a few hundred, and takes a second to make.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any

import keras
import numpy as np
import onnx
from onnx import TensorProto, helper

from rgkeras.arrays import Array
from rgkeras.recipes.earth.graph_writer import GraphWriter

Dense = Callable[[str, Array, Array], str]

_OPSET, _IR_VERSION = 23, 11  # The first with `Attention`.


def can_write(features: keras.Model) -> bool:
    pooled = features.get_layer("backbone")
    return bool(pooled.is_dinov2 and not pooled.backbone.use_swiglu_ffn)


def dinov2_graph(features: keras.Model, int8: bool) -> onnx.ModelProto:
    """From `image`, in uint8, to `features`."""
    shape = ["batch", *features.input_shape[1:]]
    image = helper.make_tensor_value_info("image", TensorProto.UINT8, shape)
    graph = helper.make_graph([], "dinov2", [image], [])
    opsets = [helper.make_opsetid("", _OPSET)]
    op = GraphWriter(helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION))

    pooled = features.get_layer("backbone")
    backbone = pooled.backbone
    x = _tokens(op, features, backbone)
    blocks = []
    for number, layer in enumerate(backbone.encoder.layers, start=1):
        is_class_alone = number == backbone.num_layers and number not in pooled.pooled_layers
        x = _layer(op, op.dense_int8 if int8 else op.dense, x, layer, is_class_alone)
        if number in pooled.pooled_layers:
            patches = op("Slice", x, [pooled.first_patch], [2**31], [1])
            found = _statistics(op, _normalise(op, patches, backbone.layernorm), [1])
            blocks += [found[name] for name in pooled.statistics]
    blocks.insert(0, _normalise(op, op("Gather", x, 0, axis=1), backbone.layernorm))
    if features.input_shape[-1] > 3:
        blocks += _statistics(op, _bands(op, features.get_layer("other_bands")), [1, 2]).values()
    op.output("features", op("Concat", *blocks, axis=1), features.output_shape[1])
    return op.model


def _bands(op: GraphWriter, layer: Any) -> str:
    is_all = list(layer.indexes) == list(range(layer.input.shape[-1]))
    bands = "image" if is_all else op("Gather", "image", list(layer.indexes), axis=3)
    return op("Cast", bands, to=TensorProto.FLOAT)


def _statistics(op: GraphWriter, x: str, axes: list[int]) -> dict[str, str]:
    def mean(x: str) -> str:
        # An axis at a time: one long sum in float32 would lose digits.
        return reduce(lambda x, axis: op("ReduceMean", x, [axis]), axes, x)

    means = mean(x)
    deviations = op("Sub", x, means)
    spreads = op("Sqrt", mean(op("Mul", deviations, deviations)))
    return {"mean": op("Flatten", means), "std": op("Flatten", spreads)}


def _tokens(op: GraphWriter, features: keras.Model, backbone: Any) -> str:
    """Patches through one matrix product, after the class token and any registers."""
    embeddings, scaling = backbone.embeddings, features.get_layer("scaling")
    patch, side = backbone.patch_size, features.input_shape[1] // backbone.patch_size
    x = op(
        "Slice", _bands(op, features.get_layer("colour_bands")), [0, 0], [side * patch] * 2, [1, 2]
    )
    x = op("Transpose", op("Reshape", x, [0, side, patch, side, patch * 3]), perm=[0, 1, 3, 2, 4])
    x = op("Reshape", x, [0, side**2, patch**2 * 3])
    scale, offset = (np.resize(each, patch**2 * 3) for each in (scaling.scale, scaling.offset))
    kernel, bias = embeddings.patch_embeddings.projection.get_weights()
    x = op("MatMul", op("Add", op("Mul", x, scale), offset), kernel.reshape(-1, len(bias)))

    positions = embeddings.interpolated_position_embeddings.numpy()[0]
    registers = embeddings.register_tokens.numpy()[0] if backbone.num_register_tokens else []
    leading = [embeddings.cls_token.numpy()[0, 0] + positions[0], *registers]
    x = op("Pad", x, [0, len(leading), 0, 0, 0, 0])
    return op("Add", x, np.vstack([*leading, positions[1:] + bias]))


def _layer(op: GraphWriter, dense: Dense, x: str, layer: Any, is_class_alone: bool) -> str:
    """The new tokens; or only the class token, which still attends to all the old ones."""

    def weights(*parts: Any) -> tuple[Array, Array]:
        """Dense layers side by side, with their heads' axes flattened."""
        kernels = [part.kernel.numpy().reshape(-1, np.prod(part.bias.shape)) for part in parts]
        return np.hstack(kernels), np.hstack([part.bias.numpy().ravel() for part in parts])

    def residual(x: str, branch: str, last: Any, layer_scale: Any) -> str:
        kernel, bias = (each * layer_scale.lambda1.numpy() for each in weights(last))
        return op("Add", x, dense(branch, kernel, bias))

    attention, width, heads = layer.attention.attention, layer.hidden_dim, layer.num_heads
    projections = weights(attention.query_dense, attention.key_dense, attention.value_dense)
    joined = dense(_normalise(op, x, layer.norm1), *projections)
    queries, keys, values = (
        op("Slice", joined, [part * width], [(part + 1) * width], [2]) for part in range(3)
    )
    if is_class_alone:
        x, queries = (op("Slice", each, [0], [1], [1]) for each in (x, queries))
    attended = op("Attention", queries, keys, values, q_num_heads=heads, kv_num_heads=heads)
    x = residual(x, attended, attention.output_dense, layer.layer_scale1)
    hidden = op("Gelu", dense(_normalise(op, x, layer.norm2), *weights(layer.mlp.fc1)))
    return residual(x, hidden, layer.mlp.fc2, layer.layer_scale2)


def _normalise(op: GraphWriter, x: str, layer: Any) -> str:
    return op("LayerNormalization", x, *layer.get_weights(), epsilon=layer.epsilon)
