import shutil

import numpy as np
import pytest

from rgkeras.data.open import open_data, read_labels
from rgkeras.errors import InputError
from rgkeras.tables.files import write_table
from tests.data.earth_files import land, noise, read, save_picture, save_raster

NAMES = ["field/a.png", "sea/b.png", "town/c.png", "z.png"]


@pytest.fixture
def folder(tmp_path):
    for number, name in enumerate(NAMES):
        save_picture(tmp_path / "set" / name, noise(8, 8, 3, seed=number))
    return tmp_path / "set"


def test_a_file_a_list_and_a_set_that_is_open_already(folder):
    assert open_data(folder / NAMES[0]).ids.tolist() == ["a.png"]
    images = open_data([folder / "sea", str(folder / NAMES[0]), folder / NAMES[0]])
    assert (images.ids.tolist(), images.classes) == (NAMES[:2], ("field", "sea"))
    assert open_data(images) is images


def test_a_path_wins_over_a_data_set_of_its_name(folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    folder.rename("mirabest")
    assert open_data("mirabest").ids.tolist() == NAMES


def test_classes_and_where_select(folder):
    assert open_data(folder, classes=["Town", "field"]).labels.tolist() == ["field", "town", ""]
    assert open_data(folder, where="label == 'sea'").ids.tolist() == ["sea/b.png"]
    with pytest.raises(InputError, match="has no class lake; it has field, sea, town"):
        open_data(folder, classes=["sea", "lake"])


def test_arrays_with_and_without_labels(tmp_path):
    pixels = noise(4, 8, 8, 3)
    np.save(tmp_path / "a.npy", pixels)
    for data in (pixels, tmp_path / "a.npy"):
        np.testing.assert_array_equal(read(data).pixels, pixels)
    for labels in ([1, 0, -1, 1], [1, 0, np.nan, 1], ["1", "0", None, "1"]):
        assert open_data((pixels, labels)).labels.tolist() == ["1", "0", "", "1"]


def test_a_table_of_files(folder):
    table = folder / "list.csv"
    table.write_text("Filename;Class;Cloud\nsea\\b.png;wet;0,5\ngone.png;;0,1\nz.png;dry;0,9\n")
    images = open_data(table, where="cloud < 0.8")
    assert (images.ids.tolist(), images.labels.tolist()) == (["sea/b.png", "gone.png"], ["wet", ""])
    assert images.own_columns["Cloud"].tolist() == [0.5, 0.1]
    prepared = images.read(images.preparation())
    assert prepared.status.tolist() == ["ok", "unreadable"]
    np.testing.assert_array_equal(prepared.pixels[0], noise(8, 8, 3, seed=1))


def test_a_table_of_scenes_gives_each_tile_its_row(tmp_path):
    for name in "ab":
        save_raster(tmp_path / f"{name}.tif", land(16, 32))
    (tmp_path / "list.csv").write_text("id,label,year\na.tif,sea,2020\nb.tif,town,2021\n")
    images = open_data(tmp_path / "list.csv", tile=16)
    assert images.labels.tolist() == ["sea", "sea", "town", "town"]
    assert images.own_columns["year"].tolist() == [2020, 2020, 2021, 2021]
    assert "lon" in images.own_columns


def test_a_table_of_cutouts_gives_their_sizes(real_data, tmp_path):
    shutil.copy(min((real_data / "mirabest_fits").glob("*.fits")), tmp_path / "a.fits")
    (tmp_path / "list.csv").write_text("file,ra,dec,LAS\na.fits,1,2,900\n")
    assert read(tmp_path / "list.csv").status.tolist() == ["too_large"]


def test_cutouts_know_where_they_are(real_data):
    images = open_data(real_data / "mirabest_fits")
    in_names = [(float(name[4:11]), float(name[11:19])) for name in images.ids]
    found = np.column_stack([images.columns["ra"], images.columns["dec"]])
    np.testing.assert_allclose(found, in_names, atol=0.002)
    off_centre = open_data(real_data / "radio_fits" / "rgz").columns  # J124646.7+224554
    np.testing.assert_allclose(
        [*off_centre["ra"], *off_centre["dec"]], [191.695, 22.765], atol=1e-3
    )


def test_an_id_like_a_formula_stays_text_and_finds_its_image(tmp_path):
    for name in ("=1+1.png", "b.png"):
        save_picture(tmp_path / name, noise(8, 8, 3))
    images, table = open_data(tmp_path), tmp_path / "labels.csv"
    write_table(table, [{"id": images.ids, "label": np.array(["sea", "town"])}])
    assert "\n=" not in table.read_text()
    assert read_labels(images, table).labels.tolist() == ["sea", "town"]
    assert read(table).status.tolist() == ["ok", "ok"]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ("nowhere", {}, "'nowhere' is not a file, a folder or the name of a data set"),
        ("", {}, "is not a file"),
        ("empty", {}, "empty holds no FITS, GeoTIFF, PNG or JPEG images"),
        (["set", "gone.png"], {}, "gone.png is not a file or a folder"),
        ("twice.csv", {}, "has a.png more than once"),
        ([], {}, "DATA must be a path"),
        (np.zeros((3, 3, 32)), {}, r"got float64 of shape \(3, 3, 32\)"),
        (np.zeros((2, 3, 32, 32)), {}, "rows, columns, bands"),
        ((np.zeros((2, 8, 8)), [1]), {}, "2 images need as many labels"),
        ("set", {"tile": 0}, "--tile must lie from 8 to 1024"),
        ("set", {"resolution": -1}, "--resolution must be a positive"),
        ("set", {"tiles": 64}, "no option tiles"),
    ],
)
def test_bad_data_gets_one_clear_line(folder, monkeypatch, data, options, message):
    monkeypatch.chdir(folder.parent)
    (folder.parent / "empty").mkdir()
    (folder.parent / "twice.csv").write_text("file,label\na.png,sea\na.png,town\n")
    with pytest.raises(InputError, match=message):
        open_data(data, **options)
