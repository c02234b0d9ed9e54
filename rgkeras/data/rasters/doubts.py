"""Noticing that values are not what a model learnt from, and naming the likely cause."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rgkeras.data.preparation import BandStatistics
from rgkeras.data.rasters import band_statistics
from rgkeras.data.rasters.band_statistics import Values
from rgkeras.data.rasters.sensors import BEYOND_REFLECTANCE, FULL_REFLECTANCE

_WRONG_LEVEL = 10
_OVERCAST = 0.1  # Of an image's pixels.
_DARK_BANDS = 3
_MANY = 8
# In reflectance. The darkest ground changes little between dates and places, but haze lifts it.
_FLOOR_MOVED, _FLOOR_SAME, _FLOOR_ALIKE = 0.06, 0.025, (-0.03, 0.07)
_WORTH_CORRECTING, _STILL_FAR = 1.5, 10


class _Encoding(NamedTuple):
    """Reflectance is a product's number, over 10,000, times `gain`, plus `offset`."""

    name: str
    gain: float
    offset: float

    @property
    def remedy(self) -> str:
        return f"gdal_edit -scale {self.gain / FULL_REFLECTANCE:g} -offset {self.offset:g}"


_ENCODINGS = (
    _Encoding("the offset of 1,000 that Sentinel-2 has added since 2022", 1, -0.1),
    _Encoding("the scale and offset of Landsat's Collection 2", 0.275, -0.2),
)


class Doubts(NamedTuple):
    """The evidence of one image.

    Attributes:
        pixels: A sample, of the `bands` that these indexes give in `statistics`.
        reordering_gain: See `band_statistics`.
        are_named: The file or the user said which band is which.
    """

    pixels: Values
    bands: list[int]
    statistics: BandStatistics
    level_error: float
    reordering_gain: float
    is_overcast: bool
    are_named: bool

    @property
    def are_grave(self) -> bool:
        # With few bands, unusual ground looks more like another order.
        gain_by_chance = 1.1 + 1.5 / len(self.bands)
        return (
            self.level_error > _WRONG_LEVEL
            or self.reordering_gain > gain_by_chance
            or self.is_overcast
            or _hidden_encoding([self]) is not None
        )

    def trained(self, field: str) -> Values:
        return np.take(getattr(self.statistics, field), self.bands)

    @property
    def is_usually_bright(self) -> bool:
        """Over all bands, which no order of them changes."""
        level = np.abs(self.pixels).mean(axis=0).sum()
        return bool(self.trained("dimmest").sum() / 2 < level < self.trained("brightest").sum() * 2)


def doubts_of(
    pixels: Values,
    index: list[int],
    colour: Sequence[int],
    statistics: BandStatistics,
    are_named: bool,
    is_vouched_for: bool,
) -> Doubts:
    """`colour` lists the columns of `pixels` that are red, green and blue."""
    level_error = band_statistics.level_error(pixels, index, statistics)
    is_trusted = is_vouched_for and band_statistics.distance(pixels, index, statistics) < _STILL_FAR
    gain = 0 if is_trusted else band_statistics.reordering_gain(pixels, index, statistics)
    # Cloud is brighter than the ground in all of the colours, or else in every band.
    columns = list(colour or range(len(index)))
    white, brightest = np.take([statistics.white, statistics.brightest], index, axis=1)[:, columns]
    is_overcast = (
        len(columns) >= _DARK_BANDS
        and (pixels[:, columns] > white).all(axis=1).mean() > _OVERCAST
        and (pixels[:, columns].mean(axis=0) > brightest).any()
    )
    return Doubts(pixels, index, statistics, level_error, gain, bool(is_overcast), are_named)


def shared_doubt(doubts: Sequence[Doubts]) -> str | None:
    """Judge several images together. The more there are, the less one odd image can mislead."""
    if cause := _hidden_encoding(doubts):
        return cause
    gains = [0 if each.is_overcast else each.reordering_gain for each in doubts]
    would_gain = np.median(gains) > 1.1 + 1 / np.sqrt(len(doubts))
    if would_gain and np.mean([each.is_usually_bright for each in doubts]) > 0.5:
        if doubts[0].are_named:
            return (
                "its bands do not compare with each other as the model's training images' did, as "
                "when only one is corrected for the atmosphere, or bands are misnamed; train a "
                "model on images like it"
            )
        return (
            "its bands seem to be in another order than the model's training images; "
            "say which is which with --band-names"
        )
    # Wrong units affect every image, whereas cloud may brighten most of them.
    if would_gain or np.percentile([each.level_error for each in doubts], 10) > _WRONG_LEVEL:
        if all(each.is_overcast and each.pixels.mean() < 2 * _unit(each) for each in doubts):
            return "it is far brighter than the model's training images, as under cloud or snow"
        return (
            "its values seem to be on another scale than the model's training images; give them "
            "in the same units, or set each band's scale and offset in the file"
        )
    return None


def _unit(doubts: Doubts) -> float:
    """The model's value for full reflectance, if reflectance is what it takes."""
    return FULL_REFLECTANCE if doubts.trained("white").max() > BEYOND_REFLECTANCE else 1


def _hidden_encoding(doubts: Sequence[Doubts]) -> str | None:
    """Whether these values, or the training values, are a product's numbers that do not say so.

    The darkest values of the darkest bands must have moved, and undoing the encoding must bring
    them back, and the pixels as a whole too.
    """
    first = doubts[0]
    index, statistics, unit = first.bands, first.statistics, _unit(first)
    if statistics.eight_bit or len(index) < _DARK_BANDS:
        return None
    pixels = np.concatenate([each.pixels for each in doubts if each.bands == index])
    dark = np.argsort(first.trained("black"))[:_DARK_BANDS]
    black = first.trained("black")[dark]
    floor = np.sort(pixels[:, dark], axis=0)[len(pixels) // 200]
    is_raised = (floor > black + _FLOOR_MOVED * unit).all()
    if not (is_raised or (floor < black - _FLOOR_MOVED * unit).all()):
        return None
    # Bright ground that the model knows has a high floor too, so a few images must be beyond that.
    is_beyond = not is_raised or (pixels.mean(axis=0) > first.trained("brightest"))[dark].any()
    as_given = band_statistics.distance(pixels, index, statistics)
    for encoding in _ENCODINGS:
        gain, offset = encoding.gain, encoding.offset * unit
        if not is_raised:
            gain, offset = 1 / gain, -offset / gain
        moved = (floor * gain + offset - black) / (unit * max(gain, 1))
        is_alike = ((_FLOOR_ALIKE[0] < moved) & (moved < _FLOOR_ALIKE[1])).all()
        is_same = len(doubts) >= _MANY and (np.abs(moved) < _FLOOR_SAME).all()
        undone = band_statistics.distance(
            pixels * np.float32(gain) + np.float32(offset), index, statistics
        )
        fits = undone < min(as_given / _WORTH_CORRECTING, _STILL_FAR)
        if fits and (is_same or (is_alike and is_beyond)):
            if is_raised:
                return (
                    f"its values seem to include {encoding.name}; if so, keep the product's "
                    f"metadata beside it, or declare that with {encoding.remedy}"
                )
            return (
                f"the model's training images seem to have included {encoding.name}, and its "
                f"values do not; if so, declare that in those files with {encoding.remedy}, and "
                "train again"
            )
    return None
