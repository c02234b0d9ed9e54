"""SimCLR on your own Keras network and arrays."""

import rgkeras  # noqa: F401  (First: it switches on TensorFlow's fast kernels.)

# isort: split
import keras
import numpy as np

from rgkeras.augment import RandomOrientation
from rgkeras.diagnostics.neighbours import neighbour_accuracy
from rgkeras.methods import SimCLR
from tfds_builders.simulated_galaxies.simulation import simulate

keras.utils.set_random_seed(0)
galaxies = [simulate(seed=1, index=index) for index in range(512)]
images = np.stack([galaxy.pixels[43:107, 43:107] for galaxy in galaxies])

encoder = keras.Sequential(
    [
        keras.layers.Rescaling(1 / 64),
        *(keras.layers.Conv2D(width, 3, 2, activation="relu") for width in (8, 16, 32)),
        keras.layers.GlobalAveragePooling2D(),
        keras.layers.BatchNormalization(momentum=0.9),
    ]
)
model = SimCLR(encoder, view=RandomOrientation())
model.compile(keras.optimizers.Adam(3e-3))
model.fit(images, batch_size=64, epochs=15, verbose=0)

labels = np.array([galaxy.label for galaxy in galaxies])
(share,) = neighbour_accuracy(model.predict(images, verbose=0), labels, count=1)
print(f"Simulated galaxies whose nearest neighbour has their class: {share:.2f}")
