import os
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from rgkeras.data.named.packs import open_tfds
from rgkeras.data.named.registry import DATA_SETS
from rgkeras.data.preparation import FIRST
from rgkeras.errors import InputError
from tests.guides import snippets
from tests.loopback import closed_url
from tests.tfds_builders.published import cutout, publish, write_batches, write_mirabest


@pytest.fixture
def archive(manual):
    publish("mirabest", path := write_mirabest(manual))
    return path


def test_works_as_any_tfds_data_set(archive, manual, tmp_path):
    import tensorflow_datasets as tfds

    import tfds_builders.mirabest.mirabest_dataset_builder  # noqa: F401

    config = tfds.download.DownloadConfig(manual_dir=manual)
    splits, info = tfds.load(
        "mirabest",
        data_dir=tmp_path,
        download_and_prepare_kwargs={"download_config": config},
        with_info=True,
    )
    assert {name: len(split) for name, split in splits.items()} == {"train": 16, "test": 8}
    assert info.features["label"].names == ["FRI", "FRII"]
    assert "zenodo.4288837" in info.citation
    assert "Creative Commons" in info.redistribution_info.license
    for example in splits["test"].as_numpy_iterator():
        assert np.array_equal(example["image"][..., 0], cutout(int(example["ra"])))


def test_the_manuals_python(archive, site):
    archive.rename(site.folder / archive.name)
    names = {}
    for snippet in snippets("datasets.md"):
        exec(snippet, names)
    assert len(names["train"]) and names["pixels"].shape == (150, 150, 1)


def test_an_image_keeps_its_pixels_label_and_values(archive, manual):
    images = open_tfds("mirabest", manual)
    one = images[images.ids == "210_017.947-005.386_0.0739_0250.34.png"]
    assert one.labels.tolist() == ["FRII"]
    assert {name: values.item() for name, values in one.columns.items()} == {
        **{"ra": 17.947, "dec": -5.386, "size": 250.34, "redshift": 0.0739},
        **{"confident": False, "code": 210},
    }
    assert one.preparation() == FIRST
    assert np.array_equal(one.read(FIRST).pixels[0, ..., 0], cutout(17))
    assert "Porter" in images.licence


@pytest.mark.parametrize(
    ("spec", "labels"),
    [
        ("mirabest", {"FRI": 10, "FRII": 6}),
        ("mirabest/all:train+test", {"FRI": 15, "FRII": 9}),
        ("mirabest/confident:test", {"FRI": 3, "FRII": 2}),
        ("mirabest/uncertain", {"FRI": 4, "FRII": 2}),
    ],
)
def test_configs_and_splits(archive, manual, spec, labels):
    assert Counter(open_tfds(spec, manual).labels.tolist()) == labels


def test_codes_keeps_the_hybrids(archive, manual):
    images = open_tfds("mirabest/codes", manual)
    assert len(images.classes) == 10
    assert images.labels.tolist() == [name[:3] for name in images.ids]


def test_downloads_once_and_says_so(site, caplog, monkeypatch):
    caplog.set_level("INFO", "rgkeras")
    publish("mirabest", write_mirabest(site.folder))
    assert len(open_tfds("mirabest")) == 16
    assert len(open_tfds("mirabest/confident")) == 10
    assert len(site.requests) == 1
    assert f"Downloading {site.url}/MiraBest_full_batches.tar.gz" in caplog.messages


def test_a_wrong_download_is_not_kept(site, tmp_path):
    write_mirabest(site.folder)
    with pytest.raises(InputError, match="wrong checksum"):
        open_tfds("mirabest")
    assert not list((tmp_path / "tfds").rglob("*.gz"))


def test_no_network_says_where_to_put_the_file(manual):
    entry = DATA_SETS["mirabest"]
    offline = replace(entry.archive, url=f"{closed_url()}/{entry.archive.name}")
    DATA_SETS["mirabest"] = replace(entry, archive=offline)
    with pytest.raises(InputError, match=r"^.*cannot be reached.*Put MiraBest.*--manual-dir\.$"):
        open_tfds("mirabest", manual)


def test_a_truncated_archive_is_refused_and_costs_no_earlier_build(archive, manual):
    open_tfds("mirabest", manual)
    archive.write_bytes(archive.read_bytes()[:-100])
    with pytest.raises(InputError, match="cut short or is not the published archive"):
        open_tfds("mirabest", manual)
    archive.unlink()
    assert len(open_tfds("mirabest", manual)) == 16


def test_a_pickle_cannot_run_code(archive, manual, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    publish("mirabest", write_batches(archive, {"data_batch_1": {"data": MakesAFolder()}}))
    with pytest.raises(InputError, match=r"names \w+\.mkdir, and only NumPy arrays"):
        open_tfds("mirabest", manual)
    assert not (tmp_path / "made").exists()


def tfds_build(manual_dir):
    command = [sys.executable, "-m", "tensorflow_datasets.scripts.cli.main", "build"]
    command += ["tfds_builders/mirabest", "--config", "all", "--manual_dir", manual_dir]
    return subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)


def test_tfds_build_refuses_in_one_line(manual):
    write_mirabest(manual)
    result = tfds_build(manual)
    assert (result.returncode, "Traceback" in result.stderr) == (1, False)
    assert "is not the published archive" in result.stderr.splitlines()[-1]


def test_tfds_build_on_the_real_archive_serves_later_commands(real_data):
    assert tfds_build(real_data).returncode == 0
    assert Counter(open_tfds("mirabest").labels.tolist()) == {"FRI": 517, "FRII": 552}
    assert Counter(open_tfds("mirabest:test").labels.tolist()) == {"FRI": 74, "FRII": 79}
