"""The islands of one block of a mosaic. An island belongs to the block with its first pixel."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from rgkeras.arrays import Array
from rgkeras.data.radio.resampling import Plane
from rgkeras.data.radio.sources.deblending import gaussians_of
from rgkeras.data.radio.sources.noise import CELL, ISLAND_SIGMAS, REACH, Layer, layers_of

OVERLAP = 1  # Cells searched beyond a block. A longer island gets a window of its own.
MAX_ISLAND = 2048  # Pixels a side.
_STRIP = 256  # Rows.

type Box = tuple[slice, slice]


class Found(NamedTuple):
    """Of one block.

    Attributes:
        gaussians: Their `island` is the flat index in the image of that island's first pixel.
        covered: Which of its cells are not blank.
        too_large: Whether an island was left out for its size.
    """

    gaussians: Array
    covered: Array
    too_large: bool


def search_block(image: Plane, block: Box, per_bin: int) -> Found:
    """The block must start at a cell's corner."""
    cell = CELL * per_bin
    window = _Window(image, _grown(block, OVERLAP * cell), per_bin)
    own = [island for island in window.islands if _holds(block, island.first)]
    whole = [island for island in own if island.is_whole and island.fits]
    gaussians, covered = [window.measure(whole)], window.covered(block)
    too_large = any(not island.fits for island in own)

    waiting = [island for island in own if island.fits and not island.is_whole]
    while waiting:
        box = waiting[-1].box
        del window  # Two at once would double the memory.
        window = _Window(image, _grown(box, min(_longest(box), MAX_ISLAND // 4) + cell), per_bin)
        seen = {island.first: island for island in window.islands}
        # One that seemed to start in this block is dropped if it proves to start sooner.
        again = (seen.get(each.first) if window.holds(each.box) else each for each in waiting)
        waiting = [island for island in again if island]
        too_large |= any(not island.fits for island in waiting)
        gaussians.append(window.measure([i for i in waiting if i.is_whole and i.fits]))
        waiting = [island for island in waiting if island.fits and not island.is_whole]
    return Found(np.concatenate(gaussians), covered, too_large)


class _Island(NamedTuple):
    """As much of one as a window shows. `first` and `box` are in the image's pixels."""

    label: int
    first: tuple[int, int]
    box: Box
    is_whole: bool

    @property
    def fits(self) -> bool:
        return _longest(self.box) <= MAX_ISLAND


class _Window:
    """The islands in a box, which is widened to whole cells."""

    def __init__(self, image: Plane, box: Box, per_bin: int) -> None:
        self.per_bin, self.cell, self.shape = per_bin, CELL * per_bin, image.shape
        self.box = self._in_cells(box)
        read = self._in_cells(_grown(self.box, REACH * self.cell))
        self.corner = np.array([each.start for each in read])
        self.sharp, self.diffuse, self._covered = layers_of(_read(image, read), per_bin)

        inner = _moved(self.box, -self.corner)
        self._sharp = self.sharp.above(ISLAND_SIGMAS * self.sharp.noise)
        self._diffuse = self.diffuse.above(ISLAND_SIGMAS * self.diffuse.noise)
        emission = np.zeros_like(self._sharp)
        emission[inner] = (self._sharp | self._diffuse.repeat(per_bin, 0).repeat(per_bin, 1))[inner]
        self.labels, self._count = ndimage.label(emission, np.ones((3, 3)))
        self.islands = self._islands(np.flatnonzero(emission))

    def _in_cells(self, box: Box) -> Box:
        rows, columns = (
            slice(max(each.start, 0) // self.cell * self.cell, end + -end % self.cell)
            for each, length in zip(box, self.shape, strict=True)
            for end in [min(each.stop, length)]
        )
        return rows, columns

    def _islands(self, pixels: Array) -> list[_Island]:
        """Those with a peak, and those that may have one beyond the box."""
        labels = self.labels.ravel()[pixels]
        self._pixels = np.array(np.divmod(pixels, self.labels.shape[1]))
        places = self._pixels + self.corner[:, None]
        starts = np.full((2, self._count + 1), np.iinfo(np.int64).max)
        stops = np.zeros_like(starts)
        for axis in (0, 1):
            np.minimum.at(starts[axis], labels, places[axis])
            np.maximum.at(stops[axis], labels, places[axis] + 1)
        is_cut = np.zeros(self._count + 1, bool)
        for start, stop, side, length in zip(starts, stops, self.box, self.shape, strict=True):
            is_cut |= (start == side.start) & (start > 0) | (stop == side.stop) & (stop < length)

        bins = tuple(self._pixels // self.per_bin)
        is_peak = self.sharp.values.ravel()[pixels] > self.sharp.least[bins]
        is_peak |= self.diffuse.values[bins] > self.diffuse.least[bins]
        chosen = np.union1d(labels[is_peak], np.flatnonzero(is_cut))
        firsts = places[:, np.unique(labels, return_index=True)[1][chosen - 1]]
        table = np.vstack([chosen, firsts, starts[:, chosen], stops[:, chosen]]).T.tolist()
        return [
            _Island(
                label, (row, column), (slice(top, bottom), slice(left, right)), not is_cut[label]
            )
            for label, row, column, top, left, bottom, right in table
        ]

    def holds(self, box: Box) -> bool:
        return all(
            a.start <= b.start and b.stop <= a.stop for a, b in zip(self.box, box, strict=True)
        )

    def covered(self, block: Box) -> Array:
        rows, columns = _moved(self._in_cells(block), -self.corner)
        cells = (slice(each.start // self.cell, each.stop // self.cell) for each in (rows, columns))
        return self._covered[*cells]

    def measure(self, islands: list[_Island]) -> Array:
        names = np.full(self._count + 1, -1)
        for island in islands:
            names[island.label] = island.first[0] * self.shape[1] + island.first[1]
        pixels = self._pixels[:, names[self.labels[*self._pixels]] >= 0]
        sharp = gaussians_of(self.sharp, *pixels[:, self._sharp[*pixels]])
        bins = pixels[:, (pixels % self.per_bin == 0).all(axis=0)] // self.per_bin
        diffuse = gaussians_of(self.diffuse, *bins[:, self._diffuse[*bins]])
        found = np.concatenate([sharp, _unsmoothed(diffuse, self.sharp)])
        found["island"] = names[self.labels[*found["top"].T]]
        found["top"] += self.corner
        return found


def _read(image: Plane, box: Box) -> Array:
    """In strips, as the whole length of each row of a mapped file comes into memory."""
    rows, columns = box
    tops = range(rows.start, min(rows.stop, image.shape[0]), _STRIP)
    return np.concatenate([image[top : min(top + _STRIP, rows.stop), columns] for top in tops])


def _unsmoothed(found: Array, sharp: Layer) -> Array:
    """From the smoothed bins to the image's own pixels."""
    side, smooth = sharp.per_bin, found["covariance"].copy()
    variances, axes = np.linalg.eigh(smooth)
    # Nothing is narrower than the beam, whose variance is about a fifth of a bin squared.
    own = np.maximum(variances - 1 - 1 / 12, 0.2)
    found["covariance"] = side**2 * (axes[..., None, :] * axes[:, None] * own[:, None, None]).sum(
        -1
    )
    found["peak"] = found["total"] / (2 * np.pi * np.sqrt(own.prod(axis=1)))
    found["total"] *= side**2
    found["noise"] = sharp.noise[*found["top"].T]
    found["offset"] = side * found["offset"] + (side - 1) / 2
    found["top"] *= side
    return found


def _grown(box: Box, margin: int) -> Box:
    rows, columns = (slice(each.start - margin, each.stop + margin) for each in box)
    return rows, columns


def _moved(box: Box, by: Array) -> Box:
    rows, columns = (
        slice(each.start + step, each.stop + step) for each, step in zip(box, by, strict=True)
    )
    return rows, columns


def _holds(box: Box, pixel: tuple[int, int]) -> bool:
    return all(each.start <= at < each.stop for each, at in zip(box, pixel, strict=True))


def _longest(box: Box) -> int:
    return max(each.stop - each.start for each in box)
