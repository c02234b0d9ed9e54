"""Tiny backbones with random weights, saved as keras-hub presets, and scenes to try them on."""

import keras
import keras_hub
import numpy as np
from PIL import Image


def save_dinov2(folder, seed=0, registers=0):
    backbone = keras_hub.models.DINOV2Backbone(
        patch_size=7,
        num_layers=3,
        hidden_dim=32,
        num_heads=2,
        intermediate_dim=64,
        num_register_tokens=registers,
        image_shape=(28, 28, 3),
        position_embedding_shape=(28, 28),
    )
    random = np.random.default_rng(seed)
    # Initial biases and gains are all 0 or 1, which would hide a misplaced one.
    for weight in backbone.weights:
        usual = weight.name in ("gamma", "lambda1")
        weight.assign(usual + random.normal(0, 0.1, weight.shape))
    embeddings = backbone.embeddings
    embeddings.interpolated_position_embeddings.assign(embeddings.position_embeddings)
    backbone.save_to_preset(str(folder))
    return str(folder)


def save_resnet(folder):
    keras.utils.set_random_seed(0)
    keras_hub.models.ResNetBackbone(
        [64], [3], [64, 16], [1, 1], [1, 2], "basic_block"
    ).save_to_preset(str(folder))
    return str(folder)


def save_vit(folder):
    keras.utils.set_random_seed(0)
    keras_hub.models.ViTBackbone((28, 28, 3), 7, 1, 2, 32, 64).save_to_preset(str(folder))
    return str(folder)


def save_scenes(folder, each=12, seed=0):
    """Class folders of noisy pictures, which differ in colour."""
    random = np.random.default_rng(seed)
    colours = {"desert": (200, 170, 90), "forest": (40, 130, 50), "sea": (30, 70, 190)}
    for name, colour in colours.items():
        (folder / name).mkdir(parents=True)
        for number in range(each):
            pixels = random.normal(random.normal(colour, 8), 15, (28, 28, 3)).clip(0, 255)
            Image.fromarray(pixels.astype(np.uint8)).save(folder / name / f"{number}.png")
    return folder
