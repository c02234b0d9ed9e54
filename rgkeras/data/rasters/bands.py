"""What a raster's bands are called, what they measure, and which of them a model needs."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rgkeras.data.preparation import RGB, Preparation
from rgkeras.data.rasters.sensors import (
    MASKS,
    SENSORS,
    SENTINEL_2,
    STAND_INS,
    SYNONYMS,
    Sensor,
    is_auxiliary,
)
from rgkeras.errors import InputError

EUROSAT = (*(f"B{number:02}" for number in range(1, 13)), "B8A")

_NUMBERED = re.compile(r"(?:s[rt]_)?b(\d\d?|8a)(?:[ _,(].*)?", re.IGNORECASE)
_WORDS = {word for each in SENSORS for word in each.measures.values()} | {*MASKS, *SYNONYMS}
_BAND_FILE = re.compile(
    r"(?:(?P<scene>.*?)(?P<joint>[-_.]))??(?:s[rt]_)?"
    rf"(?P<band>b\d\d?|b8a|{'|'.join(sorted(_WORDS - {*'rgb'}))})"
    r"(?:_(?P<metres>\d+)m)?\.(?:tiff?|jp2)",
    re.IGNORECASE,
)
_USUAL_COLOURS = ("B04", "B03", "B02")  # On Sentinel-2, and on Landsat 8 and 9.


class BandFile(NamedTuple):
    scene: str
    joint: str
    band: str
    metres: int

    @property
    def is_mask(self) -> bool:
        return self.band.lower() in MASKS


def band_file(name: str) -> BandFile | None:
    """The parts of a name such as T33UUP_20240601_B04_10m.jp2, LC08_…_SR_B4.TIF or …_SCL.tif."""
    if not (found := _BAND_FILE.fullmatch(name)):
        return None
    parts = found.groupdict("")
    return BandFile(
        parts["scene"], parts["joint"], parts["band"].upper(), int(parts["metres"] or 0)
    )


class Bands(NamedTuple):
    """In file order.

    Attributes:
        measures: Such as "red" for Landsat 8's B04. Just the name, if no sensor says more.
        are_guessed: The file did not name its bands, so only their order tells them apart.
    """

    names: tuple[str, ...]
    measures: tuple[str, ...]
    are_guessed: bool = False

    @property
    def colour(self) -> tuple[int, int, int] | None:
        """Which are red, green and blue, if any are."""
        for colours in (RGB.bands, _USUAL_COLOURS):
            if set(colours) <= set(self.measures):
                red, green, blue = map(self.measures.index, colours)
                return red, green, blue
        return None

    def find(self, wanted: str | int) -> int | None:
        """The index of the band with this name or measure, or with this number counted from 1."""
        name = _standard(str(wanted))
        if name in self.names:
            return self.names.index(name)
        measure = SYNONYMS.get(name, name)
        for each in (measure, STAND_INS.get(measure)):
            if each in self.measures:
                return self.measures.index(each)
        if name in RGB.bands and self.colour:
            return self.colour[RGB.bands.index(name)]
        return int(name) - 1 if name.isdecimal() and 1 <= int(name) <= len(self.names) else None

    def take(self, indexes: Sequence[int]) -> Bands:
        names, measures = (tuple(each[at] for at in indexes) for each in self[:2])
        return Bands(names, measures, self.are_guessed)


def named(names: Sequence[str], sensor: Sensor | None = None) -> Bands:
    """Bands with these names. Only Sentinel-2 has a B8A."""
    names = tuple(map(_standard, names))
    sensor = sensor or (SENTINEL_2 if "B8A" in names else None)
    known = {**SYNONYMS, **(sensor.measures if sensor else {})}
    return Bands(names, tuple(known.get(name, name) for name in names))


def unnamed(count: int, is_picture: bool) -> Bands:
    """Bands known only by their order. Three of a picture are colours; thirteen are EuroSAT's."""
    known = {13: EUROSAT, 3: RGB.bands if is_picture else ()}
    names = known.get(count) or [f"band{number}" for number in range(1, count + 1)]
    return named(names)._replace(are_guessed=True)


def rename(bands: Bands, names: Sequence[str]) -> Bands:
    renamed = named(names)
    if not len(bands.names) == len(names) == len(set(renamed.names)):
        raise InputError(f"it needs {len(bands.names)} different names in --band-names")
    return renamed


def select(bands: Bands, wanted: Sequence[str | int] | None) -> list[int]:
    """The indexes of the bands that the user asks for. By default, those that show the ground."""
    if not wanted:
        ground = [at for at, measure in enumerate(bands.measures) if not is_auxiliary(measure)]
        return ground or list(range(len(bands.names)))
    found = [bands.find(name) for name in wanted]
    return list(dict.fromkeys(_all_found(bands, found, wanted, "--bands asks for")))


def as_in_training(bands: Bands, preparation: Preparation) -> Bands:
    """Give unnamed bands the names that the training files had in the same places."""
    layouts = [preparation.statistics.names] if preparation.statistics else []
    known = dict(zip(preparation.bands, _measures(preparation), strict=True))
    for layout in (*layouts, preparation.bands):
        if bands.are_guessed and len(layout) == len(bands.names):
            return Bands(layout, tuple(known.get(name, name) for name in layout), True)
    return bands


def match(bands: Bands, preparation: Preparation) -> list[int]:
    """The index of each of the model's bands.

    They go by what they measure. Where either side does not know that, a number serves, unless the
    numbers of the colours show that the sensors differ.
    """
    colours = zip(preparation.colour or (), bands.colour or (), strict=False)
    pairs = [(preparation.bands[own], bands.names[its]) for own, its in colours]
    differs = any(own != its and is_numbered(own) and is_numbered(its) for own, its in pairs)
    measures = _measures(preparation)
    if differs and any(map(is_numbered, measures)):
        raise InputError(
            "its sensor numbers its bands otherwise than the model's, which knows only their "
            "numbers; train again on files that keep their product's name"
        )
    if differs and preparation.measures and "red" not in bands.measures:
        raise InputError(
            "its name does not say which sensor numbered its bands; "
            "say what they measure, as in --band-names blue,green,red,nir"
        )
    found: list[int | None] = []
    for name, measure in zip(preparation.bands, measures, strict=True):
        index = bands.find(measure)
        if index is None and (name, name) in zip(bands.names, bands.measures, strict=True):
            index = bands.names.index(name)
        found.append(None if index in found else index)
    return _all_found(bands, found, _shown(preparation.bands, measures), "the model needs")


def _measures(preparation: Preparation) -> list[str]:
    measures = list(preparation.measures or named(preparation.bands).measures)
    for channel, colour in zip(preparation.colour or (), RGB.bands, strict=False):
        measures[channel] = colour
    return measures


def is_numbered(name: str) -> bool:
    return bool(_NUMBERED.fullmatch(name))


def _shown(names: Sequence[str], measures: Sequence[str]) -> list[str]:
    pairs = zip(names, measures, strict=True)
    return [name if name == measure else f"{name} ({measure})" for name, measure in pairs]


def _all_found(
    bands: Bands, found: Sequence[int | None], shown: Sequence[str | int], asker: str
) -> list[int]:
    if missing := [str(name) for name, index in zip(shown, found, strict=True) if index is None]:
        has = ", ".join(_shown(bands.names, bands.measures))
        is_known = bands.names != bands.measures and not bands.are_guessed
        raise InputError(
            f"{asker} the bands {', '.join(missing)}, but it has "
            f"{f'{len(bands.names)} unnamed' if bands.are_guessed else has}; "
            + (
                "train with --bands that it has"
                if is_known
                else "if they are there under other names, give --band-names"
            )
        )
    return [index for index in found if index is not None]


def _standard(name: str) -> str:
    """One spelling for B4, b04, SR_B4 and "B4, central wavelength 665 nm"."""
    numbered = _NUMBERED.fullmatch(name.strip())
    return "B" + numbered[1].upper().zfill(2) if numbered else name.strip().casefold()
