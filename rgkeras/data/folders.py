"""Finding the images in a folder or a list of files, with their ids."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from rgkeras.console import log
from rgkeras.data.earth.products import sentinel_root
from rgkeras.data.rasters.bands import band_file, named
from rgkeras.data.rasters.formats import PICTURE_SUFFIXES, RASTER_SUFFIXES, Entry, vrt_parts
from rgkeras.data.rasters.sensors import sensor_named_in
from rgkeras.errors import InputError
from rgkeras.tables.columns import listed

_WORLD_FILES = (".wld", ".jgw", ".jpgw", ".jpegw", ".pgw", ".pngw")
_SENTINEL_FOLDERS = re.compile(r"(^|/)R[126]0m$")


def list_files(paths: Sequence[str], folder: Path, with_pan: bool = False) -> list[Entry]:
    """The images that these absolute paths make up, with ids relative to `folder`.

    Args:
        with_pan: Keep Landsat's panchromatic band, which puts the others on its finer grid.
    """
    start = len(os.path.join(folder, ""))  # noqa: PTH118
    drawn_on = set(vrt_parts(paths))
    names = {
        path: as_id(path[start:])
        for path in paths
        if not drawn_on or Path(path).resolve() not in drawn_on
    }
    scenes, rest = _join_bands(names, folder.name, with_pan)
    entries = with_masks(scenes + single_files({names[path]: path for path in rest}.items()))
    joined = {file for entry in entries for file in entry.files[1:]}
    return [entry for entry in entries if entry.files[0] not in joined]


def single_files(ids_and_paths: Iterable[tuple[str, str]]) -> list[Entry]:
    @cache
    def names_in(folder: str) -> set[str]:
        return {path.name.lower() for path in Path(folder).glob("*")}

    def may_be_mapped(path: str) -> bool:
        folder, name = os.path.split(path)
        name, stem = name.lower(), name.lower().rpartition(".")[0]
        sidecars = [f"{name}.aux.xml", *(stem + suffix for suffix in _WORLD_FILES)]
        return name.endswith(RASTER_SUFFIXES) or not names_in(folder).isdisjoint(sidecars)

    return [Entry(name, (path,), may_be_mapped(path)) for name, path in ids_and_paths]


def as_id(path: str) -> str:
    """The same text on every system: macOS spells accents another way, and Windows slashes."""
    return unicodedata.normalize(
        "NFC", os.fsencode(path).decode(errors="backslashreplace").replace(os.sep, "/")
    )


def _join_bands(
    names: Mapping[str, str], folder_name: str, with_pan: bool
) -> tuple[list[Entry], list[str]]:
    """Scenes of one file a band, and the files that belong to none."""

    def folder_of(path: str) -> str:
        return _SENTINEL_FOLDERS.sub("", names[path].rpartition("/")[0])

    rasters = [path for path in names if path.lower().endswith(RASTER_SUFFIXES)]
    found = {path: parts for path in rasters if (parts := band_file(Path(path).name))}
    groups: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for path in sorted(found, key=lambda path: (found[path].band, found[path].metres)):
        if not found[path].is_mask and (with_pan or not _is_panchromatic(path, found[path].band)):
            groups[folder_of(path), found[path].scene].setdefault(found[path].band, path)
    scenes = {key: tuple(bands.values()) for key, bands in groups.items() if _are_bands(bands)}
    prefixes: dict[str, tuple[str, ...]] = defaultdict(tuple)
    for (folder, scene), (first, *_) in scenes.items():
        prefixes[folder] += (scene and f"{scene}_", scene + found[first].joint)
    roots = map(sentinel_root, prefixes)
    products = tuple(root and f"{root}/" for root in roots if root is not None)

    def is_in_scene(path: str) -> bool:
        """Also true of a scene's masks, previews and coarser copies of bands."""
        if path in found:
            return (folder_of(path), found[path].scene) in scenes
        is_preview = path.lower().endswith(PICTURE_SUFFIXES) and (
            names[path].startswith(products) or (folder_of(path), Path(path).stem) in scenes
        )
        return is_preview or Path(path).name.startswith(prefixes.get(folder_of(path), ()))

    def scene_id(folder: str, scene: str) -> str:
        if (root := sentinel_root(folder)) is not None:
            return root or scene
        # Where every scene has a folder to itself, those folders are names and not classes.
        parts = [folder] if folder and len(prefixes) == len(scenes) else [folder, as_id(scene)]
        return "/".join(filter(None, parts)) or as_id(folder_name)

    taken = set(filter(is_in_scene, names)) if scenes else set()
    if extras := sorted(names[path] for path in taken - found.keys()):
        log.info(f"Ignored, as they come with a scene's bands: {listed(extras)}.")
    entries = [Entry(scene_id(*key), paths, True) for key, paths in scenes.items()]
    return entries, [path for path in names if path not in taken]


def _is_panchromatic(path: str, band: str) -> bool:
    return named([band], sensor_named_in(Path(path).name)).measures == ("pan",)


def _are_bands(files: Mapping[str, str]) -> bool:
    """Names alone could mislead: plot_B1.tif and plot_B2.tif may be two plots."""
    if len(files) < 2:
        return False
    from rgkeras.data.earth.scenes import DifferentGroundError, open_scene

    try:
        with open_scene([Path(path) for path in files.values()]) as scene:
            return scene.crs is not None and len(scene.bands.names) == len(files)
    except InputError as error:
        return not isinstance(error, DifferentGroundError)  # One bad band spoils one scene.


def with_masks(entries: Sequence[Entry]) -> list[Entry]:
    """Join each raster to the cloud masks that lie beside it, even if they were not given."""

    @cache
    def masks_in(folder: str) -> dict[str, str]:
        """By scene. Sentinel-2's is in a folder beside those of its finest bands."""
        folder = re.sub(r"R[16]0m$", "R20m", folder)
        paths = sorted(map(str, Path(folder).glob("[!.]*")), reverse=True)
        parts = ((band_file(Path(path).name), path) for path in paths)
        return {its.scene: path for its, path in parts if its and its.is_mask}

    def joined(entry: Entry) -> Entry:
        folder, name = os.path.split(str(entry.files[0]))
        if not (name.lower().endswith(RASTER_SUFFIXES) and (masks := masks_in(folder))):
            return entry
        parts = band_file(name)
        mask = masks.get(parts.scene if parts else name.rpartition(".")[0])
        if mask is None or mask in entry.files:
            return entry
        return entry._replace(files=(*entry.files, mask))

    return list(map(joined, entries))
