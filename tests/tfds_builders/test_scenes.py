import hashlib
import io
import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from rgkeras.data.named.packs import open_tfds
from rgkeras.data.preparation import RGB
from rgkeras.errors import InputError
from tests.tfds_builders.published import publish, write_tree, write_uc_merced

HASHED = "split by a hash of the file names"


def write_lists(folder, prefix, *splits):
    paths = [folder / f"{prefix}-{split}.txt" for split in ("train", "val", "test")]
    for path, names in zip(paths, splits, strict=True):
        path.write_text("".join(f"{name}\n" for name in names))
    return paths


def test_a_partial_tree_is_named_and_cut_by_the_hash_of_its_stems(manual):
    tree = write_uc_merced(manual, each=10)
    (tree / "readme.txt").touch()
    (tree / "beach" / "._beach00.tif").touch()
    test = open_tfds("ucmerced_landuse:test", manual)
    assert test.notes == ("partial: 20 of the 2,100 official images", HASHED)
    stems = [f"beach{n:02}" for n in range(10)]
    stems.sort(key=lambda stem: hashlib.sha256(stem.encode()).hexdigest())
    assert set(test.ids[test.labels == "beach"]) == {f"beach/{stem}.tif" for stem in stems[8:]}
    assert len(open_tfds("ucmerced_landuse:validation", manual)) == 4
    rest = open_tfds("ucmerced_landuse", manual)
    assert Counter(rest.labels.tolist()) == {"beach": 8, "river": 8}
    assert not set(rest.ids) & set(test.ids)


@pytest.mark.parametrize("suffix", [".tif", ".jpg"])
def test_pixels_are_the_files_own(manual, suffix):
    tree = write_uc_merced(manual, suffix=suffix)
    images = open_tfds("ucmerced_landuse", manual)
    assert images.preparation() == RGB
    assert ("re-encoded" in images.title) == (suffix == ".jpg")
    for name, pixels in zip(images.ids, images.read(replace(RGB, size=8)).pixels, strict=True):
        assert np.array_equal(
            pixels, Image.open(io.BytesIO((tree / name).read_bytes())).resize((8, 8))
        )


def test_the_archive_and_standard_lists_are_downloaded(site, tmp_path, monkeypatch):
    from tfds_builders.nwpu_resisc45.nwpu_resisc45_dataset_builder import Builder

    names = [f"ship_{n:03}.jpg" for n in range(1, 6)]
    monkeypatch.setattr(Builder, "official_names", lambda _, label: names * (label == "ship"))
    write_tree(tmp_path / "NWPU-RESISC45" / "ship", names)
    shutil.make_archive(site.folder / "NWPU-RESISC45", "zip", tmp_path, "NWPU-RESISC45")
    lists = write_lists(site.folder, "resisc45", names[1:4], names[4:], names[:1])
    publish("nwpu_resisc45", site.folder / "NWPU-RESISC45.zip", lists)
    test = open_tfds("nwpu_resisc45:test")
    assert (test.ids.tolist(), test.notes) == (["ship/ship_001.jpg"], ("standard split",))
    assert len(open_tfds("nwpu_resisc45")) == 4


def test_a_change_to_the_source_is_never_missed(manual, tmp_path):
    tree = write_uc_merced(manual)
    first = open_tfds("ucmerced_landuse", manual)
    before = first.read(RGB).pixels
    write_uc_merced(manual, each=10)
    grown = open_tfds("ucmerced_landuse")  # The folder is remembered.
    assert (len(first), len(grown)) == (8, 16)
    assert "partial: 20 " in grown.title
    assert grown.reader.fingerprint() != first.reader.fingerprint()
    assert np.array_equal(first.read(RGB).pixels, before)  # What is open stays as it was.

    Image.new("RGB", (9, 9), "white").save(tree / grown.ids[0])
    assert open_tfds("ucmerced_landuse", manual)[:1].read(RGB).pixels.min() == 255

    names = [path.name for path in tree.glob("*/*")]
    lists = write_lists(manual, "uc_merced", names[:1], names[1:2], names[2:])
    publish("ucmerced_landuse", split_lists=lists)
    assert len(open_tfds("ucmerced_landuse:test", manual)) == 18

    write_uc_merced(tmp_path / "other", each=15)
    assert len(open_tfds("ucmerced_landuse", tmp_path / "other")) == 24
    shutil.rmtree(tmp_path / "other")
    assert len(open_tfds("ucmerced_landuse")) == 24


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("UCMerced_LandUse/Images/beach/beach00.tif", b"II*\0", "beach00.tif is not a readable"),
        ("UCMerced_LandUse/Images/beach/beach00.jpg", b"", "name the same scene"),
        ("UCMerced_LandUse/Images/map.png", b"", "map.png is not in a class folder"),
        ("UCMerced_LandUse.zip", b"PK", "cut short or is not the published archive"),
        ("uc_merced-train.txt", b"beach00.tif", "is not the standard list"),
    ],
)
def test_a_bad_file_is_named(manual, name, content, message):
    write_uc_merced(manual)
    (manual / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        open_tfds("ucmerced_landuse", manual)


def test_too_few_images(manual):
    write_uc_merced(manual, each=2)
    with pytest.raises(InputError, match="too few images"):
        open_tfds("ucmerced_landuse", manual)


def test_a_missing_manual_file_says_what_to_put_where(manual):
    with pytest.raises(InputError, match=r"Put NWPU-RESISC45\.zip or the folder NWPU-RESISC45"):
        open_tfds("nwpu_resisc45", manual)
    with pytest.raises(InputError, match="absent is not a folder"):
        open_tfds("nwpu_resisc45", manual / "absent")


def test_real_scenes(real_data):
    test = open_tfds("ucmerced_landuse:test", real_data)
    assert list(Counter(test.labels.tolist()).values()) == [20] * 21
    assert len(open_tfds("ucmerced_landuse", real_data)) == 1680
    assert "partial" not in test.title


def test_real_standard_lists(real_data):
    test = open_tfds("nwpu_resisc45:test", real_data)
    listed = set((real_data / "resisc45-test.txt").read_text().split())
    present = {path.name for path in (real_data / "NWPU-RESISC45").glob("*/*")}
    assert {name.partition("/")[2] for name in test.ids} == listed & present
    assert test.notes[-1] == "standard split"
