import unicodedata

import numpy as np
import pytest

from rgkeras.data.labels.folders import read_folders
from rgkeras.data.open import open_data
from tests.data.earth_files import land, noise, read, save_picture, save_raster


@pytest.mark.parametrize(
    "labels",
    [
        {"a.png": "", "b.png": ""},
        {"sea/a.png": "sea"},
        {"cutouts/a.png": ""},
        {"sea/a.png": "sea", "town/2020/b.png": "town", "c.png": ""},
        {"Survey/v2/sea/a.png": "sea", "Survey/v2/town/b.png": "town", "Survey/map.png": ""},
        {"train/sea/a.png": "sea", "test/town/b.png": "town", "test/c.png": ""},
        {"sea/a.png": "sea", "town/b.png": "town", "Unlabelled/2020/c.png": ""},
        {"valid/a.png": "valid", "invalid/b.png": "invalid"},
        {f"{name}/a.png": name for name in ["valid", "train", "tiles", "data", "test2", "NA"]},
        {"tiles/a.png": "tiles", "data/b.png": "data"},
        {"train/2020/a.png": "train", "car/2020/b.png": "car"},
        {"train/train/a.png": "train", "train/car/b.png": "car", "test/train/c.png": "train"},
        {"train/a.png": "", "valid/b.png": "", "test/c.png": ""},
        {"labelled/a.png": "", "unlabelled/b.png": ""},
        {"images/sea/a.png": "sea", "images/town/b.png": "town", "more/c.png": "more"},
        {"training_set/sea/a.png": "sea", "test_set/sea/b.png": "sea", "unlabelled data/c.png": ""},
        {"valid_data/a.png": "valid_data", "invalid_data/b.png": "invalid_data"},
        {"train/images/a.png": "", "test/images/b.png": ""},
        {"train/FRI/a.png": "FRI", "train/FRI/b.png": "FRI", "test/fri/c.png": "FRI"},
    ],
)
def test_class_folders_are_labels(labels):
    assert read_folders(list(labels))[0].tolist() == list(labels.values())


@pytest.mark.parametrize(
    "is_test",
    [
        {"set/train/sea/a.png": False, "set/val/sea/b.png": False, "set/Test/sea/c.png": True},
        {"sea/train/a.png": False, "sea/test/b.png": True, "town/train/c.png": False},
        {"sea/a.png": False, "town/b.png": False, "test/sea/c.png": True},
        {"train/a.png": False, "test/b.png": True, "sample/c.png": False},
        {"Train-images/sea/a.png": False, "Test-images/sea/b.png": True},
        {"control/a.png": False, "test/b.png": False},
    ],
)
def test_which_folders_hold_test_images(is_test):
    assert read_folders(list(is_test))[1].tolist() == list(is_test.values())


def test_ids_are_paths_and_stray_files_are_ignored(tmp_path):
    for name in ["sea/b.PNG", unicodedata.normalize("NFD", "forêt/é 1.jpg"), ".cache/c.png"]:
        save_picture(tmp_path / name, noise(8, 8, 3))
    (tmp_path / "__MACOSX").mkdir()
    for name in [".DS_Store", "readme.txt", "sea/._b.PNG", "sea/Thumbs.db", "__MACOSX/b.png"]:
        (tmp_path / name).write_text("stray")
    assert open_data(tmp_path).ids.tolist() == ["forêt/é 1.jpg", "sea/b.PNG"]


def test_linked_folders_are_followed_but_not_in_circles(tmp_path):
    save_picture(tmp_path / "elsewhere" / "a.png", noise(8, 8, 3))
    (tmp_path / "set").mkdir()
    (tmp_path / "set" / "sea").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere" / "up").symlink_to(tmp_path / "set")
    assert open_data(tmp_path / "set").ids.tolist() == ["sea/a.png"]


def test_one_file_a_band_at_mixed_resolutions_is_one_scene(tmp_path):
    values = land(48, 48)
    names = ["B02", "B03", "B04", "B11"]
    inside = tmp_path / "S2A.SAFE" / "GRANULE" / "L2A_T33" / "IMG_DATA"
    halved = values.reshape(4, 24, 2, 24, 2).mean(axis=(2, 4)).astype(np.uint16)
    for name, fine, coarse in zip(names, values, halved, strict=True):
        save_raster(inside / "R20m" / f"T33_20240601_{name}_20m.tif", coarse[None], 20)
        if name != "B11":
            save_raster(inside / "R10m" / f"T33_20240601_{name}_10m.tif", fine[None])
    save_raster(inside / "R20m" / "T33_20240601_SCL_20m.tif", halved[:1], 20)
    stacked = save_raster(tmp_path / "stack.tif", values, names=names)

    images = open_data(tmp_path / "S2A.SAFE", tile=24)
    assert images.ids[1] == "T33_20240601#x24_y0_w24_h24"
    assert (len(images), images.classes, images.preparation().bands) == (4, (), tuple(names))
    preparation = open_data(stacked, tile=24).preparation()
    joined, expected = images.read(preparation).pixels, read(stacked, preparation).pixels
    np.testing.assert_array_equal(joined[..., :3], expected[..., :3])
    assert np.abs(joined[..., 3] - expected[..., 3].astype(float)).mean() < 6


def test_scenes_in_class_folders_keep_their_class(tmp_path):
    for scene in ["sea/one", "town/two"]:
        for name, band in zip(["B2", "B3", "B4"], land(16, 16, 3), strict=True):
            save_raster(tmp_path / scene / f"{name}.TIF", band[None])
    images = open_data(tmp_path)
    assert (images.ids.tolist(), images.classes) == (["sea/one", "town/two"], ("sea", "town"))
    assert images.preparation().colour == (2, 1, 0)


def test_a_folder_a_scene_is_not_a_class_a_scene(tmp_path):
    for scene in ["june", "july"]:
        for name, band in zip(["B2", "B3", "B4"], land(16, 16, 3), strict=True):
            save_raster(tmp_path / scene / f"LC08_{scene}_SR_{name}.TIF", band[None])
    assert open_data(tmp_path).classes == ()


def test_plots_named_like_bands_stay_apart(tmp_path):
    for number in (1, 2):
        save_raster(tmp_path / f"plot_B{number}.tif", land(16, 16, 1), origin=(number * 1e5, 5e6))
    assert open_data(tmp_path).ids.tolist() == ["plot_B1.tif", "plot_B2.tif"]


def test_new_sentinel_products_lose_their_offset(tmp_path):
    lossless = {"driver": "JP2OpenJPEG", "quality": 100, "reversible": True}
    for baseline, offset in [("N0301", 0), ("N0510", 1000)]:
        product = tmp_path / baseline / f"S2B_MSIL1C_20240601T1_{baseline}_R022_T33_2024.SAFE"
        for name, band in zip(["B02", "B03", "B04"], land(32, 32, 3), strict=True):
            path = product / "GRANULE" / "L1C" / "IMG_DATA" / f"T33_{name}.jp2"
            save_raster(path, band[None] + offset, **lossless)
    old, new = read(tmp_path).pixels
    np.testing.assert_array_equal(old, new)
