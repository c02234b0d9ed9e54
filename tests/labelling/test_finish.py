"""From the first command to a model and its predictions, with no terminal."""

import csv
import shlex
import shutil
from functools import partial
from importlib import import_module

import numpy as np
import pytest
from playwright.sync_api import expect

from rgkeras import api
from rgkeras.data.open import open_data
from rgkeras.errors import InputError
from rgkeras.inference.model import load_model
from rgkeras.inference.run_folder import RunFolder
from rgkeras.recipes.origin import can_start_from
from tests.data.earth_files import save_raster
from tests.data.maps_files import BANDS, CLASSES, classes_in, landscape
from tests.labelling.clients import Site
from tests.radio_sky import save, sky

SLOW = {"timeout": 300_000}


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_a_mosaic_becomes_a_model_its_predictions_and_an_audit(
    radio_featuriser, open_tab, tmp_path
):
    """Simulated sources: jets to the north, and close doubles to the south."""
    places = [(x, y) for x in range(-600, 601, 240) for y in (-450, -150, 150, 450)]
    blobs = [
        (y + up, x, 0.02) for x, y in places for up in (range(-12, 13, 3) if y > 0 else (-5, 5))
    ]
    save(tmp_path / "field.fits", sky(blobs, 900))
    options = {"model": radio_featuriser, "mosaic": True}
    with Site(tmp_path / "field.fits", tmp_path / "work", **options) as site:
        tab = open_tab(site.link, "label")

        def label(count):
            for _ in range(count):
                tab.label("1" if tab.shown[-7:-2] >= "+3000" else "2")

        tab.add_classes("jet", "double")
        expect(tab.at("#stage ellipse").first).to_be_visible()
        label(10)
        tab.go("Finish")
        tab.at("#train-start").click()
        expect(tab.at("#train-job progress")).to_be_visible()
        expect(tab.page.get_by_text("DS9 regions")).to_be_visible(**SLOW)
        expect(tab.at("#train-start")).to_have_text("Train again")
        rows = rows_of(tab.download("Predictions"))
        is_jet = [float(row["source_dec"]) > 30 for row in rows]
        assert len(rows) == 24 and [float(row["p_jet"]) > 0.5 for row in rows] == is_jet
        with tab.page.expect_popup() as report:
            tab.page.get_by_text("Open the report").click()
        expect(report.value.locator("img").first).to_be_visible()

        tab.at("#audit-start").click()
        tab.at("#audit-label").click(**SLOW)
        label(13)
        tab.press("1" if tab.shown[-7:-2] >= "+3000" else "2")
        expect(tab.at("#shares tr")).to_contain_text(["double50%", "jet50%"], **SLOW)
        assert {row["picked"] for row in site.client.table()} == {"random", "suggested", "audit"}


def test_only_commands_that_work_are_offered(galaxies, radio_featuriser, tmp_path, cli):
    data = shutil.copytree(galaxies / "test", tmp_path / "a folder")
    ids = sorted(f"{path.parent.name}/{path.name}" for path in data.glob("*/*"))
    with Site(data, tmp_path / "work", model=radio_featuriser) as site:
        tab = site.client
        search, _ = tab.add("wide", "search")
        tab.decide(tab.add("only"), *ids[:4])
        tab.decide((1, "approved"), ids[0], task=search)
        for task in (0, search):
            offer = tab.ask("finish", {}, task=task).json()["train"]
            assert not offer["commands"] and "A model needs" in offer["obstacle"]
            assert tab.ask("start", {}, task=task, stage="train").status_code == 400

        tab.decide((0, "declined"), ids[-1], task=search)
        tab.ask("start", {}, task=search, stage="train")
        tab.ask("stop", {})
        for added in range(2):
            status = tab.ask("finish", {}, task=search).json()
            assert status["job"]["outcome"] == "stopped"
            shutil.copy(galaxies / f"train/FRI/0{2 * added}.png", data)
            said = [cli(*shlex.split(line)[1:]) for line in status["train"]["commands"]]
            assert "Trained on 2 labels" in said[0] and f"Wrote {21 + added} rows" in said[1]

        shutil.rmtree(data)
        tab.ask("start", {}, task=search, stage="audit")
        while (job := tab.ask("finish", {}, task=search).json()["job"])["outcome"] == "running":
            tab.ask("curve")
        assert job["outcome"] == "failed" and "is not a file" in job["lines"][-1]


def test_pretraining_goes_on_after_an_image_was_added(galaxies, tmp_path, monkeypatch):
    """A stand-in for `pretrain` claims the run as the real one does, and is then stopped."""
    data, resumed = shutil.copytree(galaxies / "test" / "FRI", tmp_path / "data"), []

    def pretrain(given, out, recipe):
        run = RunFolder(out)
        with run.claim({"identity": {"recipe": "radio", "images": open_data(given).ids.tolist()}}):
            resumed.append(run.checkpoints.exists())
            run.checkpoints.mkdir(exist_ok=True)
            run.checkpoint("pretraining").touch()
        raise KeyboardInterrupt

    monkeypatch.setattr(import_module("rgkeras.api.label"), "pretrain", pretrain)
    add, remove = (
        partial(shutil.copy, galaxies / "train/FRI/00.png", data),
        (data / "60.png").unlink,
    )
    for change in (list, add, remove):
        change()
        with pytest.raises(KeyboardInterrupt):
            api.label(data, tmp_path / "work", 0, recipe="radio")
    assert resumed == [False, True, False]


def test_radio_images_open_on_the_shipped_featuriser(galaxies, tmp_path):
    for _ in ("first", "again"):
        with Site(galaxies / "test", tmp_path):
            kept = load_model(tmp_path / "featuriser")
            assert kept.digest == load_model("mirabest").digest and can_start_from(kept)


def test_a_scenes_pixels_become_a_map(tmp_path, cli):
    values, truth = (each[..., :120:3, :120:3] for each in landscape())
    scene, work = save_raster(tmp_path / "scene.tif", values, names=BANDS), tmp_path / "work"
    with Site(scene, work, recipe="earth-map", where="x < 20") as site:
        tab = site.client
        choices = [tab.add(name) for name in CLASSES]
        for y, x in np.mgrid[:40:5, :20:4].reshape(2, -1).T:
            tab.decide(choices[truth[y, x]], f"scene.tif#x{x}_y{y}").raise_for_status()
        for line in tab.ask("finish", {}).json()["train"]["commands"]:
            cli(*shlex.split(line)[1:])
        (tmp_path / "map.tif").write_bytes(tab.ask("file", name="map.tif").content)
        assert tab.table()[0].keys() >= {"lon", "lat"} and "Ground" in tab.ask("about").text
    assert np.mean((classes_in(tmp_path / "map.tif") == truth)[:, :20]) > 0.8
    with pytest.raises(InputError, match="was made by recipe earth-map"):
        api.label(scene, work, 0, recipe="earth")


def test_photographs_from_nothing(real_data, open_tab, tmp_path, cli):
    classes, source = ["beach", "forest", "harbor"], real_data / "UCMerced_LandUse" / "Images"
    (data := tmp_path / "archive").mkdir()
    for path in (path for name in classes for path in sorted((source / name).iterdir())[:10]):
        shutil.copy(path, data)
    with Site(data, tmp_path / "work") as site:
        tab = open_tab(site.link, "find")
        tab.at("#upload").set_input_files(max((source / "harbor").iterdir()))
        expect(tab.at("#examples img")).to_have_count(1)
        tab.settle()
        assert all(name.startswith("harbor") for name in list(tab.cards())[:10])
        tab.go("Label")
        tab.add_classes(*classes)
        for _ in range(9):
            tab.label(str(classes.index(tab.shown[:-6]) + 1))
        tab.go("Finish")
        for line in tab.at("#train-commands div").all_inner_texts():
            cli(*shlex.split(line)[1:])
        rows = rows_of(tab.download("Predictions"))
    assert len(rows) == 30 and sum(row["id"][:-6] == row["label"] for row in rows) >= 28
