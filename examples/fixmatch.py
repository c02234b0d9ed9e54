"""FixMatch on your own Keras network and arrays."""

import rgkeras  # noqa: F401  (First: it switches on TensorFlow's fast kernels.)

# isort: split
import keras
import numpy as np

from rgkeras.augment import Chain, RandAugment, RandomOrientation
from rgkeras.methods import FixMatch
from tfds_builders.simulated_galaxies.simulation import simulate

keras.utils.set_random_seed(0)
galaxies = [simulate(seed=1, index=index) for index in range(600)]
images = np.stack([galaxy.pixels[43:107, 43:107] for galaxy in galaxies])
labels = np.array([galaxy.label for galaxy in galaxies])

network = keras.Sequential(
    [
        keras.layers.Rescaling(1 / 64),
        *(keras.layers.Conv2D(width, 3, 2, activation="relu") for width in (8, 16, 32)),
        keras.layers.Flatten(),
        keras.layers.Dense(2),
    ]
)
weak = RandomOrientation()
model = FixMatch(network, weak, strong=Chain([weak, RandAugment()]), pool_ratio=3)
model.compile(keras.optimizers.Adam(3e-3))
model.fit(images[:40], labels[:40], pool=images[40:400], batch_size=20, epochs=60, verbose=0)

called = model.predict(images[400:], verbose=0).argmax(axis=1)
print(f"Accuracy on simulated galaxies: {np.mean(called == labels[400:]):.2f}")
