import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.table import Table
from numpy.testing import assert_allclose, assert_array_equal

from rgkeras.data.radio.catalogues.reading import read_catalogue, whole_sources
from rgkeras.data.radio.source_sets import open_catalogue
from rgkeras.errors import InputError
from rgkeras.tables.files import write_table


@pytest.fixture
def read(tmp_path):
    def from_text(text, **options):
        (tmp_path / "sources.csv").write_text(text)
        return read_catalogue(tmp_path / "sources.csv", **options)

    return from_text


@pytest.mark.parametrize(
    "text",
    [
        "RA,Dec,Maj\n187.6875,-0.5125,30\n",
        "ra_deg;DEC_DEG;size (arcmin)\n187,6875;-0,5125;0,5\n",
        "RAJ2000\tDEJ2000\tLAS\n12 30 45,0\t-00 30 45\t30\n",
        "ra,dec,size_arcmin\n12:30:45,-0:30:45.0,0.5\n",
        "Right Ascension,Declination,Maj\n12h30m45s,−00°30′45″,30\n",
        "ra,dec,maj\n187d41m15s,-00d30m45s,30\n",
        "RA [h],Dec [deg],Maj [mas]\n12.5125,-0.5125,30000\n",
    ],
)
def test_positions_and_sizes_in_any_notation(read, text):
    found = read(text)
    assert_allclose([found.ra[0], found.dec[0], found.size[0]], [187.6875, -0.5125, 30])


def test_unusual_columns_are_named_by_option(read):
    text = "key,x,y\n1.10,1,2\n1.1,3,4\n"
    with pytest.raises(InputError, match="--columns ra=NAME,dec=NAME"):
        read(text)
    found = read(text, columns={"ra": "X", "dec": "y", "id": "key"})
    assert (found.ids.tolist(), found.dec.tolist()) == (["1.10", "1.1"], [2, 4])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ra,dec\n10,200\n", "200°, beyond 90°"),
        ("ra,dec\n10,1\nten,2\n", "'ten' in row 2"),
        ("ra,dec\n10:00:00,1\n10:75:00,2\n", "'10:75:00'"),
        ("ra,dec,size (kpc)\n1,2,3\n", "'kpc', which is not an angle"),
        ("ra,dec\n", "no rows"),
    ],
)
def test_wrong_values_are_named(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_repeated_names_give_way_to_positions(read):
    ids = read("name,ra,dec\na,1,-2\na,3,4\nb,1,-2\n").ids
    assert ids.tolist() == ["1.00000-2.00000", "3.00000+4.00000", "1.00000-2.00000_2"]


def test_components_share_their_sources_centre_and_size(read):
    rows = ["359.99,0,10,1,A", "0.01,0,10,1,A", "0,0.01,10,1,B", "9,0,10,1,A"]
    rows += ["5,0,10,,A", "5,0.01,10,,A"]
    text = "ra,dec,Maj,group,Mosaic_ID\n" + "\n".join(rows)
    assert_allclose([read(text).ra[0], read(text).size[0]], [359.99, 10])
    found = whole_sources(read(text))
    assert found.groups[0] == found.groups[1]
    assert len(set(found.groups)) == 5
    assert_allclose(np.sin(np.radians(found.ra[:2])), 0, atol=1e-12)
    assert_allclose(found.size, [82, 82, 10, 10, 10, 10])
    assert found.table["ra"][0] == 359.99
    assert "share group" in found.notes[1]
    assert read(text, columns={"group": ""}).groups is None


@pytest.mark.parametrize(
    ("pattern", "rows", "columns", "first"),
    [
        ("catalog_first*", 7394, 19, (206.29090833, 49.69103333, np.hypot(1.56, 5.4))),
        ("Mingo*", 5805, 12, (161.0675996, 52.6770274, 102.845758)),
        ("RACS*", 15, 38, (2.668987, -9.773481, 18.42)),
        ("VAST*", 23, 38, (1.594336, -0.073538, 12.69)),
        ("vizier*", 1591, 14, (0.3251, -7.77415, np.nan)),
        ("DR1*", 28, 16, (52.88665, -28.52605, 98.7)),
    ],
)
def test_real_catalogues(real_data, pattern, rows, columns, first):
    (path,) = (real_data / "radio_fits/catalogues").glob(pattern)
    found = read_catalogue(path, columns={"group": ""})
    assert (len(set(found.ids)), len(found.table)) == (rows, columns)
    assert_allclose([found.ra[0], found.dec[0], found.size[0]], first, rtol=1e-6)


def test_real_sexagesimal_positions_are_astropys(real_data):
    path = real_data / "radio_fits/catalogues/catalog_first_VLA_17.csv"
    found = read_catalogue(path, columns={"ra": "RAJ2000", "dec": "DEJ2000"})
    expected = SkyCoord(*(found.table[n][:200] for n in ("RAJ2000", "DEJ2000")), unit="hour,deg")
    assert_allclose([found.ra[:200], found.dec[:200]], [expected.ra.deg, expected.dec.deg])


@pytest.mark.parametrize("suffix", [".fits", ".vot", ".csv"])
def test_a_catalogue_is_written_back_unchanged(real_data, tmp_path, suffix):
    path = real_data / "radio_fits/lotss/catalog_shimwell_reduced.srl.fits"
    images = open_catalogue(path, image=path.parent, rows_are="sources")[:300]
    write_table(tmp_path / f"out{suffix}", (chunk.own_columns for chunk in images.chunks(128)))
    original, written = Table.read(path)[:300], Table.read(tmp_path / f"out{suffix}")
    assert written.colnames == original.colnames
    for name in original.colnames:
        assert_array_equal(written[name].tolist(), original[name].tolist())
        assert suffix == ".csv" or written[name].unit == original[name].unit
