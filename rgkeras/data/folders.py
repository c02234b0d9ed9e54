"""Finding the images in a folder or a list of files, with their ids."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from rgkeras.console import log
from rgkeras.data.rasters.bands import band_file
from rgkeras.data.rasters.formats import RASTER_SUFFIXES, Entry, vrt_parts
from rgkeras.errors import InputError
from rgkeras.tables.columns import listed

_WORLD_FILES = (".wld", ".jgw", ".jpgw", ".jpegw", ".pgw", ".pngw")
_SENTINEL_FOLDERS = re.compile(r"(^|/)R[126]0m$")
_SENTINEL_INSIDES = re.compile(r"(^|/)GRANULE/[^/]+/IMG_DATA$")


def list_files(paths: Sequence[str], folder: Path) -> list[Entry]:
    """The images that these absolute paths make up, with ids relative to `folder`."""
    start = len(os.path.join(folder, ""))  # noqa: PTH118
    drawn_on = set(vrt_parts(paths))
    names = {
        path: as_id(path[start:])
        for path in paths
        if not drawn_on or Path(path).resolve() not in drawn_on
    }
    scenes, rest = _join_bands(names, folder.name)
    return scenes + single_files({names[path]: path for path in rest}.items())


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


def _join_bands(names: Mapping[str, str], folder_name: str) -> tuple[list[Entry], list[str]]:
    """Scenes of one file a band, and the files that belong to none."""

    def folder_of(path: str) -> str:
        return _SENTINEL_FOLDERS.sub("", names[path].rpartition("/")[0])

    rasters = [path for path in names if path.lower().endswith(RASTER_SUFFIXES)]
    found = {path: parts for path in rasters if (parts := band_file(Path(path).name))}
    groups: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for path in sorted(found, key=lambda path: (found[path].band, found[path].metres)):
        groups[folder_of(path), found[path].scene].setdefault(found[path].band, path)
    scenes = {key: tuple(bands.values()) for key, bands in groups.items() if _are_bands(bands)}
    prefixes: dict[str, tuple[str, ...]] = defaultdict(tuple)
    for folder, scene in scenes:
        prefixes[folder] += (scene and f"{scene}_",)

    def is_in_scene(path: str) -> bool:
        """Also true of a scene's masks, previews and coarser copies of bands."""
        if path in found:
            return (folder_of(path), found[path].scene) in scenes
        return Path(path).name.startswith(prefixes.get(folder_of(path), ()))

    def scene_id(folder: str, scene: str) -> str:
        if _SENTINEL_INSIDES.search(folder):
            return _SENTINEL_INSIDES.sub("", folder) or scene
        # Where every scene has a folder to itself, those folders are names and not classes.
        parts = [folder] if folder and len(prefixes) == len(scenes) else [folder, as_id(scene)]
        return "/".join(filter(None, parts)) or as_id(folder_name)

    taken = set(filter(is_in_scene, names)) if scenes else set()
    if extras := sorted(names[path] for path in taken - found.keys()):
        log.info(f"Ignored, as they come with a scene's bands: {listed(extras)}.")
    entries = [Entry(scene_id(*key), paths, True) for key, paths in scenes.items()]
    return entries, [path for path in names if path not in taken]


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
