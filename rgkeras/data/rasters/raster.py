"""One decoded picture, tile or array; what a new model of them needs; how a model takes one."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rgkeras.data.image_set import Pixels, Status
from rgkeras.data.options import DataOptions
from rgkeras.data.preparation import FIRST, GREY, RGB, Preparation
from rgkeras.data.radio.pixels import Beam, Target, prepare
from rgkeras.data.rasters import band_statistics
from rgkeras.data.rasters.bands import Bands, as_in_training, match, rename, select
from rgkeras.data.rasters.doubts import Doubts, doubts_of
from rgkeras.data.rasters.ground import Ground, as_ground
from rgkeras.data.rasters.pictures import is_mostly_empty, prepare_picture
from rgkeras.data.rasters.sensors import (
    BEYOND_REFLECTANCE,
    FULL_REFLECTANCE,
    MASKS,
    is_auxiliary,
    masked_by,
)
from rgkeras.errors import InputError

SCALE_TOLERANCE = 1.25
MAX_BANDS = 512

_MAX_NATIVE_SIZE = 1024
_SAMPLE_SIDE = 32
_EDGE_MISSING, _BLANK_MISSING = 0.1, 0.95


@dataclass(frozen=True)
class Raster:
    """Values as a file holds them, after scale and offset.

    Attributes:
        values: (rows, columns, bands): uint8 for plain 8-bit values, else float32.
        used: Which of `bands` go to the model, in its order. Others help to check that order.
        missing: True where there is no data, and `values` are zero; None if that is nowhere.
        resolution: Metres a pixel of `values`.
        is_sixteen_bit_picture: Its values are for display, with white at 65,535.
        is_vouched_for: The user named the bands.
        is_reflectance: Metadata say so. It is from 0 to 1, unless the model takes 0 to 10,000.
    """

    values: NDArray[Any]
    bands: Bands
    used: list[int]
    missing: NDArray[np.bool_] | None = None
    resolution: float | None = None
    is_tile: bool = False
    is_sixteen_bit_picture: bool = False
    is_vouched_for: bool = False
    is_reflectance: bool = False

    @property
    def is_eight_bit(self) -> bool:
        return bool(self.values.dtype == np.uint8)

    @property
    def side(self) -> float:
        return float(np.sqrt(self.values.shape[0] * self.values.shape[1]))

    def sample(self) -> band_statistics.Values:
        """A grid of the pixels that no band is missing, as (pixels, bands)."""
        grid = (slice(None, None, max(1, round(self.side / _SAMPLE_SIDE))),) * 2
        pixels = self.values[grid].astype(np.float32)
        if self.missing is None:
            return pixels.reshape(-1, pixels.shape[2])
        return pixels[~self.missing[grid].any(axis=2)]


class BandChoice(NamedTuple):
    """Which of a file's bands to read, for which model, and the fields that they give a `Raster`.

    Attributes:
        masks: The name of each mask among the file's bands, by index. None to apply no masks.
    """

    indexes: list[int]
    bands: Bands
    used: list[int]
    is_vouched_for: bool
    masks: dict[int, str] | None
    preparation: Preparation | None

    @property
    def ground(self) -> list[int]:
        """Which of `bands` show the ground."""
        return [at for at, measure in enumerate(self.bands.measures) if not is_auxiliary(measure)]

    def raster(self, values: NDArray[Any], **fields: Any) -> Raster:
        raster = Raster(values, self.bands, self.used, is_vouched_for=self.is_vouched_for, **fields)
        if (factor := self._to_models_units(raster)) == 1:
            return raster
        factors = np.ones(len(self.indexes), np.float32)
        factors[self.ground] = factor
        return replace(raster, values=values * factors)

    def _to_models_units(self, raster: Raster) -> float:
        """Reflectance is written from 0 to 1, or to 10,000. If one side says which, they agree."""
        model = self.preparation
        if not (model and model.statistics and self.ground) or raster.is_eight_bit:
            return 1
        if raster.is_reflectance:
            levels = zip(model.statistics.names, model.statistics.white, strict=True)
            takes_counts = not model.is_reflectance and any(
                white > BEYOND_REFLECTANCE for name, white in levels if not is_auxiliary(name)
            )
            return FULL_REFLECTANCE if takes_counts else 1
        holds_counts = model.is_reflectance and any(
            raster.values[..., at].max() > BEYOND_REFLECTANCE for at in self.ground
        )
        return 1 / FULL_REFLECTANCE if holds_counts else 1

    def pick(self, values: NDArray[Any], missing: NDArray[np.bool_] | None) -> Raster:
        """The raster of an image whose bands are all in memory."""
        for index, name in (self.masks or {}).items():
            hidden = masked_by(name, values[..., [index]])
            missing = np.broadcast_to(hidden, values.shape) | (missing is not None and missing)
            values = np.where(hidden, 0, values)
        if self.indexes != list(range(values.shape[2])):
            values = values[..., self.indexes]
            missing = None if missing is None else missing[..., self.indexes]
        return self.raster(values, missing=missing)


def choose_bands(bands: Bands, options: DataOptions, preparation: Preparation | None) -> BandChoice:
    """The bands that the user asks for, or those of them that a model needs."""
    goes_by_position = bands.are_guessed
    if names := options.get("band_names"):
        bands = rename(bands, names)
    elif preparation:
        bands = as_in_training(bands, preparation)
    used = select(bands, options.get("bands"))
    if preparation and not (_takes_pictures(preparation) and len(used) == 1):
        used = used if options.get("bands") else list(range(len(bands.names)))
        wanted = RGB if _takes_pictures(preparation) else preparation
        used = [used[index] for index in match(bands.take(used), wanted)]
    indexes = list(range(len(bands.names))) if goes_by_position else used
    keeps_clouds = options.get("keep_clouds") or (preparation and preparation.keeps_clouds)
    return BandChoice(
        indexes,
        bands.take(indexes),
        list(map(indexes.index, used)),
        bool(names),
        None if keeps_clouds else _masks(bands, used),
        preparation,
    )


def _masks(bands: Bands, used: Sequence[int]) -> dict[int, str]:
    """Those of the dates in use, where the bands are of several."""
    parts = [measure.partition("@") for measure in bands.measures]
    dates = {parts[at][2] for at in used}
    return {at: name for at, (name, _, date) in enumerate(parts) if name in MASKS and date in dates}


def _takes_pictures(preparation: Preparation) -> bool:
    return preparation.statistics is None and len(preparation.bands) in (1, 3)


class _Sample(NamedTuple):
    """What is worth keeping of one training image."""

    layout: tuple[Bands, tuple[int, ...], bool, bool]
    pixels: band_statistics.Values
    side: float
    resolution: float | None
    is_plain_grey: bool
    is_sky: bool


def preparation_for(rasters: Iterable[Raster], is_radio: bool = False) -> Preparation:
    """What suits a new model of images like these. Where they differ, the commonest kind wins.

    Args:
        is_radio: The user said so, however little of them is empty sky.
    """
    samples = [
        _Sample(
            (
                raster.bands._replace(are_guessed=False),
                tuple(raster.used),
                _is_picture(raster),
                raster.is_reflectance,
            ),
            raster.sample(),
            raster.side,
            raster.resolution,
            is_grey := len(raster.bands.names) == 1 and not (raster.resolution or raster.is_tile),
            is_grey and (is_radio or is_mostly_empty(raster.values[..., 0])),
        )
        for raster in rasters
    ]
    are_grey = np.mean([each.is_plain_grey for each in samples]) >= 0.9
    if are_grey and np.mean([each.is_sky for each in samples]) >= 0.5:
        return FIRST
    # A few grey pictures can be given to a colour model, and so have no say.
    voters = [each for each in samples if each.is_plain_grey == are_grey]
    layout = Counter(each.layout for each in voters).most_common(1)[0][0]
    bands, used, eight_bit, is_reflectance = layout
    chosen = bands.take(used)
    size = min(round(np.median([each.side for each in samples])), _MAX_NATIVE_SIZE)
    ground = replace(RGB, size=size, **_ground(samples))
    if eight_bit and len(used) == 3 and chosen.colour:
        return ground
    if eight_bit and are_grey:
        return replace(ground, bands=GREY, colour=None)
    pixels = [each.pixels for each in samples if each.layout == layout and len(each.pixels)]
    if not pixels:
        raise InputError("The images are blank, or one band is; choose others with --bands.")
    measured = with_measured_bands(ground, bands, used, pixels, eight_bit)
    return replace(measured, is_reflectance=is_reflectance)


def with_measured_bands(
    preparation: Preparation,
    bands: Bands,
    used: Sequence[int],
    samples: Sequence[band_statistics.Values],
    eight_bit: bool,
) -> Preparation:
    """It takes the `used` of these bands, and has the statistics of these samples of them all."""
    chosen = bands.take(used)
    colour = [used[channel] for channel in chosen.colour or ()]
    return replace(
        preparation,
        bands=chosen.names,
        colour=chosen.colour,
        measures=chosen.measures,
        statistics=band_statistics.measure(samples, bands.names, colour, eight_bit),
    )


def _is_picture(raster: Raster) -> bool:
    return raster.is_eight_bit or (raster.is_sixteen_bit_picture and len(raster.used) == 3)


def _ground(samples: Sequence[_Sample]) -> dict[str, Any]:
    known = np.array([(each.resolution, each.side) for each in samples if each.resolution])
    if len(known) <= len(samples) / 2:
        return {}
    footprints = known.prod(axis=1)
    footprint = float(np.median(footprints))
    agree = np.mean([is_near(each, footprint) for each in footprints]) >= 0.9
    return {
        "resolution": float(np.percentile(known[:, 0], 50 if agree else 100)),
        "footprint": footprint if agree else None,
    }


def is_near(length: float, other: float) -> bool:
    return 1 / SCALE_TOLERANCE <= length / other <= SCALE_TOLERANCE


class Result(NamedTuple):
    pixels: Pixels
    status: Status
    doubts: Doubts | None = None


def prepare_raster(
    raster: Raster,
    preparation: Preparation,
    pixel_scale: float | None = None,
    beam: float | None = None,
) -> Result:
    """Raises `InputError`, without the file's name, if this model cannot take the raster.

    Args:
        pixel_scale, beam: Of a radio image, in arcseconds. By default they are the model's.
    """
    _check_ground(raster, preparation)
    if pixel_scale and preparation.kind != "radio":
        raise InputError("--pixel-scale is for a model of radio images; leave it out")
    if preparation.maps_pixels:
        height, width = raster.values.shape[:2]
        ground = ground_of(raster, preparation).grown(margin := preparation.size // 2)
        return Result(*ground.around(width // 2 + margin, height // 2 + margin, margin))
    status, doubts = _coverage(raster, preparation), None
    if status == Status.BLANK:
        return Result(np.zeros(preparation.shape, np.uint8), status)
    is_picture = raster.is_eight_bit or raster.is_sixteen_bit_picture
    if preparation.kind == "radio" and (pixel_scale or not is_picture):
        return _as_raw_radio(raster, preparation, pixel_scale or preparation.pixel_scale or 1, beam)
    if statistics := preparation.statistics:
        _check_depth(raster, statistics.eight_bit)
        values = raster.values[..., raster.used]
        pixels = band_statistics.stretch(values, preparation.bands, statistics)
        if raster.missing is not None:
            pixels[raster.missing[..., raster.used]] = 0
        doubts = doubts_about(raster, preparation)
    else:
        pixels = _as_picture(raster)
    if doubts and doubts.are_grave:
        status = Status.UNFAMILIAR
    return Result(prepare_picture(pixels, preparation), status, doubts)


def ground_of(raster: Raster, preparation: Preparation) -> Ground:
    """All of the raster, for a map's model. It raises as `prepare_raster` does."""
    assert preparation.statistics
    _check_ground(raster, preparation)
    _check_depth(raster, preparation.statistics.eight_bit)
    missing = None
    if raster.missing is not None:
        missing = reduce(np.logical_or, (raster.missing[..., at] for at in raster.used))
    return as_ground([raster.values[..., at] for at in raster.used], missing, preparation)


def _check_ground(raster: Raster, preparation: Preparation) -> None:
    if preparation.kind == "radio" and raster.resolution:
        raise InputError("it is a map of the Earth, but the model is for radio images")
    needed = preparation.resolution
    if needed and raster.resolution and raster.resolution > needed * SCALE_TOLERANCE:
        raise InputError(
            f"its pixels are {raster.resolution:.3g} m across, but the model needs {needed:.3g} m "
            f"or finer; train one with --resolution {raster.resolution:.3g}"
        )
    if not (needed and preparation.footprint):
        return
    side = round(preparation.footprint / needed)
    if not raster.resolution and raster.side * SCALE_TOLERANCE < side:
        raise InputError(
            f"it has no georeference and is {raster.side:.0f} pixels across, "
            f"but the model needs {side} pixels of {needed:.3g} m"
        )
    if raster.resolution and not is_near(raster.side * raster.resolution, preparation.footprint):
        raise InputError(
            f"it covers {raster.side * raster.resolution:.0f} m, but the model's images cover "
            f"{preparation.footprint:.0f} m; cut a scene with "
            f"--tile {side} --resolution {needed:.3g}"
        )


def _check_depth(raster: Raster, needs_eight_bit: bool) -> None:
    if raster.is_eight_bit != needs_eight_bit:
        kinds = ("16-bit or floating-point measurements", "8-bit pictures")
        raise InputError(
            f"it is not like the model's training images, which were {kinds[needs_eight_bit]}; "
            f"convert it, or train a model on {kinds[not needs_eight_bit]}"
        )


def _coverage(raster: Raster, preparation: Preparation) -> Status:
    missing = 0.0 if raster.missing is None else raster.missing.mean(axis=(0, 1))[raster.used].max()
    if missing >= _BLANK_MISSING or not raster.values.any():
        return Status.BLANK
    return Status.EDGE if missing > _EDGE_MISSING and preparation.kind == "earth" else Status.OK


def _as_picture(raster: Raster) -> Pixels:
    values = raster.values
    if raster.used != list(range(values.shape[2])):
        values = values[..., raster.used]
    if raster.is_sixteen_bit_picture:
        values = np.rint(values / 257).astype(np.uint8)
    else:
        _check_depth(raster, needs_eight_bit=True)
    return values


def _as_raw_radio(
    raster: Raster, preparation: Preparation, pixel_scale: float, beam: float | None
) -> Result:
    plane = raster.values[..., raster.used].mean(axis=2, dtype=np.float32)
    if raster.missing is not None:
        plane[raster.missing.any(axis=2)] = np.nan
    centre = (plane.shape[0] - 1) / 2, (plane.shape[1] - 1) / 2
    target = Target(centre, np.eye(2) / pixel_scale, Beam(beam, beam) if beam else None)
    return Result(*prepare(plane, target, preparation)[:2])


def doubts_about(raster: Raster, preparation: Preparation) -> Doubts | None:
    """None if there is nothing to compare."""
    statistics, pixels = preparation.statistics, raster.sample()
    if statistics is None or statistics.eight_bit != raster.is_eight_bit or not len(pixels):
        return None
    names = dict(enumerate(raster.bands.names)) | dict(
        zip(raster.used, preparation.bands, strict=True)
    )
    known = [
        column
        for column, name in names.items()
        if name in statistics.names and (column in raster.used or not is_auxiliary(name))
    ]
    index = [statistics.names.index(names[column]) for column in known]
    colour = [known.index(raster.used[channel]) for channel in preparation.colour or ()]
    trust = not raster.bands.are_guessed, raster.is_vouched_for
    return doubts_of(pixels[:, known], index, colour, statistics, *trust)
