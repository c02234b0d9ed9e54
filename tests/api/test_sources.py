"""The command `sources`, and the other commands on sources."""

import json
import shutil
from collections import Counter

import numpy as np
import pytest
from astropy.table import Table
from regions import Regions

from rgkeras import api
from rgkeras.data.open import open_data
from rgkeras.errors import InputError
from rgkeras.inference.model import load_model
from rgkeras.labelling.record.decisions import Conflict, Decisions
from rgkeras.labelling.record.log import CLASSES, LABELLING, SKIPPED, Author, Log
from rgkeras.labelling.record.ties import follow_images
from rgkeras.report.next_step import as_typed
from rgkeras.tables.files import read_table, write_table
from tests.radio_field import DOUBLES, make_field
from tests.radio_sky import save, sky

ROWS = {"data": "rows.csv", "image": "field.fits"}
DOUBLE_IDS = {f"{number}b" for number in range(DOUBLES)}


@pytest.fixture
def field(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return make_field(tmp_path)[0]


@pytest.fixture
def all_familiar(monkeypatch):
    """Whether the shipped model knows these plain doubles is not what is tested here."""
    reference = type(load_model("mirabest").reference)
    monkeypatch.setattr(reference, "novelty", lambda _, embedding: np.zeros(len(embedding)))


def fill_in(path):
    table = read_table(path, as_text=True)
    write_table(path, [table | {"label": np.full(len(table["id"]), "FRII")}])


def test_four_real_rows_are_one_double(real_data):
    found = api.sources(real_data.parent / "cases/one-double-four-rows/rows.csv")
    assert (found["source"].tolist(), found["components"].tolist()) == (["J085558.6+491052"], [4])
    assert found["source_flux"] == pytest.approx([82.72 + 90.3 + 126.29 + 148.75])


@pytest.mark.parametrize(("table", "expected"), [("vlass", "AAC"), ("lotss", "ABC")])
def test_island_numbers_join_only_within_a_field(real_data, table, expected):
    path = real_data.parent / f"cases/island-numbers/{table}.csv"
    assert "".join(api.sources(path, components=True)["source"]) == expected


def test_a_real_mosaic_has_the_bright_components_that_pybdsf_found(real_data):
    folder = real_data / "radio_fits/lotss"
    listed = read_table(folder / "catalog_shimwell_reduced.srl.fits")
    found = open_data(folder / "P218+55-mosaic.fits", mosaic=True).members.table
    east = (listed["RA"][:, None] - found["ra"]) * np.cos(np.radians(55))
    gaps = 3600 * np.hypot(east, listed["DEC"][:, None] - found["dec"])
    bright = found["peak"] > 12 * found["noise"]
    assert bright.sum() >= 3
    assert gaps.min(axis=0)[bright].max() < 3


def test_a_blank_cutout_brings_advice(cli, tmp_path):
    save(tmp_path / "a.fits", sky([]))
    assert "give --mosaic" in cli("predict", "mirabest", tmp_path / "a.fits")


def test_the_command_writes_sources_or_components(field, cli):
    printed = cli("sources", "rows.csv", "--out", "s.fits")
    assert "Sources: 15, of which 12" in printed
    assert "no source: 1" in printed
    table = Table.read("s.fits")
    assert (len(table), table["source_flux"].unit, table["source_size"].unit) == (
        15,
        "mJy",
        "arcsec",
    )
    assert "exists already" in cli("sources", "rows.csv", "--out", "s.fits", status=1)

    cli("sources", "rows.csv", "--components", "--out", "c.csv")
    rows = read_table("c.csv")
    assert rows["id"].tolist() == field["FIRST"].tolist()
    assert rows["source"][:5].tolist() == ["0b", "0b", "1b", "", "1b"]
    assert rows["Fint"] == pytest.approx(field["Fint"])


def test_regions_are_written_and_the_input_is_never_replaced(field, cli):
    assert "Wrote 15 sources" in cli("sources", "rows.csv", "--out", "s.reg")
    shapes = Counter(type(each).__name__ for each in Regions.read("s.reg"))
    assert shapes == {"CircleSkyRegion": 15, "EllipseSkyRegion": 27}
    cli("sources", "rows.csv", "--out", "rows.csv", "--overwrite", status=1)
    assert len(read_table("rows.csv")["FIRST"]) == 28


def test_a_mosaics_tables_can_be_given_back_as_catalogues(field):
    found = api.sources("field.fits")
    assert sorted(found["components"]) == [1] * 3 + [2] * DOUBLES
    for components in (False, True):
        api.sources("field.fits", "again.ecsv", components=components, overwrite=True)
        again = open_data("again.ecsv", image="field.fits")
        assert again.ids.tolist() == found["source"].tolist()
        assert again.columns["dec"] == pytest.approx(found["source_dec"], abs=1e-4)


def test_noise_gives_an_empty_table_and_pictures_are_refused(tmp_path, galaxies):
    save(tmp_path / "a.fits", sky([]))
    assert api.sources(tmp_path / "a.fits", tmp_path / "s.fits")["sources"] == 0
    assert "source_ra" in Table.read(tmp_path / "s.fits").colnames
    with pytest.raises(InputError, match="neither a catalogue nor FITS"):
        api.sources(galaxies)


def test_suggestions_are_sources_with_positions_and_can_be_given_back(field):
    first = api.suggest("mirabest", n=5, out="l.csv", **ROWS)
    assert list(read_table("l.csv")) == ["id", "label", "picked", "ra", "dec"]
    fill_in("l.csv")
    rest = api.suggest("mirabest", n=DOUBLES - 2, labels="l.csv", **ROWS)
    assert {*first, *rest} == DOUBLE_IDS | {"p0", "p1", "p2"}


def test_training_counts_sources_and_never_sees_a_test_source(field, radio_featuriser, caplog):
    names = field["FIRST"]
    labels = np.where(np.strings.endswith(names, "a"), np.resize([*"AABB"], len(names)), "")
    is_test = np.isin(names, ["10a", "10b", "11a", "11b"])
    write_table("rows.csv", [field | {"label": labels}])
    write_table("test.csv", [{n: v[is_test] for n, v in (field | {"label": labels}).items()}])
    given = {"test": "test.csv", "pool": "field.fits", "start_from": radio_featuriser}
    with caplog.at_level("INFO", "rgkeras"):
        metrics = api.train(out="run", **given, **ROWS)
    assert (metrics["labels_used"], metrics["test"]["images"]) == (10, 2)
    assert "a pool of 10 sources" in caplog.text


def test_a_diagnosis_and_its_audit_count_sources(field, all_familiar, cli):
    command = "diagnose", "mirabest", "rows.csv", "--image", "field.fits", "--out", "d"
    assert "Of 15 sources, 12 get a label" in cli(*command, "--audit", "6", "--sweep", "Fpeak")
    drawn = read_table("d/audit.csv")
    assert (list(drawn), set(drawn["id"]) <= DOUBLE_IDS) == (["id", "label", "ra", "dec"], True)
    fill_in("d/audit.csv")
    assert "an audit of 6" in cli(*command, "--labels", "d/audit.csv")


def test_an_audit_of_rows_is_scored_with_the_option_that_its_refusal_names(
    field, all_familiar, tmp_path, caplog
):
    api.diagnose("mirabest", out="d", audit=8, rows_are="sources", **ROWS)
    # As version 0.1.0 left it, which found one row usable that no longer is.
    stored = json.loads((path := tmp_path / "d/audit.json").read_text())
    del stored["of"], stored["images_key"], stored["fingerprints"]
    path.write_text(
        json.dumps(stored | {"format": 1, "key": "other", "ids": [*stored["ids"][1:], "p0"]})
    )
    fill_in("d/audit.csv")
    with pytest.raises(InputError, match="give `rows_are='sources'` to score it"):
        api.diagnose("mirabest", out="d", labels="d/audit.csv", **ROWS)
    for _ in range(2):
        result = api.diagnose("mirabest", out="d", labels="d/audit.csv", rows_are="sources", **ROWS)
        assert (result["audited"], result["class_fractions"]["FRII"]["estimate"]) == (7, 1)
    other = {"rows_are": "sources", "where": "Fpeak > 5", "overwrite": True}
    with pytest.raises(InputError, match="other images"):
        api.diagnose("mirabest", out="d", labels="d/audit.csv", **other, **ROWS)


def test_an_index_of_rows_shows_each_source_once_when_it_is_brought_up_to_date(field):
    rows = api.index("mirabest", out="old", rows_are="sources", **ROWS)["total"]
    shutil.copytree("old", "rows")
    for out in ("old", "new"):
        assert api.index("mirabest", out=out, **ROWS)["total"] == 15
    old, new = (
        api.search(out, "3b", 50, plain=True, sheet=f"{out}.html") for out in ("old", "new")
    )
    assert old["id"].tolist() == new["id"].tolist()
    assert api.search("new", "3a", 1)["id"].tolist() == ["3b"]
    assert api.search("rows", "3a", 1, plain=True)["id"].tolist() == ["3a"]
    assert api.index("mirabest", out="old", rows_are="sources", **ROWS)["total"] == rows > 15


def test_a_decision_on_any_row_counts_for_its_source(field, tmp_path):
    decisions, ann = Decisions(log := Log(tmp_path / "decisions.sqlite")), Author("ann", "tab")
    one, two = (decisions.add(ann, CLASSES, name) for name in "AB")
    made = {"0a": one, "1a": two, "1b": SKIPPED, "2a": one, "2b": two, "gone": one}
    for name, value in made.items():
        decisions.decide(ann, LABELLING, value, {name: None}, "random")
    decisions = Decisions(log, follow_images(log, open_data(**ROWS), None))

    def standing():
        return {name: each.value for name, each in decisions.ledger.of(LABELLING).items()}

    assert standing() == {"0b": one, "1b": two} and len(decisions.ledger.of(LABELLING, True)) == 1
    with pytest.raises(Conflict):
        decisions.decide(ann, LABELLING, two, {"0b": None}, "random")
    for name, value, was in (("0b", None, one), ("2b", two, None), ("1b", one, two)):
        decisions.decide(ann, LABELLING, value, {name: was}, "suggested")
    assert standing() == {"1b": one, "2b": two}
    decisions.undo(ann, decisions.ledger.revision, ())
    assert standing() == {"1b": two, "2b": two}


@pytest.mark.parametrize(("mosaic", "typed"), [(True, "--mosaic"), (False, "--no-mosaic")])
def test_the_page_hands_over_the_mosaic_flag(mosaic, typed):
    assert as_typed("a.fits", {"mosaic": mosaic}) == ["a.fits", typed]


def test_a_fits_table_is_the_same_however_many_blocks_it_is_written_in(
    field, monkeypatch, tmp_path
):
    api.sources("rows.csv", "whole.fits", components=True)
    monkeypatch.setattr("rgkeras.tables.astronomical._FITS_ROWS", 5)
    api.sources("rows.csv", "blocks.fits", components=True)
    assert (tmp_path / "blocks.fits").read_bytes() == (tmp_path / "whole.fits").read_bytes()
    assert Table.read("blocks.fits")["id"].tolist() == field["FIRST"].tolist()


@pytest.mark.parametrize(
    "name", ["askap/image.i.SB9602.cont.taylor.0.restored.fits", "lotss/P218+55-mosaic.fits"]
)
def test_the_point_sources_of_a_small_deep_field_stay_apart(real_data, name):
    components = api.sources(real_data / "radio_fits" / name)["components"]
    assert len(components) > 5 and components.max() == 1
