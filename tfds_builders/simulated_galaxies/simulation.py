"""Radio galaxies as FIRST would see them, in plain NumPy.

A source is a few dozen round Gaussians: a core, and a chain along each of two jets that ends in a
lobe. One number, `edge_brightening`, says how far along the jets the light gathers. It is mostly
small for FRI and large for FRII, but the two ranges overlap, so no model can be always right.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

SIDE = 150
PIXEL_SCALE = 1.8  # Arcseconds.
CLASSES = ("FRI", "FRII")

_BEAM = 5.4 / PIXEL_SCALE / 2.355  # Standard deviation in pixels.
_AXIS = np.arange(SIDE, dtype=np.float32) - (SIDE - 1) / 2
_ALONG_JET = np.linspace(0.08, 1, 12)


class Galaxy(NamedTuple):
    """`pixels` is (150, 150, 1), `label` indexes `CLASSES`, `size` is in arcseconds."""

    pixels: NDArray[np.uint8]
    label: int
    size: float


def _profiles(centres: NDArray[np.floating], widths: NDArray[np.floating]) -> NDArray[np.float32]:
    """Gaussians along one axis, a row each. Two sets multiply into an image."""
    distance = (_AXIS - centres.astype(np.float32)[:, None]) / widths.astype(np.float32)[:, None]
    # Denormal tails would make the matrix product many times slower.
    return np.exp(-0.5 * np.minimum(distance * distance, 40))


# Spreads a coarse grid of white noise into noise of unit variance with the beam's grain.
_GRAIN = _profiles(np.linspace(_AXIS[0], _AXIS[-1], 75), np.full(75, _BEAM))
_GRAIN /= np.linalg.norm(_GRAIN, axis=0)


def simulate(seed: int, index: int) -> Galaxy:
    """Galaxy number `index` of the sky `seed`. Even numbers are FRI and odd ones FRII."""
    random = np.random.default_rng((seed, index))
    label = index % 2
    edge_brightening = np.clip(random.normal((0.27, 0.73)[label], 0.16), 0, 1)
    length = np.clip(random.lognormal(np.log(16), 0.5), 6, 60)

    # Arrays are (jet, step along it); positions are complex numbers.
    lengths = length * random.uniform(0.8, 1.2, (2, 1))
    bend = random.normal(0, 0.6 - 0.5 * edge_brightening) * np.array([[1], [-1]]) + random.normal(
        0, 0.1
    )
    angles = random.uniform(0, 2 * np.pi) + np.array([[0], [np.pi]]) + bend * _ALONG_JET
    widths = 0.4 + lengths * random.uniform(0.04, 0.13) * np.sin(2.4 * _ALONG_JET)
    scatter = random.normal(0, 0.6, (2, 12, 2)) @ (1, 1j)
    places = lengths * _ALONG_JET * np.exp(1j * angles) + widths * scatter
    peaks = np.exp((edge_brightening - 0.5) * 10 * _ALONG_JET + random.normal(0, 0.5, (2, 12)))
    peaks *= random.uniform(0.45, 1, (2, 1)) / peaks.max()
    widths[:, -1] *= 1 - 0.8 * edge_brightening  # The hot spots.
    peaks[:, -1] *= 1 + 3 * edge_brightening**2

    # The core, and now and then unrelated point sources.
    others = random.poisson(0.25)
    core = random.lognormal(1.6 - 3.2 * edge_brightening, 0.7)
    places = np.concatenate([places.ravel(), [0], random.uniform(-70, 70, (others, 2)) @ (1, 1j)])
    peaks = np.concatenate([peaks.ravel(), [core], random.lognormal(-0.7, 0.7, others)])
    widths = np.hypot(np.concatenate([widths.ravel(), np.zeros(1 + others)]), _BEAM)

    rows = _profiles(places.imag, widths) * peaks.astype(np.float32)[:, None]
    sky = rows.T @ _profiles(places.real, widths)
    sky *= np.float32(6 + random.lognormal(np.log(28), 0.8)) / sky.max()  # In units of the noise.
    sky += _GRAIN.T @ random.standard_normal((75, 75), np.float32) @ _GRAIN
    sky *= sky > 3
    pixels = (sky / sky.max() * 255).astype(np.uint8)
    return Galaxy(pixels[..., None], label, float(lengths.sum()) * PIXEL_SCALE)
