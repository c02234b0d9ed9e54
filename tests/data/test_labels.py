from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from rgkeras import api
from rgkeras.console import log
from rgkeras.data.open import read_labels
from rgkeras.errors import InputError
from rgkeras.tables.files import read_table, write_table
from tests.radio_sky import without_pixels

IMAGES = without_pixels(["n/a 1.fits", "n/b.fits", "s/b.fits", "s/007.fits.gz", "=1+1"])


@pytest.fixture
def labels_from(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(log, "handlers", [caplog.handler])

    def read(text, images=IMAGES):
        (tmp_path / "labels.csv").write_text(text)
        return read_labels(images, tmp_path / "labels.csv").labels.tolist()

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
    assert read_labels(IMAGES, tmp_path / "a.csv").labels.tolist() == ["", "", "", "", "A"]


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


def test_cells_that_mean_no_label_are_counted_aloud(labels_from, caplog):
    assert labels_from("id,label\nn/b.fits,NA\ns/b.fits,NA\n7,A\na 1,-1\n") == ["", "", "", "A", ""]
    assert "3 rows taken as unlabelled: 2 NA, 1 -1" in caplog.text


def test_the_order_of_a_labels_parts_makes_no_new_class(labels_from):
    text = "id;label\na 1;FRI|Bent\nn/b.fits;FRI|Bent\ns/b.fits;bent, FRI\n7;1,2\n=1+1;2,1\n"
    assert labels_from(text) == ["FRI|Bent"] * 3 + ["1,2", "2,1"]


def save_in_parts(folder, rows, random):
    """The rows, shuffled, in up to four tables."""
    parts = np.array_split(random.permutation(rows), np.sort(random.integers(len(rows), size=3)))
    paths = [folder / f"round{number}.csv" for number in range(len(parts))]
    for path, part in zip(paths, parts, strict=True):
        path.write_text("\n".join(["id,label,picked", *part]))
    return paths


@pytest.mark.parametrize("seed", range(20))
def test_neither_order_nor_files_change_the_labels(tmp_path, seed):
    rows = [
        *("a 1,FRI;Bent,Suggested", "n/a 1.fits,Bent;FRI,Random.", "a 1,bent;fri,searched"),
        *("n/b.fits,1,random", "n/b.fits,2,random", "lost,1,random"),
        *("s/b.fits,1.0,", "s/b.fits,,random", "7,1,suggested", "7,1,"),
    ]
    images = read_labels(IMAGES, save_in_parts(tmp_path, rows, np.random.default_rng(seed)))
    assert images.labels.tolist() == ["Bent;FRI", "", "1", "1", ""]
    assert images.picked.tolist() == ["random", "", "", "suggested", ""]
    assert images[::-1][1:3].picked.tolist() == ["suggested", ""]


@pytest.mark.parametrize("command", ["evaluate --json", "suggest -n 5", "diagnose --out check"])
def test_tables_in_any_order_give_the_same_answer(galaxies, tmp_path, monkeypatch, cli, command):
    monkeypatch.chdir(tmp_path)
    name, *flags = command.split()
    words, paths = [name, "mirabest", galaxies / "test", *flags], galaxies.glob("test/*/6*")
    if name == "diagnose":
        cli(*words, "--audit", 10)
        paths = map(Path, read_table("check/audit.csv")["id"])
    rows = [f"{path.name},{path.parent.name},random" for path in sorted(paths)]
    Path("all.csv").write_text("\n".join(["id,label,picked", *rows]))
    parts = save_in_parts(tmp_path, rows, np.random.default_rng(0))
    assert cli(*words, *(f"--labels={path}" for path in parts)) == cli(*words, "--labels=all.csv")


def test_tables_in_any_order_train_the_same_model(galaxies, radio_featuriser, tmp_path, cli):
    rows = [f"{p.name},{p.parent.name},random" for p in sorted(galaxies.glob("train/*/[01]*"))]
    (tmp_path / "all.csv").write_text("\n".join(["id,label,picked", *rows]))
    parts = save_in_parts(tmp_path, rows, np.random.default_rng(0))
    answers = []
    for run, tables in {"whole": [tmp_path / "all.csv"], "parts": parts}.items():
        labels = [f"--labels={path}" for path in tables]
        said = cli("train", galaxies, "--from", radio_featuriser, "--out", tmp_path / run, *labels)
        assert "Trained on 20 labels" in said
        answers.append(api.predict(tmp_path / run, galaxies / "test")["p_FRI"])
    np.testing.assert_array_equal(*answers)
