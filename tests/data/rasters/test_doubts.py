"""With no metadata to go by, wrong values get no labels, and a refusal names the true cause."""

import re

import numpy as np
import pytest
import rasterio

from rgkeras.data.open import open_data
from rgkeras.errors import InputError
from tests.data.earth_files import read, save_raster

NAMES = ["blue", "green", "red", "nir", "swir1", "swir2"]
ENCODINGS = {
    "Sentinel-2": lambda values: values + 1000,
    "Collection 2": lambda values: np.rint((values + 2000) / 0.275).astype(np.uint16),
}


@pytest.fixture(scope="module")
def dates(real_data):
    """A clear November, and an April with clouds, whose last band is their mask."""

    def bands(year):
        with rasterio.open(real_data / "land_cover" / "chiapas" / f"{year}.tif") as file:
            return file.read()

    return bands(1999)[:6], bands(2002)


@pytest.fixture
def saved(tmp_path):
    def save(values, name="scene", **settings):
        return save_raster(tmp_path / f"{name}.tif", values, **{"names": NAMES, **settings})

    return save


@pytest.fixture(params=[None, NAMES[:3]], ids=["all", "colour"])
def preparation(request, dates, saved):
    """Of the northern half, and in tiles."""
    north = saved(dates[0][:, :125], "training/north")
    return open_data(north, tile=25, bands=request.param).preparation()


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_an_offset_is_named_and_the_advice_gives_the_true_pixels(
    dates, saved, preparation, encoding
):
    south = dates[0][:, 125:]
    expected, encoded = read(saved(south), preparation), ENCODINGS[encoding](south)
    for options in ({}, {"band_names": NAMES}):
        with pytest.raises(InputError, match=f"seem to include .*{encoding}") as refusal:
            read(saved(encoded), preparation, **options)
    advised = re.search(r"-scale (\S+) -offset (\S+)\.$", str(refusal.value)).groups()
    declared = read(saved(encoded, scale=[*map(float, advised)]), preparation)
    np.testing.assert_allclose(declared.pixels, expected.pixels, atol=2)
    with pytest.raises(InputError, match=encoding):
        read(saved(encoded[:, :25, :25]), preparation)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_an_offset_in_the_training_images_is_named(dates, saved, encoding):
    preparation = open_data(saved(ENCODINGS[encoding](dates[0])), tile=25).preparation()
    with pytest.raises(InputError, match=f"training images seem to have included .*{encoding}"):
        read(saved(dates[0]), preparation)


def test_one_offset_scene_among_others_gets_no_labels(dates, saved, preparation):
    saved(dates[0][:, 125:], "archive/2021")
    prepared = read(saved(dates[0][:, 125:] + 1000, "archive/2022").parent, preparation)
    assert np.mean(prepared.status[:50] == "ok") > 0.95
    assert set(prepared.status[50:]) == {"unreadable"}
    assert prepared.problems[0].startswith("2022.tif: its values seem to include the offset")


def test_other_ground_light_haze_and_another_season_are_accepted(dates, saved, preparation):
    south = dates[0][:, 125:]
    for values in (south, south * 0.9, south * 1.1 + 200):
        assert np.mean(read(saved(values), preparation).status == "ok") > 0.95
    april = read(saved(dates[1], names=[*NAMES, "thermal", "Fmask"]), preparation).status
    assert np.mean(april == "unfamiliar") < 0.05


def test_cloud_with_no_mask_gets_no_label_and_is_not_taken_for_band_order(
    dates, saved, preparation
):
    april = dates[1]
    status = read(saved(april[:6]), preparation).status
    is_thick = (april[0] > 3000).reshape(10, 25, 10, 25).mean(axis=(1, 3)).ravel() > 0.15
    is_clear = ~april[7].reshape(10, 25, 10, 25).any(axis=(1, 3)).ravel()
    assert set(status[is_thick]) == {"unfamiliar"}
    assert np.mean(status[is_clear] == "ok") > 0.95
    cloud = april[:6, april[0] > 3000][:, : 25 * 50].reshape(6, 25, 50)
    with pytest.raises(InputError, match="as under cloud"):
        read(saved(cloud), preparation)


def test_named_bands_are_not_said_to_be_out_of_order(real_data):
    surface = open_data(real_data / "land_cover" / "chiapas" / "1999.tif", tile=50).preparation()
    for options in ({}, {"band_names": [*NAMES[:5], "thermal", "swir2"]}):
        with pytest.raises(InputError, match="corrected for the atmosphere"):
            read(real_data / "products" / "landsat5_level1", surface, **options)
