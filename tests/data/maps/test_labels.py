import numpy as np
import pyproj
import pytest
import shapely
from rasterio.transform import Affine

from rgkeras.data.earth.grids import Grid
from rgkeras.data.open import open_data, open_shared
from rgkeras.data.preparation import ANY_MAP
from rgkeras.errors import InputError
from rgkeras.recipes.opening import open_to_learn
from rgkeras.training.sets.splits import folds
from tests.data.earth_files import ORIGIN, UTM, land, save_raster
from tests.data.maps_files import points, save_layer, square


@pytest.fixture
def scene(tmp_path):
    return save_raster(tmp_path / "scene.tif", land(200, 300))


def labelled(scene, labels, to_score=False):
    images = open_shared(scene, labels, ANY_MAP, {}, to_score)
    return images[images.is_labelled]


@pytest.mark.parametrize(
    ("name", "crs"), [("a.gpkg", UTM), ("a.geojson", "EPSG:4326"), ("a.shp", "EPSG:3857")]
)
def test_a_point_labels_its_own_pixel_in_any_system(scene, name, crs):
    moved = pyproj.Transformer.from_crs(UTM, crs, always_xy=True).transform
    shapes = shapely.transform(
        points([0, 299, 17, 900], [0, 199, 140, 5]), moved, interleaved=False
    )
    found = labelled(scene, save_layer(scene.with_name(name), shapes, [*"abcd"], crs))
    assert dict(zip(found.ids, found.labels, strict=True)) == {
        "scene.tif#x0_y0": "a",
        "scene.tif#x299_y199": "b",
        "scene.tif#x17_y140": "c",
    }


def test_a_large_polygon_does_not_outweigh_many_points_but_is_scored_whole(scene):
    shapes = [square(100, 0, 120), *points(range(40), range(40))]
    layer = save_layer(scene.with_name("a.gpkg"), shapes, ["large"] + ["small"] * 40)
    learnt, scored = labelled(scene, layer), labelled(scene, layer, to_score=True)
    assert 8 <= np.sum(learnt.labels == "large") < np.sum(learnt.labels == "small") == 40
    x, y = (scored.columns[axis][scored.labels == "large"] for axis in "xy")
    assert (len(x), x.min(), x.max(), y.min(), y.max()) == (120**2, 100, 219, 0, 119)


def test_folds_are_blocks_of_ground_and_never_split_a_polygon(scene):
    corners = [(x, y) for x in range(0, 300, 30) for y in range(0, 200, 40)]
    shapes = [square(x, y, 25) for x, y in corners]
    found = labelled(scene, save_layer(scene.with_name("a.gpkg"), shapes, [*"ab" * 25]))
    x, y = found.columns["x"], found.columns["y"]
    held = np.argmax(folds(found.labels, found.groups, 10, 0), axis=0)
    assert len(set(held)) == 10
    assert len(set(zip(x // 30, y // 40, held, strict=True))) == len(corners)
    assert (
        max(np.ptp(each[found.groups == group]) for group in found.groups for each in (x, y)) < 110
    )


def test_a_class_raster_on_another_grid_labels_the_pixels_under_it(scene):
    classes = np.random.default_rng(0).integers(0, 4, (1, 90, 120), np.uint8)
    raster = save_raster(scene.with_name("old.tif"), classes, 30, (ORIGIN[0] - 60, ORIGIN[1] + 90))
    found = labelled(scene, raster)
    under = classes[0, (found.columns["y"] + 9) // 3, (found.columns["x"] + 6) // 3]
    assert len(found) >= 2000
    assert found.labels.tolist() == under.astype(str).tolist()
    assert found.classes == ("1", "2", "3")
    with pytest.raises(InputError, match=r"scene\.tif holds measurements, not classes"):
        labelled(scene, scene)
    with pytest.raises(InputError, match="needs a scene and the recipe earth-map"):
        open_shared(scene, raster, None, {"tile": 64})


def test_ids_name_any_pixel_of_one_date(tmp_path):
    for date in ("june", "july"):
        save_raster(tmp_path / "dates" / f"{date}.tif", land(200, 300))
    (tmp_path / "a.csv").write_text(
        "id;Label\njune.tif#x3_y4;a\n\njune.tif#x300_y4;b\njuly.tif#x5_y6;b\n"
    )
    assert sorted(labelled(tmp_path / "dates", tmp_path / "a.csv").ids) == [
        "july.tif#x5_y6",
        "june.tif#x3_y4",
    ]


def test_places_on_a_scene_ask_for_a_map_and_those_on_chips_or_tiles_do_not(scene, tmp_path):
    layer = save_layer(tmp_path / "a.gpkg", points([5, 105, 205], [5, 5, 5]), [*"aba"])
    for x in (0, 100, 200):
        save_raster(
            tmp_path / "chips" / f"{x}.tif", land(64, 64), origin=(ORIGIN[0] + 10 * x, ORIGIN[1])
        )
    assert open_to_learn(scene, layer, None, None, {}).is_of_points
    assert open_to_learn(tmp_path / "chips", layer, None, None, {}).labels.tolist() == [*"aba"]
    assert len(open_to_learn(scene, layer, None, None, {"tile": 100})) == 6
    assert not open_to_learn(scene, layer, "earth", None, {}).is_of_points


def test_areas_and_the_sample_are_right_on_a_grid_of_degrees(tmp_path):
    grid = Grid(200, 400, Affine(0.2, 0, 0, 0, -0.2, 80), "EPSG:4326")
    y = np.array([0, 200, 399])
    cells = [shapely.box(0, 79.8 - 0.2 * each, 0.2, 80 - 0.2 * each) for each in y]
    geodesic = [pyproj.Geod(ellps="WGS84").geometry_area_perimeter(cell)[0] for cell in cells]
    np.testing.assert_allclose(grid.areas(0 * y, y), geodesic, rtol=1e-4)

    scene = save_raster(tmp_path / "a.tif", land(400, 200), crs=grid.crs, transform=grid.transform)
    north = np.mean(open_data(scene, ANY_MAP).columns["lat"] > 40)
    assert north == pytest.approx(1 - np.sin(np.radians(40)) / np.sin(np.radians(80)), abs=0.015)
