"""Objects of astropy and pandas give the answers of their files, and get them back."""

import numpy as np
import pandas as pd
import pytest
from astropy import units as u
from astropy.coordinates import FK4, SkyCoord
from astropy.io import fits
from astropy.nddata import CCDData, Cutout2D
from astropy.table import QTable, Table
from astropy.wcs import WCS
from PIL import Image

from rgkeras import api
from rgkeras.data.open import open_data
from rgkeras.inference.model import load_model
from tests import radio_sky, small_survey
from tfds_builders.simulated_galaxies.simulation import simulate

MODEL = load_model("mirabest")
PIXELS = np.stack([simulate(3, number).pixels[..., 0] for number in range(3)])


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    return small_survey.save(tmp_path_factory.mktemp("survey"))


@pytest.mark.parametrize(
    "held",
    [np.array, list, tuple, lambda x: [*map(Image.fromarray, x)], lambda x: [*x[..., None]]],
)
def test_arrays_and_pictures(held, tmp_path, assert_same):
    for number, pixels in enumerate(PIXELS):
        Image.fromarray(pixels).save(tmp_path / f"{number}.png")
    assert_same(api.predict(MODEL, held(PIXELS)), api.predict(MODEL, tmp_path), but=["id"])


def test_one_image_and_images_of_different_sizes(assert_same):
    expected = api.predict(MODEL, PIXELS)
    assert_same(api.predict(MODEL, PIXELS[0]), {name: each[:1] for name, each in expected.items()})
    padded = [PIXELS[0], np.pad(PIXELS[1], 5), np.pad(PIXELS[2], 9)]
    assert_same(
        api.predict(MODEL, padded, pixel_scale=1.8), api.predict(MODEL, PIXELS, pixel_scale=1.8)
    )


def test_an_option_may_be_a_quantity(assert_same):
    image = radio_sky.sky()
    found = api.predict(MODEL, image * u.Jy, pixel_scale=0.03 * u.arcmin, beam=5.4 * u.arcsec)
    assert_same(found, api.predict(MODEL, image, pixel_scale=1.8, beam=5.4))
    with pytest.raises(ValueError, match="`beam` must be one value that converts to arcsec"):
        api.predict(MODEL, image, beam=5 * u.m)


def test_what_is_masked_is_missing():
    image = radio_sky.sky()
    masked = np.ma.array(image, mask=np.indices(image.shape)[0] > 150)
    found = open_data([masked, masked.filled(np.nan), image], pixel_scale=1.8).read(
        MODEL.preparation
    )
    assert (found.pixels[0] == found.pixels[1]).all() and (found.pixels[0] != found.pixels[2]).any()


@pytest.mark.parametrize(
    "held",
    [
        lambda hdus: hdus,
        lambda hdus: hdus[0],
        lambda hdus: [fits.ImageHDU(hdus[0].data, hdus[0].header)],
        lambda hdus: fits.CompImageHDU(
            hdus[0].data, hdus[0].header, compression_type="GZIP_1", quantize_level=0
        ),
        lambda hdus: CCDData.read(hdus.filename(), unit="Jy"),
    ],
)
def test_a_cutout(held, tmp_path, assert_same):
    radio_sky.save(path := tmp_path / "a.fits", radio_sky.sky())
    with fits.open(path) as hdus:
        found = api.predict(MODEL, held(hdus), keep_columns=True)
    assert_same(found, api.predict(MODEL, path, keep_columns=True), but=["id"])


def test_a_cutout_of_astropys(tmp_path, assert_same):
    image = radio_sky.sky()
    cutout = Cutout2D(image, (149.5, 149.5), 200, wcs=WCS(radio_sky.header()))
    radio_sky.save(path := tmp_path / "a.fits", image[50:250, 50:250])
    assert_same(api.predict(MODEL, cutout, beam=5.4), api.predict(MODEL, path), but=["id"])


def test_a_mosaic_is_searched_and_cut_from(survey, assert_same):
    rows, field = survey
    with fits.open(field) as hdus:
        assert_same(api.predict(MODEL, hdus, mosaic=True), api.predict(MODEL, field, mosaic=True))
        assert_same(api.predict(MODEL, rows, image=hdus[0]), api.predict(MODEL, rows, image=field))
        assert api.sources(hdus)["source"].tolist() == api.sources(field)["source"].tolist()
        # What was found in one is not taken for another of its name.
        hdus[0].data[:, :200] = radio_sky.sky([], side=400)[:, :200]
        assert api.sources(hdus)["source"].tolist() != api.sources(field)["source"].tolist()


@pytest.mark.parametrize(
    ("held", "kind"),
    [
        (pd.read_csv, pd.DataFrame),
        (Table.read, Table),
        (QTable.read, QTable),
        (lambda path: fits.table_to_hdu(Table.read(path)), Table),
        (lambda path: Table.read(path).as_array(), Table),
        (lambda path: pd.read_csv(path).to_dict("list"), dict),
    ],
)
@pytest.mark.parametrize("asked", [{}, {"per_source": True}, {"where": "Fpeak < 25"}])
def test_a_catalogue(held, kind, asked, survey, assert_same):
    rows, field = survey
    found = api.predict(MODEL, held(rows), image=field, **asked)
    assert isinstance(found, kind)
    assert_same(found, api.predict(MODEL, rows, image=field, **asked))


def test_a_data_frame_keeps_its_index_and_types_and_is_not_changed(survey):
    frame = pd.read_csv(survey[0]).set_axis([50, 40, 30, 20, 10])
    frame["seen"] = pd.to_datetime(["2020-01-01", None, "2020-01-03", "2020-01-04", "2020-01-05"])
    frame["team"] = pd.Categorical([*"abab", None])
    frame["votes"] = pd.array([1, None, 3, 4, 5], "Int64")
    before = frame.copy()
    found = api.predict(MODEL, frame, image=survey[1], where="Fpeak > 10")
    theirs = found.drop(columns="status").rename(columns={"input_status": "status"})[frame.columns]
    pd.testing.assert_frame_equal(theirs, before.drop(index=20))
    pd.testing.assert_frame_equal(frame, before)
    assert found.attrs["units"]["source_size"] == "arcsec"
    assert api.sources(frame.set_index("FIRST"), components=True).loc["far", "source"] == "far"


def test_a_table_keeps_its_units_and_coordinates(survey):
    table = QTable.read(survey[0])
    expected = api.sources(table, components=True)
    table["Maj"], table["Fint"] = table["Maj"] / 60 * u.arcmin, table["Fint"] * u.mJy
    table["where"] = SkyCoord(table["RAJ2000"], table["DEJ2000"], unit="deg").galactic
    table.remove_columns(["RAJ2000", "DEJ2000"])
    table.meta["survey"] = "mine"
    found = api.sources(table, components=True)
    assert found["where"].frame.name == "galactic" and found.meta["survey"] == "mine"
    assert (found["Maj"].unit, found["source_flux"].unit) == (u.arcmin, u.mJy)
    for name in ("source_ra", "source_size"):
        assert u.allclose(found[name], expected[name], equal_nan=True)


def test_positions_in_any_frame(survey, tmp_path, assert_same):
    table = Table.read(survey[0])["RAJ2000", "DEJ2000"]
    table.write(tmp_path / "a.csv")
    expected = api.predict(MODEL, tmp_path / "a.csv", image=survey[1])
    old = SkyCoord(*table.itercols(), unit="deg").transform_to(FK4())
    found = api.predict(MODEL, old, image=survey[1])
    assert_same(found, expected, but=table.colnames)
    assert (found["coord"] == old).all()
    declared = Table({"ra": old.ra, "dec": old.dec}, meta={"RADESYS": "FK4", "EQUINOX": 1950})
    assert api.sources(declared)["source_ra"] == pytest.approx(table["RAJ2000"], abs=1e-5)
    assert len(api.predict(MODEL, old[0], image=survey[1])) == 1
