import numpy as np
import pytest

from rgkeras.data.named.packs import open_tfds
from rgkeras.data.preparation import FIRST
from rgkeras.errors import InputError
from tests.tfds_builders.published import cutout, publish, write_batches

SIZES = [16.5, 28.0, 28.5, 100.0, 60.0, 60.0]
MATCHES = [0, 0, 0, 1, 0, 0]


def batch(numbers):
    return {
        "data": np.stack([cutout(n).ravel() for n in numbers]),
        "filenames": [f"img/source{n}.png" for n in numbers],
        "src_ids": list(numbers),
        "mb_flag": [MATCHES[n] for n in numbers],
        "LAS": [np.float64(SIZES[n]) for n in numbers],
    }


@pytest.fixture
def archive(manual):
    batches = {"data_batch_1": batch([0, 1, 2]), "data_batch_10": batch([3, 4])}
    return write_batches(
        manual / "rgz20k-batches-python.tar.gz", batches | {"test_batch": batch([5, 0])}
    )


@pytest.mark.parametrize(
    ("spec", "kept"),
    [("rgz_dr1", [0, 1, 2, 4, 5]), ("rgz_dr1/cut28", [2, 4, 5]), ("rgz_dr1/all", range(6))],
)
def test_configs(archive, manual, spec, kept):
    publish("rgz_dr1", archive)
    images = open_tfds(spec, manual)
    images = images[np.argsort(images.ids)]
    assert images.ids.tolist() == [f"source{n}.png" for n in kept]
    assert {name: values.tolist() for name, values in images.columns.items()} == {
        "size": [SIZES[n] for n in kept],
        "mirabest_match": [bool(MATCHES[n]) for n in kept],
    }
    assert np.array_equal(images.read(FIRST).pixels[..., 0], [cutout(n) for n in kept])
    assert (images.classes, images.notes) == ((), ())


def test_a_copy_of_a_matched_image_is_dropped_too(archive, manual):
    copy = batch([3, 4]) | {"filenames": ["copy.png", "other.png"], "mb_flag": [0, 0]}
    write_batches(archive, {"data_batch_1": copy, "test_batch": batch([3])})
    assert open_tfds("rgz_dr1", manual).ids.tolist() == ["other.png"]


def test_another_archive_is_named_as_such(archive, manual):
    assert open_tfds("rgz_dr1", manual).notes == ("not the published rgz20k archive",)


@pytest.mark.parametrize("kept_bytes", [0, 20, 2000, -40, -4])
def test_a_truncated_archive_is_refused(archive, manual, kept_bytes):
    archive.write_bytes(archive.read_bytes()[:kept_bytes])
    with pytest.raises(InputError, match="not a sound archive"):
        open_tfds("rgz_dr1", manual)


def test_an_archive_of_something_else_is_refused(archive, manual):
    write_batches(archive, {"data_batch_1": {"data": [cutout(0)], "filenames": ["a.png"]}})
    with pytest.raises(InputError, match="a batch has no 'LAS'"):
        open_tfds("rgz_dr1", manual)
