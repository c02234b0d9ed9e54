"""`predict --out map.tif`: of pixels, or of tiles."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from rgkeras.arrays import Array
from rgkeras.console import log
from rgkeras.data.earth.grids import Box, Grid
from rgkeras.data.earth.scenes import open_scene
from rgkeras.data.file_reader import FileReader
from rgkeras.data.image_set import UNLABELLED, ImageSet, Status
from rgkeras.data.maps.map_file import MAX_CLASSES, write_legend, write_map
from rgkeras.data.rasters.formats import Entry
from rgkeras.data.rasters.ground import STATUSES
from rgkeras.errors import InputError
from rgkeras.files import atomic
from rgkeras.inference.journal import Journal, job_key, journal_for
from rgkeras.inference.maps.mapping import Mapping, counts_of
from rgkeras.inference.maps.seasons import why_no_class
from rgkeras.inference.model import Model
from rgkeras.inference.scan import Tally, resumed_scan
from rgkeras.parallel import Mapper, in_order

type Windows = Iterator[tuple[Box, Array]]


def write_scene_map(
    out: Path, model: Model, images: ImageSet, where: str | None, mapper: Mapper, overwrite: bool
) -> dict[str, Any]:
    """Returns the counts of pixels, by label and by status."""
    entry, statuses = _only_scene(out, model, images), Counter[str]()
    labels = np.zeros(1 + len(model.classes), int)

    def counted(windows: Iterable[tuple[Box, Array]]) -> Windows:
        for box, bands in windows:
            labels[:] += counts_of(bands[0], len(labels))
            yield box, bands

    with journal_for(out, job_key(model, images, where)) as journal:
        if model.preparation.maps_pixels:
            if (mapping := Mapping.of(model, images, where)).withheld:
                raise InputError(why_no_class(images, mapping.withheld))
            windows = _of_pixels(mapping, journal, mapper, statuses)
        else:
            images[:1].read(model.preparation)  # A file that cannot be opened is refused here.
            windows = _of_tiles(model, images, Grid.of(entry), journal, mapper, statuses)
        with atomic(out, overwrite) as scratch, open_scene(entry.sources) as scene:
            write_map(scratch, scene, model.classes, counted(windows))
        write_legend(out, model.classes)
    found = {
        name: count for name, count in zip(model.classes, labels[1:].tolist(), strict=True) if count
    }
    return {"labels": found, "statuses": dict(+statuses), "counted": "pixels"}


def maps_in_memory(
    model: Model, points: ImageSet, where: str | None = None, mapper: Mapper = in_order
) -> dict[str, Array]:
    """`label`, `code` (a map's first band) and `confidence`, as (scenes, rows, columns)."""
    mapping = Mapping.of(model, points, where)
    if len(shapes := {(grid.height, grid.width) for grid in mapping.reader.grids}) > 1:
        raise InputError(f"The scenes of {points.name} differ in size; map each in turn.")
    if len(model.classes) > MAX_CLASSES:
        raise InputError(f"A map can hold {MAX_CLASSES} classes at most.")
    if mapping.withheld:
        log.warning(why_no_class(points, mapping.withheld))
    codes, percent = bands = np.zeros((2, len(mapping.reader.grids), *shapes.pop()), np.uint8)
    for mapped in mapping.windows(0, mapper):
        bands[:, mapped.place[0], *mapped.box.slices] = mapped.bands
    labels = model.typed(np.array([UNLABELLED, *model.classes]))
    labels = labels.astype(object) if labels.dtype.kind == "U" else labels  # Eight bytes a pixel.
    confidence = np.append(np.nan, np.arange(1, 101) / 100).astype(np.float32)
    return {"label": labels[codes], "code": codes, "confidence": confidence[percent]}


def _only_scene(out: Path, model: Model, images: ImageSet) -> Entry:
    reader = images.reader
    if model.preparation.kind == "radio":
        raise InputError(f"{out} would be a map, and {model.name} is for radio; write a .csv.")
    if not isinstance(reader, FileReader):
        raise InputError(f"{out} would be a map, and {images.name} is no scene; write a .csv.")
    if len(reader.entries) > 1:
        raise InputError(
            f"{out} can hold one scene, and {images.name} has {len(reader.entries):,}; "
            "map each in turn, or join them with gdalbuildvrt."
        )
    if len(model.classes) > MAX_CLASSES:
        raise InputError(f"{out} can hold {MAX_CLASSES} classes at most; write a .gpkg.")
    return reader.entries[0]


def _of_pixels(
    mapping: Mapping, journal: Journal, mapper: Mapper, statuses: Counter[str]
) -> Windows:
    for mapped in mapping.resumed(journal, mapper):
        counts = counts_of(mapped.status, len(STATUSES)).tolist()
        statuses.update(dict(zip(STATUSES.tolist(), counts, strict=True)))
        yield mapped.box, mapped.bands


def _of_tiles(
    model: Model,
    images: ImageSet,
    grid: Grid,
    journal: Journal,
    mapper: Mapper,
    statuses: Counter[str],
) -> Windows:
    assert isinstance(images.reader, FileReader)
    tiles, tally = iter(images.reader.tiles[images.rows].tolist()), Tally(images.name)
    for scanned in resumed_scan(model, images, journal, mapper):
        tally.add(scanned.status, scanned.problems)
        for probabilities, status, (x, y, side) in zip(
            scanned.probabilities, scanned.status.tolist(), tiles, strict=False
        ):
            side = side or max(grid.width, grid.height)
            box = Box(x, y, min(side, grid.width - x), min(side, grid.height - y))
            statuses[status] += box.width * box.height
            if status == Status.OK:
                answer = 1 + probabilities.argmax(), max(round(100 * probabilities.max()), 1)
                yield (
                    box,
                    np.tile(np.array(answer, np.uint8)[:, None, None], (box.height, box.width)),
                )
    tally.report()
