"""One map's model, through every command."""

import json
import shutil
from xml.etree import ElementTree

import geopandas
import numpy as np
import pytest
import rasterio
import xarray as xr
from fastapi.testclient import TestClient
from sklearn.ensemble import RandomForestClassifier

import rgkeras
from rgkeras import api
from rgkeras.data.file_reader import prepare_file
from rgkeras.errors import InputError
from rgkeras.inference.maps import mapping
from rgkeras.inference.model import load_model
from rgkeras.serving.app import serving_app
from rgkeras.serving.repository import Repository
from rgkeras.tables.files import read_table, write_table
from tests.data.earth_files import UTM, in_xarray, save_raster
from tests.data.maps_files import BANDS, CLASSES, classes_in, landscape, points, save_layer

VALUES, TRUTH = landscape()
Y, X = np.divmod(np.random.default_rng(1).choice(TRUTH.size, 60, replace=False), TRUTH.shape[1])


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    return save_raster(tmp_path_factory.mktemp("maps") / "scene.tif", VALUES, names=BANDS)


@pytest.fixture(scope="module")
def run(scene):
    labels = save_layer(scene.with_name("labels.gpkg"), points(X, Y), np.take(CLASSES, TRUTH[Y, X]))
    assert api.train(scene, scene.with_name("run"), labels=labels)["recipe"] == "earth-map"
    return scene.with_name("run")


@pytest.fixture(scope="module")
def mapped(run, scene):
    api.predict(run, scene, scene.with_name("map.tif"))
    return classes_in(scene.with_name("map.tif"))


def map_of(run, folder, values, **profile):
    api.predict(
        run, save_raster(folder / "new.tif", values, names=BANDS, **profile), folder / "map.tif"
    )
    return classes_in(folder / "map.tif")


def test_it_makes_far_fewer_errors_than_a_forest_on_the_bands(mapped, run):
    forest = RandomForestClassifier(random_state=0).fit(VALUES[:, Y, X].T, TRUTH[Y, X])
    theirs = forest.predict(VALUES.reshape(4, -1).T) != TRUTH.ravel()
    assert np.mean(mapped != TRUTH) < 0.4 * theirs.mean()
    assert "The map beside its scene" in (run / "report.html").read_text()


def test_the_map_is_a_cog_on_the_scenes_grid_with_a_legend(mapped, scene):
    with rasterio.open(scene.with_name("map.tif")) as file, rasterio.open(scene) as source:
        assert (file.crs, file.transform, file.shape) == (
            source.crs,
            source.transform,
            source.shape,
        )
        assert file.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert (file.nodata, file.descriptions) == (0, ("class", "confidence"))
        assert [file.tags(1)[f"CLASS_{number}"] for number in (1, 2, 3)] == list(CLASSES)
        water, confidence = file.colormap(1)[3], file.read(2)
    assert water[2] > 2 * water[0]
    assert confidence[mapped == TRUTH].mean() > confidence[mapped != TRUTH].mean() + 10
    entries = ElementTree.parse(scene.with_name("map.qml")).iterfind(".//paletteEntry")
    assert [(each.get("value"), each.get("label")) for each in entries] == list(
        zip("123", CLASSES, strict=True)
    )


def test_a_point_alone_in_a_table_or_as_an_upload_gets_the_maps_answer(
    mapped, run, scene, tmp_path
):
    rows, model = api.predict(run, scene), load_model(run)
    assert (rows["label"] == np.take(CLASSES, mapped[rows["y"], rows["x"]])).mean() > 0.9995
    x, y = 70, 60
    at = (abs(rows["x"] - x) + abs(rows["y"] - y)).argmin()
    x, y = rows["x"][at], rows["y"][at]
    chip = save_raster(
        tmp_path / "chip.tif", VALUES[:, y - 50 : y + 51, x - 50 : x + 51], names=BANDS
    )
    pixels, status = prepare_file(chip.read_bytes(), "chip.tif", model.preparation)
    expected = [rows[f"p_{name}"][at] for name in CLASSES]
    np.testing.assert_allclose(model.run(pixels[None]).probabilities[0], expected, atol=1e-4)
    assert status == "ok"


def test_windows_leave_no_seams_and_a_stopped_job_resumes(
    mapped, run, scene, tmp_path, monkeypatch
):
    monkeypatch.setattr(mapping, "_TALLEST", 40)
    monkeypatch.setattr(mapping, "_AT_ONCE", 64)
    whole, asked = mapping.Mapping.window, []

    def window(self, job):
        asked.append(job[1].y)
        if job[1].y > 70 and not resumed:
            raise KeyboardInterrupt
        return whole(self, job)

    monkeypatch.setattr(mapping.Mapping, "window", window)
    resumed = False
    with pytest.raises(KeyboardInterrupt):
        api.predict(run, scene, tmp_path / "map.tif")
    assert not (tmp_path / "map.tif").exists()
    resumed, asked[:] = True, []
    api.predict(run, scene, tmp_path / "map.tif")
    assert sorted(asked) == [75, 112]
    assert np.sum(classes_in(tmp_path / "map.tif") != mapped) <= 2  # Ties, to rounding.
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "map.qml",
        "map.tif",
        "map.tif.aux.xml",
    ]


def test_a_cluster_makes_the_same_map(mapped, run, scene, tmp_path):
    api.predict(run, scene, tmp_path / "map.tif", workers=1)
    assert np.array_equal(classes_in(tmp_path / "map.tif"), mapped)


def test_finer_pixels_are_averaged_and_mapped_on_their_own_grid(mapped, run, tmp_path):
    found = map_of(run, tmp_path, VALUES.repeat(2, 1).repeat(2, 2), metres=5)
    assert np.array_equal(found, mapped.repeat(2, 0).repeat(2, 1))


def test_where_clips_the_map(mapped, run, scene, tmp_path):
    api.predict(run, scene, tmp_path / "map.tif", where="x < 50")
    assert np.array_equal(
        classes_in(tmp_path / "map.tif"), np.where(np.arange(170) < 50, mapped, -1)
    )


def test_gaps_and_unmasked_cloud_get_no_class_and_leave_the_rest_alone(mapped, run, tmp_path):
    y, x = np.ogrid[:150, :170]
    thickness = np.clip(1.5 - np.hypot(y - 60, x - 100) / 16, 0, 1)
    values = (VALUES * (1 - thickness) + 7000 * thickness).astype(np.uint16)
    values[:, 120:] = 0
    found = map_of(run, tmp_path, values, nodata=0)
    assert (found[120:] == -1).all()
    assert (found[thickness > 0.01] == -1).all()
    is_clear = (np.hypot(y - 60, x - 100) > 34) & (y < 120)
    assert np.mean(found[is_clear] >= 0) > 0.995
    assert np.mean(found[is_clear] == mapped[is_clear]) > 0.98


def test_what_cannot_be_mapped_is_refused_and_nothing_is_overwritten(run, scene, tmp_path):
    for name in "ab":
        shutil.copy(scene, tmp_path / f"{name}.tif")
    with pytest.raises(InputError, match="can hold one scene"):
        api.predict(run, tmp_path, tmp_path / "map.tif")
    with pytest.raises(InputError, match="one of the inputs"):
        api.predict(run, tmp_path / "a.tif", tmp_path / "a.tif", overwrite=True)
    with pytest.raises(InputError, match="needs 10 m"):
        map_of(run, tmp_path, VALUES, metres=30)
    (tmp_path / "mine.qml").write_text("<qgis/>")
    api.predict(run, scene, tmp_path / "mine.tif")
    assert (tmp_path / "mine.qml").read_text() == "<qgis/>"


def test_every_check_point_is_scored_even_of_a_class_that_the_model_lacks(
    mapped, run, scene, tmp_path
):
    y, x = np.mgrid[5:150:20, 5:170:20].reshape(2, -1)
    names = np.where(x == 5, "road", np.take(CLASSES, TRUTH[y, x]))
    scores = api.evaluate(run, scene, labels=save_layer(tmp_path / "a.gpkg", points(x, y), names))
    assert scores["images"] == len(x)
    assert scores["accuracy"] == pytest.approx(np.mean(np.take(CLASSES, mapped[y, x]) == names))


def test_an_audit_gives_olofssons_areas(mapped, run, scene, tmp_path, monkeypatch):
    api.diagnose(run, scene, tmp_path, audit=120)
    monkeypatch.delattr(mapping.Mapping, "window")  # The scene is not mapped again.
    ids = read_table(tmp_path / "audit.csv")["id"]
    x, y = np.array([name.partition("#x")[2].split("_y") for name in ids], int).T
    write_table(tmp_path / "answers.csv", [{"id": ids, "label": np.take(CLASSES, TRUTH[y, x])}])
    api.diagnose(run, scene, tmp_path, labels=tmp_path / "answers.csv")
    found = json.loads((tmp_path / "diagnosis.json").read_text())

    counts = np.zeros((3, 3))
    np.add.at(counts, (mapped[y, x], TRUTH[y, x]), 1)
    hectares = np.bincount(mapped.ravel()) / 100 / 0.9996**2  # UTM's scale on its meridian.
    areas = hectares[:, None] * counts / counts.sum(axis=1, keepdims=True)
    for at, name in enumerate(CLASSES):
        area, accuracies = found["hectares"][name], found["class_accuracies"][name]
        assert area["mapped"] == pytest.approx(hectares[at], rel=1e-4)
        assert area["estimate"] == pytest.approx(areas[:, at].sum(), rel=0.01)
        assert area["low"] < np.sum(at == TRUTH) / 100 < area["high"]
        assert accuracies["users"]["estimate"] == pytest.approx(areas[at, at] / hectares[at])
        assert accuracies["producers"]["estimate"] == pytest.approx(
            areas[at, at] / areas[:, at].sum()
        )
    assert "producer's accuracy" in (tmp_path / "report.html").read_text()


def test_the_export_gives_the_same_map_and_is_served(mapped, run, tmp_path):
    version = api.export(run, tmp_path / "served" / "land")
    assert np.array_equal(map_of(version, tmp_path, VALUES), mapped)
    (repository := Repository(tmp_path / "served")).refresh()
    upload = {"file": ("new.tif", (tmp_path / "new.tif").read_bytes())}
    reply = TestClient(serving_app(repository)).post("/v1/models/land:upload", files=upload)
    assert reply.json()["predictions"][0]["label"] == CLASSES[mapped[75, 85]]


def test_a_scene_in_memory_is_mapped_like_its_file(run, scene, mapped, tmp_path):
    south_up = in_xarray(VALUES, BANDS).sortby("y")
    found = api.predict(run, south_up)
    assert found.y.equals(south_up.y) and found.x.equals(south_up.x)
    np.testing.assert_array_equal(found.code[::-1], mapped + 1)
    np.testing.assert_array_equal(found.label[::-1], np.take([*CLASSES, ""], mapped))
    with rasterio.open(scene.with_name("map.tif")) as file:
        np.testing.assert_allclose(found.confidence.fillna(0)[::-1], file.read(2) / 100, atol=1e-6)

    api.predict(run, south_up, tmp_path / "map.tif")
    np.testing.assert_array_equal(classes_in(tmp_path / "map.tif"), mapped)
    model = rgkeras.load_model(run)
    with rasterio.MemoryFile(scene.read_bytes()) as file, file.open() as dataset:
        np.testing.assert_array_equal(model.predict(dataset), found.label[::-1])
    days = model.predict(xr.concat([south_up, south_up.where(False, 0)], "day"))
    assert (
        days.dims == ("day", "y", "x")
        and days[0].equals(found.label)
        and not any(days[1].values.flat)
    )


def test_a_classifier_learns_from_memory_what_train_does_from_files(mapped):
    numbers = np.array([2, 10, 30])
    shapes = geopandas.GeoDataFrame({"class": numbers[TRUTH[Y, X]]}, geometry=points(X, Y), crs=UTM)
    classifier = rgkeras.Classifier().fit(scene := in_xarray(VALUES, BANDS), shapes)
    np.testing.assert_array_equal(classifier.predict(scene), np.append(numbers, -1)[mapped])
    assert classifier.score(scene, shapes) > 0.9
