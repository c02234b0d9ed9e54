"""Cutting scenes into tiles; where each tile lies; which tiles are neighbours."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from affine import Affine
from numpy.typing import NDArray

from rgkeras.console import progress
from rgkeras.data.file_reader import WHOLE
from rgkeras.data.folders import Entry
from rgkeras.data.image_set import Rows, Texts
from rgkeras.data.options import DataOptions
from rgkeras.data.places import METRES_A_DEGREE, place_columns
from rgkeras.data.preparation import Preparation
from rgkeras.data.rasters import SCALE_TOLERANCE
from rgkeras.data.scenes import Scene, open_scene
from rgkeras.data.sky import unit_vectors
from rgkeras.errors import InputError

DEFAULT_TILE = 256
LARGEST_UNCUT = 1024
MAX_TILES = 5_000_000
BLOCK = 4


class Tiling(NamedTuple):
    """One row a tile, or a file that is left whole. `FileReader` explains the first two."""

    entry_of_row: Rows
    tiles: NDArray[np.int32]
    ids: Texts
    columns: dict[str, NDArray[Any]]
    groups: Rows | None


class _Grid(NamedTuple):
    """One file's tiles. `side` is zero if it is left whole."""

    side: int = 0
    width: int = 1
    height: int = 1
    transform: Affine = Affine.identity()
    crs: str = ""
    resolution: float = np.nan

    @property
    def shape(self) -> tuple[int, int]:
        side = self.side or max(self.width, self.height)
        return -(-self.height // side), -(-self.width // side)


def cut(entries: Sequence[Entry], options: DataOptions, preparation: Preparation | None) -> Tiling:
    """Read each scene's header, and lay out its tiles in rows from the top left."""
    grids, total = [], 0
    with progress("Reading headers", len(entries)) as advance:
        for entry in entries:
            grids.append(_grid(entry, options, preparation))
            total += np.prod(grids[-1].shape)
            if total > MAX_TILES:
                raise InputError(
                    f"{entry.id} takes the tiles past the limit of {MAX_TILES:,}; "
                    "give fewer scenes at a time, or a larger --tile."
                )
            advance(1)
    shapes = np.array([grid.shape for grid in grids])
    counts = shapes.prod(axis=1)
    entry = np.repeat(np.arange(len(grids)), counts)
    side, width, height, transform, crs, resolution = map(np.array, zip(*grids, strict=True))
    side, width, height = side[entry], width[entry], height[entry]
    row, column = np.divmod(np.arange(total) - (counts.cumsum() - counts)[entry], shapes[entry, 1])
    x, y = column * side, row * side
    width, height = (
        np.where(side, np.minimum(side, whole - start), whole)
        for whole, start in ((width, x), (height, y))
    )
    ids = np.array([each.id for each in entries])[entry]
    if side.any():
        windows = zip(ids.tolist(), *(each.tolist() for each in (x, y, width, height)), strict=True)
        ids = np.where(side, ["{}#x{}_y{}_w{}_h{}".format(*each) for each in windows], ids)
    columns = {"x": x, "y": y, "width": width, "height": height} if side.any() else {}
    # Without a georeference, each scene is a world of its own, measured in tiles.
    centres = np.stack([column, row, entry * 2 * BLOCK], axis=1).astype(float)
    is_mapped = crs[entry] != ""
    if is_mapped.any():
        columns |= place_columns(transform[entry], crs[entry], x, y, width, height)
        ground = resolution[entry] * np.where(side, side, np.maximum(width, height))
        radius = np.degrees(METRES_A_DEGREE) / np.median(ground[is_mapped])
        centres[is_mapped] = (radius * unit_vectors(columns["lon"], columns["lat"]))[is_mapped]
    groups = neighbourhoods(centres) if columns else None
    return Tiling(entry, np.stack([x, y, side], axis=1).astype(np.int32), ids, columns, groups)


def _grid(entry: Entry, options: DataOptions, preparation: Preparation | None) -> _Grid:
    if entry.may_be_mapped or options.get("tile") or (preparation and preparation.tile):
        try:
            with open_scene([Path(str(file)) for file in entry.files]) as scene:
                side = _tile_side(scene, options, preparation)
                place = (scene.transform, scene.crs_name, scene.resolution or np.nan)
                return _Grid(side, scene.width, scene.height, *place)
        except InputError:
            pass  # It gets a status, and the reason, when it is read.
    return _Grid()


def _tile_side(scene: Scene, options: DataOptions, preparation: Preparation | None) -> int:
    asked, longest = options.get("resolution"), max(scene.width, scene.height)
    shrink = max(asked / scene.resolution, 1) if asked and scene.resolution else 1
    side: float = longest
    if tile := options.get("tile"):
        side = tile * shrink
    elif preparation and preparation.footprint and preparation.resolution and scene.resolution:
        side = preparation.footprint / min(
            scene.resolution, preparation.resolution * SCALE_TOLERANCE
        )
    elif preparation and preparation.tile:
        side = preparation.tile
    elif scene.resolution and longest / shrink > LARGEST_UNCUT:
        side = DEFAULT_TILE * shrink
    return round(side) if longest > side * SCALE_TOLERANCE else WHOLE[2]


def neighbourhoods(centres: NDArray[np.float64]) -> Rows:
    """A group for each (images, 3) position, given in units of an image's side.

    Images that touch, overlap or repeat a place share a group. A patch of more than `BLOCK`² places
    is cut into blocks `BLOCK` across, or else one scene could never be split.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    # Rounding merges repeats, which would otherwise make a pair of every two dates.
    places, place = np.unique(np.round(centres * 8) / 8, axis=0, return_inverse=True)
    pairs = KDTree(places).query_pairs(1.6, output_type="ndarray")
    touching = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(len(places),) * 2)
    patch = connected_components(touching, directed=False)[1]
    # The two axes that lie most nearly along the ground, so that blocks are about square.
    upright = np.abs(places[np.unique(patch, return_index=True)[1]]).argmax(axis=1)[patch]
    blocks = np.where(np.arange(3) == upright[:, None], 0, places // BLOCK)
    blocks[np.bincount(patch)[patch] <= BLOCK**2] = 0
    return np.unique(np.column_stack([patch, blocks]), axis=0, return_inverse=True)[1][place]
