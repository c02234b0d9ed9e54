import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps

from rgkeras.augment import operations
from tfds_builders.simulated_galaxies.simulation import simulate


def affine(image, *matrix):
    return image.transform(image.size, Image.Transform.AFFINE, matrix)


def solarize_add(image, tenths):
    added = np.clip(np.asarray(image, int) + 11 * tenths, 0, 255).astype("uint8")
    return ImageOps.solarize(Image.fromarray(added), 128)


def enhance(kind):
    return lambda image, m: kind(image).enhance(0.05 + 0.09 * abs(m))


PILLOW = {
    "AutoContrast": lambda image, m: ImageOps.autocontrast(image),
    "Brightness": enhance(ImageEnhance.Brightness),
    "Contrast": enhance(ImageEnhance.Contrast),
    "Sharpness": enhance(ImageEnhance.Sharpness),
    "Identity": lambda image, m: image,
    "Equalize": lambda image, m: ImageOps.equalize(image),
    "Posterize": lambda image, m: ImageOps.posterize(image, 4 + 4 * abs(m) // 10),
    "Solarize": lambda image, m: ImageOps.solarize(image, 256 - 256 * abs(m) // 10),
    "SolarizeAdd": solarize_add,
    "ShearX": lambda image, m: affine(image, 1, 0.03 * m, 0, 0, 1, 0),
    "ShearY": lambda image, m: affine(image, 1, 0, 0, 0.03 * m, 1, 0),
    "TranslateX": lambda image, m: affine(image, 1, 0, int(3 * m * image.width / 100), 0, 1, 0),
    "TranslateY": lambda image, m: affine(image, 1, 0, 0, 0, 1, int(3 * m * image.height / 100)),
}
ROUNDED = {"AutoContrast", "Brightness", "Contrast", "Sharpness"}
TENTHS = [m for m in range(-9, 10) if m]
RANDOM = np.random.default_rng(0)
BATCHES = {
    "galaxies": np.stack([simulate(0, index).pixels for index in range(len(TENTHS))]),
    "colour": (RANDOM.beta(2, 4, (len(TENTHS), 40, 50, 3)) * [255, 180, 90]).astype("uint8"),
    "flat": np.full((len(TENTHS), 20, 20, 1), 77, "uint8"),
}


def test_there_are_the_papers_thirteen():
    assert sorted(each.__name__ for each in operations.OPERATIONS) == sorted(PILLOW)


@pytest.mark.parametrize("batch", BATCHES)
@pytest.mark.parametrize("name", PILLOW)
def test_matches_pillow_at_every_strength(name, batch):
    images = BATCHES[batch]
    strengths = np.array(TENTHS, "float32") / 10
    ours = np.asarray(getattr(operations, name)().apply(images.astype("float32"), strengths))
    for image, result, m in zip(images, ours, TENTHS, strict=True):
        expected = np.asarray(PILLOW[name](Image.fromarray(image.squeeze()), m), float)
        errors = np.abs(result.squeeze() - expected)
        if name.startswith("Shear"):
            # Where a line lands exactly between two pixels, either is the nearest.
            errors = errors if name == "ShearX" else errors.swapaxes(0, 1)
            errors[3 * m * (2 * np.arange(len(errors)) + 1) % 200 == 100] = 0
        assert errors.max() <= (name in ROUNDED), m
