import shutil

import numpy as np
import pytest
from PIL import Image

from rgkeras import api
from rgkeras.tables.files import read_table
from tests.backbones import save_dinov2, save_scenes


@pytest.fixture(scope="module")
def featuriser(tmp_path_factory):
    folder = tmp_path_factory.mktemp("suggest")
    settings = {"backbone": save_dinov2(folder / "backbone"), "size": 28}
    api.pretrain(save_scenes(folder / "scenes"), folder / "run", settings=settings)
    return folder / "run"


@pytest.fixture
def archive(tmp_path, featuriser):
    """A flat folder, whose file names begin with their class."""
    (tmp_path / "archive").mkdir()
    for path in (featuriser.parent / "scenes").glob("*/*.png"):
        shutil.copy(path, tmp_path / "archive" / f"{path.parent.name}_{path.name}")
    return tmp_path / "archive"


def label(ids, path):
    path.write_text("id,label\n" + "".join(f"{name},{name.split('_')[0]}\n" for name in ids))
    return path


def test_suggest_label_train_and_suggest_again(cli, tmp_path, featuriser, archive):
    assert "typical" in cli("suggest", featuriser, archive, "-n", 3, "--out", tmp_path / "ask.csv")
    asked = read_table(tmp_path / "ask.csv", as_text=True)
    assert sorted(name.split("_")[0] for name in asked["id"]) == ["desert", "forest", "sea"]
    assert asked["label"].tolist() == [""] * 3

    labels = label(asked["id"], tmp_path / "labels.csv")
    cli("train", archive, "--from", featuriser, "--labels", labels, "--out", tmp_path / "run")
    forest, sea = (Image.open(archive / f"{name}_0.png") for name in ("forest", "sea"))
    Image.blend(forest, sea, 0.5).save(archive / "coast.png")
    for model in (featuriser, tmp_path / "run"):
        printed = cli("suggest", model, archive, "-n", 4, "--labels", labels)
        assert "uncertain" in printed
        assert "coast.png" in printed.split()
        assert not set(asked["id"]) & set(printed.split())


def test_labelled_and_unreadable_images_are_never_asked_for(tmp_path, featuriser, archive):
    (archive / "broken.png").write_bytes(b"\x89PNG broken")
    labels = label(["sea_0.png", "sea_1.png"], tmp_path / "labels.csv")
    ids = api.suggest(featuriser, archive, 34, labels=labels)
    left = {path.name for path in archive.iterdir()} - set(ids)
    assert left == {"broken.png", "sea_0.png", "sea_1.png"}


def test_arrays(featuriser):
    shades = np.repeat([[200, 170, 90], [30, 70, 190]], 5, axis=0)
    pixels = np.broadcast_to(shades[:, None, None], (10, 28, 28, 3)).astype(np.uint8)
    assert sorted(api.suggest(featuriser, pixels, 2).astype(int) // 5) == [0, 1]


def test_refusals(cli, tmp_path, featuriser, archive):
    assert "ask for 1 to 36" in cli("suggest", featuriser, archive, "-n", 37, status=1)
    done = label(["sea_0.png"], tmp_path / "done.csv")
    assert "exists already" in cli("suggest", featuriser, archive, "--out", done, status=1)
    said = cli("suggest", featuriser, archive, "--labels", done, "--out", done, status=1)
    assert "--overwrite" not in said
    assert "sea_0.png,sea" in done.read_text()
