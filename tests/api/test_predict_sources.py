import os
import shutil

import numpy as np
import pytest
from astropy.table import Table

from rgkeras import api
from rgkeras.data.image_set import SOURCE_COLUMNS
from rgkeras.inference import result_rows, scan
from rgkeras.inference.model import load_model
from rgkeras.tables.files import read_table
from tests import small_survey

ANSWER = ["id", "label", "confidence", "p_FRI", "p_FRII", "novelty", "status"]


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    return small_survey.save(tmp_path_factory.mktemp("survey"))


def test_a_catalogue_keeps_its_rows_and_a_source_is_run_once(survey, monkeypatch):
    catalogue, field = survey
    run, scan_chunk = [], scan.scan_chunk
    monkeypatch.setattr(scan, "scan_chunk", lambda *job: (run.extend(job[-1]), scan_chunk(*job))[1])
    monkeypatch.setattr(scan, "CHUNK", 1)  # So the two lobes are in different chunks of each kind.
    monkeypatch.setattr(result_rows, "_CHUNK", 2)
    rows, given = api.predict("mirabest", catalogue, image=field), read_table(catalogue)
    assert len(run) == 3
    assert list(rows) == [*ANSWER, *SOURCE_COLUMNS, *list(given)[:-1], "input_status"]
    assert rows["id"].tolist() == given["FIRST"].tolist()
    assert rows["Fint"].tolist() == given["Fint"].tolist()
    assert rows["source"].tolist() == ["lobe NE", "point", "far", "", "lobe NE"]
    assert rows["status"].tolist() == ["ok", "unresolved", "off_map", "blank", "ok"]
    assert rows["components"].tolist() == [2, 1, 1, 0, 2]
    assert rows["label"].tolist() == ["FRII", "", "", "", "FRII"]
    assert rows["p_FRI"][0] == rows["p_FRI"][4] and np.isnan(rows["p_FRI"][3])


def test_where_lists_some_rows_with_their_whole_sources_answer(survey):
    whole = api.predict("mirabest", survey[0], image=survey[1])
    some = api.predict("mirabest", survey[0], image=survey[1], where="PA > 100")
    assert some["id"].tolist() == ["lobe SW"]
    assert some["p_FRI"] == pytest.approx(whole["p_FRI"][4:], abs=1e-6)


def test_a_row_a_source(survey):
    catalogue, field = survey
    rows = api.predict("mirabest", catalogue, image=field, per_source=True)
    assert list(rows) == [*ANSWER, *SOURCE_COLUMNS]
    assert rows["id"].tolist() == ["lobe NE", "point", "far"]
    kept = api.predict("mirabest", catalogue, image=field, per_source=True, keep_columns=True)
    assert kept["Fpeak"].tolist() == [30, 20, 20]
    found = api.predict("mirabest", field, mosaic=True)
    assert list(found) == list(rows)
    assert found["label"][found["components"] == 2].tolist() == ["FRII"]


def test_counts_are_of_sources_and_the_table_says_how_it_was_made(survey, tmp_path, cli):
    command = ["predict", "mirabest", survey[0], "--image", survey[1]]
    assert "lobe SW\tFRII" in (printed := cli(*command)) and "sidelobe\t(blank)" in printed
    said = cli(*command, "--out", tmp_path / "é.fits")
    assert "Wrote 5 rows, for 3 sources," in said and "Sources labelled: 1 FRII." in said
    table, model = Table.read(tmp_path / "é.fits"), load_model("mirabest")
    assert table.meta["MODEL"].startswith("mirabest/") and table.meta["DIGEST"] == model.digest
    assert table.meta["COMMAND"].startswith("rgkeras predict mirabest ")
    assert all(table[name].meta["ucd"] for name in [*ANSWER, *SOURCE_COLUMNS])
    assert [table[f"source_{each}"].unit for each in ("ra", "size", "flux")] == [
        *("deg", "arcsec", "mJy")
    ]
    assert not table["input_status"].description


@pytest.mark.parametrize(
    ("outputs", "cause"),
    [
        ("--out rows.csv", "one of the inputs"),
        ("--out field.fits", "one of the inputs"),
        ("--out other/../rows.csv", "one of the inputs"),
        ("--gallery linked.html", "one of the inputs"),
        ("--out a.reg --regions ./other/../a.reg", "two outputs"),
        ("--out a.csv --regions a.txt", "end the name in .reg"),
        ("--out a.csv --gallery a.png", "end the name in .html"),
        ("--out a.xlsx", ".tif, .tiff, .gpkg, .shp, .geojson, .reg"),
    ],
)
def test_no_output_replaces_an_input_or_another(survey, tmp_path, monkeypatch, cli, outputs, cause):
    monkeypatch.chdir(shutil.copytree(survey[0].parent, tmp_path / "copy"))
    os.link("rows.csv", "linked.html")
    (tmp_path / "copy/other").mkdir()
    before = {path: path.read_bytes() for path in tmp_path.glob("copy/*.*")}
    command = "predict mirabest rows.csv --image . --overwrite " + outputs
    assert cause in cli(*command.split(), status=1)
    assert {path: path.read_bytes() for path in tmp_path.glob("copy/*.*")} == before


def test_a_cutout_in_a_folder_is_not_replaced(survey, tmp_path, cli):
    shutil.copy(survey[1], tmp_path)
    arguments = [tmp_path, "--out", tmp_path / "field.fits", "--overwrite"]
    assert "one of the inputs" in cli("predict", "mirabest", *arguments, status=1)
