"""Jobs for a process of their own, in which two logical CPUs stand in for GPUs."""

from functools import cache
from unittest import mock

import numpy as np

from rgkeras import api

# isort: split
import keras
import tensorflow as tf
from keras import layers

from rgkeras.augment import RandomOrientation
from rgkeras.methods import FixMatch, SimCLR, Supervised
from rgkeras.training import devices


def split_the_cpu():
    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)


@cache  # Two mirrored strategies in one process would share their collectives' keys.
def strategy_of(replicas):
    if replicas == 1:
        return tf.distribute.get_strategy()
    return tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])


def weights_after_training(name, replicas):
    """With fixed views and no batch norm. SGD, unlike Adam, shows a gradient of the wrong size."""

    random = np.random.default_rng(0)
    images, pool = random.normal(size=(2, 64, 6)).astype("f")
    with strategy_of(replicas).scope():
        keras.utils.set_random_seed(0)
        network = keras.Sequential([keras.Input((6,)), layers.Dense(8, "tanh"), layers.Dense(3)])
        before = network.get_weights()
        if name == "fixmatch":
            method = FixMatch(network, layers.Rescaling(2), layers.Rescaling(0.5, 0.3), 0.5)
            data = {"y": random.integers(0, 3, 64), "pool": pool}
        else:
            projector = keras.Sequential([keras.Input((3,)), layers.Dense(4)])
            method, data = SimCLR(network, layers.Rescaling(2), projector), {"shuffle": False}
        method.compile(keras.optimizers.SGD(0.1))
        logs = method.fit(images, **data, batch_size=16, epochs=2, verbose=0).history
    moved = [np.ravel(a - b) for a, b in zip(network.get_weights(), before, strict=True)]
    return np.concatenate(moved), logs["loss"]


def views_of_one_image():

    seen = []

    class Spy(keras.layers.Flatten):
        def call(self, views):
            with tf.control_dependencies([tf.numpy_function(seen.append, [views], [])]):
                return super().call(tf.identity(views))

    image = np.random.default_rng(0).random((1, 16, 16, 1), "f")
    with strategy_of(2).scope():
        method = Supervised(keras.Sequential([Spy(), keras.layers.Dense(2)]), RandomOrientation())
        method(image)
        seen.clear()
        method.compile("sgd", jit_compile=False)
        method.fit(np.repeat(image, 6, axis=0), np.zeros(6), batch_size=2, verbose=0)
    return np.concatenate(seen)


def train_as_on_gpus(data, out, recipe, settings, replicas):
    strategy = strategy_of(replicas)
    with mock.patch.multiple(devices, strategy=lambda: strategy, has_gpu=lambda: True):
        api.train(data, out, labels=11, recipe=recipe, settings=settings)
