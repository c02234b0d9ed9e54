"""Cloud in real products, with their masks and without."""

import shutil

import numpy as np
import pytest
import rasterio

from rgkeras.data.earth.grids import Box
from rgkeras.data.open import open_data
from rgkeras.data.preparation import ANY_MAP
from rgkeras.data.rasters.ground import OK
from rgkeras.errors import InputError
from tests.data.earth_files import save_raster


def preparation_of(scene):
    return open_data(scene, ANY_MAP).preparation().resized(85)


def gets_a_class(scene, preparation):
    reader = open_data(scene, preparation).reader
    reader.check(preparation)
    whole = Box(0, 0, *reader.grids[0][:2])
    return reader.window(0, whole, preparation).within(42).status == OK


def chiapas(real_data, folder, year, haze=0):
    """The scene; a copy with no Fmask; and that mask."""
    with rasterio.open(path := real_data / "land_cover" / "chiapas" / f"{year}.tif") as file:
        values, grid = file.read(), {"crs": file.crs, "transform": file.transform}
        hazy = (
            values[:6] * (1 + haze / 20) + haze * np.array([150, 100, 70, 40, 10, 0])[:, None, None]
        )
        bare = save_raster(
            folder / f"{year}.tif", hazy.astype(np.int16), names=file.descriptions[:6], **grid
        )
    return path, bare, values[7]


@pytest.mark.parametrize("learnt", [1999, 2002])
def test_chiapas(real_data, tmp_path, learnt):
    own, own_bare, own_mask = chiapas(real_data, tmp_path / "own", learnt)
    masked, bare, mask = chiapas(real_data, tmp_path, 2002)
    preparation = preparation_of(own)
    assert not gets_a_class(masked, preparation)[mask > 0].any()
    assert gets_a_class(bare, preparation)[mask == 4].mean() <= 0.1
    assert gets_a_class(own_bare, preparation)[own_mask == 0].mean() >= 0.99


def test_a_clear_date_with_a_simulated_haze_is_still_mapped(real_data, tmp_path):
    own, hazy, _ = chiapas(real_data, tmp_path, 1999, haze=1)
    assert gets_a_class(hazy, preparation_of(own)).mean() > 0.99


def test_collection_2(real_data, tmp_path):
    product = real_data / "products" / "landsat8_collection2"
    bare = shutil.copytree(product, tmp_path / "bare", ignore=shutil.ignore_patterns("*QA_PIXEL*"))
    with rasterio.open(next(product.glob("*QA_PIXEL.TIF"))) as file:
        bits = file.read(1)
    is_clear, is_cloud, preparation = (
        bits & 0b11111 == 0,
        bits & 0b1000 > 0,
        preparation_of(product),
    )
    assert not gets_a_class(product, preparation)[~is_clear].any()
    unmasked = gets_a_class(bare, preparation)
    assert unmasked[is_cloud].mean() <= 0.1
    assert unmasked[is_clear].mean() >= 0.99


def test_another_part_of_the_same_city_is_mapped(real_data):
    first, other = (
        real_data / "land_cover" / name / "scene.tif" for name in ("dubai_1", "dubai_3")
    )
    assert gets_a_class(other, preparation_of(first)).mean() > 0.99


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda values: values + 1000, "offset of 1,000"),
        (lambda values: values[[2, 1, 0, 3, 4, 5]], "another order"),
        (lambda values: values // 20 + 6000, "cloud or snow"),
    ],
)
def test_a_scene_that_is_wrong_throughout_is_refused_with_the_cause(
    real_data, tmp_path, change, cause
):
    with rasterio.open(own := real_data / "land_cover" / "chiapas" / "1999.tif") as file:
        wrong = save_raster(tmp_path / "wrong.tif", change(file.read()[:6]), 30)
    with pytest.raises(InputError, match=cause):
        gets_a_class(wrong, preparation_of(own))
