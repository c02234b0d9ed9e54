"""Scenes and shapes in memory give the answers of their files, and get them back."""

import subprocess
import sys
import tarfile
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
import xarray as xr
from pyproj import CRS
from rasterio.vrt import WarpedVRT

from rgkeras import api
from rgkeras.data.open import open_data, open_labelled
from rgkeras.inference.model import load_model
from tests.data.earth_files import ORIGIN, UTM, in_xarray, land, read, save_raster

NAMES = ["B02", "B03", "B04", "B08"]
VALUES = land(32, 48)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    with tarfile.open(Path(__file__).parents[2] / "stored" / "runs-1.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return load_model(folder / "earth-scratch" / "run")


def as_xarray(values=VALUES, names=NAMES, **attributes):
    return in_xarray(values, names, **attributes)


def as_rioxarray():
    grid = xr.DataArray(0, attrs={"crs_wkt": CRS(UTM).to_wkt(), "GeoTransform": "0 1 0 0 0 1"})
    scene = as_xarray().assign_coords(band=[1, 2, 3, 4], spatial_ref=grid)
    return scene.drop_attrs(deep=False).assign_attrs(long_name=tuple(NAMES))


def assert_read_alike(held, path):
    found, expected = (open_data(each, tile=16) for each in (held, path))
    assert len(expected) == 6 and found.preparation() == expected.preparation()
    np.testing.assert_equal(dict(found.columns), dict(expected.columns))
    np.testing.assert_equal(read(found)[:2], read(expected)[:2])


@pytest.mark.parametrize(
    "held",
    [
        as_xarray,
        as_rioxarray,
        lambda: as_xarray().to_dataset("band"),
        lambda: as_xarray().transpose("x", "y", "band"),
        lambda: as_xarray().sortby("y"),
        lambda: as_xarray().chunk(),
    ],
)
def test_an_xarray_is_tiled_like_its_file(held, tmp_path):
    assert_read_alike(held(), save_raster(tmp_path / "a.tif", VALUES, names=NAMES))


def test_scale_offset_and_no_data(tmp_path):
    values = np.where(np.arange(48) < 20, 7, VALUES).astype(np.uint16)
    path = save_raster(tmp_path / "a.tif", values, names=NAMES, scale=(1e-4, -0.01), nodata=7)
    assert_read_alike(as_xarray(values, scale_factor=1e-4, add_offset=-0.01, _FillValue=7), path)
    assert "blank" in read(path, tile=16).status


def test_a_rasterio_data_set(tmp_path):
    path = save_raster(tmp_path / "a.tif", VALUES, names=NAMES)
    with rasterio.open(path) as dataset, WarpedVRT(dataset) as warped:
        assert open_data(dataset).ids.tolist() == ["a.tif"]
        assert_read_alike(warped, path)
    with rasterio.MemoryFile(path.read_bytes()) as file, file.open() as dataset:
        assert_read_alike(dataset, path)
    with pytest.raises(ValueError, match="is closed"):
        open_data(dataset)


def test_tiles_come_back_on_the_scenes_dimensions(model, tmp_path, assert_same):
    colours, options = ["red", "green", "blue"], {"tile": 16}
    days = np.random.default_rng(0).integers(1, 256, (2, 3, 32, 48), np.uint8)
    time = pd.Index(pd.to_datetime(["2024-06-01", "2024-07-01"]), name="time")
    scenes = xr.concat([as_xarray(day, colours) for day in days], time).sortby("y")
    found = api.predict(model, scenes, **options)
    assert found.label.dims == ("time", "y", "x") and (found.time == time).all()
    assert found.x.values.tolist() == [ORIGIN[0] + each for each in (80, 240, 400)]
    assert found.y.values.tolist() == [ORIGIN[1] - each for each in (240, 80)]
    assert CRS(found.crs) == CRS(UTM)

    tiles = api.predict(model, save_raster(tmp_path / "a.tif", days[1], names=colours), **options)
    names = [name for name in found if name.startswith("p_")]
    for tile in tiles.to_geopandas().to_dict("records"):
        there = found.isel(time=1).sel(x=tile["geometry"].centroid.x, y=tile["geometry"].centroid.y)
        assert [there[name] for name in names] == [tile[name] for name in names]
    assert len(np.unique(tiles[names[0]])) > 1


def test_a_stack_of_chips_comes_back_along_its_own_dimension(model):
    chips = np.random.default_rng(0).integers(1, 256, (12, 16, 16, 3), np.uint8)
    stack = xr.DataArray(chips, {"plot": np.arange(12) * 7}, ("plot", "y", "x", "band"))
    found = api.predict(model, stack)
    assert (found["plot"] == stack["plot"]).all()
    np.testing.assert_array_equal(found.confidence, api.predict(model, chips)["confidence"])


def test_a_geodataframe_labels_as_its_file_does(tmp_path):
    shapes = [shapely.Point(ORIGIN[0] + 30, ORIGIN[1] - 30)]
    shapes += [
        shapely.box(ORIGIN[0] + 170, ORIGIN[1] - 310, ORIGIN[0] + 470, ORIGIN[1] - 170),
        None,
    ]
    frame = geopandas.GeoDataFrame({"cover": [10, 2, 2]}, geometry=shapes, crs=UTM).to_crs(4326)
    frame.to_file(tmp_path / "a.gpkg")
    options = {"tile": 16, "columns": {"label": "cover"}}
    held, saved = (
        open_labelled(as_xarray(), each, None, options) for each in (frame, tmp_path / "a.gpkg")
    )
    assert held.labels.tolist() == saved.labels.tolist() == ["10", "", "", "", "2", "2"]
    assert (held.classes, held.label_type) == (("2", "10"), "int")
    with pytest.raises(ValueError, match="no coordinate system"):
        open_labelled(as_xarray(), frame.set_crs(None, allow_override=True), None, options)


def test_a_geodataframe_of_files_keeps_its_shapes(model):
    paths = sorted(map(str, model.folder.parents[1].glob("scenes/*/*")))[:3]
    frame = geopandas.GeoDataFrame(
        {"file": paths[::-1]}, geometry=shapely.points([1, 2, 3], 0), crs=UTM
    )
    found = api.predict(model, frame)
    assert found.crs == UTM and found.geometry.equals(frame.geometry)
    assert found.confidence.tolist() == api.predict(model, paths)["confidence"][::-1].tolist()


@pytest.mark.parametrize(
    ("scene", "message"),
    [
        (as_xarray().rename(y="down"), "rename those of its rows and columns to y and x"),
        (as_xarray().isel(x=[0, 1, 2, 9, 10]), "not evenly spaced"),
        (as_xarray().drop_vars("x"), "no coordinates y and x"),
        (as_xarray(crs="nonsense"), "coordinate system is unknown"),
        (as_xarray() > 0, "must hold numbers"),
    ],
)
def test_a_scene_that_cannot_be_placed_gets_one_line(scene, message):
    with pytest.raises(ValueError, match=message):
        open_data(scene)


def test_no_optional_library_is_imported():
    script = (
        "import sys, numpy, rgkeras.api; rgkeras.api.predict('mirabest', [numpy.eye(150)]); "
        "print(*sys.modules.keys() & {'xarray', 'geopandas', 'pandas', 'sklearn', 'IPython'})"
    )
    assert not subprocess.check_output([sys.executable, "-c", script]).strip()
