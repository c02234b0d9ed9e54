import io
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from rgkeras.data.file_reader import prepare_file
from rgkeras.data.open import open_data
from rgkeras.data.preparation import FIRST, RGB
from rgkeras.errors import InputError
from tests.data.earth_files import land, noise, read, save_picture, save_raster

SMALL = replace(RGB, size=16)


@pytest.mark.parametrize(
    "name",
    [
        "mirabest_fits/100_016.732+000.523_0.1538_0026.95.fits",
        "geo_samples/eurosat_ms/Highway/Highway_1.tif",
        "UCMerced_LandUse/Images/beach/beach00.jpg",
        "ucmerced_tiffs/beach/beach00.tif",
    ],
)
def test_a_path_bytes_and_a_stream_give_what_the_folder_gives(real_data, name):
    path = real_data / name
    images = open_data(path.parent)
    preparation = images.preparation().resized(48)
    expected = images[images.ids == path.name].read(preparation)
    for file in (path, str(path), path.read_bytes(), io.BytesIO(path.read_bytes())):
        pixels, status = prepare_file(file, "upload", preparation)
        np.testing.assert_array_equal(pixels, expected.pixels[0])
        assert status == expected.status[0] == "ok"


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
def test_damage_anywhere_in_a_file_gives_pixels_or_one_line(tmp_path, suffix, capfd):
    whole = save_picture(tmp_path / f"a{suffix}", noise(16, 16, 3)).read_bytes()
    random, refusals = np.random.default_rng(0), []
    for trial in range(150):
        damaged = np.frombuffer(whole, np.uint8)[
            : random.integers(700) if trial % 2 else None
        ].copy()
        damaged[random.integers(200, size=3).clip(max=len(damaged) - 1)[: len(damaged)]] ^= 0x55
        try:
            assert prepare_file(damaged.tobytes(), "upload", SMALL)[0].shape == SMALL.shape
        except InputError as error:
            refusals.append(str(error))
    assert len(refusals) > 75
    assert all(line.startswith("upload: ") and "\n" not in line for line in refusals)
    assert capfd.readouterr().err == ""


def test_a_few_unreadable_files_do_not_stop_the_rest(tmp_path):
    for number in range(60):
        save_picture(tmp_path / f"{number:02}.png", noise(16, 16, 3, seed=number))
    (tmp_path / "10.png").write_bytes((tmp_path / "10.png").read_bytes()[:100])
    (tmp_path / "20.tif").write_bytes(b"II*\0 and no more")
    (tmp_path / "30.fits").write_text("<html>Not found</html>")
    (tmp_path / "40.jpg").symlink_to(tmp_path / "gone")
    images = open_data(tmp_path)
    prepared = images.read(images.preparation())
    bad = ["10.png", "20.tif", "30.fits", "40.jpg"]
    assert images.ids[prepared.status == "unreadable"].tolist() == bad
    assert [line.split()[0].rstrip(":") for line in prepared.problems] == bad
    assert (prepared.status == "ok").sum() == 59
    assert open_data(tmp_path)[10:11].read(SMALL).status.tolist() == ["unreadable"]


def test_nothing_readable_is_a_refusal(tmp_path):
    for name in ("a.png", "b.png"):
        (tmp_path / name).touch()
    for preparation in (None, SMALL):
        with pytest.raises(
            InputError, match=r"Nothing in .* can be used\. a\.png: it is not an im"
        ):
            read(tmp_path, preparation)


@pytest.mark.parametrize("name", ["a.h5", "a.tif", "folder/a.he5"])
def test_hdf_is_refused_by_name(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(b"\x89HDF\r\n\x1a\n" + bytes(100))
    with pytest.raises(InputError, match="it is HDF"):
        read(tmp_path / name.split("/")[0])


def test_an_earth_model_refuses_fits(real_data):
    with pytest.raises(InputError, match="not trained on radio images"):
        read(real_data / "mirabest_fits", RGB)


def test_raw_radio_pixels_are_prepared_alike_as_fits_tiff_or_array(real_data, tmp_path):
    from astropy.io import fits

    path = real_data / "mirabest_fits" / "100_016.732+000.523_0.1538_0026.95.fits"
    values = fits.getdata(path).astype(np.float32)
    for data in (values[None], save_picture(tmp_path / "a.tif", values)):
        np.testing.assert_array_equal(read(data).pixels, read(path, FIRST).pixels)


def test_the_fingerprint_follows_the_files_and_the_options(tmp_path):
    def fingerprint(**options):
        return open_data(tmp_path, **options).reader.fingerprint()

    save_raster(tmp_path / "a #1?.tif", land(32, 32))
    seen = [fingerprint(), fingerprint(), fingerprint(tile=8), fingerprint(bands=[1])]
    save_raster(tmp_path / "a #1?.tif", land(32, 32, 5))
    assert len({*seen, fingerprint()}) == 4
    assert read(tmp_path).status.tolist() == ["ok"]


def test_pictures_need_no_heavy_library(tmp_path):
    save_picture(tmp_path / "a.png", noise(16, 16, 3))
    program = (
        "import sys; from rgkeras.data.open import open_data; "
        "images = open_data(sys.argv[1]); images.read(images.preparation()); "
        "print({'tensorflow', 'rasterio', 'astropy', 'scipy', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, tmp_path]) == b"set()\n"
