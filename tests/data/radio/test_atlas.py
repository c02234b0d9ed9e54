"""Which files are mosaics, and what beam each has."""

import gzip

import pytest
from astropy.io import fits
from numpy.testing import assert_allclose, assert_array_equal

from rgkeras.data.open import open_data
from rgkeras.data.preparation import FIRST
from rgkeras.data.radio.atlas import find_mosaics
from rgkeras.data.radio.fits_image import FitsImage
from tests.radio_sky import header, save, sky


def make(folder, names, **settings):
    for name in names.split():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        save(folder / f"{name}.fits", sky(side=8), **settings)
    return sorted(folder / f"{name}.fits" for name in names.split())


@pytest.mark.parametrize(
    ("images", "others"),
    [
        ("t.image t.image.pbcor", "t.pb t.psf t.model t.residual t.mask t.sumwt t.weight"),
        ("t.image.tt0", "t.image.tt1 t.alpha t.alpha.error t.pb.tt0 t.image.tt0.rms.subim"),
        ("t-MFS-image t-MFS-image-pb", "t-MFS-dirty t-MFS-model-pb t-MFS-psf t-beam-0"),
        ("P1-mosaic", "P1-mosaic-rms P1-mosaic.resid P1-mosaic-weights P1-mosaic.pybdsmmask"),
        (
            "image.i.SB1.taylor.0.restored",
            "image.i.SB1.taylor.1.restored noiseMap.image.i.SB1 meanMap.image.i.SB1 weights.i.SB1 "
            "componentMap_image.i.SB1 componentResidual_image.i.SB1",
        ),
        ("field", "field_bkg field_RMS field_background field.pybdsf.rmsd_I field.pybdsf.mean_I"),
        ("images/a", "rms/a"),
        ("low_noise", "low_noise_rms"),
        ("a_rms b_rms", ""),
        ("a_rms a_psf", ""),
        ("arms formsby pbcor", ""),
    ],
)
def test_imagers_by_products_are_left_out(tmp_path, images, others):
    kept, left = make(tmp_path, images), make(tmp_path, others)
    assert find_mosaics(tmp_path) == kept
    assert find_mosaics(left + kept) == kept  # As a shell expands a pattern.
    assert all(find_mosaics(path) == [path] for path in left)


def test_an_image_may_be_named_like_a_by_product(tmp_path):
    kept = make(tmp_path, "alpha_cen", ra=220) + make(tmp_path, "m87", ra=188)
    make(tmp_path, "alpha_cen.pb alpha_cen.alpha", ra=220)
    assert find_mosaics(tmp_path) == kept


def test_linked_folders_are_followed_once(tmp_path):
    make(tmp_path, "elsewhere/a survey/b")
    for name, target in (("link", "elsewhere"), ("same", "elsewhere"), ("circle", "survey")):
        (tmp_path / "survey" / name).symlink_to(tmp_path / target)
    found = find_mosaics(tmp_path / "survey")
    assert found == [tmp_path / "survey/b.fits", tmp_path / "survey/link/a.fits"]


def test_a_source_is_cut_from_the_image_and_not_its_noise_map(real_data):
    folder = real_data.parent / "cases/noise-map-taken-for-mosaic"
    both, one = (
        open_data(folder / "sources.csv", image=folder / image).read(FIRST)
        for image in ("vlass", "vlass/t.image.pbcor.tt0.subim.fits")
    )
    assert_array_equal(both.pixels, one.pixels)
    assert len(open_data(folder / "vlass", mosaic=True)) == 1


@pytest.mark.parametrize("name", ["degrees.fits", "radesys.fits"])
def test_oddly_spelt_mosaics_are_cut(real_data, name):
    folder = real_data.parent / "cases/mosaic-header-spellings"
    assert set(open_data(folder / "sources.csv", image=folder / name).read(FIRST).status) == {"ok"}


def test_casas_table_of_beams(real_data):
    data = (real_data.parent / "cases/casa-beams-table/beam_in_table.fits").read_bytes()
    assert FitsImage(data, "").beam == FitsImage(gzip.compress(data), "").beam == (20, 20)
    assert FitsImage(data[:-4000], "").beam is None


def test_obits_beam_and_one_in_the_primary_header(tmp_path):
    save(tmp_path / "a.fits", sky(side=8), beam=None, CLEANBMJ=0.002, CLEANBMN=0.001)
    extension = fits.ImageHDU(sky(side=8), header(beam=None))
    primary = fits.PrimaryHDU(header=fits.Header({"BMAJ": 0.002, "BMIN": 0.001}))
    fits.HDUList([primary, extension]).writeto(tmp_path / "b.fits")
    for name in ("a.fits", "b.fits"):
        assert_allclose(FitsImage(tmp_path / name, name).beam, (7.2, 3.6))
