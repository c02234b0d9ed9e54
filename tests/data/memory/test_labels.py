import numpy as np
import pandas as pd
import pytest
from astropy.table import MaskedColumn, Table

from rgkeras.data.open import open_data, open_labelled
from tests import small_survey
from tests.data.earth_files import noise, save_picture

PIXELS = noise(4, 8, 8, 3)
IDS = {"id": [3, 0, 1], "label": [10, 10, 2]}


@pytest.mark.parametrize(
    ("labels", "kind"),
    [
        ([10, 2, -1, 10], "int"),
        ([10, 2, None, 10], "int"),
        (np.array([10, 2, np.nan, 10]), "float"),
        (["10", "2", "", "10"], "text"),
        (np.array(["10", "2", -1, "10"], object), "text"),
        (pd.Series([10, 2, None, 10], [7, 3, 9, 1], "Int64"), "int"),
        (pd.Series(["10", "2", None, "10"], dtype="category"), "text"),
        (MaskedColumn([10, 2, 5, 10], mask=[0, 0, 1, 0]), "int"),
        (pd.Series([10, 10, 2], ["3", "0", "1"]), "int"),
        (dict(zip(*IDS.values(), strict=True)), "int"),
        (IDS, "int"),
        (pd.DataFrame(IDS), "int"),
        (pd.DataFrame(IDS).set_index("id"), "int"),
        ([Table(IDS)[:2], Table(IDS)[2:]], "int"),
    ],
)
def test_every_form_gives_the_same_labels_and_keeps_its_type(labels, kind):
    images = open_labelled(PIXELS, labels, None, {})
    assert images.labels.tolist() == ["10", "2", "", "10"]
    assert (images.classes, images.label_type) == (("2", "10"), kind)


def test_labels_follow_a_list_of_files_in_the_order_given(tmp_path):
    paths = [save_picture(tmp_path / f"{name}.png", PIXELS[0]) for name in "cab"]
    for data in (paths, pd.Series(map(str, paths)), pd.DataFrame({"file": paths})):
        images = open_data((data, ["C", "A", "B"]))
        assert [name[-5].upper() for name in images.ids] == images.labels.tolist()


def test_labels_follow_a_catalogues_rows(tmp_path):
    rows, field = small_survey.save(tmp_path)
    images = open_data((pd.read_csv(rows), [None, "dot", None, "noise", "double"]), image=field)
    assert dict(zip(images.ids, images.labels, strict=True)) == {
        "lobe NE": "double",
        "point": "dot",
        "far": "",
    }


@pytest.mark.parametrize("labels", [[1, 2], np.eye(4), 2.5, [], object(), [IDS, 3]])
def test_other_labels_get_one_line(labels):
    with pytest.raises(ValueError, match=r"4 images need as many labels|must be tables"):
        open_labelled(PIXELS, labels, None, {})
