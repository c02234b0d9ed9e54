import json
import shutil

import keras
import numpy as np
import pytest

from rgkeras import api
from rgkeras.data.open import open_data
from rgkeras.errors import InputError
from rgkeras.files import cache_dir
from rgkeras.inference.model import load_model
from rgkeras.recipes.earth.feature_cache import FeatureCache
from tests.backbones import save_dinov2, save_resnet, save_scenes, save_vit
from tests.data.earth_files import noise, save_raster


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("earth")


@pytest.fixture(scope="module")
def scenes(folder):
    return save_scenes(folder / "scenes")


@pytest.fixture(scope="module")
def tiny(folder):
    return {"backbone": save_dinov2(folder / "dinov2"), "size": 28}


@pytest.fixture(scope="module")
def featuriser(folder, scenes, tiny):
    api.pretrain(scenes, folder / "featuriser", settings=tiny)
    return folder / "featuriser"


@pytest.fixture
def embedded(monkeypatch, tmp_path):
    """The images that go through a backbone during training, starting from an empty cache."""
    monkeypatch.setenv("RGKERAS_CACHE_DIR", str(tmp_path / "cache"))
    images, make = [], FeatureCache._run.func

    def counting(cache):
        run = make(cache)
        return lambda image: (images.append(image), run(image))[1]

    monkeypatch.setattr(FeatureCache, "_run", property(counting))
    return images


def keras_and_onnx(run, scenes):
    model = load_model(run)
    pixels = open_data(scenes).read(model.preparation).pixels
    return keras.saving.load_model(run / "model.keras")(pixels), model.run(pixels)


def test_it_is_the_default_and_its_scores_are_the_saved_models(tmp_path, scenes, tiny):
    test = save_scenes(tmp_path / "test", seed=1)
    metrics = api.train(scenes, tmp_path / "run", labels=6, test=test, settings=tiny)
    assert (metrics["recipe"], metrics["labels_used"], metrics["pool"]) == ("earth", 6, 30)
    assert metrics["test"]["accuracy"] > 0.9

    rows = api.predict(tmp_path / "run", test)
    assert rows["confidence"].mean() > 0.8
    model = load_model(tmp_path / "run")
    assert model.reference.out_of_fold.shape == (6, 3)
    in_keras, in_onnx = keras_and_onnx(tmp_path / "run", scenes)
    np.testing.assert_allclose(in_keras["probabilities"], in_onnx.probabilities, atol=0.05)
    likeness = model.reference.embeddings @ in_onnx.embedding.T
    np.testing.assert_allclose(likeness.max(axis=1), 1, atol=1e-5)


@pytest.mark.parametrize("save", [save_dinov2, save_resnet, save_vit])
def test_in_float32_keras_and_onnx_agree(tmp_path, scenes, save):
    settings = {"backbone": save(tmp_path / "backbone"), "size": 28, "precision": "float32"}
    metrics = api.train(scenes, tmp_path / "run", labels=9, no_pool=True, settings=settings)
    assert metrics["pool"] == 0
    assert metrics["hidden"]["accuracy"] > 0.9
    in_keras, in_onnx = keras_and_onnx(tmp_path / "run", scenes)
    for name, values in in_onnx._asdict().items():
        np.testing.assert_allclose(in_keras[name], values, atol=1e-4)


def test_features_are_cached_by_content(tmp_path, scenes, tiny, embedded):
    api.pretrain(scenes, tmp_path / "first", settings=tiny)
    assert len(embedded) == 36

    moved = shutil.copytree(scenes, tmp_path / "moved")
    shutil.copy(save_scenes(tmp_path / "new", each=1, seed=5) / "sea/0.png", moved / "sea/0.png")
    same_weights = {**tiny, "backbone": shutil.copytree(tiny["backbone"], tmp_path / "copy")}
    api.pretrain(moved, tmp_path / "second", settings=same_weights)
    assert len(embedded) == 37

    save_dinov2(tmp_path / "copy", seed=1)
    api.pretrain(moved, tmp_path / "third", settings=same_weights)
    assert len(embedded) == 73


def test_a_damaged_cache_is_mended_or_named(tmp_path, scenes, tiny, embedded):
    api.pretrain(scenes, tmp_path / "first", settings=tiny)
    (cache,) = (cache_dir() / "backbones").iterdir()
    (cache / "features.onnx").write_bytes((cache / "features.onnx").read_bytes()[:999])
    api.pretrain(scenes, tmp_path / "second", settings=tiny)
    assert load_model(tmp_path / "second").digest == load_model(tmp_path / "first").digest
    (cache / "features.sqlite").write_text("not a database" * 100)
    with pytest.raises(InputError, match=f"{cache}.*delete that folder"):
        api.pretrain(scenes, tmp_path / "third", settings=tiny)


def test_from_needs_no_backbone_files_and_changes_nothing(tmp_path, scenes, tiny, embedded):
    copy = shutil.copytree(tiny["backbone"], tmp_path / "backbone")
    api.pretrain(scenes, tmp_path / "featuriser", settings={**tiny, "backbone": copy})
    shutil.rmtree(copy)
    api.train(scenes, tmp_path / "from", labels=6, start_from=tmp_path / "featuriser")
    api.train(scenes, tmp_path / "direct", labels=6, settings=tiny)
    assert len(embedded) == 36
    first, second = (api.predict(tmp_path / run, scenes)["p_sea"] for run in ("from", "direct"))
    np.testing.assert_allclose(first, second, atol=1e-4)


def test_choose_keeps_the_labels_that_suggest_asks_for(tmp_path, scenes, tiny, featuriser):
    api.train(scenes, tmp_path / "run", labels=5, choose=True, seed=3, settings=tiny)
    labelled = json.loads((tmp_path / "run/recipe.json").read_text())["labelled"]
    assert sorted(labelled) == sorted(api.suggest(featuriser, scenes, 5, seed=3))


def test_a_band_without_colour_can_decide_the_class(tmp_path, tiny):
    import rasterio

    random = np.random.default_rng(0)
    for number in range(40):
        values = random.normal(1000, 200, (4, 16, 16))
        values[3] += 1500 * (number % 2)
        (path := tmp_path / "scenes" / "ab"[number % 2] / f"{number}.tif").parent.mkdir(
            parents=True, exist_ok=True
        )
        place = {"crs": "EPSG:32631", "transform": rasterio.Affine(10, 0, 1e3 * number, 0, -10, 0)}
        with rasterio.open(path, "w", "GTiff", 16, 16, 4, dtype="uint16", **place) as file:
            file.write(values.astype(np.uint16))
            file.descriptions = ("blue", "green", "red", "nir")
    metrics = api.train(tmp_path / "scenes", tmp_path / "run", labels=6, settings=tiny)
    assert metrics["hidden"]["accuracy"] == 1
    with pytest.raises(InputError, match="needs red, green and blue"):
        api.train(tmp_path / "scenes", tmp_path / "no", recipe="earth", bands=["red", "nir"])


def test_the_default_backbone_on_real_scenes(tmp_path, real_data):
    for name in ("airplane", "harbor", "overpass", "tenniscourt"):
        (tmp_path / "scenes" / name).mkdir(parents=True)
        for path in sorted((real_data / "UCMerced_LandUse/Images" / name).iterdir())[::13]:
            shutil.copy(path, tmp_path / "scenes" / name)
    metrics = api.train(tmp_path / "scenes", tmp_path / "run", labels=8)
    assert metrics["hidden"]["accuracy"] > 0.85


def test_tiles_learnt_from_a_featuriser_of_pictures_are_cut_again(featuriser, tmp_path):
    scene = save_raster(tmp_path / "scene.tif", noise(3, 64, 96))
    ids = open_data(scene, tile=32).ids
    labels = {"id": ids[:4], "label": [*"abab"]}
    api.train(scene, tmp_path / "run", labels=labels, tile=32, start_from=featuriser)
    assert api.predict(tmp_path / "run", scene)["id"].tolist() == ids.tolist()
