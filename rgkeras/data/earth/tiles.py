"""Cutting scenes into tiles; where each tile lies; which tiles are neighbours."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rgkeras.arrays import linked_groups
from rgkeras.console import log, progress
from rgkeras.data.earth.datasets import MAX_SCENE_SIDE
from rgkeras.data.earth.grids import Grid
from rgkeras.data.earth.places import METRES_A_DEGREE, place_columns
from rgkeras.data.image_set import Rows, Texts
from rgkeras.data.options import DataOptions
from rgkeras.data.preparation import Preparation
from rgkeras.data.rasters.formats import Entry
from rgkeras.data.rasters.raster import SCALE_TOLERANCE
from rgkeras.data.sky import unit_vectors
from rgkeras.errors import InputError
from rgkeras.tables.columns import TEXT, texts

DEFAULT_TILE = 256
LARGEST_UNCUT = 1024
MAX_TILES = 2_000_000
BLOCK = 4


class Tiling(NamedTuple):
    """One row a tile, or a file that is left whole. `FileReader` explains the first two."""

    entry_of_row: Rows
    tiles: NDArray[np.int32]
    ids: Texts
    columns: dict[str, NDArray[Any]]
    groups: Rows | None


def cut(entries: Sequence[Entry], options: DataOptions, preparation: Preparation | None) -> Tiling:
    """Read each scene's header, and lay out its tiles in rows from the top left."""
    grids, sides = zip(*_read_headers(entries, options, preparation), strict=True)
    shapes = np.array(list(map(_shape, grids, sides)))
    counts = shapes.prod(axis=1)
    entry = np.repeat(np.arange(len(grids)), counts)
    row, column = np.divmod(
        np.arange(len(entry)) - (counts.cumsum() - counts)[entry], shapes[entry, 1]
    )
    side, width, height, transform, crs, resolution = (
        np.array(field)[entry] for field in (sides, *zip(*grids, strict=True))
    )
    x, y = column * side, row * side
    width = np.where(side, np.minimum(side, width - x), width)
    height = np.where(side, np.minimum(side, height - y), height)

    ids = np.array([each.id for each in entries], TEXT)[entry]
    columns: dict[str, NDArray[Any]] = {}
    if side.any():
        columns = {"x": x, "y": y, "width": width, "height": height}
        for mark, values in zip(("#x", "_y", "_w", "_h"), columns.values(), strict=True):
            np.add(ids, mark + values.astype(TEXT), out=ids, where=side > 0)
        log.info(f"Cut into {np.count_nonzero(side):,} tiles of {side.max()} pixels.")
    # Without a georeference, each scene is a world of its own, measured in tiles.
    centres = np.column_stack([column, row, (entry + 1) * MAX_SCENE_SIDE]).astype(float)
    if (is_mapped := crs != "").any():
        columns |= place_columns(transform, crs, x, y, width, height)
        ground = resolution.astype(float) * np.where(side, side, np.maximum(width, height))
        radius = np.degrees(METRES_A_DEGREE) / np.median(ground[is_mapped])
        on_globe = radius * unit_vectors(columns["lon"], columns["lat"])
        centres = np.where(np.isfinite(on_globe), on_globe, centres)
    groups = spatial_groups(centres) if columns else None
    return Tiling(
        entry, np.column_stack([x, y, side]).astype(np.int32), texts(ids), columns, groups
    )


def _read_headers(
    entries: Sequence[Entry], options: DataOptions, preparation: Preparation | None
) -> Iterator[tuple[Grid, int]]:
    """Each file's grid, and the side of its tiles; zero if it is left whole."""
    total, is_tiled = 0, options.get("tile") or (preparation and preparation.tile)
    with progress("Reading headers", len(entries)) as advance:
        for entry in entries:
            grid = Grid.of(entry) if is_tiled or entry.may_be_mapped else Grid()
            yield grid, (side := _tile_side(grid, options, preparation))
            total += math.prod(_shape(grid, side))
            if total > MAX_TILES:
                raise InputError(
                    f"{entry.id} takes the tiles past the limit of {MAX_TILES:,}; "
                    "give fewer scenes at a time, or a larger --tile."
                )
            advance(1)


def _shape(grid: Grid, side: int) -> tuple[int, int]:
    side = side or max(grid.width, grid.height)
    return -(-grid.height // side), -(-grid.width // side)


def _tile_side(grid: Grid, options: DataOptions, preparation: Preparation | None) -> int:
    asked, longest = options.get("resolution"), max(grid.width, grid.height)
    shrink = max(asked / grid.resolution, 1) if asked and grid.resolution else 1
    side: float = longest
    if tile := options.get("tile"):
        side = tile * shrink
    elif preparation and preparation.footprint and preparation.resolution and grid.resolution:
        side = preparation.footprint / min(
            grid.resolution, preparation.resolution * SCALE_TOLERANCE
        )
    elif preparation and preparation.tile:
        side = preparation.tile
    elif grid.resolution and longest / shrink > LARGEST_UNCUT:
        side = DEFAULT_TILE * shrink
    return round(side) if longest > side * SCALE_TOLERANCE else 0


def spatial_groups(centres: NDArray[np.float64]) -> Rows:
    """A group for each (images, 3) position, given in units of an image's side.

    Images that touch, overlap or repeat a place share a group. A patch of more than `BLOCK`² places
    is cut into blocks `BLOCK` across, or else one scene could never be split.
    """
    from scipy.spatial import KDTree

    # Rounding merges repeats, which would otherwise make a pair of every two dates.
    place = _numbered(np.round(centres * 8))
    places = centres[np.unique(place, return_index=True)[1]]
    patch = linked_groups(KDTree(places).query_pairs(1.6, output_type="ndarray"), len(places))
    # The two axes that lie most nearly along the ground, so that blocks are about square.
    upright = np.abs(places[np.unique(patch, return_index=True)[1]]).argmax(axis=1)[patch]
    blocks = np.where(np.arange(3) == upright[:, None], 0, places // BLOCK)
    blocks[np.bincount(patch)[patch] <= BLOCK**2] = 0
    return _numbered(np.column_stack([patch, blocks]))[place]


def _numbered(rows: NDArray[Any]) -> Rows:
    """A number from zero for each distinct row; `np.unique(axis=0)` is slower."""
    numbers = np.zeros(len(rows), np.intp)
    for column in rows.T:
        rank = np.unique(column, return_inverse=True)[1]
        numbers = np.unique(numbers * len(rows) + rank, return_inverse=True)[1]
    return numbers
