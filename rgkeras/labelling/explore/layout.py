"""A place in the plane for every image, near those like it; and the oddest images.

t-SNE lays out a sample, the landmarks. Every other image goes among its nearest landmarks, so the
time grows only in proportion to the archive.
"""

import zipfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rgkeras.arrays import Array
from rgkeras.console import progress, without_warnings
from rgkeras.data.image_set import Rows
from rgkeras.files import atomic, fingerprint
from rgkeras.labelling.archive import Archive
from rgkeras.search.choose import oddest

_LANDMARKS, _DIMENSIONS, _AROUND, _CHUNK = 2000, 48, 12, 4096
_FEWEST_FOR_TSNE = 20
_ODDEST, _SUSPECTS = 240, 1000


class Layout(NamedTuple):
    """`xy` has a row an image. `oddest` are places, oddest first."""

    xy: Array
    oddest: Rows


def stored_layout(archive: Archive, path: Path) -> Layout:
    """It is made again whenever the images have changed."""
    key = fingerprint([], archive.model.digest, archive.index.store.changes, archive.rows.tobytes())
    with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile), np.load(path) as stored:
        if stored["key"] == key:
            return Layout(stored["xy"], stored["oddest"])
    layout = lay_out(archive)
    with atomic(path) as scratch:
        np.savez(scratch, key=key, **layout._asdict())
    return layout


def lay_out(archive: Archive) -> Layout:
    chosen = np.sort(np.random.default_rng(0).permutation(len(archive))[:_LANDMARKS])
    xy, apart = np.empty((len(archive), 2), np.float32), np.zeros(len(archive), np.float32)
    with progress("Mapping", len(archive)) as advance:
        landmarks = _Landmarks(archive.vectors(chosen))
        others = np.delete(np.arange(len(archive)), chosen)
        for start in range(0, len(others), _CHUNK):
            places = others[start : start + _CHUNK]
            xy[places], apart[places] = landmarks.place(archive.vectors(places))
            advance(len(places))
    xy[chosen] = landmarks.xy
    suspects = archive.usable[np.argsort(-apart[archive.usable])[:_SUSPECTS]]
    among = np.union1d(np.intersect1d(chosen, archive.usable), suspects)
    if not len(among):
        return Layout(xy, among)
    count, none = min(_ODDEST, -(-len(among) // 4)), np.zeros(len(among), bool)
    return Layout(xy, among[oddest(archive.vectors(among), count, 0, none)])


class _Landmarks:
    def __init__(self, vectors: Array) -> None:
        self._mean = vectors.mean(axis=0)
        self._axes = np.linalg.svd(vectors - self._mean, full_matrices=False)[2][:_DIMENSIONS].T
        self._points = (vectors - self._mean) @ self._axes
        self.xy = _in_the_plane(self._points)
        # Neighbours in the plane, so that no image lands in the gap between two clusters.
        self._around = np.linalg.norm(self.xy[:, None] - self.xy, axis=2).argsort()[:, :_AROUND]

    def place(self, vectors: Array) -> tuple[Array, Array]:
        """Their positions, and their squared distances from the nearest landmark."""
        centred = vectors - self._mean
        closeness = (centred @ self._axes) @ (2 * self._points.T)
        closeness -= (self._points**2).sum(axis=1)
        around = self._around[closeness.argmax(axis=1)]
        distances = (centred**2).sum(axis=1)[:, None] - np.take_along_axis(closeness, around, 1)
        beyond = distances - distances.min(axis=1, keepdims=True)
        weights = np.exp(-4 * beyond / (beyond.mean(axis=1, keepdims=True) + 1e-9))
        weights /= weights.sum(axis=1, keepdims=True)
        return np.einsum("ij,ijk->ik", weights, self.xy[around]), distances.min(axis=1)


def _in_the_plane(points: Array) -> Array:
    if len(points) < _FEWEST_FOR_TSNE or not points.any():
        return np.pad(points, [(0, 0), (0, 1)])[:, :2]
    from sklearn.manifold import TSNE

    with without_warnings():  # About repeated images.
        tsne = TSNE(perplexity=min(30, len(points) / 4), max_iter=500, angle=0.7, random_state=0)
        return tsne.fit_transform(points)
