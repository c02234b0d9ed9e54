import gzip
import io

import numpy as np
import pytest
from astropy.io import fits
from numpy.testing import assert_allclose, assert_array_equal

from rgkeras.data.preparation import FIRST
from rgkeras.data.radio.cutouts import fits_preparation, read_fits
from rgkeras.data.radio.fits_image import FitsImage
from rgkeras.errors import InputError
from tests.radio_sky import header, plainly_prepared, sky


def as_bytes(*hdus):
    stream = io.BytesIO()
    fits.HDUList(list(hdus)).writeto(stream)
    return stream.getvalue()


def scaled(image):
    stored = np.where(np.isnan(image), -32768, np.round((image - 0.01) / 2e-6)).astype(np.int16)
    hdu = fits.ImageHDU(stored, header())
    hdu.header.update(BSCALE=2e-6, BZERO=0.01, BLANK=-32768)
    return hdu


def claiming(*axes):
    cards = {"SIMPLE": True, "BITPIX": -32, "NAXIS": len(axes)}
    cards |= {f"NAXIS{axis}": length for axis, length in enumerate(axes, 1)}
    return fits.Header(cards).tostring().encode() + bytes(2880)


TABLE = fits.BinTableHDU(np.zeros(500, [("a", "f8")]))
LAYOUTS = {
    "plain": lambda image: [fits.PrimaryHDU(image, header())],
    "double": lambda image: [fits.PrimaryHDU(image.astype(float), header())],
    "four axes": lambda image: [fits.PrimaryHDU(image[None, None], header())],
    "after a table": lambda image: [fits.PrimaryHDU(), TABLE, fits.ImageHDU(image, header())],
    "scaled": lambda image: [fits.PrimaryHDU(), scaled(image)],
    "tiles": lambda image: [fits.PrimaryHDU(), fits.CompImageHDU(image[None], header())],
}


@pytest.mark.parametrize("side", [300, 1500])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_pixels_are_astropys_in_any_layout(tmp_path, layout, side):
    image = np.tile(sky(), (side // 300,) * 2)
    image[:9] = np.nan
    content = as_bytes(*LAYOUTS[layout](image))
    (path := tmp_path / "A.FIT").write_bytes(content)
    expected = fits.open(io.BytesIO(content))[-1].data.squeeze()
    for file in (path, content, io.BytesIO(gzip.compress(content, 0))):
        window = slice(side - 295, side + 50), slice(7, 200)
        assert_allclose(FitsImage(file, "a")[window], expected[window], atol=1e-8)
    assert read_fits(path, "a", FIRST)[1] == "ok"


def test_the_scale_is_read_from_any_kind_of_matrix():
    image, step = sky(scale=1.2), 1.2 / 3600
    cos, sin = np.cos(0.5), np.sin(0.5)
    turned = {"1_1": -cos, "1_2": sin, "2_1": sin, "2_2": cos}
    headers = [
        header(scale=1.2),
        header(scale=1.2 * 3600, CUNIT1="arcsec", CUNIT2="arcsec"),
        header(scale=3600, **{f"CD{key}": step * value for key, value in turned.items()}),
        header(scale=3600, **{f"PC{key}": step * value for key, value in turned.items()}),
    ]
    bare = as_bytes(fits.PrimaryHDU(image))
    with pytest.raises(InputError, match=r"a\.fits has no pixel scale.*--pixel-scale"):
        read_fits(bare, "a.fits", FIRST)
    expected = read_fits(bare, "a", FIRST, pixel_scale=1.2)[0]
    for cards in headers:
        pixels = read_fits(as_bytes(fits.PrimaryHDU(image, cards)), "a", FIRST)[0]
        assert_allclose(pixels.astype(int), expected, atol=1)


def test_cards_that_break_the_standard_do_no_harm():
    content = as_bytes(fits.PrimaryHDU(sky(), header(OBJECT="x" * 30)))
    broken = content.replace(b"OBJECT  = '" + b"x" * 30 + b"'", b"ob\xe9ject = \t" + b"x" * 31)
    assert broken != content
    assert_array_equal(read_fits(broken, "a", FIRST)[0][..., 0], plainly_prepared(sky()))
    assert FitsImage(broken, "a").wcs.has_celestial


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (claiming(10**9, 10**9), "1,000,000,000 pixels; the limit"),
        (claiming(50_000, 50_000), "the file ends before"),
        (gzip.compress(claiming(50_000, 50_000)), "over the 2 GiB"),
        (claiming(100, 100, 64, 1), "100 × 100 × 64 pixels: a cube"),
        (b"\x89HDF\r\n\x1a\n" + bytes(99), "an HDF file"),
        (b"<html>Not found</html>", "not a FITS file"),
        (b"SIMPLE  = T".ljust(5760), "header has no end"),
        (as_bytes(fits.PrimaryHDU(), TABLE), "holds no image"),
        (gzip.compress(as_bytes(fits.PrimaryHDU(sky(), header())), 0)[:9000], "cannot be read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_refused_with_their_cause(content, cause):
    with pytest.raises(InputError, match=f"^bad.fits.*{cause}"):
        read_fits(content, "bad.fits", FIRST)


def test_raw_files_give_the_published_mirabest_pixels(real_data, mirabest_training):
    paths = sorted((real_data / "mirabest_fits").glob("*.fits"))
    assert len(paths) == 20
    assert fits_preparation((path, path.name) for path in paths) == FIRST
    for path in paths:
        pixels, status = read_fits(path, path.name, FIRST)
        assert status == "ok"
        assert_array_equal(pixels[..., 0], mirabest_training[path.stem])


@pytest.mark.parametrize(
    ("pattern", "beam", "status"),
    [
        ("first/*", 5.4, "ok"),
        ("rgz/*", 5.4, "ok"),
        ("lotss/P218*", 6.0, "ok"),
        ("askap/image*", 12.35, "beam_mismatch"),
        ("askap/caesar*", 9.40, "beam_mismatch"),
        ("ami/*", 54.24, "beam_mismatch"),
        ("other/NVSS*", 45.0, "beam_mismatch"),
        ("other/LOFAR*", 32.47, "beam_mismatch"),
    ],
)
def test_real_surveys(real_data, pattern, beam, status):
    paths = list((real_data / "radio_fits").glob(pattern))
    assert {read_fits(path, "a", FIRST, pixel_scale=2)[1] for path in paths} == {status}
    for path in paths:
        own = fits_preparation([(path, "a")], pixel_scale=2)
        assert own.beam == pytest.approx(beam, abs=0.01)
        assert read_fits(path, "a", own, pixel_scale=2)[1] == "ok"
