"""A fault of the machine stops a command, and is never recorded as an image's status."""

import errno
import gzip
import shutil
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from astropy.io import fits

from rgkeras import api
from rgkeras.data.file_reader import prepare_file
from rgkeras.data.open import open_data
from rgkeras.data.preparation import FIRST
from rgkeras.data.radio import fits_image
from rgkeras.errors import MachineError
from rgkeras.inference import scan
from rgkeras.tables.files import read_table
from tests.radio_sky import header, save, sky


def test_a_folder_that_is_briefly_away_stops_predict_which_then_resumes(
    galaxies, tmp_path, monkeypatch, cli
):
    data, out = shutil.copytree(galaxies / "train", tmp_path / "data"), tmp_path / "out.csv"
    monkeypatch.setattr(scan, "CHUNK", 10)
    read_rows = scan.read_rows

    def read_while_away(reader, rows, preparation):
        if rows[0] == 40:
            (data / "FRII").rename(tmp_path / "away")
        return read_rows(reader, rows, preparation)

    with monkeypatch.context() as patch:
        patch.setattr(scan, "read_rows", read_while_away)
        assert "just now" in cli("predict", "mirabest", data, "--out", out, status=1)
    (tmp_path / "away").rename(data / "FRII")
    cli("predict", "mirabest", data, "--out", out)
    assert read_table(out)["status"].tolist() == api.predict("mirabest", data)["status"].tolist()


@pytest.mark.parametrize("has_begun", [False, True])
def test_a_mosaic_that_goes_away_is_not_off_the_map(tmp_path, has_begun):
    for number in (1, 2):
        save(tmp_path / f"{number}.fits", sky(), ra=number)
    (tmp_path / "sources.csv").write_text("ra,dec\n1,30\n2,30\n")
    images = open_data(tmp_path / "sources.csv", image=tmp_path)
    if has_begun:
        assert images[:1].read(FIRST).status == ["ok"]
    (tmp_path / "2.fits").unlink()
    with pytest.raises(MachineError, match=r"2\.fits"):
        images.read(FIRST)


def test_a_file_that_was_never_there_is_merely_unreadable(tmp_path):
    save(tmp_path / "a.fits", sky())
    (tmp_path / "link.fits").symlink_to("nowhere/c.fits")
    (tmp_path / "files.csv").write_text("file\na.fits\nnowhere/b.png\nlink.fits\n")
    status = open_data(tmp_path / "files.csv").read(FIRST).status
    assert status.tolist() == ["ok", "unreadable", "unreadable"]


@pytest.mark.parametrize("number", [errno.EIO, errno.ESTALE, errno.EMFILE])
def test_a_failing_disk_is_not_a_bad_picture(galaxies, monkeypatch, number):
    images, opener = open_data(galaxies / "train"), Path.open

    def failing(path, *mode):
        if path.name == "02.png":
            raise OSError(number, "Failed")
        return opener(path, *mode)

    monkeypatch.setattr(Path, "open", failing)
    with pytest.raises(MachineError, match=r"02\.png"):
        images.read(FIRST)


@pytest.mark.parametrize("fault", ["full", "unusable"])
def test_a_cache_with_no_room_is_not_a_bad_fits_file(tmp_path, monkeypatch, fault):
    save(path := tmp_path / "a.fits", sky())
    path.with_suffix(".fits.gz").write_bytes(gzip.compress(path.read_bytes()))
    monkeypatch.setattr(fits_image, "_STRIP", 2**16)
    if fault == "unusable":
        monkeypatch.setenv("RGKERAS_CACHE_DIR", str(path / "cache"))
    elif not (full := Path("/dev/full")).exists():
        pytest.skip("no /dev/full")
    else:
        monkeypatch.setattr("tempfile.TemporaryFile", lambda dir: full.open("wb"))
    with pytest.raises(MachineError, match=r"No space left|RGKERAS_CACHE_DIR"):
        open_data(tmp_path, mosaic=False).read(FIRST)


def test_reading_on_threads_leaves_warnings_as_they_were(tmp_path):
    fits.CompImageHDU(sky(side=60), header(60, CRPIX1=9000)).writeto(path := tmp_path / "a.fz")
    prepare_file(path, "a.fz", FIRST)  # Imports add filters.
    filters, interval = list(warnings.filters), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as threads:
            list(threads.map(lambda _: prepare_file(path, "a.fz", FIRST), range(40)))
    finally:
        sys.setswitchinterval(interval)
    assert warnings.filters == filters
