"""Ordinary files that could be read wrongly with no sign of it."""

import numpy as np
import pytest

from rgkeras import api
from rgkeras.data.labels.names import one_spelling, table_labels
from rgkeras.data.open import open_data, open_labelled
from rgkeras.data.preparation import RGB
from rgkeras.errors import InputError


@pytest.fixture
def cases(real_data):
    return real_data.parent / "cases"


def test_alpha_beyond_the_fourth_band_marks_what_is_missing(cases):
    tiles = open_data(cases / "alpha-beyond-four-bands/ortho.tif", tile=64)
    assert tiles.read(tiles.preparation()).status.tolist() == ["blank", "blank", "ok", "ok"]


def test_metadata_that_are_not_utf8_spoil_only_their_own_file(cases):
    images = open_data(cases / "latin1-metadata")
    status = dict(zip(images.ids, images.read(RGB).status, strict=True))
    assert status == {"band.tif": "ok", "crs.tif": "unreadable", "good.tif": "ok", "tag.tif": "ok"}


def test_pages_are_not_taken_for_one_band(cases):
    with pytest.raises(InputError, match="13 pages"):
        open_data(cases / "multi-page-tiff/bands_first").preparation()


def test_an_array_with_its_bands_first_is_refused():
    with pytest.raises(InputError, match="rows, columns, bands"):
        open_data(np.zeros((4, 13, 32, 32)))


def test_a_picture_is_turned_as_its_exif_says(cases):
    tagged, upright = open_data(cases / "exif-orientation").read(RGB).pixels.astype(int)
    assert np.abs(tagged - upright).mean() < 3


@pytest.mark.parametrize("named", [{"id": "image"}, {}])
def test_file_names_do_not_give_way_to_task_numbers(cases, named):
    case, named = cases / "label-studio-export", {"label": "choice", **named}
    images = open_labelled(case / "images", case / "export.csv", None, {"columns": named})
    assert images.labels.tolist() == ["forest", "water"] * 6


def test_task_numbers_are_not_matched_to_files_when_other_files_are_named(galaxies, tmp_path):
    (tmp_path / "a.csv").write_text("id,file,label\n1,x.png,A\n2,y.png,B\n")
    with pytest.raises(InputError, match=r"No id in .* it has x\.png"):
        open_labelled(galaxies / "train", tmp_path / "a.csv", None, {})


def test_numbers_as_pandas_writes_them_are_the_same_classes():
    labels = np.array(["1", "1", "1.0", "-1", "-1.0", "1.5", "10"])
    classes = one_spelling(table_labels(labels, "a.csv"))
    assert classes.tolist() == ["1", "1", "1", "", "", "1.5", "10"]
    assert open_data((np.zeros((3, 8, 8)), ["a", -1, "b"])).classes == ("a", "b")


def test_how_an_image_was_picked_is_not_its_class(galaxies, tmp_path):
    (tmp_path / "a.csv").write_text("id,picked\n00.png,chosen\n01.png,random\n")
    with pytest.raises(InputError, match="no label column"):
        open_labelled(galaxies / "train", tmp_path / "a.csv", None, {})


def test_where_sees_the_labels_of_the_table(galaxies, tmp_path):
    (tmp_path / "a.csv").write_text("id,label\n00.png,ring\n01.png,ring\n")
    images = open_labelled(galaxies / "train", tmp_path / "a.csv", None, {"where": "label != ''"})
    assert images.labels.tolist() == ["ring", "ring"]


def test_a_test_set_may_spell_its_classes_another_way(galaxies, radio_featuriser, tmp_path):
    test = open_data(galaxies / "test")
    lower = test.read(test.preparation()).pixels, np.strings.lower(test.labels)
    metrics = api.train(
        galaxies / "train", tmp_path / "run", start_from=radio_featuriser, test=lower
    )
    assert metrics["test"]["accuracy"] > 0.5
