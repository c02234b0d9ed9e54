import os
import shutil

import numpy as np
import pytest
from PIL import Image

from rgkeras import api
from rgkeras.diagnostics.neighbours import unit
from rgkeras.errors import InputError
from rgkeras.inference.model import load_model
from rgkeras.search import index as index_module
from rgkeras.search import indexing
from rgkeras.search.store import Store
from tfds_builders.simulated_galaxies.simulation import simulate

MODEL = load_model("mirabest/1")  # It takes an array's pixels as they are.


@pytest.fixture(scope="module")
def pixels():
    return np.stack([simulate(4, index).pixels for index in range(1500)])


@pytest.fixture(scope="module")
def index(pixels, tmp_path_factory):
    out = tmp_path_factory.mktemp("index")
    api.index(MODEL, pixels[50:], out)
    return out


@pytest.fixture
def archive(galaxies, tmp_path):
    return shutil.copytree(galaxies / "train", tmp_path / "archive")


def test_plain_search_is_brute_force(index, pixels):
    vectors = unit(MODEL.run(pixels).embedding)
    cosines = vectors[:5] @ vectors[50:].T
    found = api.search(index, pixels[:5], 10, plain=True)
    ours = np.take_along_axis(cosines, found["id"].astype(int).reshape(5, 10), axis=1)
    np.testing.assert_allclose(ours, -np.sort(-cosines)[:, :10], atol=1e-3)
    np.testing.assert_allclose(found["score"], ours.ravel(), atol=1e-3)
    assert found["rank"].tolist() == [*range(1, 11)] * 5


def test_a_large_index_is_approximate_and_follows_its_store(index, pixels, tmp_path, monkeypatch):
    exact = api.search(index, pixels[:50], 10, plain=True)["id"]
    index = shutil.copytree(index, tmp_path / "index")
    monkeypatch.setattr(index_module, "EXACT_UP_TO", 100)
    monkeypatch.setattr(index_module, "_CELLS_SEARCHED", 8)
    assert np.mean(api.search(index, pixels[:50], 10, plain=True)["id"] == exact) > 0.95
    (before,) = index.glob("cells-*.vectors.npy")
    store = Store(index)
    store.put(1, [("new", b"", "ok", MODEL.run(pixels[:1]).embedding[0])])
    assert api.search(index, pixels[:1], 1)["id"] == ["new"]
    assert not before.exists()


@pytest.mark.parametrize("has_clusters", [False, True])
def test_scores_fall_and_an_image_finds_itself_first(index, has_clusters):
    index = index_module.Index(Store(index))
    index.has_clusters = has_clusters
    found = api.search(index, "7", 1000)
    assert found["id"][0] == "7" and len(set(found["id"])) == 1000
    assert (np.diff(found["score"]) <= 0).all()


def test_examples_and_counterexamples_steer_the_ranking(index):
    """In the simulation, even numbers are FRI."""
    wanted, unwanted = ([str(n) for n in range(first, 30, 2)] for first in (0, 1))
    found = api.search(index, wanted, 100, unlike=unwanted, together=True)
    assert np.mean(found["id"].astype(int) % 2 == 0) > 0.85
    nearest = api.search(index, "7", 4)["id"][1:].tolist()
    assert not set(nearest) & set(api.search(index, "7", 4, unlike=nearest)["id"])


def test_only_new_and_changed_images_are_embedded(archive, galaxies, tmp_path, cli):
    out = tmp_path / "index"
    assert api.index(MODEL, archive, out) == {"embedded": 60, "total": 60}
    assert api.index(MODEL, archive, out) == {"unchanged": 60, "total": 60}
    shutil.copy(galaxies / "test/FRI/60.png", archive / "FRI/new.png")
    shutil.copy(galaxies / "test/FRI/62.png", archive / "FRI/00.png")
    (archive / "FRI/broken.png").write_bytes(b"\x89PNG")
    counts = api.index(MODEL, archive, out)
    assert counts == {"unchanged": 59, "embedded": 2, "unreadable": 1, "total": 61}

    sheet = tmp_path / "sheet.html"
    said = cli("search", out, galaxies / "test/FRI/62.png", "FRI/02.png", "-k", 3, "--sheet", sheet)
    assert "62.png\t1\tFRI/00.png" in said and "FRI/02.png\t1\tFRI/02.png" in said
    assert sheet.read_text().count("data:image/png") == 6


def test_a_file_replaced_with_the_same_size_and_time_is_embedded_again(pixels, tmp_path):
    def index(picture):
        Image.fromarray(picture.squeeze()).save(path := tmp_path / "a.bmp")
        os.utime(path, ns=(0, 0))
        return api.index(MODEL, path, tmp_path / "index")

    assert index(pixels[0]) == index(pixels[1]) == {"embedded": 1, "total": 1}


@pytest.mark.parametrize("is_moved", [False, True])
def test_an_interrupted_index_goes_on(archive, tmp_path, monkeypatch, is_moved):
    monkeypatch.setattr(indexing, "CHUNK", 25)
    put = Store.put

    def put_once(*arguments):
        put(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Store, "put", put_once)
        api.index(MODEL, archive, tmp_path / "index")
    with pytest.raises(InputError, match=r"holds only a part of .*archive"):
        api.search(tmp_path / "index", "FRI/00.png")
    archive = archive.rename(tmp_path / "moved") if is_moved else archive
    counts = api.index(MODEL, archive, tmp_path / "index")
    assert counts == {"unchanged": 25, "embedded": 35, "total": 60}
    assert len(api.search(tmp_path / "index", "FRI/00.png", 99)["id"]) == 60


@pytest.mark.parametrize("form", ["folder", "pattern", "where"])
def test_deleted_and_blanked_files_leave_the_results_until_they_return(
    archive, galaxies, tmp_path, form
):
    def index(**options):
        return api.index(
            MODEL, sorted(archive.glob("*/*")) if form == "pattern" else archive, out, **options
        )

    out, gone = tmp_path / "index", ["FRI/00.png", "FRI/02.png", "FRI/04.png"]
    index()
    (archive / gone[0]).unlink()
    Image.new("L", (150, 150)).save(archive / gone[1])
    (archive / gone[2]).write_bytes(b"")
    counts = index(where="label == 'FRII'") if form == "where" else index()
    assert (counts["removed"], counts["total"]) == (3, 57)
    found = api.search(out, [galaxies / "train" / name for name in gone], 99)["id"]
    assert len(set(found)) == 57 and not set(found) & set(gone)
    with pytest.raises(InputError, match=gone[0]):
        api.search(out, gone[0])
    shutil.copytree(galaxies / "train", archive, dirs_exist_ok=True)
    assert index()["total"] == 60


def test_a_clash_of_ids_leaves_the_index_whole(archive, galaxies, tmp_path, monkeypatch):
    monkeypatch.setattr(indexing, "CHUNK", 4)
    other = shutil.copytree(galaxies / "test", tmp_path / "other")
    shutil.copy(other / "FRI/60.png", archive / "FRII/79.png")
    api.index(MODEL, archive, tmp_path / "index")
    with pytest.raises(InputError, match="another image called"):
        api.index(MODEL, other, tmp_path / "index")
    assert len(api.search(tmp_path / "index", "FRI/00.png", 99)["id"]) == 61


def test_the_sheet_draws_every_query_and_says_what_it_leaves_out(archive, tmp_path, monkeypatch):
    monkeypatch.setattr("rgkeras.report.search_sheet.MOST_SHOWN", 20)
    api.index(MODEL, archive, tmp_path / "index")
    api.search(tmp_path / "index", sorted(archive.glob("FRI/0*")), 10, sheet=tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text()
    assert page.count("<h2>") == page.count("The best 4 of 10") == page.count("<img") / 4 == 5


def test_a_full_disk_gives_one_line_and_the_index_goes_on(archive, tmp_path, monkeypatch, cli):
    monkeypatch.setattr(indexing, "CHUNK", 10)
    put, command = Store.put, ("index", "mirabest/1", archive, "--out", tmp_path / "index")

    def put_with_no_room(store, *arguments):
        put(store, *arguments)
        store._db.execute("PRAGMA max_page_count = 1")  # It stays at the present size.

    with monkeypatch.context() as patch:
        patch.setattr(Store, "put", put_with_no_room)
        assert "disk is full" in cli(*command, status=1)
    assert "holds 60 images" in cli(*command)


def test_refusals(archive, index, pixels, radio_run, tmp_path):
    api.index(MODEL, archive, tmp_path / "index")
    other = shutil.copytree(archive, tmp_path / "other")
    shutil.copy(other / "FRI/02.png", other / "FRI/00.png")
    for call, message in [
        (lambda: api.index(MODEL, other, tmp_path / "index"), r"another image called FRI/00\.png"),
        (lambda: api.index(MODEL, pixels[:9], index), "another image called 0"),
        (lambda: api.index(radio_run, archive, index), "another model"),
        (lambda: api.index(MODEL, archive, other), "is not an index"),
        (lambda: api.search(archive, "7"), "is not an index"),
        (lambda: api.search(index, "no-such-id"), "no-such-id"),
        (lambda: api.search(index, "7", where="id != '7'"), "`where` would do nothing to ids"),
        (lambda: api.search(index, 0 * pixels[:1]), "is blank"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


@pytest.mark.parametrize("as_folder", [True, False])
def test_files_deleted_since_indexing_are_not_found(archive, pixels, tmp_path, as_folder):
    files = sorted(archive.glob("*/*.png"))
    api.index(MODEL, archive if as_folder else files, tmp_path / "index")
    before = api.search(tmp_path / "index", pixels[0], 8)["id"].tolist()
    for name in before[0], before[5]:
        (archive / name).unlink()
    after = api.search(tmp_path / "index", pixels[0], 5)["id"].tolist()
    assert after == [*before[1:5], before[6]]
    shutil.rmtree(archive)  # As when the index is copied to another machine.
    assert api.search(tmp_path / "index", pixels[0], 8)["id"].tolist() == before
