"""Fitting the arithmetic to the hardware."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import keras
import tensorflow as tf


def has_gpu() -> bool:
    return bool(tf.config.list_logical_devices("GPU"))


@cache
def strategy() -> tf.distribute.Strategy:
    """Mirror the work over every GPU, if there are several."""
    several = len(tf.config.list_logical_devices("GPU")) > 1
    return tf.distribute.MirroredStrategy() if several else tf.distribute.get_strategy()


def even_batch(size: int) -> int:
    """A size that the replicas share equally, so that the mean of their losses is the batch's."""
    replicas = strategy().num_replicas_in_sync
    return max(size // replicas, 1) * replicas


def compile_for_devices(method: keras.Model, optimizer: keras.Optimizer, xla: bool) -> None:
    # A compiled step cannot gather from other replicas.
    method.compile(
        optimizer, jit_compile=xla and has_gpu() and strategy().num_replicas_in_sync == 1
    )


def fastest_policy() -> str:
    if has_gpu():
        return "mixed_float16"
    processor = Path("/proc/cpuinfo")
    has_bfloat16 = processor.exists() and b"avx512_bf16" in processor.read_bytes()
    return "mixed_bfloat16" if has_bfloat16 else "float32"


@contextmanager
def on_devices(precision: str) -> Iterator[None]:
    """Networks made in this block are spread over the devices, and compute at this precision."""
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy(fastest_policy() if precision == "auto" else precision)
    try:
        with strategy().scope():
            yield
    finally:
        keras.config.set_dtype_policy(before)


def to_float32(layer: keras.Layer) -> None:
    """Make a network compute at full precision from now on, as it will on any other machine."""
    layer.dtype_policy = "float32"
    for inner in getattr(layer, "layers", ()):
        to_float32(inner)
