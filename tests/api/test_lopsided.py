"""No score flatters, and no sample passes for fair, on archives as users have them."""

import json
import shlex
import shutil
from html import unescape

import numpy as np
import pytest
from PIL import Image

from rgkeras import api
from rgkeras.errors import InputError
from rgkeras.inference.model import load_model
from rgkeras.tables.files import read_table, write_table
from tests.backbones import save_dinov2

SHADES = {"forest": (40, 120, 50), "sand": (200, 170, 90), "sea": (30, 70, 190)}


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    return {"backbone": save_dinov2(tmp_path_factory.mktemp("small") / "backbone"), "size": 28}


def scenes(folder, sizes, seed=0):
    """Files named by number alone, and their classes."""
    random = np.random.default_rng(seed)
    truth = random.permutation(np.repeat(list(SHADES), sizes))
    folder.mkdir(exist_ok=True)
    for number, name in enumerate(truth):
        texture = np.kron(random.normal(0, 20, (4, 4, 3)), np.ones((7, 7, 1)))
        pixels = (SHADES[name] + texture).clip(0, 255).astype(np.uint8)
        Image.fromarray(pixels).save(folder / f"{number:03}.png")
    return {f"{number:03}.png": name for number, name in enumerate(truth)}


def table(path, truth, ids, **columns):
    others = {name: np.broadcast_to(values, len(ids)) for name, values in columns.items()}
    write_table(path, [{"id": np.array(ids), "label": np.array([truth[i] for i in ids]), **others}])
    return path


@pytest.fixture(scope="module")
def trained(tmp_path_factory, settings):
    """An archive, its truth, and a run on its first 60 images, which are said to be random."""
    folder = tmp_path_factory.mktemp("lopsided")
    truth = scenes(folder / "archive", [150, 40, 10], seed=2)
    labels = table(folder / "labels.csv", truth, list(truth)[:60], picked="Random")
    api.train(folder / "archive", folder / "run", labels=labels, settings=settings)
    return folder / "archive", truth, folder / "run"


def test_random_labels_give_the_archives_shares_with_no_audit(trained):
    archive, _, run = trained
    result = api.diagnose(run, archive)
    assert (result["basis"], result["needs_audit"]) == ("60 random labels", None)
    assert result["trained_on"] == 60
    for found, share in zip(result["class_fractions"].values(), (0.75, 0.2, 0.05), strict=True):
        assert found["low"] <= share <= found["high"] < found["low"] + 0.15


def test_random_labels_are_no_audit_of_an_archive_with_other_shares(trained, tmp_path):
    scenes(tmp_path, [20, 30, 150], seed=1)
    result = api.diagnose(trained[2], tmp_path)
    assert result["basis"] == "cross-validation"
    assert (
        result["class_fractions"]["sea"]["low"] <= 0.75 <= result["class_fractions"]["sea"]["high"]
    )


def test_labels_are_a_fair_sample_only_if_something_says_so(trained, settings, tmp_path, cli):
    archive, truth, _ = trained
    labels = table(tmp_path / "labels.csv", truth, list(truth)[:60])
    command = "train", archive, "--labels", labels, "--out", tmp_path / "run"
    command += tuple(f"--set={key}={value}" for key, value in settings.items())
    assert "not the archive's accuracy" in cli(*command)
    assert "nothing says" in api.diagnose(tmp_path / "run", archive)["needs_audit"]
    assert "differs in random labels" in cli(*command, "--random", status=1)


def test_images_that_are_set_aside_are_counted_and_widen_the_shares(trained, tmp_path, cli):
    shutil.copytree(trained[0], mixed := tmp_path / "mixed")
    for number, pixels in enumerate(np.random.default_rng(0).integers(0, 2, (50, 28, 28, 1))):
        Image.fromarray(pixels.astype("u1") * np.uint8([255, 0, 255])).save(
            mixed / f"x{number}.png"
        )
    said = cli("diagnose", trained[2], mixed, "--out", tmp_path / "out")
    assert "200 get a label, and 50 (20%) do not: 50 unfamiliar" in said
    result = json.loads((tmp_path / "out/diagnosis.json").read_text())
    assert result["unlike_labelled"] >= 0.2
    forest = result["class_fractions"]["forest"]
    assert forest["low"] <= 150 / 250 and forest["high"] >= 200 / 250


def test_an_audit_is_of_new_images_is_tied_to_them_and_is_kept(trained, tmp_path):
    (archive, truth, run), out = trained, tmp_path / "out"
    api.diagnose(run, archive, out, audit=100)
    ids = read_table(out / "audit.csv", as_text=True)["id"].tolist()
    assert min(ids) >= "060.png"
    audited = api.diagnose(run, archive, out, labels=table(tmp_path / "a.csv", truth, ids))
    assert audited["audited"] == 100
    assert (
        audited["class_fractions"]["sea"]["low"]
        <= 0.05
        <= audited["class_fractions"]["sea"]["high"]
    )
    (tmp_path / "a.csv").unlink()
    moved = shutil.copytree(archive, tmp_path / "moved")
    assert api.diagnose(run, moved, out)["accuracy"] == audited["accuracy"]
    (out / "audit.csv").unlink()
    with pytest.raises(InputError, match="one `audit` a folder"):
        api.diagnose(run, moved, out, audit=20)

    scenes(moved, [150, 40, 10], seed=1)
    with pytest.raises(InputError, match="other images"):
        api.diagnose(run, moved, out, overwrite=True)
    assert json.loads((out / "diagnosis.json").read_text())["audited"] == 100


def test_a_training_image_is_known_in_other_arithmetic_but_not_by_its_name_alone(trained):
    model, ids = load_model(trained[2]), np.array(list(trained[1])[:60])
    exact, labels = model.reference.embeddings[:60], model.reference.labels[:60]
    rough = exact + np.random.default_rng(0).normal(0, 0.1 / model.width**0.5, exact.shape)
    assert model.learnt_as(rough, ids).tolist() == labels.tolist()
    assert model.learnt_as(exact, np.full(60, "renamed")).tolist() == labels.tolist()
    assert set(model.learnt_as(-exact, ids)) == {""}


def test_new_images_under_the_training_images_names_are_new(trained, tmp_path):
    scenes(tmp_path, [150, 40, 10], seed=3)
    assert api.diagnose(trained[2], tmp_path)["trained_on"] <= 3


def test_reports_end_with_a_command_that_works(trained, cli):
    page = trained[2] / "report.html"
    for then in (
        trained[2].with_name("run-check") / name for name in ("report.html", "classes.csv")
    ):
        cli(*shlex.split(unescape(page.read_text().split("<pre>")[1].split("</pre>")[0]))[1:])
        assert then.exists()
        page = then


def test_random_labels_on_images_stored_twice_score_at_chance(settings, tmp_path, cli):
    truth = scenes(tmp_path / "twice", [80, 0, 0])
    truth = dict(zip(truth, np.random.default_rng(0).choice(["a", "b"], 80), strict=True))
    for number, name in enumerate(list(truth)):
        copy = name.replace(".png", "b.jpg" if number % 2 else "b.png")
        Image.open(tmp_path / "twice" / name).save(
            tmp_path / "twice" / copy, quality=98, subsampling=0
        )
        truth[copy] = truth[name]
    labels = table(tmp_path / "labels.csv", truth, list(truth))
    metrics = api.train(tmp_path / "twice", tmp_path / "run", labels=labels, settings=settings)
    assert metrics["cross_validation"]["accuracy"] < 0.62
    page = (tmp_path / "run/report.html").read_text()
    assert "the model is no better" in page and "most confident mistakes" in page


def test_labels_of_one_group_give_no_score(trained, settings, tmp_path, caplog):
    archive, truth, _ = trained
    rows = table(tmp_path / "files.csv", truth, list(truth)[:20], group="one")
    rows.write_text(rows.read_text().replace("id,", "file,").replace("\n0", f"\n{archive}/0"))
    assert "cross_validation" not in api.train(rows, tmp_path / "run", settings=settings)
    assert "none can be held out" in caplog.text
    assert not len(load_model(tmp_path / "run").reference.out_of_fold)


def test_suggest_lists_the_oddest_images(trained, tmp_path):
    scenes(mixed := tmp_path / "mixed", [60, 60, 60])
    Image.new("RGB", (28, 28), "magenta").save(mixed / "odd.png")
    assert api.suggest(trained[2], mixed, 1, oddest=True).tolist() == ["odd.png"]


def test_suggest_draws_a_sample_that_says_it_is_random(trained, tmp_path):
    archive, truth, run = trained
    ids = api.suggest(run, archive, 100, tmp_path / "ask.csv", random=True)
    assert np.mean([truth[name] == "forest" for name in ids]) == pytest.approx(0.75, abs=0.08)
    assert set(read_table(tmp_path / "ask.csv")["picked"]) == {"random"}
