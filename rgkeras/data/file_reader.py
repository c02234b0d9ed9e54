"""Pixels from image files of any format. Training, prediction and serving all come through here."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import filterfalse, groupby
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import NDArray

from rgkeras.data.earth.products import metadata_files
from rgkeras.data.folders import single_files
from rgkeras.data.image_set import UNLABELLED, ImageSet, Pixels, Rows, Status
from rgkeras.data.options import DataOptions
from rgkeras.data.preparation import Preparation
from rgkeras.data.radio.cutouts import fits_preparation, is_fits, read_fits
from rgkeras.data.rasters.bands import unnamed
from rgkeras.data.rasters.formats import Entry, sniff, vrt_parts
from rgkeras.data.rasters.pictures import decode_picture
from rgkeras.data.rasters.raster import Raster, Result, choose_bands
from rgkeras.data.rasters.reader import Loaded, RasterReader, seeded_sample
from rgkeras.errors import InputError, stop_if_machine_fault
from rgkeras.files import PathLike, fingerprint

if TYPE_CHECKING:
    from rgkeras.data.earth.scenes import Scene

WHOLE = (0, 0, 0)


def prepare_file(
    file: PathLike | bytes | IO[bytes],
    name: str,
    preparation: Preparation,
    **options: Unpack[DataOptions],
) -> tuple[Pixels, Status]:
    """One FITS, GeoTIFF, PNG or JPEG image as a model takes it: uint8 of `preparation.shape`.

    These are the pixels and the status that `predict` gets from the same file. A file that is
    damaged, or that this model cannot take, raises `InputError`, as does a scene that needs tiling.

    Args:
        file: A path, or the content. The format is told from the content.
        name: What messages call the file.
    """
    if isinstance(file, bytes):
        entry = Entry(name, (file,), may_be_mapped=False)
    elif hasattr(file, "read"):
        entry = Entry(name, (file.read(),), may_be_mapped=False)
    else:
        (entry,) = single_files([(name, str(Path(file).absolute()))])
    reader = FileReader(name, [entry], options)
    alone = ImageSet(name, reader, np.arange(1), np.array([name]), np.array([UNLABELLED]))
    prepared = alone.read(preparation)
    return prepared.pixels[0], Status(prepared.status[0])


class FileReader(RasterReader):
    """Files, or tiles of them.

    Args:
        entry_of_row: Which entry each row is part of. By default, each entry is a row.
        tiles: Each row's (x, y, side) in pixels, or `WHOLE`.
        sources: Each entry's `size` and `level`, where a table gives them; see `radio.Target`.
    """

    def __init__(
        self,
        name: str,
        entries: Sequence[Entry],
        options: DataOptions,
        entry_of_row: Rows | None = None,
        tiles: NDArray[np.int32] | None = None,
        sources: Mapping[str, NDArray[Any]] | None = None,
    ) -> None:
        self.entries, self.sources = entries, sources or {}
        self.entry_of_row = np.arange(len(entries)) if entry_of_row is None else entry_of_row
        self.tiles = np.array([WHOLE] * len(entries)) if tiles is None else tiles
        are_cut = len(self.entry_of_row) > len(entries) > 1
        super().__init__(name, len(self.entry_of_row), options, entry_of_row if are_cut else None)
        paths = [file for entry in entries for file in entry.files if isinstance(file, str)]
        self._drawn_on = {path: parts for path in paths if (parts := [*vrt_parts([path])])}
        self._absent = set(filterfalse(os.path.exists, paths))

    def preparation(self, rows: Rows) -> Preparation:
        sample = [self.entries[index] for index in self.entry_of_row[seeded_sample(rows, 100)]]
        fits = [(each.sources[0], each.id) for each in sample if each.is_fits]
        if fits and len(fits) >= len(sample) / 2:
            return fits_preparation(fits, self.sources.get("size"), **self.options)
        sides = self.tiles[rows, 2]
        suited = super().preparation(rows)
        return replace(suited, tile=int(np.median(sides)) or None)

    def load(self, rows: Rows, preparation: Preparation | None) -> Iterator[tuple[int, Loaded]]:
        # In storage order, each file is opened once and decoded from top to bottom.
        in_order = np.argsort(rows, kind="stable").tolist()
        for index, places in groupby(in_order, lambda at: int(self.entry_of_row[rows[at]])):
            with _ImageFile(self.entries[index], self.options) as file:
                source = {name: float(values[index]) for name, values in self.sources.items()}
                for place in places:
                    x, y, side = self.tiles[rows[place]].tolist()
                    tile = (x, y, side, side) if side else None
                    try:
                        yield place, file.load(tile, preparation, source)
                    except InputError as problem:
                        stop_if_machine_fault(problem, file.entry.id, self._seen(file.entry))
                        yield place, InputError(str(problem))  # Its traceback would hold pixels.

    def _seen(self, entry: Entry) -> list[Path]:
        """Its files that were there when DATA was opened."""
        paths = (file for file in entry.files if isinstance(file, str) and file not in self._absent)
        return [each for path in paths for each in (Path(path), *self._drawn_on.get(path, ()))]

    def describe(self, row: int, problem: InputError) -> str:
        name, text = self.entries[self.entry_of_row[row]].id, str(problem).rstrip(".")
        return f"{text}." if text.startswith(name) else f"{name}: {text}."

    def fingerprint(self) -> str:
        files = [file for entry in self.entries for file in entry.files]
        paths = [file for file in files if isinstance(file, str)]
        stacks = (Path(str(entry.files[0])) for entry in self.entries if len(entry.files) > 1)
        paths += (str(path) for band in stacks for path in metadata_files(band))
        contents = [file for file in files if isinstance(file, bytes)]
        contents += (each.tobytes() for each in (self.tiles, *self.sources.values()))
        return fingerprint([*paths, *vrt_parts(paths)], sorted(self.options.items()), *contents)


class _ImageFile(ExitStack):
    """An entry, held open while its tiles are read."""

    def __init__(self, entry: Entry, options: DataOptions) -> None:
        super().__init__()
        self.entry, self.options, self.sources = entry, options, entry.sources
        self.scene: Scene | None = None

    def load(
        self, tile: Sequence[int] | None, preparation: Preparation | None, source: Mapping[str, Any]
    ) -> Raster | Result:
        if self.scene is None:
            file_format, suits_pillow = sniff(self.sources[0])
            if file_format == "FITS" or (file_format is None and is_fits(self.entry.id)):
                if preparation is None:
                    raise InputError("it is FITS, and most of the other images are not")
                settings = {**source, **self.options}
                return Result(*read_fits(self.sources[0], self.entry.id, preparation, **settings))
            if suits_pillow and not (tile or self.entry.may_be_mapped):
                return self._picture(preparation)
            from rgkeras.data.earth.scenes import open_scene

            self.scene = self.enter_context(open_scene(self.sources))
        choice = choose_bands(self.scene.bands, self.options, preparation)
        resolution = self.options.get("resolution") or (preparation and preparation.resolution)
        return self.scene.read(choice, tile, resolution or None)

    def _picture(self, preparation: Preparation | None) -> Raster:
        is_resized = preparation and preparation.kind == "earth" and not preparation.footprint
        shrunk_to = preparation.size if preparation and is_resized else None
        values, missing = decode_picture(self.sources[0], shrunk_to)
        choice = choose_bands(unnamed(values.shape[2], is_picture=True), self.options, preparation)
        return choice.pick(values, missing)
