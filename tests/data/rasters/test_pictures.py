import io
import struct
import zlib
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from rgkeras.data.open import open_data
from rgkeras.data.preparation import FIRST, RGB
from rgkeras.data.rasters.pictures import prepare_picture
from rgkeras.errors import InputError
from tests.data.earth_files import noise, read, save_picture

SMALL = replace(RGB, size=32)


@pytest.mark.parametrize("shape", [(300, 300), (150, 150), (151, 149), (40, 200), (7, 8)])
def test_a_radio_picture_keeps_its_scale_and_its_centre(shape):
    picture = noise(*shape)
    padded = np.pad(picture, 150)
    row, column = (150 + side // 2 for side in shape)
    expected = padded[row - 75 : row + 75, column - 75 : column + 75]
    np.testing.assert_array_equal(prepare_picture(picture, FIRST)[..., 0], expected)


def test_shrinking_does_not_alias():
    stripes = np.tile(np.array([0, 0, 255], np.uint8), (192, 64))
    assert np.abs(prepare_picture(stripes, SMALL)[:, 2:-2] - 85.0).max() <= 2


def test_a_picture_that_fits_is_not_copied():
    picture = noise(32, 32, 3)
    assert prepare_picture(picture, SMALL) is picture


@pytest.mark.parametrize("suffix", [".png", ".TIF"])
@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "LA", "P", "1"])
def test_every_mode_gives_what_pillow_shows(tmp_path, mode, suffix):
    path = save_picture(tmp_path / f"a{suffix}", noise(32, 32, 3), mode)
    expected = np.asarray(Image.open(io.BytesIO((path).read_bytes())).convert("RGB"))
    np.testing.assert_array_equal(read(path, SMALL).pixels[0], expected)


@pytest.mark.parametrize("suffix", [".jpg", ".tif"])
def test_cmyk_becomes_rgb(tmp_path, suffix):
    path = save_picture(tmp_path / f"a{suffix}", noise(32, 32, 3), "CMYK")
    expected = np.asarray(Image.open(io.BytesIO((path).read_bytes())).convert("RGB"))
    np.testing.assert_allclose(read(path, SMALL).pixels[0], expected, atol=1)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("preparation", [SMALL, FIRST])
def test_sixteen_bits_give_the_same_as_eight(tmp_path, suffix, preparation):
    grey = noise(32, 32)
    path = save_picture(tmp_path / f"a{suffix}", grey.astype(np.uint16) * 257)
    expected = prepare_picture(grey, preparation)
    np.testing.assert_array_equal(read(path, preparation).pixels[0], expected)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize(("clear_rows", "status"), [(1, "ok"), (16, "edge"), (32, "blank")])
def test_transparent_pixels_are_missing(tmp_path, suffix, clear_rows, status):
    picture = noise(32, 32, 4)
    picture[:clear_rows, :, 3] = 0
    prepared = read(save_picture(tmp_path / f"a{suffix}", picture), SMALL)
    assert prepared.status[0] == status
    assert not prepared.pixels[0, :clear_rows].any()


def test_a_large_jpeg_decodes_to_nearly_the_same_pixels_as_in_full(tmp_path):
    photo = np.asarray(Image.fromarray(noise(40, 40, 3)).resize((640, 480)))
    path = save_picture(tmp_path / "a.jpg", photo, quality=95, subsampling=0)
    in_full = prepare_picture(np.asarray(Image.open(io.BytesIO((path).read_bytes()))), SMALL)
    assert np.abs(read(path, SMALL).pixels[0] - in_full.astype(float)).mean() < 3


def test_grey_pictures_of_the_sky_are_radio_and_mixed_ones_are_colour(tmp_path):
    for number in range(4):
        save_picture(tmp_path / f"{number}.png", np.pad(noise(10, 10, seed=number), 15))
    assert open_data(tmp_path).preparation() == FIRST
    save_picture(tmp_path / "colour.jpg", noise(50, 30, 3))
    assert open_data(tmp_path).preparation() == replace(RGB, size=40)


@pytest.mark.parametrize("side", [12_000, 2_000_000])
def test_a_header_that_claims_an_enormous_picture_is_refused(tmp_path, side):
    path = save_picture(tmp_path / "a.png", noise(8, 8, 3))
    data = bytearray(path.read_bytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    path.write_bytes(data)
    with pytest.raises(InputError, match=r"a\.png: it claims to be an image of over 400 MB"):
        read(path, SMALL)
