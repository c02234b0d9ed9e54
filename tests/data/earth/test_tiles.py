import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import rasterio
from rasterio.warp import transform

from rgkeras.data.open import open_data
from rgkeras.errors import InputError
from tests.data.earth_files import ORIGIN, UTM, land, noise, read, save_picture, save_raster


@pytest.fixture
def scene(tmp_path):
    return save_raster(tmp_path / "scenes" / "june.tif", land(128, 136))


def test_tiles_are_named_and_placed(scene):
    images = open_data(scene, tile=32)
    assert images.ids[[0, 4, 6]].tolist() == [
        "june.tif#x0_y0_w32_h32",
        "june.tif#x128_y0_w8_h32",
        "june.tif#x32_y32_w32_h32",
    ]
    with rasterio.open(scene) as file:
        east, north = file.xy(48, 48, offset="ul")
    place = [images.columns[name][6] for name in ("lon", "lat")]
    np.testing.assert_allclose(place, np.ravel(transform(UTM, "EPSG:4326", [east], [north])))


def test_a_chosen_resolution_averages_the_pixels(scene, tmp_path):
    preparation = open_data(scene, tile=16, resolution=20).preparation()
    assert (preparation.size, preparation.resolution, preparation.footprint) == (16, 20, 320)
    averaged = land(128, 136).reshape(4, 64, 2, 68, 2).mean(axis=(2, 4)).astype(np.float32)
    expected = read(save_raster(tmp_path / "coarse.tif", averaged, 20), preparation).pixels
    difference = read(scene, preparation).pixels - expected.astype(float)
    assert np.abs(difference).mean() < 0.2


def test_a_resized_model_gets_tiles_of_the_same_ground(scene):
    trained_on = open_data(scene, tile=32)
    preparation = replace(trained_on.preparation(), size=48)
    assert open_data(scene, preparation).ids.tolist() == trained_on.ids.tolist()
    with pytest.raises(InputError, match="covers 640 m, but the model's images cover 320 m"):
        read(scene, preparation, tile=64)


def test_a_model_of_tiles_cuts_pictures_that_have_no_georeference(tmp_path):
    path = save_picture(tmp_path / "fire.png", noise(64, 96, 3))
    assert len(open_data(path)) == 1
    assert len(open_data(path, open_data(path, tile=32).preparation())) == 6


def test_only_large_scenes_are_cut_unasked(scene, tmp_path):
    assert open_data(scene).ids.tolist() == ["june.tif"]
    assert len(open_data(save_raster(tmp_path / "large.tif", noise(1, 512, 1280)))) == 2 * 5


def test_repeats_and_blocks_of_neighbours_share_a_group(scene):
    save_raster(scene.with_name("july.tif"), land(128, 136, seed=1))
    july, june = open_data(scene.parent, tile=8).groups.reshape(2, 16, 17)
    np.testing.assert_array_equal(july, june)
    assert 12 <= len(np.unique(june)) <= 40
    assert (june[1:] == june[:-1]).mean() > 0.6
    assert (june[:, 1:] == june[:, :-1]).mean() > 0.6


def test_small_images_share_a_group_only_if_they_touch(tmp_path):
    for number, east in enumerate([0, 160, 200, 5000]):
        save_raster(tmp_path / f"{number}.tif", land(16, 16), origin=(ORIGIN[0] + east, ORIGIN[1]))
    groups = open_data(tmp_path).groups
    assert groups[0] == groups[1] == groups[2] != groups[3]


def test_order_threads_and_pickling_change_nothing(scene):
    images = open_data(scene, tile=16)
    preparation = images.preparation()
    order = np.random.default_rng(0).permutation(len(images))
    chunks = pickle.loads(pickle.dumps(images))[order].chunks(7)
    with ThreadPoolExecutor(2) as pool:
        parts = list(pool.map(lambda chunk: chunk.read(preparation).pixels, chunks))
    np.testing.assert_array_equal(np.concatenate(parts), images.read(preparation).pixels[order])
