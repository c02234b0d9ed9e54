"""A random choice of operations for every image, at the cost of one."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from rgkeras.arrays import Tensor
from rgkeras.augment.operations import OPERATIONS
from rgkeras.augment.random_layer import RandomLayer


@keras.saving.register_keras_serializable("rgkeras")
class RandAugment(RandomLayer):
    """Apply `count` operations to each image, drawn with replacement (Cubuk et al. 2019).

    Each round deals the shuffled batch into equal hands, one an operation. Every image gets every
    operation with the same chance, shapes stay fixed for XLA, and no work is thrown away.

    Args:
        count: Operations an image.
        operations: Layers to draw from. By default the thirteen of Slijepcevic et al. (2022).
    """

    def __init__(
        self, count: int = 2, operations: Sequence[keras.Layer] | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.count = count
        self.operations = list(
            operations
            or (
                operation(seed=None if self.seed is None else self.seed + offset)
                for offset, operation in enumerate(OPERATIONS, 1)
            )
        )

    def augment(self, images: Tensor) -> Tensor:
        batch, hands = ops.shape(images)[0], len(self.operations)
        hand = (batch + hands - 1) // hands
        images = ops.cast(images, "float32")
        place = ops.arange(batch, dtype="int32")
        for _ in range(self.count):
            deal = ops.argsort(self.uniform((hands * hand,)))
            # Seats beyond the batch hold a spare copy of its last image.
            dealt = ops.reshape(ops.take(place, ops.minimum(deal, batch - 1)), (hands, hand))
            played = [
                operation(ops.take(images, dealt[index], axis=0), training=True)
                for index, operation in enumerate(self.operations)
            ]
            images, place = ops.concatenate(played), ops.argsort(deal)[:batch]
        return ops.take(images, place, axis=0)

    def get_config(self) -> dict[str, Any]:
        operations = [keras.saving.serialize_keras_object(each) for each in self.operations]
        return {
            **super().get_config(),
            "seed": self.seed,
            "count": self.count,
            "operations": operations,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> RandAugment:
        operations = [keras.saving.deserialize_keras_object(each) for each in config["operations"]]
        return cls(**{**config, "operations": operations})
