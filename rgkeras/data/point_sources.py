"""Telling a point source from a resolved one, by its prepared pixels."""

from typing import Any

from numpy.typing import NDArray


def is_point_source(image: NDArray[Any], beam: float) -> bool:
    """Whether the source at the centre is no wider than a beam of this many pixels."""
    area = 1.133 * beam**2
    return bool(image.sum() < 1.5 * area * int(image.max()))
