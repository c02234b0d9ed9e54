"""Keras layers, written in `keras.ops`, that draw afresh for each image and run inside the step."""

from rgkeras.augment.chain import Chain
from rgkeras.augment.disc_mask import DiscMask
from rgkeras.augment.rand_augment import RandAugment
from rgkeras.augment.random_orientation import RandomOrientation

__all__ = ["Chain", "DiscMask", "RandAugment", "RandomOrientation"]
