import shlex

import numpy as np
import pytest
from astropy.io import fits, votable
from astropy.io.votable.ucd import parse_ucd
from astropy.table import Column, Table

from rgkeras import __version__, provenance
from rgkeras.tables.about import MEANINGS, About
from rgkeras.tables.columns import unit_of, with_unit
from rgkeras.tables.files import read_table, write_table

FORMATS = pytest.mark.parametrize("suffix", [".fits", ".ecsv", ".vot"])


def read_back(path):
    """The table as astropy reads it, and what it says of how it was made."""
    if path.suffix != ".vot":
        return (table := Table.read(path)), table.meta
    first = votable.parse_single_table(path)
    return first.to_table(use_names_over_ids=True), {i.name: i.value for i in first.infos}


@pytest.mark.parametrize("name", [*MEANINGS, "p_FRI"])
def test_every_ucd_is_in_the_ivoa_list(name):
    assert parse_ucd(About([name]).meaning(name, np.zeros(1)).ucd, check_controlled_vocabulary=True)


@FORMATS
def test_our_columns_are_described_and_the_making_is_recorded(tmp_path, suffix):
    ours = {
        "source_ra": np.array([1.5]),
        "source_size": with_unit(np.array([30.0]), "arcmin"),  # Left over from the input.
        "source_flux": with_unit(np.array([2.0]), "mJy"),
        "p_FRI": np.array([0.5]),
    }
    arguments = ["predict", *(f"it's {n}.fits" for n in range(40)), "--where", "Maj > 15"]
    secrets = ["--token", "a", "--token=b", "--scheduler", "tls://me:secret@node:8786"]
    with provenance.running([*arguments, *secrets]):
        about = About(ours, "mirabest/2", "ab" * 32)
        write_table(path := tmp_path / f"a{suffix}", [ours | {"ra": np.array([3.0])}], about)
    table, made = read_back(path)
    assert [table[name].unit for name in ours][:3] == ["deg", "arcsec", "mJy"]
    assert table["source_ra"].meta["ucd"] == "pos.eq.ra"
    assert table["p_FRI"].description == "Probability of class FRI"
    assert table["ra"].unit is None and not table["ra"].description
    assert (made["MODEL"], made["DIGEST"]) == ("mirabest/2", "ab" * 32)
    assert made["CREATOR"] == f"rgkeras {__version__}"
    assert shlex.split(made["COMMAND"]) == ["rgkeras", *arguments, "--scheduler", "tls://node:8786"]
    if suffix == ".fits":
        assert fits.getheader(path, 1)["TUCD1"] == "pos.eq.ra"


def test_a_call_from_python_records_no_command(tmp_path):
    write_table(tmp_path / "a.ecsv", [{"id": np.arange(2)}])
    assert list(Table.read(tmp_path / "a.ecsv").meta) == ["CREATOR"]


@FORMATS
@pytest.mark.parametrize("given", [".fits", ".vot"])
def test_the_users_columns_keep_what_they_came_with(tmp_path, given, suffix):
    if given == ".fits":
        cards = {"TCOMM1": "Major axis", "TUCD1": "phys.angSize", "TCOMM2": "Its name"}
        theirs = Table({"size": Column([1.0, 2.0], unit="arcmin"), "n": ["a", "b"]}, meta=cards)
    else:
        size = Column(
            [1.0, 2], unit="arcmin", description="Major axis", meta={"ucd": "phys.angSize"}
        )
        theirs = Table({"size": size, "n": Column(["a", "b"], description="Its name")})
    theirs.write(tmp_path / f"in{given}", format={".vot": "votable"}.get(given))
    read = read_table(tmp_path / f"in{given}")
    assert unit_of(read["n"]) == ""
    write_table(tmp_path / f"out{suffix}", [{name: read[name][[1]] for name in read}])
    table, _ = read_back(tmp_path / f"out{suffix}")
    assert (table["size"].unit, table["size"].meta["ucd"]) == ("arcmin", "phys.angSize")
    assert [each.description for each in table.itercols()] == ["Major axis", "Its name"]


@FORMATS
def test_text_beyond_ascii_breaks_no_format(tmp_path, suffix):
    classes = ["Forêt", "Foret", "Mère", "森", "海", "x" * 80]
    ours = {"label": np.array(["Forêt"])} | {f"p_{name}": np.ones(1) for name in classes}
    theirs = {"débit": with_unit(np.ones(1), "µJy/€")}
    with provenance.running(["predict", "données/\udcff\x07.csv"]):
        write_table(path := tmp_path / f"é{suffix}", [ours | theirs], About(ours, "modèle"))
    assert read_table(path)["label"].tolist() == ["Forêt"]
    if suffix == ".fits":
        with fits.open(path) as file:
            file.verify("exception")
            names, header = file[1].columns.names, file[1].header
        assert names[1:6] == ["p_Foret_2", "p_Foret", "p_Mere", "p_5", "p_6"]
        assert header["MODEL"].encode().decode("unicode_escape") == "modèle"
    else:
        assert list(read_table(path)) == [*ours, *theirs]
