"""The sky image in a FITS file: its header, its geometry, and windows of its pixels.

It is read here, as astropy takes longer to parse a header than a cutout takes to prepare.
"""

import gzip
import io
import math
import mmap
import os
import re
import tempfile
import weakref
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from rgkeras.arrays import Array
from rgkeras.console import without_warnings
from rgkeras.data.radio.frames import ICRS, Frame, named_frame
from rgkeras.data.radio.pixels import Beam
from rgkeras.data.radio.resampling import Floats, Plane
from rgkeras.errors import InputError, MachineError, stop_if_machine_fault
from rgkeras.files import cache_dir

FitsFile = Path | bytes | IO[bytes]

FITS_SUFFIXES = (".fits", ".fit", ".fts", ".fz", ".fits.gz", ".fit.gz", ".fts.gz")
MAX_SIDE = 200_000
MAX_UNPACKED_BYTES = 2**31
_STRIP = 2**22  # Bytes of pixels that are held in memory at once.
_BLOCK, _CARD = 2880, 80
_MAX_HEADER = 5000 * _BLOCK
_FINEST, _WIDEST = 1e-9, 360 * 3600  # Arcseconds.
_MAX_COUNT = 999  # Of axes or of columns, by the standard.
_TYPES = {8: "u1", 16: ">i2", 32: ">i4", 64: ">i8", -32: ">f4", -64: ">f8"}
_VALUE = re.compile(r"\s*(?:'([^']*)'|([^/]*))")
_WCS_KEY = re.compile(
    r"C(TYPE|UNIT|RVAL|RPIX|DELT|ROTA|D\d)|P[CVS]\d|PROJP|[AB]P?_|L.+POLE|RADE|EQUINOX|EPOCH"
)
_OLD_MATRIX_KEY = re.compile(r"CD0\d")
_DEGREES = rb" *(\d*\.?\d+(?:E[+-]?\d+)?)"
_AIPS_BEAM = re.compile(b"CLEAN BMAJ=" + _DEGREES + b" +BMIN=" + _DEGREES)
_SKYVIEW_BEAM = re.compile(rb'COMMENT Resolution: *(\d+\.?\d*)"')


class Header:
    """A header's values."""

    def __init__(self, raw: bytes) -> None:
        self.raw = raw
        cards = np.frombuffer(raw, f"S{_CARD}")
        valued = cards[np.frombuffer(raw, "S1")[8::_CARD] == b"="].tolist()
        self._cards = {card[:8].rstrip().upper().decode("latin-1"): card[9:] for card in valued}

    def __contains__(self, key: str) -> bool:
        return key in self._cards

    def cards(self, keys: re.Pattern[str]) -> bytes:
        """Only the cards whose keys match, so that a fault in another cannot matter."""
        chosen = (
            f"{key:8}=".encode() + rest for key, rest in self._cards.items() if keys.match(key)
        )
        return b"".join(re.sub(rb"[^ -~]", b" ", card).ljust(_CARD) for card in chosen)

    def text(self, key: str) -> str:
        value = _VALUE.match(self._cards.get(key, b"").decode("latin-1"))
        return (value[1] or value[2] or "").strip() if value else ""

    def number(self, key: str, default: float = 0) -> float:
        if key not in self:
            return default
        try:
            value = float(self.text(key).upper().replace("D", "E"))
        except ValueError:
            return default
        return value if math.isfinite(value) else default

    def beam(self) -> Beam | None:
        """From the usual keys, or Obit's."""
        for keys in (("BMAJ", "BMIN"), ("CLEANBMJ", "CLEANBMN")):
            if beam := _beam(*(3600 * self.number(key) for key in keys)):
                return beam
        return None

    def axes(self, prefix: str = "") -> list[int]:
        """Lengths in FITS order: columns first."""
        count = int(self.number(f"{prefix}NAXIS"))
        return [int(self.number(f"{prefix}NAXIS{axis + 1}")) for axis in range(count)]

    @cached_property
    def data_bytes(self) -> int:
        values = math.prod(self.axes() or [0]) + int(self.number("PCOUNT"))
        return max(values, 0) * abs(int(self.number("BITPIX"))) // 8

    @cached_property
    def image_axes(self) -> list[int]:
        """The axes of the image here; none for a table, or the bytes that TOPCAT puts first."""
        axes = self.axes() if self.text("XTENSION") in ("", "IMAGE") else []
        axes = self.axes("Z") if self.text("ZIMAGE") == "T" else axes
        return axes if sum(length > 1 for length in axes) >= 2 and min(axes) > 0 else []


def _headers(stream: IO[bytes]) -> Iterator[tuple[Header, int]]:
    """Each header, with where its data start."""
    while (block := stream.read(_BLOCK)).startswith((b"SIMPLE", b"XTENSION")):
        blocks = [block]
        while len(block) == _BLOCK and b"END     " not in np.frombuffer(block, "S8")[::10].tolist():
            blocks.append(block := stream.read(_BLOCK))
            if len(blocks) * _BLOCK > _MAX_HEADER:
                break
        if len(block) < _BLOCK or len(blocks) * _BLOCK > _MAX_HEADER:
            raise ValueError("its header has no end")
        header, start = Header(b"".join(blocks)), stream.tell()
        if any(header.number(key) > _MAX_COUNT for key in ("NAXIS", "ZNAXIS", "TFIELDS")):
            raise ValueError(f"it claims over {_MAX_COUNT} axes or columns")
        yield header, start
        if isinstance(stream, gzip.GzipFile) and start + header.data_bytes > MAX_UNPACKED_BYTES:
            return
        stream.seek(start + math.ceil(header.data_bytes / _BLOCK) * _BLOCK)


@contextmanager
def _opened(file: FitsFile, name: str, seen: Collection[Path] = ()) -> Iterator[IO[bytes]]:
    try:
        with ExitStack() as stack:
            stream: Any = stack.enter_context(file.open("rb")) if isinstance(file, Path) else file
            stream = io.BytesIO(stream) if isinstance(stream, bytes) else stream
            stream.seek(0)
            magic = stream.read(8)
            stream.seek(0)
            if magic.startswith((b"\x89HDF", b"\x0e\x03\x13\x01")):
                raise InputError(f"{name} is an HDF file; export the image as FITS.")
            if not magic.startswith((b"SIMPLE", b"\x1f\x8b")):
                raise InputError(f"{name} is not a FITS file: it does not start with SIMPLE.")
            if not magic.startswith(b"SIMPLE"):
                stream = gzip.GzipFile(fileobj=stream)
            yield stream
    except InputError, MachineError, MemoryError:
        raise
    except Exception as error:  # A damaged file can fail in gzip, zlib, astropy or arithmetic.
        stop_if_machine_fault(error, name, seen)
        raise InputError(f"{name} cannot be read as FITS: {error}.") from None


def holds_only_tables(path: Path) -> bool:
    try:
        with _opened(path, str(path)) as stream:
            tables = False
            for header, _ in _headers(stream):
                if header.image_axes:
                    return False
                tables |= "TABLE" in header.text("XTENSION")
            return tables
    except InputError:
        return False  # The image reader will say what is wrong with it.


def table_header(path: Path) -> Header:
    """The keys of a file's first table, and those of the headers before it."""
    raw = b""
    with _opened(path, str(path)) as stream:
        for header, _ in _headers(stream):
            raw += header.raw
            if "TABLE" in header.text("XTENSION"):
                break
    return Header(raw)


class FitsImage:
    """The first image in a file, in any extension. Slicing it gives float32, NaN where blank.

    Opening reads the header alone. A large file is read a window at a time; if compressed, it is
    first unpacked into a nameless file in the cache folder.
    """

    def __init__(self, file: FitsFile, name: str) -> None:
        self.name, self._file, self._lock = name, file, Lock()
        self._pixels: Any = None
        with _opened(file, name) as stream:
            found = (each for each in enumerate(_headers(stream)) if each[1][0].image_axes)
            try:
                self._extension, (self.header, self._start) = next(found)
            except StopIteration:
                raise InputError(f"{name} holds no image.") from None
            self._is_tiled = self.header.text("ZIMAGE") == "T"
            self._check(stream)
        self._axes = [axis + 1 for axis, length in enumerate(self.header.image_axes) if length > 1]
        self.shape = tuple(self.header.image_axes[axis - 1] for axis in reversed(self._axes))

    def _check(self, stream: IO[bytes]) -> None:
        axes = [length for length in self.header.image_axes if length != 1]
        claim = f"{self.name} claims {' × '.join(f'{length:,}' for length in axes)} pixels"
        if len(axes) != 2:
            raise InputError(f"{claim}: a cube, not an image. Save one plane or a moment map.")
        if max(axes) > MAX_SIDE:
            raise InputError(f"{claim}; the limit is {MAX_SIDE:,} a side.")
        if self.header.number("BITPIX") not in _TYPES:
            raise ValueError("its BITPIX is none of the standard's")
        gzipped = isinstance(stream, gzip.GzipFile)
        unpacked = 4 * math.prod(axes) if self._is_tiled else self.header.data_bytes * gzipped
        if unpacked > MAX_UNPACKED_BYTES:
            raise InputError(f"{claim}, over the 2 GiB allowed when compressed; unpack it first.")
        if not gzipped and stream.seek(0, io.SEEK_END) < self._start + self.header.data_bytes:
            raise InputError(f"{claim}, but the file ends before they do; fetch it again.")

    def _reopened(self) -> AbstractContextManager[IO[bytes]]:
        return _opened(self._file, self.name, [self._file] if isinstance(self._file, Path) else [])

    @np.errstate(all="ignore")  # What float32 cannot hold becomes infinite, and so is blank.
    def __getitem__(self, window: tuple[slice, slice]) -> Floats:
        with self._lock:
            if self._pixels is None:
                with self._reopened() as stream:
                    self._pixels = self._load(stream)
        try:
            stored = self._pixels[window]
        except ValueError:
            raise InputError(f"{self.name} was cut short while it was being read.") from None
        values = stored.astype(np.float32)
        if not self._is_tiled:  # astropy has scaled those.
            scale, zero = self.header.number("BSCALE", 1), self.header.number("BZERO")
            if (scale, zero) != (1, 0):
                values = (stored.astype(np.float64) * scale + zero).astype(np.float32)
            if stored.dtype.kind != "f" and "BLANK" in self.header:
                values[stored == self.header.number("BLANK")] = np.nan
        return values

    def _load(self, stream: IO[bytes]) -> Plane:
        dtype = np.dtype("f4" if self._is_tiled else _TYPES[int(self.header.number("BITPIX"))])
        length = math.prod(self.shape) * dtype.itemsize
        if self._is_tiled:
            parts = self._unpacked_tiles(stream)
        elif length > _STRIP and isinstance(stream, io.BufferedReader):
            return _OnDisk(stream, self._start, self.shape, dtype)
        elif isinstance(stream, io.BytesIO):
            return np.ndarray(self.shape, dtype, stream.getvalue(), self._start)
        else:
            stream.seek(self._start)
            parts = (stream.read(min(_STRIP, length - at)) for at in range(0, length, _STRIP))
        if length <= _STRIP:
            return np.ndarray(self.shape, dtype, b"".join(parts))
        with _nameless_file() as unpacked:
            unpacked.writelines(parts)
            unpacked.flush()
            if unpacked.tell() < length:
                raise EOFError("it ends before its pixels do")
            return _OnDisk(unpacked, 0, self.shape, dtype)

    def _unpacked_tiles(self, stream: IO[bytes]) -> Iterator[bytes]:
        from astropy.io import fits

        with without_warnings():
            extension = fits.open(stream, memmap=False)[self._extension]
            section, tiles = extension.section, np.asarray(extension.compressed_data)
            section[(slice(0),) * len(section.shape)]  # It reads the columns on first use.
        # astropy would ask for as much memory as a tile claims.
        for lengths_and_starts in (tiles[name] for name in tiles.dtype.names if "DATA" in name):
            if lengths_and_starts.astype("u8").max() > self.header.number("PCOUNT"):
                raise ValueError("a tile lies beyond its end")
        rows = max(_STRIP // (4 * self.shape[1]), int(self.header.number("ZTILE2", 1)))
        for top in range(0, self.shape[0], rows):
            window = iter([slice(top, top + rows), slice(None)])
            index = tuple(next(window) if length > 1 else 0 for length in section.shape)
            yield np.asarray(section[index], np.float32).tobytes()

    @cached_property
    def beam(self) -> Beam | None:
        """From the header's keys, or where CASA, AIPS and SkyView leave it."""
        if beam := self.header.beam() or self._beam_in_another_extension():
            return beam
        if self.header.text("SURVEY") == "FIRST":
            return Beam(5.4, 5.4)  # SkyView rounds it to 5.
        if cleaned := _AIPS_BEAM.findall(self.header.raw):
            return _beam(*(3600 * float(width) for width in cleaned[-1]))
        quoted = _SKYVIEW_BEAM.search(self.header.raw)
        return _beam(float(quoted[1])) if quoted else None

    def _beam_in_another_extension(self) -> Beam | None:
        if not self._extension and "T" not in map(self.header.text, ("EXTEND", "CASAMBM")):
            return None
        # Damage beyond the image is no reason to refuse it.
        with suppress(InputError), self._lock, self._reopened() as stream:
            for header, _ in _headers(stream):
                if header.text("EXTNAME").upper() == "BEAMS":
                    return _casa_beam(header.raw + stream.read(min(header.data_bytes, _STRIP)))
                if "SIMPLE" in header and (beam := header.beam()):
                    return beam
        return None

    @cached_property
    def wcs(self) -> Any:
        """astropy's celestial WCS for (column, row), in the image's own `frame`."""
        from astropy.io import fits
        from astropy.wcs import WCS

        missing = InputError(f"{self.name} has no sky coordinates (CTYPE, CRVAL, CDELT).")
        if not self.header.text(f"CTYPE{self._axes[0]}"):
            raise missing
        with without_warnings():
            try:
                header = fits.Header.fromstring(self.header.cards(_WCS_KEY))
                header["NAXIS"] = len(self.header.image_axes)
                for axis, length in enumerate(self.header.image_axes, 1):
                    header[f"NAXIS{axis}"] = length
                try:  # Odd spellings are mended only while it has all its axes.
                    wcs = WCS(header).sub(self._axes)
                except ValueError, MemoryError:  # The fault may lie in an axis of no use here.
                    for axis in self._axes:
                        if self.header.text(f"CUNIT{axis}").lower().startswith("deg"):
                            header[f"CUNIT{axis}"] = "deg"
                    wcs = WCS(header, naxis=self._axes)
            except Exception as error:  # wcslib has an exception class for each complaint.
                complaint = str(error).strip().rpartition("\n")[2]
                raise InputError(f"{self.name} has unusable sky coordinates: {complaint}") from None
        if not wcs.has_celestial:
            raise missing
        return wcs

    @cached_property
    def frame(self) -> Frame:
        text = self.header.text
        system, equinox = text("RADESYS") or text("RADECSYS"), text("EQUINOX") or text("EPOCH")
        kinds = [text(f"CTYPE{axis}").upper()[:4] for axis in self._axes]
        if any(kind.startswith("RA") for kind in kinds) and system != "GAPPT":
            frame = named_frame(system, equinox)
            return frame if frame and frame.is_equatorial else ICRS
        if other := next((kind for kind in kinds if kind in ("GLON", "ELON", "SLON")), None):
            return named_frame(other, equinox) or ICRS
        raise InputError(
            f"{self.name} has no equatorial, Galactic or ecliptic coordinates of a fixed equinox; "
            "regrid it to ICRS."
        )

    def to_icrs(self, rows: NDArray[Any], columns: NDArray[Any]) -> tuple[Array, Array]:
        """RA and Dec of these pixels, in degrees."""
        world = self.wcs.all_pix2world(columns, rows, 0)
        return self.frame.to_icrs(world[self.wcs.wcs.lng], world[self.wcs.wcs.lat])

    def to_pixels(self, ra: Array, dec: Array) -> tuple[Array, Array]:
        """The rows and columns at these ICRS positions."""
        world = self.frame.from_icrs(ra, dec)
        columns, rows = self.wcs.world_to_pixel_values(*world[:: -1 if self.wcs.wcs.lng else 1])
        return rows, columns

    @np.errstate(invalid="ignore")  # A pixel may lie nowhere on the sky.
    def steps_at(self, rows: NDArray[Any], columns: NDArray[Any]) -> NDArray[np.float64]:
        """`Target.steps` at each of these pixels, which a wide projection makes differ."""
        world = self.wcs.all_pix2world(
            np.stack([columns, columns, columns + 1]), np.stack([rows, rows + 1, rows]), 0
        )
        longitude, latitude = np.radians([world[self.wcs.wcs.lng], world[self.wcs.wcs.lat]])
        east = np.sin(longitude[1:] - longitude[0]) * np.cos(latitude[1:])
        radians = np.array([east, latitude[1:] - latitude[0]])
        return _steps(3600 * np.degrees(np.moveaxis(radians, -1, 0)))

    @np.errstate(over="ignore")
    def central_steps(self) -> NDArray[np.float64] | None:
        """`Target.steps` at the middle, if the header has a scale. Most cutouts need no WCS."""
        number, axes = self.header.number, self._axes[::-1]
        middle = [(length - 1) / 2 for length in self.shape]
        if any(f"CD{axis}_{other}" in self.header for axis in axes for other in axes):
            matrix = [[number(f"CD{i}_{j}") for j in axes] for i in axes]
        else:
            matrix = [
                [number(f"CDELT{i}") * number(f"PC{i}_{j}", i == j) for j in axes] for i in axes
            ]
        (a, b), (c, d) = matrix
        area = abs(a * d - b * c)
        in_degrees = self.header.text(f"CUNIT{axes[0]}")[:3].lower() not in ("arc", "mas", "rad")
        if not area > 0 or (in_degrees and area >= 1):  # Programs write CDELT = 1 for no scale.
            is_old = self.header.cards(_OLD_MATRIX_KEY)  # Such as CD001001, which astropy knows.
            return self.steps_at(*np.array(middle)[:, None])[0] if is_old else None
        offset = math.dist(middle, [number(f"CRPIX{axis}") for axis in axes]) * math.sqrt(area)
        if offset > 3 or not in_degrees:
            return self.steps_at(*np.array(middle)[:, None])[0]
        return _steps(3600 * np.array(matrix))


class _OnDisk:
    """An array in a file. It is mapped for one window at a time, so no pages stay in memory."""

    def __init__(
        self, file: IO[bytes], start: int, shape: tuple[int, ...], dtype: np.dtype
    ) -> None:
        self.start, self.shape, self.dtype = start, shape, dtype
        self.descriptor = os.dup(file.fileno())
        weakref.finalize(self, os.close, self.descriptor)

    def __getitem__(self, window: tuple[slice, slice]) -> NDArray[Any]:
        end = self.start + math.prod(self.shape) * self.dtype.itemsize
        with mmap.mmap(self.descriptor, end, access=mmap.ACCESS_READ) as mapped:
            return np.ndarray(self.shape, self.dtype, mapped, self.start)[window].copy()


def _nameless_file() -> IO[bytes]:
    try:
        cache_dir().mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryFile(dir=cache_dir())
    except OSError as error:
        raise MachineError(
            f"The cache cannot be written ({error}); set RGKERAS_CACHE_DIR."
        ) from None


def _casa_beam(extension: bytes) -> Beam | None:
    """The median of a BEAMS table, which has a row for each channel and polarisation."""
    from astropy.io import fits
    from astropy.units import Unit

    with without_warnings():
        table = fits.BinTableHDU.fromstring(extension)
        major, minor = (
            float(np.median(table.data[key]))
            * Unit(table.columns[key].unit or "arcsec").to("arcsec")
            for key in ("BMAJ", "BMIN")
        )
    return _beam(major, minor)


def _beam(major: float, minor: float = 0) -> Beam | None:
    """From widths in arcseconds, unless no telescope could have them."""
    if not _FINEST < major < _WIDEST:
        return None
    return Beam(major, minor if _FINEST < minor < _WIDEST else major)


def _steps(arcseconds: NDArray[np.float64]) -> NDArray[np.float64]:
    """Undo the stretch and shear of these pixel-to-sky matrices, but not their turn or mirror."""
    _, stretch, axes = np.linalg.svd(np.where(np.abs(arcseconds) < _WIDEST, arcseconds, 0))
    return np.swapaxes(axes, -1, -2) @ (axes / np.maximum(stretch, _FINEST)[..., None])
