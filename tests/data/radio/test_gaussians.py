"""Source finders' and surveys' tables as components."""

import shutil
from dataclasses import asdict

import numpy as np
import pytest
from astropy.table import Table
from numpy.testing import assert_allclose, assert_array_equal

from rgkeras.data.radio.catalogues.reading import read_catalogue
from rgkeras.errors import InputError
from rgkeras.tables.files import read_table, write_table
from tests.radio_sky import save, sky

LOTSS = "radio_fits/lotss/catalog_shimwell_reduced.srl.fits"
FIRST = "radio_fits/catalogues/catalog_first_VLA_17.csv"


@pytest.fixture
def read(tmp_path):
    def from_text(text, **options):
        (tmp_path / "rows.csv").write_text(text.replace(" / ", "\n"))
        return read_catalogue(tmp_path / "rows.csv", **options)

    return from_text


def without(path, folder, dropped):
    """A CSV file of the table, so with no units, and without the columns that start so."""
    table = {n: values for n, values in read_table(path).items() if not n.startswith(dropped)}
    write_table(folder / "less.csv", [table])
    return folder / "less.csv"


# One Gaussian of 12″ × 5″ at 30°, and 20 mJy, as each table would have it in its beam.
@pytest.mark.parametrize(
    ("maker", "text", "unit", "beam"),
    [
        ("FIRST", "Fpeak,Fint,Rms,Maj,Min,PA / 6.02,20,0.1,12,5,30", "mJy", 5.4),
        (
            "FIRST",
            "FPEAK,FINT,RMS,MAJOR,MINOR,POSANG,FITTED_MAJOR,FITTED_MINOR,FITTED_POSANG"
            " / 6.87,20,0.1,12,5,30,13.416,7.81,30",
            "mJy",
            6,
        ),
        (
            "PyBDSF",
            "Gaus_id,Isl_id,Total_flux,Peak_flux,Maj,Min,PA,Isl_rms"
            " / 0,0,0.02,0.00687,0.0037268,0.0021695,30,0.0001",
            "Jy",
            6,
        ),
        (
            "Aegean",
            "island,source,local_rms,peak_flux,int_flux,a,b,pa,psf_a,psf_b,psf_pa"
            " / 0,0,0.0001,0.00687,0.02,13.416,7.81,30,6,6,0",
            "Jy",
            6,
        ),
        (
            "LoTSS",
            "Peak_flux,Total_flux,Maj,Min,PA,Isl_rms,Mosaic_ID / 6.87,20,13.416,7.81,30,0.1,P1",
            "mJy",
            6,
        ),
        (
            "VLASS",
            "Total_flux,Peak_flux,Maj,Min,PA,Isl_rms,Subtile,BMAJ,BMIN,BPA"
            " / 20,2.5,12.369,5.831,30,0.1,J1,3,3,0",
            "mJy",
            3,
        ),
        (
            "RACS",
            "Tile_ID,Total_flux_Gaussian,Total_flux_Source,Peak_flux,Maj,Min,PA,Noise"
            " / T,20,50,17.68,27.731,25.495,30,0.1",
            "mJy",
            25,
        ),
        (
            "RACS",
            "total_flux,peak_flux,maj_axis,dc_maj_axis,dc_min_axis,dc_pa,noise,psf_maj,psf_min"
            " / 20,11.45,15.62,12,5,30,0.1,10,10",
            "mJy",
            10,
        ),
        (
            "rgkeras",
            "join_certainty,flux (mJy),peak,noise,major,minor,angle,beam / 1,20,6.87,0.1,12,5,30,6",
            "mJy",
            6,
        ),
        (
            "a source finder",
            "flux_mJy,peak (Jy/beam),rms_uJy,major_arcmin,minor_arcmin,pa"
            " / 20,0.00687,100,0.2236,0.13017,-150",
            "mJy",
            6,
        ),
    ],
)
def test_every_convention_gives_the_same_gaussian(read, maker, text, unit, beam):
    found = read("RA,DEC," + text.replace(" / ", " / 10,20,"))
    part, millis = found.components, 1000 if unit == "Jy" else 1
    assert part.flux_unit == unit and f"{maker}'s" in found.notes[0]
    values = part.flux * millis, part.noise * millis, part.major, part.minor, part.angle, part.beam
    assert_allclose(np.ravel(values), [20, 0.1, 12, 5, 30, beam], rtol=2e-3)
    beams = np.hypot(12, beam) * np.hypot(5, beam) / beam**2
    assert_allclose([part.peak[0] * millis, found.size[0]], [20 / beams, np.hypot(12, beam)], 3e-3)


def test_an_upper_limit_is_no_size(read):
    found = read(
        "RAJ2000,DEJ2000,S1.4,l_MajAxis,MajAxis,l_MinAxis,MinAxis,PA"
        " / 10,20,2.8,<,96.2,<,61, / 11,20,28,,60,<,21,30"
    )
    assert_allclose(found.size, [45, 75])
    assert_allclose(found.components.peak, [2.8, 28 * 45 / 75])


def test_an_elliptical_beam_is_taken_out_at_its_angle(read):
    def moments(major, minor, angle):
        way = np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))])
        return minor**2 * np.eye(2) + (major**2 - minor**2) * np.outer(way, way)

    squares, ways = np.linalg.eigh(moments(12, 5, 30) + moments(9, 4, 100))
    seen = f"{squares[1] ** 0.5},{squares[0] ** 0.5},{np.degrees(np.arctan2(*ways[::-1, 1]))}"
    part = read(f"ra,dec,int_flux,a,b,pa,psf_a,psf_b,psf_pa / 1,2,3,{seen},9,4,100").components
    assert_allclose(np.ravel([part.major, part.minor, part.angle, part.beam]), [12, 5, 30, 6])


def test_the_beam_comes_from_the_first_place_that_knows_it(read, tmp_path):
    save(tmp_path / "mosaic.fits", sky(side=30), beam=8)
    text, image = "ra,dec,flux,maj,min / 1,2,3,17,10", tmp_path / "mosaic.fits"
    assert_allclose(read(text, image=image).components.major, 15)
    assert_allclose(read(text, image=image, beam=15).components.major, 8)
    own = read("ra,dec,flux,maj,min,bmaj / 1,2,3,17,10,4", image=image, beam=15)
    assert own.components.beam == 4
    unknown = read(text).components
    assert np.isnan(unknown.beam) and unknown.major == 17


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("name,RA,Dec / a,1,2", "sources"),
        ("name,RA,Dec,Maj / a,1,2,3", "sources"),
        ("RA,Dec,flux / 1,2,3", "sources"),
        ("RA,Dec,flux,Maj / 1,2,bright,3", "sources"),
        ("RA,Dec,flux,a / 1,2,3,4", "sources"),
        ("RA,DEC,Total_flux,Maj,LGZ_Size / 1,2,3,4,50", "sources"),
        ("file,ra_deg,dec_deg,LAS,Fint,Fpeak,Maj / a.fits,1,2,30,3,2,4", "sources"),
        ("RA,Dec,flux,Maj / 1,2,3,4", "components"),
        ("RA,Dec,Isl_id / 1,2,3", "components"),
    ],
)
def test_the_kind_of_table_is_guessed_and_can_be_overruled(read, text, kind):
    found, other = read(text), "sources" if kind == "components" else "components"
    assert (found.components is None) == (kind == "sources")
    assert f"--rows-are {other}" in found.notes[0]
    assert (read(text, rows_are=other).components is None) == (other == "sources")
    with pytest.raises(InputError, match="components or sources"):
        read(text, rows_are="hosts")


def test_a_row_with_no_whole_size_has_its_gaussians(read):
    found = read("RA,DEC,Total_flux,Maj,LGZ_Size,Mosaic_ID / 1,2,3,,50,P / 2,2,3,7,,P")
    assert found.size.tolist() == [50, 7]


def test_our_own_tables_are_read_back(read):
    names = "source,source_ra,source_dec,source_size,source_flux"
    whole = read(f"{names} / A,1,2,30,5 / B,3,4,50,6")
    assert whole.components is None and whole.ids.tolist() == ["A", "B"]
    assert_array_equal([whole.ra, whole.dec, whole.size], [[1, 3], [2, 4], [30, 50]])
    rows = ["A,1,2,30,5,1,2.001,2,4", "A,1,2,30,5,1,1.999,3,4", ",,,,,5,5,1,4"]
    parts = read(" / ".join([f"{names},RA,Dec,flux,Maj", *rows]))
    assert parts.groups.tolist() == [0, 0, 1] and parts.components.dec[0] == 2.001


def test_only_a_true_association_makes_groups(read, real_data):
    folder = real_data.parent / "cases/island-numbers"
    vlass, lotss = read_catalogue(folder / "vlass.csv"), read_catalogue(folder / "lotss.csv")
    assert vlass.components.island.tolist() == [0, 0, 1] and vlass.groups is None
    assert lotss.components is None and lotss.groups is None
    text = "RA,DEC,flux,Maj,Parent_Source,Mosaic_ID / 1,2,3,4,J1,P / 1,2.01,3,4,J1,Q / 1,2,3,4,J2,P"
    assert read(text).groups.tolist() == [0, 0, 1]
    assert read(text, columns={"group": "Mosaic_ID"}).groups.tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("text", "name", "twin"),
    [
        ("pybdsf-real-output/p205.srl.csv", "p205.srl", "p205.srl.fits"),
        ("pybdsf-text-sizes/srl.csv", "field.csv", "srl.fits"),
        ("pybdsf-text-sizes/srl.txt", "field.gaul", "srl.fits"),
    ],
)
def test_pybdsfs_text_gives_what_its_fits_does(real_data, tmp_path, text, name, twin):
    path = real_data.parent / "cases" / text
    found = read_catalogue(shutil.copy(path, tmp_path / name))
    expected = read_catalogue(shutil.copy(path.with_name(twin), tmp_path / f"twin{name[-4:]}.fits"))
    assert_allclose(found.size, Table.read(path.with_name(twin))["Maj"].to("arcsec").value, 1e-6)
    for field, values in asdict(expected.components).items():
        if field != "flux_unit":
            assert_allclose(getattr(found.components, field), values, rtol=1e-6, err_msg=field)


def test_deconvolving_gives_lotss_own_sizes(real_data, tmp_path):
    table = Table.read(real_data / LOTSS)
    found = read_catalogue(without(real_data / LOTSS, tmp_path, "DC_")).components
    single = (table["S_Code"] == "S") & (table["DC_Min"] > 1)
    assert single.sum() > 3000
    assert_allclose(found.major[single], table["DC_Maj"][single], atol=0.2)
    assert_allclose(found.minor[single], table["DC_Min"][single], atol=0.2)


def test_firsts_sizes_are_as_in_its_images(real_data):
    found = read_catalogue(real_data / FIRST)
    part = found.components
    assert_array_equal([part.major, part.sidelobe], [found.table["Maj"], found.table["p(S)"]])
    # The catalogue's fluxes come from the fitted sizes, so they check the convolution.
    resolved = part.minor > 0
    beams = found.size * np.hypot(part.minor, part.beam) / part.beam**2
    assert_allclose(beams[resolved], (part.flux / part.peak)[resolved], rtol=0.02)


def test_a_plain_table_shows_that_it_is_deconvolved_and_in_what_beam(real_data, tmp_path):
    table = read_table(real_data / FIRST)
    names = {"ra": "_RAJ2000", "dec": "_DEJ2000", "flux": "Fint", "peak": "Fpeak"}
    names |= {"major": "Maj", "minor": "Min"}
    write_table(tmp_path / "plain.csv", [{new: table[old] for new, old in names.items()}])
    part = read_catalogue(tmp_path / "plain.csv").components
    assert_array_equal(part.major, table["Maj"])
    assert_allclose(part.beam, 5.4, rtol=0.02)


@pytest.mark.parametrize(
    ("pattern", "first"),
    [("RACS*", (20.308, 0.242, 7.31, 30.1)), ("VAST*", (3013.416, 1.732, 2.4, 86.49))],
)
def test_selavys_tables(real_data, pattern, first):
    (path,) = (real_data / "radio_fits/catalogues").glob(pattern)
    found = read_catalogue(path)
    part, table = found.components, found.table
    assert_allclose([part.flux[0], part.noise[0], part.major[0], part.angle[0]], first, rtol=1e-4)
    areas = table["maj_axis"] * table["min_axis"] * part.peak / part.flux
    assert_allclose(part.beam, np.sqrt(np.median(areas)), rtol=0.06)  # The beams are not round.
    assert len(set(part.island)) == len(set(table["island_id"])) < len(part)
