"""SimCLR (Chen et al. 2020)."""

from typing import Any

import keras
import tensorflow as tf
from keras import ops

from rgkeras.arrays import Tensor
from rgkeras.methods.losses import nt_xent
from rgkeras.methods.method import Method

_OF_LABELS = ("loss", "loss_weights", "metrics", "weighted_metrics")


@keras.saving.register_keras_serializable("rgkeras")
class SimCLR(Method):
    """Learn, without labels, to tell which two views come from one image.

    Call `fit(images)`; `predict` then gives embeddings. It has a loss of its own, which weighs
    all images alike, so it refuses labels, weights, and a `loss` or `metrics` in `compile`.

    Args:
        encoder: Maps images to embeddings.
        view: The augmentation, drawn twice for each image.
        projector: Maps embeddings to the space where the loss acts, and is dropped afterwards.
            By default, dense layers of 256 and 128.
        temperature: Of the loss.

    Example:
        >>> from rgkeras.augment import RandomOrientation
        >>> from rgkeras.methods import SimCLR
        >>> model = SimCLR(network, RandomOrientation())
        >>> model.compile("adam")
        >>> history = model.fit(images, verbose=0)
    """

    def __init__(
        self,
        encoder: keras.Model,
        view: keras.Layer,
        projector: keras.Model | None = None,
        temperature: float = 0.2,
        **kwargs: Any,
    ) -> None:
        if temperature <= 0:
            raise ValueError(f"`temperature` must be positive; got {temperature}.")
        super().__init__(**kwargs)
        self.encoder = encoder
        self.view = view
        self.projector = projector or keras.Sequential(
            [keras.layers.Dense(256, "relu"), keras.layers.Dense(128)]
        )
        self.temperature = temperature

    def compile(self, optimizer: Any = "rmsprop", loss: Any = None, **options: Any) -> None:
        given = {"loss": loss, **options}
        _refuse(**{name: given.get(name) for name in _OF_LABELS})
        super().compile(optimizer, **options)

    def fit(self, x: Any, y: Any = None, *arguments: Any, **options: Any) -> Any:
        _refuse(y=y, **{name: options.get(name) for name in ("class_weight", "sample_weight")})
        return super().fit(x, None, *arguments, **options)

    def evaluate(self, *arguments: Any, **options: Any) -> Any:
        _refuse(sample_weight=options.get("sample_weight"))
        return super().evaluate(*arguments, **options)

    def call(self, images: Tensor, training: bool = False) -> Tensor:
        embedding = self.encoder(self.view(images, training=training), training=training)
        if not self.projector.built:
            self.projector(embedding)
        return ops.cast(embedding, "float32")

    def contrast(self, images: Tensor, training: bool) -> Tensor:
        """The loss, and any regularisers."""
        if not self.built:
            self.build(tuple(images.shape))
        views = ops.concatenate([self.view(images, training=True) for _ in range(2)])
        embeddings = self.encoder(views, training=training)
        projections = ops.cast(self.projector(embeddings, training=training), "float32")
        # Every replica's images are negatives for all the others.
        gather = tf.distribute.get_replica_context().all_gather
        first, second = (gather(half, axis=0) for half in ops.split(projections, 2))
        return nt_xent(first, second, self.temperature) + sum(self.losses)

    def train_step(self, data: Any) -> dict[str, Tensor]:
        with tf.GradientTape() as tape:
            loss = self.contrast(images := _images(data), training=True)
        self.descend(tape, loss)
        return self.track(images, loss)

    def test_step(self, data: Any) -> dict[str, Tensor]:
        return self.track(images := _images(data), self.contrast(images, training=False))


def _images(data: Any) -> Tensor:
    images, _, weights = keras.utils.unpack_x_y_sample_weight(data)
    _refuse(sample_weight=weights)
    return images


def _refuse(**arguments: Any) -> None:
    for name, value in arguments.items():
        if value is not None:
            raise ValueError(f"SimCLR learns from the images alone; leave out `{name}`.")
