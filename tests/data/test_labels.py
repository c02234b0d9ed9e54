from dataclasses import replace

import numpy as np
import pytest

from rgkeras.console import log
from rgkeras.data.labels import apply_labels
from rgkeras.errors import InputError
from rgkeras.tables.files import write_table
from tests.radio_sky import without_pixels

IMAGES = without_pixels(["n/a 1.fits", "n/b.fits", "s/b.fits", "s/007.fits.gz", "=1+1"])


@pytest.fixture
def labels_from(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(log, "handlers", [caplog.handler])

    def read(text, images=IMAGES):
        (tmp_path / "labels.csv").write_text(text)
        return apply_labels(images, tmp_path / "labels.csv").labels.tolist()

    return read


@pytest.mark.parametrize(
    "text",
    [
        "id,label\nn/a 1.fits,FRI\nn/b.fits,FRI\ns/b.fits,\ns/007.fits.gz,FRII\n",
        "Labels;\n\nID;Label\nN\\A 1.FITS;FRI\nn/b.fits; fr-i \ns/007.fits.gz;FRII\n",
        "Class\tnote\tFile name\nFRI\tx, y\ta 1\nFRI\t\t/home/data/n/b.fits\nFRII\t\t7\n",
        "id,file,label\n1,a 1.fits,FRI\n2,n/b.fits,FRI\n3,s/b.fits,n/a\n4,007.fits.gz,FRII\n",
        "name,my verdict\nn/a 1.fits,FRI\nn/b.fits,FRI\ns/007.fits.gz,FRII\nn/b.fits,FRI\n",
    ],
)
def test_the_table_replaces_every_label(labels_from, text):
    labelled = replace(IMAGES, labels=np.full(5, "old"))
    assert labels_from(text, labelled) == ["FRI", "FRI", "", "FRII", ""]


def test_faults_are_reported_by_name(labels_from, caplog):
    text = "id,label\nn/a 1.fits,A\na 1,B\nlost.fits,A\nb.fits,A\n7,Rare\nnw/x/b.fits,A\n"
    assert labels_from(text) == ["", "", "", "Rare", ""]
    for line in (
        "match no image: lost.fits, nw/x/b.fits.",
        "match several images (give the whole path): b.fits.",
        "conflicting labels, left unlabelled: n/a 1.fits.",
        "fewer than two examples: A, B, Rare.",
    ):
        assert line in caplog.text


def test_numbered_classes_keep_their_names(labels_from):
    assert labels_from("id,label\nn/b.fits,0\ns/b.fits,\n7,1\n") == ["", "0", "", "1", ""]


def test_an_id_like_a_formula_finds_its_image(tmp_path):
    write_table(tmp_path / "a.csv", [{"id": np.array(["=1+1"]), "label": np.array(["A"])}])
    assert (tmp_path / "a.csv").read_text() == "id,label\n'=1+1,A\n"
    assert apply_labels(IMAGES, tmp_path / "a.csv").labels.tolist() == ["", "", "", "", "A"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,label\nx,A\n", "No id in .* it has x, and the images are n/a 1.fits"),
        ("id,label\nn/b.fits,\n", "has no labels"),
        ("id,size,note\nn/b.fits,1,A\n", "no label column"),
        ("n/b.fits,A\ns/b.fits,B\n", "head its columns id and label"),
    ],
)
def test_a_useless_table_is_refused(labels_from, text, cause):
    with pytest.raises(InputError, match=cause):
        labels_from(text)
