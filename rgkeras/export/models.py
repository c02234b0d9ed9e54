"""A run's model as a SavedModel and as ONNX, both checked against Keras."""

import io
import json
import shutil
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE

import keras
import numpy as np
import onnx
import tensorflow as tf
from scipy.ndimage import gaussian_filter

from rgkeras.console import muted
from rgkeras.data.image_set import Pixels
from rgkeras.errors import InputError
from rgkeras.inference.model import METADATA_KEY, Model
from rgkeras.inference.run_folder import RunFolder
from rgkeras.recipes import trainer_class
from rgkeras.training.network_trainer import load_keras_model
from rgkeras.training.to_onnx import image_spec

TOLERANCE = 1e-4
_IMAGES = 37


def write_checked_models(run: RunFolder, model: Model, version: RunFolder) -> float:
    """Returns the largest difference from the Keras model's outputs."""
    script = Path(__file__).with_name("check.py")
    # It imports TensorFlow while the models are written, and then waits for what to expect.
    with subprocess.Popen(
        [sys.executable, "-P", script, version.path], stdin=PIPE, stdout=PIPE, stderr=PIPE
    ) as check:
        network = _write_models(run, model, version)
        pixels, expected = _blobs(model.preparation.shape), io.BytesIO()
        outputs = network.predict(pixels, batch_size=8, verbose=0)
        np.savez(expected, image=pixels, **outputs)
        printed, errors = check.communicate(expected.getvalue())
    if check.returncode:
        cause = errors.decode(errors="replace").strip().rpartition("\n")[2]
        raise InputError(f"The exported model does not run ({cause}), so nothing was written.")
    gap = float(printed)
    if not gap <= TOLERANCE:
        raise InputError(
            f"The exported model differs from model.keras by {gap:.1g}, so nothing was written; "
            "check that the run folder's files all come from one run."
        )
    if np.abs(model.run(pixels[:1]).embedding - outputs["embedding"][:1]).max() > TOLERANCE:
        shutil.copyfile(run.onnx_model, version.reference_model)
    return gap


def _write_models(run: RunFolder, model: Model, version: RunFolder) -> keras.Model:
    trainer = trainer_class(model.metadata["recipe"])  # Its import registers the model's layers.
    with muted():
        network = load_keras_model(run)
        serve = tf.function(lambda image: network(image, training=False), autograph=False)
        module = tf.Module()
        module.weights = [weight.value for weight in network.weights]
        signature = serve.get_concrete_function(image_spec(network))
        tf.saved_model.save(module, str(version.path), {"serving_default": signature})
        graph = trainer.exact_graph(network, run)
    onnx.helper.set_model_props(graph, {METADATA_KEY: json.dumps(model.metadata)})
    onnx.save(graph, version.onnx_model)
    return network


def _blobs(shape: tuple[int, ...]) -> Pixels:
    """Images with structure at a few pixels. In white noise, all would look alike to the model."""
    smooth = gaussian_filter(np.random.default_rng(0).normal(size=(_IMAGES, *shape)), (0, 3, 3, 0))
    return (smooth / smooth.max() * 400).clip(0, 255).astype(np.uint8)
