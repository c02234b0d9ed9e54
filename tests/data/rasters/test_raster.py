"""Other bands, units or pixels give a model the same input or a refusal: never a silent change."""

import json
from itertools import combinations

import numpy as np
import pytest
import rasterio

from rgkeras.data.open import open_data
from rgkeras.data.preparation import FIRST, RGB, Preparation
from rgkeras.data.rasters.bands import EUROSAT
from rgkeras.errors import InputError
from tests.data.earth_files import land, noise, read, save_raster


@pytest.fixture(scope="module")
def eurosat(real_data):
    return real_data / "geo_samples" / "eurosat_ms"


@pytest.fixture(scope="module")
def patches(eurosat):
    """Two of each class, none of which `preparation` has seen."""
    values = []
    for name in open_data(eurosat).ids[1::10]:
        with rasterio.open(eurosat / name) as file:
            values.append(file.read())
    return np.array(values)


@pytest.fixture(scope="module", params=[None, ("B04", "B03", "B02")], ids=["all", "colour"])
def preparation(request, eurosat):
    measured = open_data(eurosat, bands=request.param)[::2].preparation()
    return Preparation.from_dict(json.loads(json.dumps(measured.to_dict())))


@pytest.fixture
def saved(tmp_path_factory):
    def save(patches, **settings):
        folder = tmp_path_factory.mktemp("patches")
        for number, values in enumerate(patches):
            save_raster(folder / f"{number:02}.tif", values, **settings)
        return folder

    return save


@pytest.fixture
def expected(patches, preparation, saved):
    prepared = read(saved(patches), preparation)
    assert set(prepared.status) == {"ok"}
    return prepared.pixels


def test_eurosat_looks_like_a_photograph(eurosat):
    images = open_data(eurosat)
    preparation = images.preparation()
    assert (preparation.bands, preparation.colour) == (EUROSAT, (3, 2, 1))
    assert (preparation.size, round(preparation.footprint)) == (64, 640)
    prepared = images.read(preparation)
    assert set(prepared.status) == {"ok"}
    assert (prepared.pixels == 255).mean(axis=(0, 1, 2)).max() < 0.005
    assert prepared.pixels.std(axis=(0, 1, 2)).min() > 25
    red, green, blue = prepared.pixels[images.labels == "Forest"].mean(axis=(0, 1, 2))[[3, 2, 1]]
    assert green > max(red, blue)


def test_named_bands_may_come_in_any_order(patches, preparation, saved, expected):
    order = np.random.default_rng(0).permutation(13)
    names = [EUROSAT[band].replace("B0", "b") for band in order]
    described = read(saved(patches[:, order], names=names), preparation)
    np.testing.assert_array_equal(described.pixels, expected)
    by_option = read(saved(patches[:, order]), preparation, band_names=names)
    np.testing.assert_array_equal(by_option.pixels, expected)


def test_unnamed_bands_in_another_order_are_refused(patches, preparation, saved):
    sentinels_own_order = [*range(8), 12, *range(8, 12)]
    with pytest.raises(InputError, match="in another order"):
        read(saved(patches[:, sentinels_own_order]), preparation)
    with pytest.raises(InputError, match="in another order"):
        read(saved(patches[:1, ::-1]), preparation)


def test_every_exchange_of_two_bands_is_refused(patches, preparation):
    for pair in combinations(range(13), 2):
        swapped = np.moveaxis(patches[:, :, ::2, ::2].repeat(2, 2).repeat(2, 3), 1, 3)
        swapped[..., pair] = swapped[..., pair[::-1]]
        with pytest.raises(InputError, match="in another order"):
            read(swapped, preparation)


def test_one_odd_file_among_good_ones_gets_no_label(patches, preparation, saved):
    prepared = read(saved([patches[0, ::-1], patches[1] / 1e4, *patches[2:]]), preparation)
    assert prepared.status.tolist() == ["unfamiliar"] * 2 + ["ok"] * 18


def test_values_from_0_to_1_need_their_scale(patches, preparation, saved, expected):
    unit = ((patches + 1000.0) / 10_000).astype(np.float32)
    declared = read(saved(unit, scale=(10_000, -1000)), preparation)
    np.testing.assert_allclose(declared.pixels, expected, atol=1)
    for undeclared in (unit, unit[:1]):
        with pytest.raises(InputError, match="on another scale"):
            read(saved(undeclared), preparation)
    with pytest.raises(InputError, match="seem to include the offset of 1,000"):
        read(saved(patches + 1000), preparation)
    with pytest.raises(InputError, match="were 16-bit or floating-point"):
        read(saved((patches // 40).astype(np.uint8)), preparation)


def test_finer_pixels_are_averaged_and_coarser_ones_refused(patches, preparation, saved, expected):
    fine = read(saved(patches.repeat(2, 2).repeat(2, 3), metres=5), preparation)
    np.testing.assert_array_equal(fine.pixels, expected)
    for coarse in (patches[..., ::3, ::3], patches):
        with pytest.raises(InputError, match="pixels are 30 m across, but the model needs 10 m"):
            read(saved(coarse, metres=30), preparation)
    with pytest.raises(InputError, match="no georeference and is 22 pixels across"):
        read(saved(patches[..., ::3, ::3], crs=None), preparation)


def test_missing_bands_are_named(patches, preparation, saved):
    with pytest.raises(InputError, match=r"the model needs the bands .*B04.*, but it has B02, B03"):
        read(saved(patches[:, 1:3], names=["B2", "B3"]), preparation)


@pytest.mark.parametrize("bands", [["nir", "b4"], ["4", "3"], [4, "Red"]])
def test_bands_are_chosen_by_name_number_or_colour(tmp_path, bands):
    path = save_raster(tmp_path / "a.tif", land(16, 16), names=["B02", "B03", "B04", "NIR"])
    assert open_data(path, bands=bands).preparation().bands == ("nir", "B04")
    np.testing.assert_array_equal(read(path, bands=bands).pixels[..., 0], read(path).pixels[..., 3])
    with pytest.raises(InputError, match="--bands asks for the bands 5, but it has B02, B03"):
        read(path, bands=["5"])


def test_landsat_7_and_8_agree_on_their_colours(tmp_path):
    values = land(16, 16, 3)
    eight = save_raster(tmp_path / "LC08.tif", values, names=["SR_B2", "SR_B3", "SR_B4"])
    seven = save_raster(tmp_path / "LE07.tif", values, names=["SR_B1", "SR_B2", "SR_B3"])
    preparation = open_data(eight).preparation()
    np.testing.assert_array_equal(read(seven, preparation).pixels, read(eight).pixels)


def test_eight_bit_colours_go_by_name(tmp_path):
    values = noise(3, 256, 256)
    path = save_raster(tmp_path / "a.tif", values[::-1], names=["blue", "green", "red"])
    np.testing.assert_array_equal(read(path, RGB).pixels[0], np.moveaxis(values, 0, 2))


def test_models_of_another_kind_refuse_a_scene(tmp_path):
    path = save_raster(tmp_path / "a.tif", land(16, 16, 3), names=["red", "green", "blue"])
    with pytest.raises(InputError, match="which were 8-bit pictures"):
        read(path, RGB)
    with pytest.raises(InputError, match="the model is for radio images"):
        read(path, FIRST)
