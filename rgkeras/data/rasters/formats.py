"""Which files are images, and which library reads each."""

import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple
from xml.etree import ElementTree

from rgkeras.data.radio.cutouts import is_fits
from rgkeras.data.radio.fits_image import FITS_SUFFIXES
from rgkeras.errors import InputError

Readable = Path | IO[bytes]

RASTER_SUFFIXES = (".tif", ".tiff", ".jp2", ".vrt", ".nc")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".gif")
PICTURE_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF")
IMAGE_SUFFIXES = FITS_SUFFIXES + RASTER_SUFFIXES + PICTURE_SUFFIXES
MAP_SUFFIXES = (".tif", ".tiff")
VECTOR_SUFFIXES = (".gpkg", ".shp", ".geojson")
HDF_SUFFIXES = (".h5", ".hdf", ".hdf4", ".hdf5", ".he5")

HDF_ADVICE = (
    "it is HDF, or NetCDF that is not in a .nc file; export the images as GeoTIFF "
    "(gdal_translate) or FITS"
)

# Formats go by content, so that GDAL never gets to choose one that fetches from the network.
_SIGNATURES = {
    "FITS": (b"SIMPLE", b"\x1f\x8b"),
    "GTiff": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    "JP2OpenJPEG": (b"\0\0\0\x0cjP  ",),
    "JPEG": (b"\xff\xd8",),
    "PNG": (b"\x89PNG",),
    "WEBP": (b"RIFF",),
    "BMP": (b"BM",),
    "GIF": (b"GIF8",),
    "VRT": (b"<VRTDataset",),
}
_NETCDF_SIGNATURES, _HDF4_SIGNATURE = (b"\x89HDF", b"CDF"), b"\x0e\x03\x13\x01"
_VRT_LINKS = ("sourcefilename", "sourcedataset")


class _Content(io.BytesIO):
    """With its file's name, which may say what sensor it is from."""

    def __init__(self, content: bytes, name: str) -> None:
        super().__init__(content)
        self.name = name


class Entry(NamedTuple):
    """One image: a file, or a file a band; and after those, the files of any cloud masks.

    Attributes:
        files: Absolute paths, or one file's content.
        may_be_mapped: Its format, or a world file beside it, could place it on the Earth.
    """

    id: str
    files: tuple[str | bytes, ...]
    may_be_mapped: bool

    @property
    def sources(self) -> list[Readable]:
        return [
            _Content(each, self.id) if isinstance(each, bytes) else Path(each)
            for each in self.files
        ]

    @property
    def is_fits(self) -> bool:
        first = self.files[0]
        return first.startswith(_SIGNATURES["FITS"]) if isinstance(first, bytes) else is_fits(first)


def is_class_raster(labels: Path) -> bool:
    return labels.suffix.lower() in (*RASTER_SUFFIXES, ".png")


def is_vector(path: Path) -> bool:
    return path.suffix.lower() in (*VECTOR_SUFFIXES, ".json")


def sniff(source: Readable) -> tuple[str | None, bool]:
    """GDAL's name for the file's format, and whether Pillow can read the file with no loss."""
    if isinstance(source, Path):
        try:
            with source.open("rb") as file:
                head = file.read(32)
        except OSError as error:
            raise InputError(f"it cannot be opened ({error.strerror})") from error
        if source.suffix.lower() == ".nc" and head.startswith(_NETCDF_SIGNATURES):
            return "netCDF", False
    else:
        head = source.read(32)
        source.seek(0)
    if head.startswith((*_NETCDF_SIGNATURES, _HDF4_SIGNATURE)):
        raise InputError(HDF_ADVICE)
    name = next((name for name, marks in _SIGNATURES.items() if head.startswith(marks)), None)
    is_deep_png = name == "PNG" and head[24:25] == bytes([16])
    return name, name in (None, *PICTURE_FORMATS) and not is_deep_png


def vrt_sources(path: Path, depth: int = 4) -> list[Path]:
    """Every file that a VRT draws on. They must all be local rasters."""
    try:
        elements = list(ElementTree.parse(path).iter())
    except ElementTree.ParseError as error:
        raise InputError(f"it is damaged ({error})") from error
    # GDAL takes an attribute in place of an element, and in any letter case.
    if any(key.lower() in _VRT_LINKS for element in elements for key in element.attrib):
        raise InputError("it names a source in an attribute; write it again with gdalbuildvrt")
    sources = []
    for element in elements:
        if element.tag.lower().endswith(_VRT_LINKS):
            folder = path.parent if element.get("relativeToVRT") == "1" else Path()
            source = folder / (element.text or "")
            found = sniff(source)[0] if source.is_file() else None
            if found in (None, "FITS") or (found == "VRT" and not depth):
                raise InputError(f"its source {element.text} is not a raster file on this machine")
            sources += [source, *(vrt_sources(source, depth - 1) if found == "VRT" else ())]
    return sources


def vrt_parts(paths: Iterable[str]) -> Iterator[Path]:
    """The files that any VRTs among these draw on."""
    for path in paths:
        if path.lower().endswith(".vrt"):
            with suppress(InputError, OSError):  # It will be reported when it is read.
                yield from (source.resolve() for source in vrt_sources(Path(path)))
