"""Positions in other frames, and headers' spellings, against astropy."""

import warnings

import numpy as np
import pytest
from astropy import units
from astropy.coordinates import FK4, FK5, BarycentricMeanEcliptic, Galactic, SkyCoord
from astropy.io import fits
from astropy.table import Table
from astropy.wcs import WCS
from numpy.testing import assert_allclose

from rgkeras.data.open import open_data
from rgkeras.data.preparation import FIRST
from rgkeras.data.radio.catalogues.reading import read_catalogue
from rgkeras.data.radio.cutouts import sky_columns
from rgkeras.data.radio.fits_image import FitsImage
from rgkeras.errors import InputError
from tests.radio_sky import header, sky

PLACE = SkyCoord(150, 30, unit="deg")


def in_frame(frame):
    moved = PLACE.transform_to(frame).spherical
    return moved.lon.deg, moved.lat.deg


def assert_at_place(ra, dec):
    assert SkyCoord(ra, dec, unit="deg").separation(PLACE).arcsec.max() < 0.05


@pytest.mark.parametrize(
    ("frame", "cards"),
    [
        (Galactic(), {"CTYPE1": "GLON-SIN", "CTYPE2": "GLAT-SIN"}),
        (Galactic(), {"CTYPE1": "GLON-TAN", "CTYPE2": "GLAT-TAN", "RADESYS": "ICRS"}),
        (BarycentricMeanEcliptic(), {"CTYPE1": "ELON-SIN", "CTYPE2": "ELAT-SIN"}),
        (FK4(), {"EPOCH": 1950.0}),
        (FK4(), {"RADESYS": "FK4"}),
        (FK4(), {"EQUINOX": "B1950"}),
        (FK5(equinox="J1975"), {"RADECSYS": "FK5", "EQUINOX": 1975.0}),
        (FK5(), {"RADESYS": "J2000"}),
        (FK5(), {"RADESYS": "fk5", "EQUINOX": "J2000", "CUNIT1": "DEGREE", "CUNIT2": "Degrees"}),
    ],
)
def test_an_image_lies_where_its_frame_puts_it(tmp_path, frame, cards):
    path, (ra, dec) = tmp_path / "image.fits", in_frame(frame)
    fits.writeto(path, sky(), header(ra=ra, dec=dec, **cards))
    assert_at_place(**sky_columns([path]))
    (tmp_path / "hosts.csv").write_text("ra,dec\n150,30\n")
    assert open_data(tmp_path / "hosts.csv", image=path).read(FIRST).status.tolist() == ["ok"]
    assert_allclose(FitsImage(path, "").to_pixels(np.array([150]), np.array([30])), 149.5, 0, 0.03)
    found = open_data(path, mosaic=True).columns
    assert SkyCoord(found["ra"], found["dec"], unit="deg").separation(PLACE).arcsec.max() < 25


@pytest.mark.parametrize(
    "cards",
    [
        {"CUNIT1": "Degrees", "CUNIT2": "Degrees"},
        {"CUNIT1": "DEG", "CUNIT2": "DEG", "CTYPE3": "FREQ", "CUNIT3": "HZ", "CRVAL3": 1e9},
        {"CTYPE1": "RA---NCP", "CTYPE2": "DEC--NCP", "CROTA2": 20.0},
        {"CTYPE1": "DEC--TAN", "CTYPE2": "RA---TAN", "CRVAL1": 30.0, "CRVAL2": 150.0},
        {"PC01_01": 0.6, "PC01_02": 0.8, "PC02_01": -0.8, "PC02_02": 0.6},
        {"CDELT1": 1, "CDELT2": 1, "CD001001": -0.0005, "CD002002": 0.0005},
        {"PROJP1": 0.0, "PROJP2": 0.5},
        {"CTYPE3": "VELO-LSR", "CUNIT3": "m/s", "CRVAL3": 1.0, "CTYPE4": "STOKES"},
    ],
)
def test_a_header_means_what_astropy_takes_it_to(tmp_path, cards):
    fits.writeto(tmp_path / "a.fits", sky()[None, None], header(**cards))
    with warnings.catch_warnings(action="ignore"):
        expected = WCS(fits.getheader(tmp_path / "a.fits")).sub(2).pixel_to_world([9, 290], [20, 5])
    image = FitsImage(tmp_path / "a.fits", "a")
    assert_allclose(image.to_icrs([20, 5], [9, 290]), [expected.ra.deg, expected.dec.deg], 1e-9)
    assert_allclose(image.to_pixels(expected.ra.deg, expected.dec.deg), [[20, 5], [9, 290]], 1e-6)
    assert image.central_steps() is not None


def test_a_fault_in_another_axis_does_not_matter(tmp_path):
    cards = header(CUNIT1="Degrees", CUNIT2="Degrees", CTYPE3="FELO-HEL", CUNIT3="M/S")
    fits.writeto(tmp_path / "a.fits", sky()[None], cards)
    assert_at_place(*FitsImage(tmp_path / "a.fits", "a").to_icrs([149.5], [149.5]))


def test_a_frame_that_cannot_be_converted_is_refused(tmp_path):
    fits.writeto(tmp_path / "a.fits", sky(), header(CTYPE1="HPLN-TAN", CTYPE2="HPLT-TAN"))
    (tmp_path / "hosts.csv").write_text("ra,dec\n150,30\n")
    with pytest.raises(InputError, match="regrid it to ICRS"):
        open_data(tmp_path / "hosts.csv", image=tmp_path / "a.fits").read(FIRST)


@pytest.mark.parametrize(
    ("frame", "head"),
    [
        (Galactic(), "GLON,GLAT"),
        (Galactic(), "l,b"),
        (Galactic(), "lon,lat,local_rms"),
        (BarycentricMeanEcliptic(), "_Elon,_Elat"),
        (FK4(), "RAB1950,DEB1950"),
        (FK4(), "RA (1950),Dec (1950)"),
        (FK4(), "# Source list for a.fits\n# Equinox : 1950.0 \n\n# RA, DEC"),
        (FK5(), "# Equinox : 1950.0\nRAJ2000,DEJ2000"),
        (FK5(), "RA,Dec,GLON,GLAT"),
    ],
)
def test_a_text_table_declares_its_frame(tmp_path, frame, head):
    (tmp_path / "a.csv").write_text("{}\n{},{}\n".format(head, *in_frame(frame)))
    found = read_catalogue(tmp_path / "a.csv")
    assert_at_place(found.ra, found.dec)
    assert ("converted" in found.notes[-1]) == (frame.name != "fk5")


def test_fits_and_votable_files_declare_theirs(tmp_path):
    ra, dec = in_frame(FK4())
    table = Table({"RA": [ra], "DEC": [dec]}, meta={"EQUINOX": 1950.0})
    for name, form in (("a.fits", "fits"), ("a.ecsv", "ascii.ecsv"), ("a.xml", "votable")):
        table.write(tmp_path / name, format=form)
    systems = '<COOSYS ID="g" system="galactic"/><COOSYS ID="b" system="eq_FK4" equinox="B1950"/>'
    text = (tmp_path / "a.xml").read_text().replace("<TABLE>", f"{systems}<TABLE>")
    (tmp_path / "a.xml").write_text(text.replace("<FIELD ", '<FIELD ref="b" '))
    for name in ("a.fits", "a.ecsv", "a.xml"):
        found = read_catalogue(tmp_path / name)
        assert_at_place(found.ra, found.dec)


def test_angles_turn_with_the_frame(tmp_path):
    text = "GLON,GLAT,flux,Maj,Min,PA\n{},{},1,20,10,30\n,,1,20,10,30\n"
    (tmp_path / "a.csv").write_text(text.format(*in_frame(Galactic())))
    along = PLACE.galactic.directional_offset_by(30 * units.deg, 1 * units.arcsec)
    angles = read_catalogue(tmp_path / "a.csv").components.angle
    assert_allclose(angles, [PLACE.position_angle(along).deg % 180, np.nan], atol=1e-3)


def test_columns_of_two_frames_are_refused(tmp_path):
    (tmp_path / "a.csv").write_text("RAJ2000,GLAT\n1,2\n")
    with pytest.raises(InputError, match="different frames"):
        read_catalogue(tmp_path / "a.csv")
