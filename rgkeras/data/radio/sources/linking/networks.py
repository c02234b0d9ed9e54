"""The linker's two small networks. `benchmarks/sources/train_linker.py` makes their weights."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rgkeras.arrays import Array

WEIGHTS = Path(__file__).with_name("weights.npz")


@dataclass(frozen=True)
class Network:
    """A perceptron. Each layer is a matrix whose last row is the bias."""

    layers: list[Array]

    def __call__(self, values: Array) -> Array:
        for layer in self.layers[:-1]:
            values = np.maximum(values @ layer[:-1] + layer[-1], 0)
        return (values @ self.layers[-1][:-1] + self.layers[-1][-1])[:, 0]


class Linker(NamedTuple):
    """Functions of features.

    Attributes:
        pairs: The log odds that two components are one galaxy, were one stranger expected as near.
        groups: What to add to those of the best pair between two groups, given all else.
    """

    pairs: Callable[[Array], Array]
    groups: Callable[[Array], Array]


@cache
def shipped_linker() -> Linker:
    with np.load(WEIGHTS) as stored:
        names = sorted(stored)
        layers = ([stored[n] for n in names if n.startswith(part)] for part in Linker._fields)
        return Linker(*map(Network, layers))
