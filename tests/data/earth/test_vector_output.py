"""Outlines are where the tiles are, on any grid, and come back as the labels of those tiles."""

import json

import numpy as np
import pyogrio
import pytest
import shapely
from rasterio.control import GroundControlPoint
from rasterio.transform import Affine
from rasterio.warp import transform, transform_geom

from rgkeras.data.earth import vector_output
from rgkeras.data.earth.vector_output import write_layer
from rgkeras.data.earth.vectors import read_layer
from rgkeras.data.open import open_data, read_labels
from rgkeras.errors import InputError
from rgkeras.files import output, refuse_to_overwrite
from tests.data.earth_files import ORIGIN, UTM, noise, save_raster

WGS84 = "EPSG:4326"
SUFFIXES = [".gpkg", ".geojson", ".shp"]
ROTATED = Affine.translation(*ORIGIN) @ Affine.rotation(30) @ Affine.scale(10, -10)


def tiles_of(folder, **grid):
    """Four rows of four."""
    return open_data(save_raster(folder / "a.tif", noise(3, 32, 32), **grid), tile=8)


def labelled_by(images, folder, lon, lat):
    rows = "".join(f"{x},{y},sea\n" for x, y in zip(lon, lat, strict=True))
    (path := folder / "points.csv").write_text(f"lon,lat,label\n{rows}")
    return np.flatnonzero(read_labels(images, path).is_labelled).tolist()


def rows(images):
    return {"id": images.ids, "label": images.ids, **images.columns}


@pytest.mark.parametrize("grid", [ROTATED, ROTATED @ Affine.shear(20, 0)])
def test_a_rotated_tile_has_its_true_corners_and_only_its_own_points(tmp_path, grid):
    images = tiles_of(tmp_path, transform=grid)
    near_corners = grid @ (np.array([8.5, 23.5]), np.array([8.5, 31.5]))
    assert labelled_by(images, tmp_path, *transform(UTM, WGS84, *near_corners)) == [5, 14]
    write_layer(tmp_path / "a.gpkg", [rows(images)])
    drawn = transform_geom(WGS84, UTM, read_layer(tmp_path / "a.gpkg").shapes[5])
    true = shapely.Polygon([grid @ at for at in [(8, 8), (16, 8), (16, 16), (8, 16)]])
    assert shapely.hausdorff_distance(shapely.geometry.shape(drawn), true) < 0.01


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(
    "grid",
    [
        {"crs": "EPSG:32760", "origin": (819_640, 8_140_148)},
        {"crs": "EPSG:3031", "origin": (-100, -1_200_000)},
        {"crs": WGS84, "origin": (179.9988, 20), "metres": 1e-4},
    ],
)
def test_outlines_are_cut_at_the_antimeridian(tmp_path, grid, suffix):
    images = tiles_of(tmp_path, **grid)
    write_layer(path := tmp_path / f"a{suffix}", [rows(images)])
    parts = shapely.get_parts(read_layer(path).shapes)
    west, _, east, _ = shapely.bounds(parts).T
    assert (len(parts), west.min(), east.max()) == (20, -180, 180)
    assert (east - west).max() < 0.01
    assert np.abs(images.columns["lon"]).max() <= 180
    assert read_labels(images, path).labels.tolist() == images.ids.tolist()


def test_a_scene_east_of_180_takes_western_longitudes(tmp_path):
    images = tiles_of(tmp_path, crs=WGS84, origin=(200, 20), metres=1e-3)
    assert labelled_by(images, tmp_path, [-159.999, 200.009], [19.999, 19.991]) == [0, 5]


def test_control_points_place_a_scene_only_if_they_fit_a_grid(tmp_path):
    def radar(bend):
        places = [(row, column) for row in (0, 16, 32) for column in (0, 16, 32)]
        points = [
            GroundControlPoint(
                row, column, 15 + column * 1e-4 + bend * (row == 16), 45 - row * 1e-4
            )
            for row, column in places
        ]
        speckle = np.random.default_rng(0).exponential(100, (1, 32, 32)).astype(np.uint16)
        return save_raster(tmp_path / "vv.tif", speckle, transform=None, crs=WGS84, gcps=points)

    assert labelled_by(open_data(radar(0), tile=8), tmp_path, [15.001], [44.999]) == [5]
    assert open_data(radar(5e-4)).preparation().resolution == pytest.approx(11.1, abs=0.1)
    with pytest.raises(InputError, match="put it on a map with gdalwarp"):
        labelled_by(open_data(radar(5e-4), tile=8), tmp_path, [15.001], [44.999])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_rows_with_no_bounds_are_points_however_many_chunks(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(vector_output, "_ROWS_A_WRITE", 2)
    chunks = [
        {
            "id": np.array(["é" * at]),
            "fid": np.array([7]),
            "lon": np.array([lon]),
            "lat": np.ones(1),
        }
        for at, lon in enumerate([3.5, np.nan, -4, 5, 6], 1)
    ]
    write_layer(path := tmp_path / "!a;b" / f"a{suffix}", chunks)
    layer = read_layer(path)
    np.testing.assert_array_equal(shapely.get_x(layer.shapes), [3.5, np.nan, -4, 5, 6])
    assert layer.table["id"].tolist() == ["é" * at for at in range(1, 6)]
    assert layer.table["input_fid"].tolist() == [7] * 5


def test_a_shapefiles_parts_are_kept_or_replaced_together(tmp_path):
    table, path = rows(tiles_of(tmp_path / "scene")), tmp_path / "map.shp"
    (tmp_path / "map.dbf").write_text("someone's table")
    with pytest.raises(InputError, match=r"map\.dbf exists already"):
        refuse_to_overwrite(path, overwrite=False)
    with pytest.raises(InputError, match=r"map-2\.shp"), output(path, False) as scratch:
        write_layer(scratch, [table])
    assert (tmp_path / "map.dbf").read_text() == "someone's table"
    (tmp_path / "map.qix").write_text("an index of the old shapes")
    with output(path, overwrite=True) as scratch:
        write_layer(scratch, [table])
    ends = [".cpg", ".dbf", ".prj", ".shp", ".shx"]
    expected = [name + end for name in ("map-2", "map") for end in ends]
    assert sorted(each.name for each in tmp_path.iterdir()) == [*expected, "scene"]


def test_a_layer_is_named_as_its_file_and_geojson_follows_its_standard(tmp_path):
    table = rows(tiles_of(tmp_path))
    for name in ("june.gpkg", "june.geojson"):
        with output(tmp_path / name, overwrite=False) as scratch:
            write_layer(scratch, [table])
    assert pyogrio.list_layers(tmp_path / "june.gpkg").tolist() == [["june", "MultiPolygon"]]
    document = json.loads((tmp_path / "june.geojson").read_text())
    assert "crs" not in document
    assert shapely.geometry.shape(document["features"][0]["geometry"]).exterior.is_ccw
