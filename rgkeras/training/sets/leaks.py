"""Finding images that duplicate a test image, so that training never sees them."""

import hashlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from rgkeras.data.image_set import ImageSet, Pixels
from rgkeras.data.sky import ARCSECOND, unit_vectors

SAME_POSITION = 5.0  # Arcseconds: about a beam. The least radius, and the one without a size.


def duplicates_of(
    test: ImageSet, test_pixels: Iterable[Pixels], images: ImageSet, pixels: Iterable[Pixels]
) -> NDArray[np.bool_]:
    """Which of `images` show a test image, by content or by sky position.

    Content matches if the prepared pixels are equal after any quarter turn or mirroring. Positions
    match within half the size of the larger of the two sources.
    """
    turns = (np.rot90(image, turn) for image in test_pixels if image.any() for turn in range(4))
    seen = {_digest(view) for turned in turns for view in (turned, turned[::-1])}
    same = np.fromiter((_digest(image) in seen for image in pixels), bool, len(images))
    return same | _near(test, images)


def _digest(image: Pixels) -> bytes:
    return hashlib.sha256(image.tobytes()).digest()


def _near(test: ImageSet, images: ImageSet) -> NDArray[np.bool_]:
    near = np.zeros(len(images), bool)
    if not all("ra" in each.columns and "dec" in each.columns for each in (test, images)):
        return near
    from scipy.spatial import KDTree

    (_, test_points, test_radii), (placed, points, radii) = _discs(test), _discs(images)
    near[placed] = KDTree(test_points).query(points)[0] <= radii
    for inside in KDTree(points).query_ball_point(test_points, test_radii):
        near[placed[inside]] = True
    return near


def _discs(images: ImageSet) -> tuple[NDArray[np.intp], NDArray[np.float64], NDArray[np.float64]]:
    """Which images have a position; those positions; and their radii in radians."""
    points = unit_vectors(images.columns["ra"], images.columns["dec"])
    sizes = images.columns.get("size", np.zeros(len(images)))
    placed = np.flatnonzero(np.isfinite(points).all(axis=1))
    return placed, points[placed], np.fmax(sizes[placed] / 2, SAME_POSITION) * ARCSECOND
