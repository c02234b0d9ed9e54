import json

import numpy as np
import pytest
from rasterio.features import rasterize
from rasterio.transform import Affine
from rasterio.warp import transform, transform_geom

from rgkeras.data.earth.vector_output import write_layer
from rgkeras.data.held_out import open_test_set
from rgkeras.data.open import open_data, read_labels
from rgkeras.errors import InputError
from tests.data.earth_files import ORIGIN, UTM, land, noise, save_raster

WGS84 = "EPSG:4326"
TILES = Affine(80, 0, ORIGIN[0], 0, -80, ORIGIN[1])


@pytest.fixture
def tiles(tmp_path):
    """Ten rows of ten."""
    return open_data(save_raster(tmp_path / "scene.tif", land(80, 80)), tile=8)


def save_features(path, *geometries_and_labels, **members):
    features = [
        {"type": "Feature", "geometry": geometry, "properties": {"Class": label}}
        for geometry, label in geometries_and_labels
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features, **members}))
    return path


def ring(column, row, radii):
    angles = np.linspace(0, 2 * np.pi, len(radii), endpoint=False)
    points = np.transpose(TILES @ (column + radii * np.cos(angles), row + radii * np.sin(angles)))
    return [*points.tolist(), points[0].tolist()]


def point(column, row):
    return {"type": "Point", "coordinates": TILES @ (column, row)}


def labelled(images):
    return {int(row): str(images.labels[row]) for row in np.flatnonzero(images.is_labelled)}


@pytest.mark.parametrize("seed", range(5))
def test_a_polygon_labels_the_tiles_that_gdal_would_burn(tiles, tmp_path, seed):
    outline = ring(5, 5, np.random.default_rng(seed).uniform(2, 6, 12))
    polygon = {"type": "MultiPolygon", "coordinates": [[outline, ring(5, 5, np.full(5, 1.3))]]}
    path = save_features(tmp_path / "a.geojson", (transform_geom(UTM, WGS84, polygon), "forest"))
    expected = rasterize([polygon], (10, 10), transform=TILES).ravel() == 1
    np.testing.assert_array_equal(read_labels(tiles, path).is_labelled, expected)


def test_points_small_polygons_conflicts_and_strays(tiles, tmp_path, caplog):
    small = {"type": "Polygon", "coordinates": [ring(7.2, 1.2, np.full(4, 0.1))]}
    path = save_features(
        tmp_path / "a.json",
        (point(2.9, 3.1), "sea"),
        (small, "Sea"),
        (point(0.2, 0.2), "sea"),
        (point(0.8, 0.8), 7),
        (point(50, 50), "sea"),
        (point(5.5, 5.5), None),
        crs={"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::32633"}},
    )
    assert labelled(read_labels(tiles, path)) == {17: "sea", 32: "sea"}
    assert "places on no image, counting from 1: 5." in caplog.text
    assert "left unlabelled: scene.tif#x0_y0_w8_h8." in caplog.text
    assert "fewer than two examples: 7." in caplog.text


def test_a_table_labels_by_position_or_by_id(tiles, tmp_path):
    (lon,), (lat,) = transform(UTM, WGS84, *zip(TILES @ (2.5, 3.5)))
    table = tmp_path / "labels.csv"
    table.write_text(f"Name;Latitude;Longitude;Label\nplot 1;{lat};{lon};sea\n".replace(".", ","))
    assert labelled(read_labels(tiles, table)) == {32: "sea"}
    table.write_text(f"id,x,y,label\n{tiles.ids[5]},40,0,sea\n")
    assert labelled(read_labels(tiles, table)) == {5: "sea"}
    table.write_text(f"lon,lat,label\n{lat},{lon},sea\n500000,5000000,sea\n")
    with pytest.raises(InputError, match=r"Nothing in .* around longitude 15\.005, latitude 45"):
        read_labels(tiles, table)


@pytest.mark.parametrize(
    "text", ["", "[1]", '{"features": [{}]}', '{"geometry": {"type": "LineString"}}']
)
def test_a_file_that_is_not_points_or_polygons_is_refused(tiles, tmp_path, text):
    (tmp_path / "a.geojson").write_text(text)
    with pytest.raises(InputError, match=r"cannot be read|has no (label|points)"):
        read_labels(tiles, tmp_path / "a.geojson")


def test_written_geojson_outlines_each_tile_and_reads_back_as_labels(tiles, tmp_path):
    def rows(chunk):
        labels = np.where(chunk.columns["x"] < 40, "forêt", "")
        confidence = np.where(labels == "", np.nan, 0.1).astype(np.float32)
        return {"id": chunk.ids, "label": labels, "confidence": confidence, **chunk.columns}

    path = tmp_path / "map.geojson"
    write_layer(path, map(rows, tiles.chunks(30)))
    features = json.loads(path.read_bytes())["features"]
    assert [each["properties"]["confidence"] for each in features[4:6]] == [0.1, None]
    corners = [TILES @ corner for corner in [(2, 4), (3, 4), (3, 3), (2, 3), (2, 4)]]
    outline = transform_geom(WGS84, UTM, features[32]["geometry"])["coordinates"][0]
    np.testing.assert_allclose(outline, corners, rtol=0, atol=0.02)
    assert read_labels(tiles, path).labels.tolist() == rows(tiles)["label"].tolist()


def test_images_on_no_map_take_and_give_no_geojson(tmp_path):
    images, path = open_data(noise(2, 8, 8, 3)), tmp_path / "map.geojson"
    with pytest.raises(InputError, match="needs images with a georeference"):
        write_layer(path, [{"id": images.ids}])
    assert not list(tmp_path.iterdir())
    with pytest.raises(InputError, match="has no georeference"):
        read_labels(images, save_features(path, (point(0, 0), "sea")))


def test_every_point_is_scored_though_it_shares_a_tile(tiles, tmp_path):
    places = (point(0.2, 0.5), "sea"), (point(0.8, 0.5), "sand"), (point(0.5, 0.2), "sea")
    crs = {"type": "name", "properties": {"name": UTM}}
    path = save_features(tmp_path / "check.geojson", *places, (point(3.5, 0.5), "sea"), crs=crs)
    scored = open_test_set(tiles, path, tiles.preparation(), {})
    assert sorted(zip(scored.rows, scored.labels, strict=True)) == [
        (0, "sand"),
        (0, "sea"),
        (0, "sea"),
        (3, "sea"),
    ]


def test_a_feature_says_how_it_was_picked(tiles, tmp_path):
    features = [
        {"geometry": point(at + 0.5, 0.5), "properties": {"label": "sea", "picked": way}}
        for at, way in enumerate(["Random", "suggested"])
    ]
    crs = {"type": "name", "properties": {"name": UTM}}
    (path := tmp_path / "labels.geojson").write_text(json.dumps({"features": features, "crs": crs}))
    assert read_labels(tiles, path).picked[:3].tolist() == ["random", "suggested", ""]


def test_a_label_with_a_spoilt_or_unreachable_shape_is_reported(tiles, tmp_path, caplog):
    def triangle(lon, lat):
        return {"type": "Polygon", "coordinates": [[[lon, lat], [105, 1], [106, 1], [lon, lat]]]}

    sound = transform_geom(UTM, WGS84, point(0.5, 0.5))
    shapes = [sound, None, triangle(np.inf, 0), triangle("n/a", 0), triangle(105, 0)]
    path = save_features(tmp_path / "a.geojson", *((shape, "sea") for shape in shapes))
    assert labelled(read_labels(tiles, path)) == {0: "sea"}
    assert "no sound shape, counting from 1: 2, 3, 4." in caplog.text
    assert "places on no image, counting from 1: 5." in caplog.text
    with pytest.raises(InputError, match=r"give a \.gpkg, \.geojson or unzipped \.shp"):
        read_labels(tiles, tmp_path / "labels.zip")
