import json

import numpy as np
import pyogrio
import pytest
import shapely

from rgkeras.data.earth.map_labels import read_map_labels
from rgkeras.data.earth.vectors import read_layer
from rgkeras.errors import InputError
from tests.data.earth_files import UTM

SHAPES = shapely.points([[500_010, 4_999_990, 7], [500_030, 4_999_970, 8]])


def save_layer(path, shapes=SHAPES, field="class", crs=UTM, **settings):
    cells = [np.array(["forêt", None][: len(shapes)], object)]
    pyogrio.raw.write(
        path, shapely.to_wkb(shapes), cells, [field], geometry_type="Unknown", crs=crs, **settings
    )
    return path


@pytest.mark.parametrize("suffix", [".gpkg", ".shp", ".geojson"])
def test_each_format_gives_the_same_layer_in_a_folder_of_any_name(tmp_path, suffix):
    (tmp_path / "plain").mkdir()
    save_layer(tmp_path / "plain" / f"a{suffix}")
    layer = read_layer((tmp_path / "plain").rename(tmp_path / "!my data; é:1") / f"a{suffix}")
    assert shapely.equals(layer.shapes, SHAPES).all()
    assert (layer.crs, layer.table["class"].tolist()) == (UTM, ["forêt", ""])


def test_the_real_shapefile_and_geopackage_agree(real_data):
    folder = real_data / "land_cover" / "chiapas"
    one, other = (read_map_labels(folder / f"polygons{s}", None) for s in (".shp", ".gpkg"))
    assert len(one.shapes) == 30
    assert shapely.equals(one.shapes, other.shapes).all()
    assert one.labels.tolist() == other.labels.tolist()


def test_of_several_layers_the_one_with_labels_is_taken(tmp_path):
    path = save_layer(tmp_path / "a.gpkg", field="name", layer="study area")
    save_layer(path, layer="training")
    assert read_map_labels(path, None).labels.tolist() == ["forêt"]
    with pytest.raises(InputError, match="has the layers training, checks; export one"):
        read_map_labels(save_layer(path, layer="checks"), None)


@pytest.mark.parametrize(
    ("lost", "message"), [(".prj", "no coordinate system"), (".shx", "shx"), (".dbf", "no label")]
)
def test_a_shapefile_that_lacks_a_part_is_refused(tmp_path, lost, message):
    save_layer(path := tmp_path / "a.shp").with_suffix(lost).unlink()
    with pytest.raises(InputError, match=message):
        read_map_labels(path, None)


@pytest.mark.parametrize(
    ("shape", "message"), [("POLYGON EMPTY", "no labelled"), ("LINESTRING (0 0, 1 1)", "a line")]
)
def test_a_shape_that_holds_no_ground_is_refused(tmp_path, shape, message):
    with pytest.raises(InputError, match=message):
        read_map_labels(save_layer(tmp_path / "a.gpkg", shapely.from_wkt([shape])), None)


@pytest.mark.parametrize("suffix", [".gpkg", ".shp", ".geojson"])
def test_a_file_cannot_point_at_another(tmp_path, suffix):
    other = save_layer(tmp_path / "other.gpkg")
    (path := tmp_path / f"a{suffix}").write_text(
        f'<OGRVRTDataSource><OGRVRTLayer name="other"><SrcDataSource>{other}</SrcDataSource>'
        "</OGRVRTLayer></OGRVRTDataSource>"
    )
    with pytest.raises(InputError, match="cannot be read"):
        read_layer(path)


def test_a_coordinate_system_is_never_followed_as_a_link(tmp_path):
    link = {"Type": "LINK", "properties": {"href": (tmp_path / "a.prj").as_uri()}}
    point = {"type": "Point", "coordinates": [1, 2], "CRS": link}
    (path := tmp_path / "a.geojson").write_text(json.dumps({"type": "Feature", "geometry": point}))
    with pytest.raises(InputError, match="is a link"):
        read_layer(path)
