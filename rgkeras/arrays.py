"""Plain arrays, as every layer uses them."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Tensor = Any  # Of whichever backend Keras runs on.


def square(image: Array, top: int, left: int, side: int, fill: float = 0) -> Array:
    """The square with this first row and column, and `fill` where it lies beyond the image."""
    inside = image[max(top, 0) : max(top + side, 0), max(left, 0) : max(left + side, 0)]
    if inside.shape[:2] == (side, side):
        return inside
    padded = np.full((side, side, *image.shape[2:]), fill, image.dtype)
    padded[max(-top, 0) :, max(-left, 0) :][: inside.shape[0], : inside.shape[1]] = inside
    return padded


def linked_groups(pairs: Array, count: int) -> NDArray[np.intp]:
    """A number from zero for each of so many items, equal where a chain of pairs joins them."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), (count, count))
    return connected_components(links, directed=False)[1].astype(np.intp)


def class_order(labels: Array) -> tuple[str, ...]:
    """The distinct labels, sorted: by value if they are all numbers, so that 2 comes before 10."""
    names = np.unique(labels).tolist()
    are_numbers = all(re.fullmatch(r"-?\d+(\.\d+)?", name) for name in names)
    return tuple(sorted(names, key=float) if are_numbers else names)


def places_in(classes: Sequence[str], labels: Array) -> NDArray[np.intp]:
    """Each label's place among the classes; -1 if it is none of them."""
    names, which = np.unique(labels, return_inverse=True)
    places = {name: at for at, name in enumerate(classes)}
    return np.array([places.get(name, -1) for name in names.tolist()], np.intp)[which]
