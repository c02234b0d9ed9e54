import json
import socket
from dataclasses import replace

import numpy as np
import pytest

from rgkeras.data.preparation import RGB
from rgkeras.errors import InputError
from rgkeras.recipes.earth.backbone import find_backbone, pretrained_features
from tests.backbones import save_dinov2

SMALL = replace(RGB, size=28)


@pytest.fixture
def hub_cache(tmp_path, monkeypatch):
    """An empty Hugging Face cache, on a machine where no connection can be made."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    attempts = []

    def refuse(*arguments, **options):
        attempts.append(arguments)
        raise socket.gaierror("no network in this test")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    repository = tmp_path / "models--some--backbone"
    (repository / "refs").mkdir(parents=True)
    (repository / "refs" / "main").write_text("0" * 40)
    (snapshot := repository / "snapshots" / ("0" * 40)).mkdir(parents=True)
    (snapshot / "config.json").write_text("{}")
    return snapshot, attempts


def test_a_cached_backbone_makes_no_connection(hub_cache):
    snapshot, attempts = hub_cache
    (snapshot / "model.safetensors").touch()
    assert find_backbone("some/backbone") == find_backbone("hf://some/backbone") == snapshot
    assert not attempts


@pytest.mark.parametrize("name", ["no/such-model", "some/backbone", "./no/such/folder"])
def test_a_missing_or_half_downloaded_backbone_is_one_clear_line(hub_cache, name):
    with pytest.raises(InputError, match=r"cannot be downloaded.*earth-scratch") as error:
        find_backbone(name)
    assert name in str(error.value)
    assert "\n" not in str(error.value)


def test_a_folder_without_a_model_is_refused(tmp_path):
    with pytest.raises(InputError, match="keras-hub cannot load"):
        pretrained_features(str(tmp_path), SMALL)


def test_pixels_are_scaled_as_the_backbone_states(tmp_path):
    stated = {"image_mean": [0.5, 0.25, 0], "image_std": [0.5, 0.5, 1]}
    folder = save_dinov2(tmp_path)
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(stated))
    network = pretrained_features(folder, SMALL)
    pixels = np.random.default_rng(0).uniform(0, 255, (2, 28, 28, 3)).astype("float32")
    scaled = (pixels / 255 - stated["image_mean"]) / stated["image_std"]
    tokens = network.get_layer("backbone").backbone({"images": scaled}).numpy()
    np.testing.assert_allclose(network(pixels)[:, :32], tokens[:, 0], atol=1e-4)


def test_dinov2_gives_the_mean_and_spread_of_an_earlier_layers_patches(tmp_path):
    pooled = pretrained_features(save_dinov2(tmp_path, registers=2), SMALL).get_layer("backbone")
    backbone, (first, second, _) = pooled.backbone, pooled.backbone.encoder.layers
    images = np.random.default_rng(0).normal(size=(2, 28, 28, 3)).astype("float32")
    patches = backbone.layernorm(second(first(backbone.embeddings(images)))).numpy()[:, 3:]
    np.testing.assert_allclose(pooled(images)[1:], [patches.mean(1), patches.std(1)], atol=1e-5)
