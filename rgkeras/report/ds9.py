"""Radio sources as DS9 regions: a circle for each, and an ellipse for each of its components."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from rgkeras.arrays import Array
from rgkeras.data.image_set import ImageSet, Rows, Status
from rgkeras.data.radio.mosaics import MosaicReader
from rgkeras.data.radio.sources.components import Components
from rgkeras.errors import InputError
from rgkeras.files import write_text
from rgkeras.inference.answers import Answers

SUFFIX = ".reg"
MOST_SOURCES = 50_000  # `regions` takes about 1.5 ms and 10 kB for each.
# A class's, in the model's order. The first two are told apart with any colour vision.
COLOURS = ("cyan", "orange", "magenta", "green", "yellow", "blue", "pink")
_PLAIN, _FLAGGED = {"color": "green"}, {"color": "red", "linestyle": "dashed"}
_RADIUS, _RADIUS_IF_NO_SIZE = 0.7, 10.0  # Of the size; arcseconds.
# Braces end a text, a semicolon or a new line ends a region, and Tcl reads the others.
_NOT_TEXT = re.compile(r"[{}\[\];\\$\"]")


def check_regions(path: Path, images: ImageSet) -> Rows:
    """The places of the sources that would be drawn: not those that lie on none of the mosaics."""
    if not images.columns.keys() >= {"ra", "dec"} or images.columns["ra"].dtype.kind != "f":
        raise InputError(f"{path} needs images with sky positions; write a .csv instead.")
    drawn = np.isfinite(images.columns["ra"] + images.columns["dec"])
    if isinstance(images.reader, MosaicReader) and images.reader.paths:
        drawn &= images.reader.holds(images.rows)
    if drawn.sum() > MOST_SOURCES:
        raise InputError(
            f"{path} would hold {drawn.sum():,} sources, and the limit is {MOST_SOURCES:,}; "
            "choose some with --where, or write a table."
        )
    return np.flatnonzero(drawn)


def write_regions(path: Path, images: ImageSet, answers: Answers | None = None) -> None:
    """With `answers`, a source has its class's colour, or is red and dashed if it is flagged.

    Each region is tagged with its class or status, and `source` or `component`, for DS9's groups.
    """
    from regions import Regions

    places = check_regions(path, images)
    kinds, styles, notes = _looks(places, answers)
    shapes = list(_circles(images[places], kinds, styles, notes))
    if isinstance(images.reader, MosaicReader) and (survey := images.reader.survey):
        owners = images[places].member_places()
        rows = np.flatnonzero((owners >= 0) & np.isfinite(survey.components.ra))
        looks = ((kinds[at], styles[at]) for at in owners[rows])
        shapes += _ellipses(survey.components[rows], looks)
    text = Regions(shapes).serialize(format="ds9", precision=6) if shapes else ""
    write_text(path, text or "# Region file format: DS9\n")


def apparent_axes(parts: Components) -> tuple[Array, Array, Array]:
    """Major and minor widths and the angle, as in the image: with the beam. NaN if unknown."""
    beam = np.nan_to_num(parts.beam)
    major = np.where(np.isnan(parts.major), parts.beam, np.hypot(parts.major, beam))
    minor = np.where(np.isnan(parts.minor + parts.angle), major, np.hypot(parts.minor, beam))
    return major, np.where(minor > 0, minor, major / 10), np.nan_to_num(parts.angle)


def _looks(places: Rows, answers: Answers | None) -> tuple[list[Any], ...]:
    """Each source's tags, style, and what is written after its name."""
    if answers is None:
        return [[]] * len(places), [_PLAIN] * len(places), [""] * len(places)
    tags, styles, notes = [], [], []
    chosen = answers[places]
    for probabilities, status in zip(chosen.probabilities, chosen.status.tolist(), strict=True):
        if status == Status.OK:
            name = _text(answers.classes[at := probabilities.argmax()])
            tags.append([name])
            styles.append({"color": COLOURS[at % len(COLOURS)]})
            notes.append(f" {name} {probabilities[at]:.2f}")
        else:
            tags.append([status])
            styles.append(_FLAGGED)
            notes.append(f" ({status})")
    return tags, styles, notes


def _circles(images: ImageSet, *looks: list[Any]) -> Iterator[Any]:
    from astropy import units
    from regions import CircleSkyRegion

    sizes = images.columns["size"] if "size" in images.columns else np.zeros(len(images))
    radii = np.where(sizes > 0, _RADIUS * sizes, _RADIUS_IF_NO_SIZE) * units.arcsec
    centres = _positions(images.columns["ra"], images.columns["dec"])
    rows = zip(images.ids, centres, radii, *looks, strict=True)
    for name, centre, radius, tags, style, note in rows:
        meta = {"text": _text(name) + note, "tag": [*tags, "source"]}
        yield CircleSkyRegion(centre, radius, meta, style | {"linewidth": 2})


def _ellipses(parts: Components, looks: Iterator[Any]) -> Iterator[Any]:
    from astropy import units
    from regions import EllipseSkyRegion

    rows = zip(_positions(parts.ra, parts.dec), *apparent_axes(parts), looks, strict=True)
    for centre, major, minor, angle, (tags, style) in rows:
        if major > 0:
            # DS9 counts angles from west, and catalogues from north.
            shape = major * units.arcsec, minor * units.arcsec, (angle + 90) % 180 * units.deg
            yield EllipseSkyRegion(centre, *shape, {"tag": [*tags, "component"]}, style)


def _positions(ra: Array, dec: Array) -> Any:
    from astropy.coordinates import SkyCoord

    return SkyCoord(ra.astype(float), dec.astype(float), unit="deg")


def _text(text: str) -> str:
    return _NOT_TEXT.sub("_", "".join(each if each.isprintable() else "_" for each in text))
