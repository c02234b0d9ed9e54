"""An option either acts on DATA or is refused."""

from pathlib import Path

from rgkeras.data.file_reader import FileReader
from rgkeras.data.file_sets import is_table_of_data
from rgkeras.data.image_set import ImageSet
from rgkeras.data.options import DataOptions
from rgkeras.data.radio.mosaics import MosaicReader
from rgkeras.data.rasters.reader import RasterReader
from rgkeras.errors import InputError
from rgkeras.tables.columns import INPUT_ROW

# What each option acts on. Those not here act on anything.
_PURPOSES = {
    "classes": "images with labels",
    "image": "a table of sky positions",
    "mosaic": "FITS images",
    "columns": "tables",
    "rows_are": "a table of sky positions",
    "pixel_scale": "radio images in files or arrays",
    "beam": "FITS images, or goes with --pixel-scale",
    "bands": "pictures, rasters and arrays",
    "band_names": "pictures, rasters and arrays",
    "keep_clouds": "satellite products",
    "tile": "GeoTIFF scenes and pictures, unless the model maps pixels",
    "resolution": "scenes with a georeference",
}


def refuse_idle_options(options: DataOptions, *sets: ImageSet, has_label_table: bool) -> None:
    """Each option must act on at least one of the sets that a command reads with it."""
    acting = {"columns"} if has_label_table else set[str]()
    acting = acting.union(*(_acting_on(images, options) for images in sets))
    for name, purpose in _PURPOSES.items():
        if options.get(name) and name not in acting:
            raise _idle(name, f"{sets[0].name}, as it is for {purpose}")


def reading_options(images: ImageSet, options: DataOptions) -> dict[str, object]:
    """Those that open the same images again, with no labels and no other sets beside them."""
    idle = _PURPOSES.keys() - _acting_on(images, options) | {"classes"}
    return {name: value for name, value in options.items() if name not in idle}


def refuse_any_option(options: DataOptions, given: str) -> None:
    """For a command that was given something that needs no reading."""
    for name in ("where", *_PURPOSES):
        if options.get(name):
            raise _idle(name, given)


def _idle(name: str, given: str) -> InputError:
    return InputError(f"--{name.replace('_', '-')} would do nothing to {given}; leave it out.")


def _acting_on(images: ImageSet, options: DataOptions) -> set[str]:
    reader, is_mapped = images.reader, "crs" in images.columns
    entries = reader.entries if isinstance(reader, FileReader) else ()
    are_fits = {entry.is_fits for entry in entries}
    has_fits = True in are_fits or isinstance(reader, MosaicReader)
    has_rasters = isinstance(reader, RasterReader) and are_fits != {True}
    is_listed = is_table_of_data(Path(images.name)) or INPUT_ROW in (
        images.members.table if images.members else images.columns
    )
    may_be_radio = has_rasters and not is_mapped
    acts = {
        "classes": images.is_labelled.any(),
        "image": is_listed and isinstance(reader, MosaicReader),
        "mosaic": has_fits,
        "columns": is_listed,
        "rows_are": is_listed and "ra" in images.columns,
        "pixel_scale": has_fits or may_be_radio,
        "beam": has_fits or (may_be_radio and options.get("pixel_scale")),
        "bands": has_rasters,
        "band_names": has_rasters,
        "keep_clouds": has_rasters,
        "tile": False in are_fits and not images.is_of_points,
        "resolution": is_mapped,
    }
    return {name for name, does in acts.items() if does}
