"""Raw radio pixels to a model's input. Training, prediction and serving all come through here."""

import math
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from rgkeras.arrays import square
from rgkeras.data.image_set import Pixels, Status
from rgkeras.data.point_sources import WIDEST, is_point_source
from rgkeras.data.preparation import FIRST, Preparation
from rgkeras.errors import InputError

Floats = NDArray[np.float32]

CLIP_SIGMAS = 3
CLIP_ROUNDS = 5
DETECTION_SIGMAS = 5  # Noise alone reaches about 4σ somewhere in a field.
MASK_RADIUS = 0.6  # Of the source's size, as in Slijepcevic et al. 2022.
PIXELS_PER_BEAM = 3
COARSEST_BEAM = 1.5  # Times the model's.
FINEST_PIXEL = 20  # Times finer than the model's.
_SAME = 0.02  # Scales and beams that differ by less than this fraction count as equal.
_FWHM = math.sqrt(8 * math.log(2))


class Plane(Protocol):
    """A 2-D array, or a file that is sliced like one."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, window: tuple[slice, slice], /) -> NDArray[Any]: ...


class Beam(NamedTuple):
    """Full widths at half maximum, in arcseconds."""

    major: float
    minor: float


@dataclass(frozen=True)
class Target:
    """Where to cut one image, and what is known of the source there.

    Attributes:
        centre: (row, column), counted from zero at the middle of the first pixel.
        steps: The 2×2 matrix from an offset in arcseconds to one in (rows, columns).
        beam: The image's, if known.
        size: Largest angular size in arcseconds, or NaN.
        level: The outermost contour of Radio Galaxy Zoo, or NaN.
        is_host: `centre` is meant for the host galaxy's position, and not merely the emission's.
        in_mosaic: The image was not cut to fit the source, and zeros may fill its border.
    """

    centre: tuple[float, float]
    steps: NDArray[np.float64]
    beam: Beam | None = None
    size: float = math.nan
    level: float = math.nan
    is_host: bool = True
    in_mosaic: bool = False


class Cut(NamedTuple):
    """A prepared image, and where it lies on the image that it was cut from.

    Attributes:
        centre: The (row, column) there of its middle.
        steps: The 2×2 matrix from an offset in its own pixels to one in (rows, columns) there.
    """

    pixels: Pixels
    status: Status
    centre: tuple[float, float]
    steps: NDArray[np.float64]


def prepare(plane: Plane, target: Target, preparation: Preparation) -> Cut:
    """Cut one source out, at the model's scale and beam, as uint8 of (size, size, 1).

    The noise σ is measured over twice the model's field. Pixels up to 3σ, NaN and whatever lies
    beyond the image become zero, and the rest is scaled onto 0 to 255: MiraBest's recipe. A source
    with a size and a level gets Radio Galaxy Zoo's mask and threshold. Rows keep FITS order.
    """
    (scale, model_beam), side = model_scale_and_beam(preparation), preparation.size
    steps = target.steps * scale
    zoom = max(steps[0, 0], steps[1, 1])
    if zoom > FINEST_PIXEL:
        raise InputError(
            f"its pixels are {zoom:,.0f} times finer than the model's {scale:g} arcseconds, and "
            f"{FINEST_PIXEL} is the limit; check the scale, or train a model on this survey."
        )
    same_scale = np.abs(steps - np.eye(2)).max() < _SAME
    window, centre = _window(plane, target.centre, side if same_scale else math.ceil(side * zoom))
    if target.in_mosaic and np.count_nonzero(window) < 0.9 * window.size and (window < 0).any():
        window = np.where(window == 0, np.float32(np.nan), window)
    if target.beam and (width := _smoothing(target.beam, model_beam)):
        window = _smooth(window, width / _FWHM * np.diag(target.steps))
    noise = clipped_deviation(window)
    field = _crop(window, centre, side) if same_scale else _resample(window, centre, steps, side)

    known = np.isfinite(field)
    threshold = CLIP_SIGMAS * noise
    if target.size > 0 and target.level > 0:
        threshold = _level_in_image_units(target.level, threshold)
        field = np.where(_within(MASK_RADIUS * target.size / scale, side), field, 0)
    field = np.where(known & (field > threshold), field, np.float32(0))
    low, high = np.float32(field.min()), np.float32(field.max())
    if not known[side // 2 - 1 : side // 2 + 1, side // 2 - 1 : side // 2 + 1].any() or not (
        high > low and high > DETECTION_SIGMAS * noise
    ):
        return Cut(np.zeros(preparation.shape, np.uint8), Status.BLANK, target.centre, steps)
    pixels = ((field - low) / (high - low) * np.float32(255)).astype(np.uint8)[..., None]
    return Cut(pixels, _status(pixels, known, target, preparation), target.centre, steps)


def model_scale_and_beam(preparation: Preparation) -> tuple[float, float]:
    if preparation.pixel_scale is None or preparation.beam is None:
        raise InputError("this model was not trained on radio images, so it cannot take FITS.")
    return preparation.pixel_scale, preparation.beam


def _status(
    pixels: Pixels, known: NDArray[np.bool_], target: Target, preparation: Preparation
) -> Status:
    scale, model_beam = model_scale_and_beam(preparation)
    # Without a beam in the header: no survey samples its own with fewer than two pixels.
    beam = target.beam.major if target.beam else 2 / target.steps.diagonal().min()
    if beam > COARSEST_BEAM * model_beam:
        return Status.BEAM_MISMATCH
    if target.size > preparation.size * scale:
        return Status.TOO_LARGE
    radius = np.fmax(MASK_RADIUS * target.size, 5 * model_beam) / scale
    if target.in_mosaic and math.isnan(target.size):
        radius = preparation.size / 4
    if not known.all() and not known[_within(radius, preparation.size)].all():
        return Status.EDGE
    if preparation.knows_point_sources:
        return Status.OK
    # `ImageSet.read` judges by the model's beam. Only here are the image's and the size known.
    beam = max(beam, model_beam)
    if target.in_mosaic and 0 <= target.size <= WIDEST * beam:
        return Status.UNRESOLVED
    if beam > (1 + _SAME) * model_beam and is_point_source(pixels[..., 0], beam / scale):
        return Status.UNRESOLVED
    return Status.OK


def clipped_deviation(values: NDArray[np.floating]) -> float:
    """The standard deviation that astropy's `sigma_clipped_stats` gives, several times as fast.

    One sort is enough, as clipping about the median only ever trims the ends of the values.
    """
    ordered = np.sort(values, axis=None)
    kept = ordered[bisect_left(ordered, True, key=lambda value: value != -math.inf) :]
    kept = kept[: bisect_left(kept, math.inf)]  # NaN sorts last.
    if not len(kept):
        return 0.0
    total, squares = _sums(kept)
    for rounds in range(CLIP_ROUNDS + 1):
        count = len(kept)
        deviation = math.sqrt(max(squares / count - (total / count) ** 2, 0))
        median = (kept.item((count - 1) // 2) + kept.item(count // 2)) / 2
        first = bisect_left(kept, median - CLIP_SIGMAS * deviation, key=float)
        last = bisect_right(kept, median + CLIP_SIGMAS * deviation, key=float)
        if rounds == CLIP_ROUNDS or last - first in (0, count):
            break
        lost = _sums(np.concatenate([kept[:first], kept[last:]]))
        kept = kept[first:last]
        # Subtracting nearly all of a sum would leave only its rounding error.
        exact = lost[1] < 0.999 * squares
        total, squares = (total - lost[0], squares - lost[1]) if exact else _sums(kept)
    return deviation


def _sums(values: NDArray[np.floating]) -> tuple[float, float]:
    # Unlike a dot product, einsum starts no threads, and needs no copy in double precision.
    total = np.einsum("i->", values, dtype=float)
    return float(total), float(np.einsum("i,i->", values, values, dtype=float))


def _window(
    plane: Plane, centre: tuple[float, float], half: int
) -> tuple[Floats, tuple[float, float]]:
    """What the image holds of the square about the centre, and the centre's place in that."""
    top, left = (_first_pixel(middle, 2 * half) for middle in centre)
    rows, columns = (slice(max(start, 0), max(start + 2 * half, 0)) for start in (top, left))
    window = np.asarray(plane[rows, columns], np.float32)
    return window, (centre[0] - rows.start, centre[1] - columns.start)


def _first_pixel(middle: float, side: int) -> int:
    """Where astropy's `Cutout2D` starts."""
    return math.ceil(middle - side / 2)


def _crop(window: Floats, centre: tuple[float, float], side: int) -> Floats:
    top, left = (_first_pixel(middle, side) for middle in centre)
    return square(window, top, left, side, np.nan)


def _resample(
    window: Floats, centre: tuple[float, float], steps: NDArray[np.float64], side: int
) -> Floats:
    """Cubic interpolation onto the model's grid. NaN spreads to the pixels that it touches."""
    span = math.ceil((side + 4) * np.abs(steps).sum(axis=1).max()) + 6
    padded = _crop(window, centre, span)
    middle = np.array([each - _first_pixel(each, span) for each in centre])
    if abs(steps[0, 1]) < _SAME * steps[0, 0]:
        half = np.diag(steps) * side / 2
        (top, left), (bottom, right) = middle + 0.5 - half, middle + 0.5 + half
        box = left, top, right, bottom
        return np.asarray(
            Image.fromarray(padded).resize((side, side), Image.Resampling.BICUBIC, box)
        )
    # Far from a projection's centre the grid is sheared, which Pillow's fast filter cannot follow.
    from scipy.ndimage import affine_transform

    known = np.isfinite(padded)
    grid = steps, middle - steps @ np.full(2, (side - 1) / 2), (side, side)
    field = affine_transform(np.where(known, padded, 0), *grid, order=3)
    return np.where(affine_transform(known, *grid, order=0), field, np.float32(np.nan))


def _smoothing(beam: Beam, model_beam: float) -> float:
    """The width of the Gaussian that brings a finer beam to the model's; else zero."""
    missing = model_beam**2 - beam.major**2
    return math.sqrt(missing) if missing > 0.1 * model_beam**2 else 0.0


def _smooth(window: Floats, sigmas: NDArray[np.float64]) -> Floats:
    from scipy.ndimage import gaussian_filter

    known = np.isfinite(window)
    return np.where(known, gaussian_filter(np.where(known, window, 0), sigmas), np.float32(np.nan))


def _within(radius: float, side: int) -> NDArray[np.bool_]:
    squared = (np.arange(side) - (side - 1) / 2) ** 2
    return squared[:, None] + squared <= radius**2


def _level_in_image_units(level: float, clip: float) -> float:
    """A catalogue's contour level in Jy, mJy or µJy: whichever is near the image's own 3σ.

    The units are a thousand apart, so the choice is clear. A level that fits none is not used.
    """
    fitting = (each for each in level * 1000.0 ** np.arange(-2, 2) if clip / 3 < each < clip * 10)
    return float(next(fitting, clip))


def suited_preparation(beam: Beam, sizes: NDArray[np.float64] | None = None) -> Preparation:
    """What suits a new model of a survey with this beam and these source sizes in arcseconds.

    FIRST, whose beam stretches to 6.8″ in the south, is prepared as MiraBest was. Any other survey
    gets three pixels a beam, and a field that holds 98% of its extended sources.
    """
    if math.isclose(beam.minor, 5.4, rel_tol=_SAME) and beam.major < 7:
        return FIRST
    scale = round(math.sqrt(beam.major * beam.minor) / PIXELS_PER_BEAM, 4)
    side = FIRST.size
    if sizes is not None and len(extended := sizes[sizes > 2 * beam.major]) >= 10:
        needed = 2 * MASK_RADIUS * np.quantile(extended, 0.98) / scale
        side = int(np.clip(2 * math.ceil(needed / 2), 96, 300))
    return replace(FIRST, size=side, pixel_scale=scale, beam=round(beam.major, 4))
