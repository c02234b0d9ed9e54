"""A map's run from an earlier version still works. `make_map.py` says what is stored."""

import tarfile
from pathlib import Path

import keras
import numpy as np
import pytest

from rgkeras import api
from rgkeras.inference.model import load_model
from rgkeras.recipes import trainer_class
from tests.data.earth_files import noise
from tests.data.maps_files import classes_in


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("map-*.tar.xz")))
def test_it_makes_its_old_map_and_todays_layers_agree(path, tmp_path):
    with tarfile.open(path) as archive:
        archive.extractall(tmp_path, filter="data")
    api.predict(tmp_path / "run", tmp_path / "scene.tif", tmp_path / "map.tif")
    assert np.sum(classes_in(tmp_path / "map.tif") != classes_in(tmp_path / "expected.tif")) <= 2

    trainer_class("earth-map")  # Its import registers the layers.
    model, network = (
        load_model(tmp_path / "run"),
        keras.saving.load_model(tmp_path / "run/model.keras"),
    )
    pixels = noise(2, *model.preparation.shape)
    np.testing.assert_allclose(
        network(pixels)["probabilities"], model.run(pixels).probabilities, atol=1e-4
    )
