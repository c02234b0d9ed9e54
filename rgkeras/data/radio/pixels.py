"""Raw radio pixels to a model's input. Training, prediction and serving all come through here."""

import math
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rgkeras.arrays import Array
from rgkeras.data.image_set import Pixels, Status
from rgkeras.data.point_sources import WIDEST, is_point_source
from rgkeras.data.preparation import FIRST, Preparation
from rgkeras.data.radio.centring import Emission, has_own_emission, host_offset, pixels_at
from rgkeras.data.radio.resampling import (
    FWHM,
    SAME,
    Floats,
    Plane,
    is_same_scale,
    resample,
    smooth,
    window_about,
    without_fill,
)
from rgkeras.errors import InputError

CLIP_SIGMAS = 3
CLIP_ROUNDS = 5
DETECTION_SIGMAS = 5  # Noise alone reaches about 4σ somewhere in a field.
MASK_RADIUS = 0.6  # Of the source's size, as in Slijepcevic et al. 2022.
PIXELS_PER_BEAM = 3
COARSEST_BEAM = 1.5  # Times the model's.
FINEST_PIXEL = 20  # Times finer than the model's.
WIDEST_ZOOM = 8  # Times the scale that the beam sets.
_ALIKE_BEAMS = 1.2
_FILLED = 0.75  # The most of an image's side that a source covers.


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
    See `Preparation.follows_source` for the centre and the scale.
    """
    side = preparation.size
    scale, beam = _scale_and_beam(target, preparation)
    steps = target.steps * scale
    zoom = max(steps[0, 0], steps[1, 1])
    # The field is padded at the image's own scale, so a speck must not ask for a vast one.
    may_zoom_out = preparation.follows_source and side * zoom <= 2 * max(plane.shape)
    if not zoom <= FINEST_PIXEL * (WIDEST_ZOOM if may_zoom_out else 1):
        raise InputError(
            f"its pixels are {zoom:,.0f} times finer than the model's {scale:g} arcseconds, and "
            f"{FINEST_PIXEL} is the limit; check the scale, or train a model on this survey."
        )
    half = side if is_same_scale(steps) else math.ceil(side * zoom)
    window, centre = window_about(plane, target.centre, half)
    window = without_fill(window) if target.in_mosaic else window
    if width := _smoothing(_own_beam(target, preparation), beam):
        window = smooth(window, width / FWHM * np.diag(target.steps))
    noise = clipped_deviation(window)

    def detected(offset: Array) -> tuple[Floats, Array]:
        field, threshold = (
            resample(window, tuple(centre + offset), steps, side),
            CLIP_SIGMAS * noise,
        )
        known = np.isfinite(field)
        if target.size > 0 and target.level > 0:
            threshold = _level_in_image_units(target.level, threshold)
            field = np.where(_within(MASK_RADIUS * target.size / scale, side), field, 0)
        return np.where(known & (field > threshold), field, np.float32(0)), known

    field, known = detected(offset := np.zeros(2))
    size = target.size / scale
    # A source finder has seen this one already, by a noise level of its own.
    least = (DETECTION_SIGMAS - (target.in_mosaic and size >= 0)) * noise
    is_as_published = not (preparation.follows_source or target.in_mosaic)
    if not (
        known[side // 2 - 1 : side // 2 + 1, side // 2 - 1 : side // 2 + 1].any()
        and field.max() > max(float(field.min()), least)
        and (is_as_published or has_own_emission(field, size, least, beam / scale))
    ):
        return Cut(np.zeros(preparation.shape, np.uint8), Status.BLANK, target.centre, steps)
    is_whole = _is_whole(field, known, target, scale, beam)
    if (
        preparation.follows_source
        and (offset := steps @ host_offset(field, size, target.is_host)).any()
    ):
        field = detected(offset)[0]
    low, high = field.min(), field.max()
    pixels = ((field - low) / ((high - low) or 1) * np.float32(255)).astype(np.uint8)[..., None]
    status = _status(pixels, is_whole, target, preparation)
    return Cut(pixels, status, tuple(target.centre + offset), steps)


def _scale_and_beam(target: Target, preparation: Preparation) -> tuple[float, float]:
    """Those that this source is shown at, in arcseconds. Their ratio is always the model's."""
    scale, beam = model_scale_and_beam(preparation)
    if not preparation.follows_source:
        return scale, beam
    own = _own_beam(target, preparation)
    least = math.sqrt(own.major * own.minor) / beam
    if 1 / _ALIKE_BEAMS < least < _ALIKE_BEAMS:
        least = 1
    # A source of unknown size may need the whole of the field that the model knows.
    needed = (
        target.size / (_FILLED * preparation.size * scale)
        if target.size >= 0
        else min(3 * least, 1)
    )
    zoom = least * min(max(needed / least, 1), WIDEST_ZOOM)
    return zoom * scale, zoom * beam


def _own_beam(target: Target, preparation: Preparation) -> Beam:
    """If the header has none, the model's; but no survey has under two pixels a beam."""
    guess = max(2 / target.steps.diagonal().min(), model_scale_and_beam(preparation)[1])
    return target.beam or Beam(guess, guess)


def model_scale_and_beam(preparation: Preparation) -> tuple[float, float]:
    if preparation.pixel_scale is None or preparation.beam is None:
        raise InputError("this model was not trained on radio images, so it cannot take FITS.")
    return preparation.pixel_scale, preparation.beam


def _is_whole(field: Floats, known: Array, target: Target, scale: float, beam: float) -> bool:
    """Whether there are data near the centre, round the emission, and where its twin would lie."""
    if known.all():
        return True
    side, radius = len(known), np.fmax(MASK_RADIUS * target.size, 5 * beam) / scale
    if target.in_mosaic and math.isnan(target.size):
        radius = side / 4
    places = Emission.of(field * _within(radius, side)).places
    if target.is_host:  # Its size is then an astronomer's, and may reach beyond what is detected.
        places *= np.fmax(target.size / scale / 2 / np.abs(places).max(initial=1), 1)
    places = np.concatenate([places, -places])[:, None] + beam / scale * 1j ** np.arange(4)
    near = known[_within(5 * beam / scale, side)]
    return bool(near.all() and known[*pixels_at(places, side).clip(0, side - 1)].all())


def _status(pixels: Pixels, is_whole: bool, target: Target, preparation: Preparation) -> Status:
    scale, shown_beam = _scale_and_beam(target, preparation)
    beam = _own_beam(target, preparation).major
    if beam > COARSEST_BEAM * shown_beam and not preparation.follows_source:
        return Status.BEAM_MISMATCH
    if target.size > preparation.size * scale:
        return Status.TOO_LARGE
    if not is_whole:
        return Status.EDGE
    if preparation.knows_point_sources:
        return Status.OK
    # `ImageSet.read` judges by the model's beam. Only here are the image's and the size known.
    beam = max(beam, shown_beam)
    if target.in_mosaic and 0 <= target.size <= WIDEST * beam:
        return Status.UNRESOLVED
    if beam > (1 + SAME) * shown_beam and is_point_source(pixels[..., 0], beam / scale):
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


def _smoothing(beam: Beam, model_beam: float) -> float:
    """The width of the Gaussian that brings a finer beam to the model's; else zero."""
    missing = model_beam**2 - beam.major**2
    return math.sqrt(missing) if missing > 0.1 * model_beam**2 else 0.0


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
    if math.isclose(beam.minor, 5.4, rel_tol=SAME) and beam.major < 7:
        return FIRST
    scale = round(math.sqrt(beam.major * beam.minor) / PIXELS_PER_BEAM, 4)
    side = FIRST.size
    if sizes is not None and len(extended := sizes[sizes > 2 * beam.major]) >= 10:
        needed = 2 * MASK_RADIUS * np.quantile(extended, 0.98) / scale
        side = int(np.clip(2 * math.ceil(needed / 2), 96, 300))
    return replace(FIRST, size=side, pixel_scale=scale, beam=round(beam.major, 4))
