"""Ways to train any Keras network, each a `keras.Model` for plain `compile` and `fit`."""

from rgkeras.methods.fixmatch import FixMatch
from rgkeras.methods.simclr import SimCLR
from rgkeras.methods.supervised import Supervised

__all__ = ["FixMatch", "SimCLR", "Supervised"]
