"""Features from a frozen keras-hub backbone, named on the Hugging Face hub or kept in a folder."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import huggingface_hub
import keras
import keras_hub
import numpy as np
from keras import layers, ops

from rgkeras.arrays import Tensor
from rgkeras.console import log
from rgkeras.data.preparation import Preparation
from rgkeras.errors import InputError

_WEIGHTS = ("model*.safetensors", "model*.weights.h5")
_STATISTICS = {"mean": ops.mean, "std": ops.std}
# How the patches vary tells scenes apart better than the last layer's mean patch does, and without
# that, the last layer need work on the class token alone.
_POOLING: dict[str, Any] = {"twelfths": (9, 11), "statistics": ("mean", "std")}
_IMAGENET = {"image_mean": (0.485, 0.456, 0.406), "image_std": (0.229, 0.224, 0.225)}


def find_backbone(name: str) -> Path:
    """The folder of a backbone's files. Only one that is not on this machine makes a connection."""
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    repository = name.removeprefix("hf://")
    wanted = ["*.json", *_WEIGHTS]
    try:
        config = huggingface_hub.try_to_load_from_cache(repository, "config.json")
        if isinstance(config, str) and _has_weights(Path(config).parent):
            return Path(config).parent
        log.info(f"Downloading the backbone {repository} from Hugging Face, this once.")
        folder = Path(huggingface_hub.snapshot_download(repository, allow_patterns=wanted))
        if not _has_weights(folder):  # Offline, the hub returns whatever it has.
            raise FileNotFoundError(folder)
        return folder
    except Exception as error:  # Those of the hub, its HTTP client and the disk share no base.
        raise InputError(
            f"The backbone {name} is not a folder and cannot be downloaded "
            f"({type(error).__name__}); check the name and the connection, give a folder of its "
            "files with --set backbone=FOLDER, or use --recipe earth-scratch."
        ) from None


def _has_weights(folder: Path) -> bool:
    return any(path.exists() for pattern in _WEIGHTS for path in folder.glob(pattern))


@keras.saving.register_keras_serializable("rgkeras")
class TakeBands(layers.Layer):
    """The channels at these indexes, in this order."""

    def __init__(self, indexes: Sequence[int], **options: Any) -> None:
        super().__init__(**options)
        self.indexes = list(indexes)

    def call(self, images: Tensor) -> Tensor:
        return ops.take(images, self.indexes, axis=-1)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "indexes": list(self.indexes)}


@keras.saving.register_keras_serializable("rgkeras")
class BandSummary(layers.Layer):
    """Each band's mean, then each band's standard deviation."""

    def call(self, images: Tensor) -> Tensor:
        return ops.concatenate([ops.mean(images, (1, 2)), ops.std(images, (1, 2))], axis=1)


@keras.saving.register_keras_serializable("rgkeras")
class PooledBackbone(layers.Layer):
    """A backbone's output as a list of vectors, one for each kind of feature.

    A convolutional network gives its mean over positions; a transformer, its class token and its
    mean patch. DINOv2 gives its class token and statistics of the patches of several layers.

    Args:
        twelfths: How deep those layers lie.
        statistics: "mean", "std" or both. The defaults are for stored models, which state neither.
    """

    def __init__(
        self,
        backbone: keras.Model,
        twelfths: Sequence[int] = (8, 10, 12),
        statistics: Sequence[str] = ("mean",),
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.backbone = backbone
        self.twelfths = tuple(twelfths)
        self.statistics = tuple(statistics)

    @property
    def is_dinov2(self) -> bool:
        return isinstance(self.backbone, keras_hub.models.DINOV2Backbone)

    @property
    def pooled_layers(self) -> list[int]:
        """DINOv2's, counted from 1."""
        return sorted({max(self.backbone.num_layers * each // 12, 1) for each in self.twelfths})

    @property
    def first_patch(self) -> int:
        return 1 + int(getattr(self.backbone, "num_register_tokens", 0))

    def call(self, images: Tensor) -> list[Tensor]:
        backbone = self.backbone
        if not self.is_dinov2:
            output = backbone(keras.tree.map_structure(lambda _: images, backbone.input))
            if len(output.shape) == 4:
                return [ops.mean(output, (1, 2))]
            return [output[:, 0], ops.mean(output[:, self.first_patch :], 1)]
        last, stages = backbone.encoder(backbone.embeddings(images))
        blocks = [backbone.layernorm(last)[:, 0]]
        for number in self.pooled_layers:
            patches = backbone.layernorm(stages[f"stage{number}"])[:, self.first_patch :]
            blocks += [_STATISTICS[name](patches, 1) for name in self.statistics]
        return blocks

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "backbone": keras.layers.serialize(self.backbone),
            "twelfths": list(self.twelfths),
            "statistics": list(self.statistics),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**{**config, "backbone": keras.layers.deserialize(config["backbone"])})


def pretrained_features(name: str, preparation: Preparation) -> keras.Model:
    """Pixels from 0 to 255, to the backbone's view of the colour bands and a summary of the rest.

    The last layer joins blocks, each of which is one kind of feature.
    """
    assert preparation.colour
    folder = find_backbone(name)
    images = keras.Input(preparation.shape)
    colours = TakeBands(preparation.colour, name="colour_bands")(images)
    try:
        backbone = keras_hub.models.Backbone.from_preset(str(folder), image_shape=colours.shape[1:])
        scaled = layers.Rescaling(*_scaling(folder), name="scaling")(colours)
        blocks = PooledBackbone(backbone, **_POOLING, trainable=False, name="backbone")(scaled)
    except Exception as error:  # keras-hub raises whatever its converters meet.
        cause = str(error).strip().partition("\n")[0][:200]
        raise InputError(
            f"keras-hub cannot load {name} as a backbone for {preparation.size}-pixel images "
            f"({cause}); try another backbone, or --set size= the size that it was trained at."
        ) from None
    if others := [band for band in range(images.shape[-1]) if band not in preparation.colour]:
        blocks.append(BandSummary()(TakeBands(others, name="other_bands")(images)))
    return keras.Model(images, layers.Concatenate()(blocks), name="features")


def _scaling(folder: Path) -> tuple[Any, Any]:
    """The scale and offset that the backbone's pixels had in training; ImageNet's if unstated."""
    if (folder / "image_converter.json").exists():
        stated = json.loads((folder / "image_converter.json").read_bytes())["config"]
        return stated["scale"] or 1.0, stated["offset"] or 0.0
    stated = dict(_IMAGENET)
    if (folder / "preprocessor_config.json").exists():
        stated |= json.loads((folder / "preprocessor_config.json").read_bytes())
    timm = json.loads((folder / "config.json").read_bytes()).get("pretrained_cfg", {})
    mean, deviation = (np.array(timm.get(key, stated[f"image_{key}"])) for key in ("mean", "std"))
    return (1 / 255 / deviation).tolist(), (-mean / deviation).tolist()
