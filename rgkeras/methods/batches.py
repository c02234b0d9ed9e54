"""Shuffled batches that depend only on the seed and the step, so that a run can resume exactly."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Protocol

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray


class Indexable(Protocol):
    """An array, or anything that gives one for an array of rows, such as images on disk."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: Any, /) -> Any: ...


def batches(arrays: Sequence[Indexable], size: int, seed: int, start: int = 0) -> tf.data.Dataset:
    """Endless full batches from step `start` on, passing over the rows in a new order each time."""
    count = len(arrays[0])

    @lru_cache(maxsize=2)
    def order(number: int) -> NDArray[np.int64]:
        return np.random.default_rng([seed, number]).permutation(count)

    def read(step: np.int64) -> list[NDArray[Any]]:
        first, skipped = divmod(int(step) * size, count)
        passes = range(first, first + -(-(skipped + size) // count))
        rows = np.concatenate(
            [order(first)[skipped : skipped + size], *(order(n)[:size] for n in passes[1:])]
        )[:size]
        return [np.asarray(array[rows]) for array in arrays]

    sample = read(np.int64(start))

    def load(step: tf.Tensor) -> tuple[tf.Tensor, ...]:
        dtypes = [tf.as_dtype(each.dtype) for each in sample]
        tensors = tf.numpy_function(read, [step], dtypes, stateful=False)
        return tuple(
            tf.ensure_shape(t, each.shape) for t, each in zip(tensors, sample, strict=True)
        )

    return tf.data.Dataset.counter(start).map(load).prefetch(2)
