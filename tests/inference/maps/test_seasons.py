"""Chiapas in the wet season of 1999 and the dry one of 2002."""

import numpy as np
import pytest
import rasterio
import xarray as xr

from rgkeras import api
from rgkeras.data.file_reader import prepare_file
from rgkeras.errors import InputError
from rgkeras.inference.model import load_model
from rgkeras.inference.scan import judge
from tests.data.earth_files import in_xarray, save_raster
from tests.data.rasters.test_ground import chiapas


@pytest.fixture(scope="module")
def folder(real_data):
    return real_data / "land_cover" / "chiapas"


@pytest.fixture(scope="module")
def wet(folder, tmp_path_factory):
    run = tmp_path_factory.mktemp("wet")
    api.train(folder / "1999.tif", run, labels=folder / "polygons.gpkg")
    return run


def share_mapped(run, scene, tmp_path):
    statuses = api.predict(run, scene, tmp_path / "map.tif", overwrite=True)["statuses"]
    return statuses["ok"] / sum(statuses.values())


def test_another_season_is_refused_with_its_mask_or_without(wet, real_data, folder, tmp_path):
    masked, bare, _ = chiapas(real_data, tmp_path, 2002)
    for scene in masked, bare:
        with pytest.raises(InputError, match=r"another season.*train a model"):
            share_mapped(wet, scene, tmp_path)
    # What the refusal spares the user.
    assert api.evaluate(wet, masked, labels=folder / "polygons.gpkg")["accuracy"] < 0.3


def test_it_gets_no_class_in_a_table_in_memory_or_as_an_upload(wet, real_data, tmp_path, caplog):
    scenes = [chiapas(real_data, tmp_path, year)[1] for year in (1999, 2002)]
    rows = api.predict(wet, tmp_path, where="x > 240")
    is_dry = np.strings.startswith(rows["id"], "2002")
    assert set(rows["status"][is_dry]) == {"unfamiliar"}
    assert np.isfinite(rows["p_water"]).all()
    assert np.mean(rows["status"][~is_dry] == "ok") > 0.99
    assert caplog.text.count("2002.tif: the ground as a whole") == 1

    days = []
    for scene in scenes:
        with rasterio.open(scene) as file:
            days.append(in_xarray(file.read()[:, 130:, :120], file.descriptions))
    codes = api.predict(wet, xr.concat(days, "day")).code
    assert codes[0].all() and not codes[1].any()

    model = load_model(wet)
    pixels, status = zip(
        *(prepare_file(each, each.name, model.preparation) for each in scenes), strict=True
    )
    assert judge(model, np.array(pixels), np.array(status)).status.tolist() == ["ok", "unfamiliar"]


def test_the_same_season_is_mapped_under_haze_and_under_cloud(wet, real_data, folder, tmp_path):
    own, hazy, _ = chiapas(real_data, tmp_path, 1999, haze=1)
    assert share_mapped(wet, own, tmp_path) > 0.99
    assert share_mapped(wet, hazy, tmp_path) > 0.99

    with rasterio.open(own) as file, rasterio.open(folder / "2002.tif") as other:
        values, names, clouds = file.read()[:6], file.descriptions[:6], other.read()
    cloudy = np.where(clouds[7] > 0, clouds[:6], values)  # Real clouds and shadows, with no mask.
    assert (
        share_mapped(wet, save_raster(tmp_path / "a.tif", cloudy, 30, names=names), tmp_path) > 0.7
    )


@pytest.mark.parametrize(
    ("cover", "x", "y", "side"),
    [("forest", 40, 70, 40), ("herbaceous", 100, 150, 40), ("urban", 165, 97, 16)],
)
def test_a_part_of_one_cover_is_mapped(wet, folder, tmp_path, cover, x, y, side):
    with rasterio.open(folder / "1999.tif") as file:
        values, names = file.read()[:6, y : y + side, x : x + side], file.descriptions[:6]
    part = save_raster(tmp_path / "part.tif", values, 30, names=names)
    assert api.predict(wet, part, tmp_path / "map.tif")["labels"][cover] > 0.6 * side**2
