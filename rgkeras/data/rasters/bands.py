"""What a raster's bands are called, which are its colours, and which of them a model needs."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rgkeras.data.preparation import RGB, Preparation
from rgkeras.errors import InputError

EUROSAT = (*(f"B{number:02}" for number in range(1, 13)), "B8A")

_NUMBERED = re.compile(r"(?:s[rt]_)?b(\d\d?|8a)(?:[ _,(].*)?", re.IGNORECASE)
_BAND_FILE = re.compile(
    r"(?:(?P<scene>.*?)[-_.])??(?:s[rt]_)?(?P<band>b\d\d?|b8a|red|green|blue|nir)"
    r"(?:_(?P<metres>\d+)m)?\.(?:tiff?|jp2)",
    re.IGNORECASE,
)
_OLD_LANDSAT = re.compile(r"L[TE]0?[457]", re.IGNORECASE)


class BandFile(NamedTuple):
    scene: str
    band: str
    metres: int


def band_file(name: str) -> BandFile | None:
    """The parts of a name such as T33UUP_20240601_B04_10m.jp2 or LC08_…_SR_B4.TIF."""
    found = _BAND_FILE.fullmatch(name)
    if not found:
        return None
    return BandFile(found["scene"] or "", found["band"].upper(), int(found["metres"] or 0))


class Bands(NamedTuple):
    """Band names in file order.

    Attributes:
        colour: Which are red, green and blue, if any are.
        are_guessed: The file did not name its bands, so only their order tells them apart.
    """

    names: tuple[str, ...]
    colour: tuple[int, int, int] | None = None
    are_guessed: bool = False

    def find(self, wanted: str | int) -> int | None:
        """The index of the band with this name or colour, or with this number counted from 1."""
        name = _standard(str(wanted))
        if name in self.names:
            return self.names.index(name)
        if name in RGB.bands and self.colour:
            return self.colour[RGB.bands.index(name)]
        return int(name) - 1 if name.isdecimal() and 1 <= int(name) <= len(self.names) else None

    def take(self, indexes: Sequence[int]) -> Bands:
        names = tuple(self.names[index] for index in indexes)
        if not self.colour or not set(self.colour) <= set(indexes):
            return Bands(names, None, self.are_guessed)
        red, green, blue = map(indexes.index, self.colour)
        return Bands(names, (red, green, blue), self.are_guessed)


def named(names: Sequence[str], file_name: str = "") -> Bands:
    """Bands with these names. Sentinel-2 and Landsat 8 and 9 agree on which are the colours."""
    bands = Bands(tuple(map(_standard, names)))
    numbered = ("B03", "B02", "B01") if _OLD_LANDSAT.match(file_name) else ("B04", "B03", "B02")
    for colours in (RGB.bands, ("r", "g", "b"), numbered):
        if set(colours) <= set(bands.names):
            red, green, blue = map(bands.names.index, colours)
            return bands._replace(colour=(red, green, blue))
    return bands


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
    """The indexes of the bands that the user asks for; all of them by default."""
    if not wanted:
        return list(range(len(bands.names)))
    return list(dict.fromkeys(_find_all(bands, wanted, wanted, "--bands asks for")))


def as_in_training(bands: Bands, preparation: Preparation) -> Bands:
    """Give unnamed bands the names that the training files had in the same places."""
    layouts = [preparation.statistics.names] if preparation.statistics else []
    for layout in (*layouts, preparation.bands):
        if bands.are_guessed and len(layout) == len(bands.names):
            return named(layout)._replace(are_guessed=True)
    return bands


def match(bands: Bands, preparation: Preparation) -> list[int]:
    """The index of each of the model's bands."""
    wanted = list(preparation.bands)
    # Colours go by role, since Landsat 7's red is B03 and Landsat 8's is B04.
    if preparation.colour and bands.colour:
        for channel, colour in zip(preparation.colour, RGB.bands, strict=True):
            wanted[channel] = colour
    return _find_all(bands, wanted, preparation.bands, "the model needs")


def _find_all(
    bands: Bands, wanted: Sequence[str | int], shown: Sequence[str | int], asker: str
) -> list[int]:
    found = [bands.find(name) for name in wanted]
    missing = [str(name) for name, index in zip(shown, found, strict=True) if index is None]
    if missing:
        has = f"{len(bands.names)} unnamed" if bands.are_guessed else ", ".join(bands.names)
        raise InputError(
            f"{asker} the bands {', '.join(missing)}, but it has {has}; "
            "if they are there under other names, give --band-names"
        )
    return [index for index in found if index is not None]


def _standard(name: str) -> str:
    """One spelling for B4, b04, SR_B4 and "B4, central wavelength 665 nm"."""
    numbered = _NUMBERED.fullmatch(name.strip())
    return "B" + numbered[1].upper().zfill(2) if numbered else name.strip().casefold()
