"""Names, and opening a built set. tests/tfds_builders covers what each set holds."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

from rgkeras.data.named import packs as tfds
from rgkeras.errors import InputError


@pytest.mark.parametrize("text", ["mirabest", "mirabest/confident:test", "rgz_dr1:nonsense"])
def test_names(text):
    assert tfds.is_tfds_name(text)


@pytest.mark.parametrize("text", ["mirabest_fits", "./mirabest", "rgz_dr1/catalogue.csv", "mnist"])
def test_paths_are_not_names(text):
    assert not tfds.is_tfds_name(text)


def test_which_specs_have_a_test_split():
    assert tfds.test_split("mirabest/confident") == "mirabest/confident:test"
    assert [tfds.test_split(spec) for spec in ("mirabest:train", "rgz_dr1", "cutouts")] == [
        None
    ] * 3


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("mirabest/sure", "no config 'sure'; choose from all, confident"),
        ("simulated_galaxies/big", "it has none"),
        ("mirabest:validation", "no split 'validation'; choose from train, test"),
        ("mnist", "choose from mirabest"),
    ],
)
def test_unknown_parts(spec, message):
    with pytest.raises(InputError, match=message):
        tfds.open_tfds(spec)


def test_a_set_can_be_pickled_and_read_in_any_order():
    images = tfds.open_tfds("simulated_galaxies:test")[:6]
    pixels = images.read(images.preparation()).pixels
    backwards = pickle.loads(pickle.dumps(images))[::-1]
    assert np.array_equal(backwards.read(images.preparation()).pixels, pixels[::-1])


def test_building_is_silent_and_a_built_set_needs_no_tensorflow(tmp_path):
    def run(check):
        script = (
            "import sys; from rgkeras.data.named.packs import open_tfds\n"
            "images = open_tfds('simulated_galaxies'); images[:2].read(images.preparation())\n"
            "import logging; assert not logging.root.handlers\n"
        )
        result = subprocess.run(
            [sys.executable, "-c", script + check],
            env=os.environ | {"TFDS_DATA_DIR": str(tmp_path), "RGKERAS_CACHE_DIR": str(tmp_path)},
            capture_output=True,
        )
        assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")

    # This setting is refused once TensorFlow's runtime has started.
    run("import tensorflow as tf; tf.config.threading.set_intra_op_parallelism_threads(1)")
    run("assert not {'tensorflow', 'tensorflow_datasets'} & set(sys.modules)")
