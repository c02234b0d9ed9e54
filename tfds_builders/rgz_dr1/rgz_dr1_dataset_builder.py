"""Radio Galaxy Zoo: unlabelled FIRST cutouts, from the published batches or from SkyView."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, ClassVar

import numpy as np
import tensorflow_datasets as tfds

from rgkeras.console import log
from rgkeras.data.image_set import WITHOUT_PIXELS
from rgkeras.data.preparation import FIRST
from rgkeras.data.radio.cutouts import read_fits
from rgkeras.errors import InputError
from rgkeras.fetching.cutout_table import TABLE
from rgkeras.tables.files import read_table
from tfds_builders.base import CUTOUT_SHAPE, BaseBuilder, Example, Splits, number, png
from tfds_builders.batches import read_batches

_COLUMNS = ("file", "ra_deg", "dec_deg", "LAS", "OL", "match")


@dataclass(eq=False)
class Config(tfds.core.BuilderConfig):
    """Keeps sources larger than `size_cut` arcseconds; MiraBest's only with `keep_matched`."""

    size_cut: float = -math.inf
    keep_matched: bool = False


class Builder(BaseBuilder):
    HOMEPAGE = "https://doi.org/10.5281/zenodo.10656393"
    BUILDER_CONFIGS: ClassVar = [
        Config(name="unmatched", description="Sources that are not in MiraBest."),
        Config(name="cut28", description="Of those, the ones over 28 arcseconds.", size_cut=28),
        Config(name="all", description="MiraBest's sources too.", keep_matched=True),
    ]

    def features(self) -> dict[str, Any]:
        return {
            "image": tfds.features.Image(shape=CUTOUT_SHAPE),
            "size": number("Largest angular size in arcseconds."),
            "mirabest_match": np.bool_,
            "ra": number("Degrees; NaN from the batches, which have no positions."),
            "dec": number("Degrees; NaN from the batches."),
        }

    def check(self, archive: Path, notes: list[str]) -> None:
        # The checksum is second-hand, so a sound archive that differs is named and not refused.
        if self.data_set.archive and not self.data_set.archive.matches(archive):
            notes.append("not the published rgz20k archive")

    def read_splits(self, source: Path, notes: list[str]) -> Splits:
        # An image can be filed twice, and a copy of a matched source is matched too.
        by_image: dict[bytes, Example] = {}
        for example in _read_fetched(source) if source.is_dir() else _read_batches(source):
            example["image"] = png(example["image"])
            first = by_image.setdefault(hashlib.sha256(example["image"]).digest(), example)
            first["mirabest_match"] |= example["mirabest_match"]
        if source.is_dir():
            notes.append(f"{len(by_image):,} sources fetched from the DR1 catalogue")
        config = self.builder_config
        kept = {
            example["id"]: example
            for example in by_image.values()
            if example["size"] > config.size_cut
            and (config.keep_matched or not example["mirabest_match"])
        }
        if not kept:
            raise InputError(f"{source} holds no sources for {self.name}/{config.name}.")
        return {"train": kept.values()}


def _read_batches(archive: Path) -> Iterator[Example]:
    for _, (pixels, path, size, match) in read_batches(archive, ("filenames", "LAS", "mb_flag")):
        known = {"id": PurePosixPath(path).name, "image": pixels, "size": float(size)}
        yield known | {"mirabest_match": bool(match), "ra": math.nan, "dec": math.nan}


def _read_fetched(folder: Path) -> Iterator[Example]:
    """Each source that `fetch skyview --rgz-dr1` saved, masked and cut at its outermost level."""
    table = read_table(folder / TABLE) if (folder / TABLE).exists() else {}
    if not set(_COLUMNS) <= set(table):
        raise InputError(
            f"{folder} is not from `rgkeras fetch skyview DR1_FIRST_radio_classifications.csv "
            f"--rgz-dr1 --out {folder}`; run that, or let it finish."
        )
    blank = 0
    for name, ra, dec, size, level, match in zip(*map(table.__getitem__, _COLUMNS), strict=True):
        pixels, status = read_fits(folder / name, str(folder / name), FIRST, size=size, level=level)
        if status in WITHOUT_PIXELS:
            blank += 1
            continue
        place = {"ra": ra, "dec": dec, "size": size}
        yield {"id": str(name), "image": pixels, **place, "mirabest_match": bool(match)}
    if blank:
        log.info(f"Left out {blank:,} cutouts of {folder} in which nothing is detected.")
