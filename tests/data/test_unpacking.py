import io
import shutil
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from rgkeras.data import unpacking
from rgkeras.data.open import open_data
from rgkeras.data.preparation import FIRST
from rgkeras.errors import InputError
from rgkeras.files import cache_dir
from tests.data.earth_files import noise, read, save_picture


@pytest.fixture
def folder(tmp_path):
    for number, name in enumerate(["forêt/a 1.png", "forêt/b.png", "sea/c.png"]):
        save_picture(tmp_path / "survey" / name, noise(16, 16, 3, seed=number))
    return tmp_path / "survey"


def save_tar(path, name, content=b"", **fields):
    with tarfile.open(path, "w:gz", compresslevel=9) as tar:
        member = tarfile.TarInfo(name).replace(**fields)
        member.size, member.type = len(content), tarfile.SYMTYPE if fields else tarfile.REGTYPE
        tar.addfile(member, io.BytesIO(content))
    return path


def save_zip(path, name, content=b""):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as zipped:
        zipped.writestr(name, content)
    return path


SAVERS = [(save_zip, "a.zip"), (save_tar, "a.tar.gz")]


@pytest.mark.parametrize("form", ["zip", "tar", "gztar", "bztar", "xztar"])
def test_an_archive_gives_what_its_folder_gives(folder, tmp_path, form):
    archive = shutil.make_archive(tmp_path / "packed", form, folder)
    packed, unpacked = open_data(archive), open_data(folder)
    assert packed.ids.tolist() == unpacked.ids.tolist()
    assert packed.labels.tolist() == ["forêt", "forêt", "sea"]
    np.testing.assert_array_equal(read(archive).pixels, read(folder).pixels)


def test_the_folder_that_was_zipped_is_not_a_class(folder, tmp_path):
    archive = shutil.make_archive(tmp_path / "packed", "zip", folder, "forêt")
    assert open_data(archive).classes == ()


def test_a_changed_archive_is_unpacked_again(folder, tmp_path):
    assert len(open_data(shutil.make_archive(tmp_path / "packed", "zip", folder))) == 3
    (folder / "sea" / "c.png").unlink()
    assert len(open_data(shutil.make_archive(tmp_path / "packed", "zip", folder))) == 2


def test_a_spoilt_cache_is_made_again_and_one_copy_is_kept(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("RGKERAS_CACHE_DIR", str(cache := tmp_path / "cache"))
    archive = Path(shutil.make_archive(tmp_path / "packed", "zip", folder))
    whole = read(archive).pixels
    for spoil in (Path.unlink, lambda path: path.write_bytes(b""), lambda _: archive.touch()):
        spoil(next(cache.rglob("c.png")))
        np.testing.assert_array_equal(read(archive).pixels, whole)
    (kept,) = cache.rglob("c.png")
    made = kept.stat()
    open_data(archive)
    assert kept.stat().st_ctime_ns == made.st_ctime_ns


def test_a_link_within_a_tar_is_its_target(folder, tmp_path):
    (folder / "sea" / "d.png").symlink_to("../forêt/b.png")
    pixels = read(shutil.make_archive(tmp_path / "packed", "gztar", folder)).pixels
    np.testing.assert_array_equal(pixels[3], pixels[1])


@pytest.mark.parametrize(("save", "name"), SAVERS)
@pytest.mark.parametrize("member", ["../a.png", "in/../../a.png", "..\\a.png", "{}/a.png"])
def test_a_path_outside_the_archive_is_refused(tmp_path, save, name, member):
    with pytest.raises(InputError, match="names a path outside itself"):
        open_data(save(tmp_path / name, member.format(tmp_path)))
    assert not [*tmp_path.glob("a.png"), *cache_dir().glob("archives/a.png")]


def test_a_link_out_of_the_archive_is_refused(folder, tmp_path):
    archive = save_tar(tmp_path / "a.tgz", "a.png", linkname=str(folder / "sea" / "c.png"))
    with pytest.raises(InputError, match="names a path outside itself"):
        open_data(archive)


@pytest.mark.parametrize(("save", "name"), SAVERS)
def test_an_archive_that_expands_without_bound_is_refused(tmp_path, monkeypatch, save, name):
    monkeypatch.setattr(unpacking, "ALWAYS_ALLOWED_BYTES", 10**6)
    with pytest.raises(InputError, match="expands to over 200 times its size"):
        open_data(save(tmp_path / name, "a.png", bytes(10**7)))
    assert not list(cache_dir().glob("archives/.*"))


@pytest.mark.parametrize("form", ["zip", "gztar"])
def test_a_truncated_archive_is_refused(folder, tmp_path, form):
    archive = tmp_path / shutil.make_archive(tmp_path / "packed", form, folder)
    archive.write_bytes(archive.read_bytes()[:-1200])
    with pytest.raises(InputError, match="cannot be unpacked"):
        open_data(archive)


def test_one_damaged_member_is_one_unreadable_image(folder, tmp_path):
    archive = tmp_path / "a.zip"
    with zipfile.ZipFile(archive, "w") as zipped:
        for path in folder.rglob("*.png"):
            zipped.write(path, path.name)
    sea = (folder / "sea" / "c.png").read_bytes()
    archive.write_bytes(archive.read_bytes().replace(sea, sea[::-1]))
    assert read(archive).status.tolist() == ["ok", "ok", "unreadable"]


def test_first_galaxies_are_cropped_and_never_shrunk(real_data):
    archive = real_data / "first_galaxies" / "outside_mirabest.zip"
    images = open_data(archive)
    assert np.unique(images.labels, return_counts=True)[1].tolist() == [284, 391, 193, 468]
    assert images.preparation() == FIRST
    with zipfile.ZipFile(archive) as zipped:
        whole = np.asarray(Image.open(zipped.open(images.ids[0])))
    np.testing.assert_array_equal(images[:1].read(FIRST).pixels[0, ..., 0], whole[75:225, 75:225])
