"""Zip and tar files. Each is unpacked once into the cache, and is then an ordinary folder."""

import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path, PureWindowsPath

from rgkeras.console import log
from rgkeras.errors import InputError, stop_if_machine_fault
from rgkeras.files import atomic, cache_dir, fingerprint, sole_writer, walk

SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
MAX_MEMBERS = 5_000_000
MAX_EXPANSION = 200
ALWAYS_ALLOWED_BYTES = 256 * 2**20

# Zip raises RuntimeError for a password, or a compression that it does not know.
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, RuntimeError)
_OUTSIDE = "{} names a path outside itself ({}); pack it again without that entry."


def is_packed(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES) and path.is_file()


def unpack(packed: Path) -> Path:
    """The folder that holds its files. It is made again if it, or the archive, has changed."""
    folder = cache_dir() / "archives" / fingerprint((), str(packed.resolve()))[:24]
    stamp, source = folder.with_suffix(".stamp"), fingerprint([packed.resolve()])

    def state() -> str:
        return fingerprint(sorted(walk(str(folder))), source)

    with sole_writer(folder.with_suffix(".lock"), folder, wait=True):
        if not (folder.is_dir() and stamp.exists() and stamp.read_text() == state()):
            shutil.rmtree(folder, ignore_errors=True)
            if packed.stat().st_size > ALWAYS_ALLOWED_BYTES:
                log.info(f"Unpacking {packed} into {folder}, once.")
            try:
                with atomic(folder) as scratch:
                    scratch.mkdir()
                    _extract(packed, scratch)
            except tarfile.FilterError as error:
                raise InputError(_OUTSIDE.format(packed, error.tarinfo.name)) from None
            except (*_DAMAGE, OSError, KeyError) as error:
                stop_if_machine_fault(error, packed)
                cause = str(error).splitlines()[0].rstrip(":")
                raise InputError(f"{packed} cannot be unpacked: {cause}.") from error
            stamp.write_text(state())
    return folder


def _extract(packed: Path, folder: Path) -> None:
    if packed.suffix.lower() != ".zip":
        with tarfile.open(packed) as tar:
            members = _checked(packed, ((each, each.name, each.size) for each in tar))
            tar.extractall(folder, members, filter="data")
        return
    with zipfile.ZipFile(packed) as zipped:
        for each in _checked(packed, ((e, e.filename, e.file_size) for e in zipped.infolist())):
            each.filename = each.filename.replace("\\", "/")
            try:
                zipped.extract(each, folder)
            except zipfile.BadZipFile, zlib.error:
                (folder / each.filename).write_bytes(b"")  # It becomes one unreadable image.


def _checked[Member](packed: Path, members: Iterable[tuple[Member, str, int]]) -> Iterator[Member]:
    """Members, given with their names and sizes, for as long as they are safe to unpack."""
    allowed = max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * packed.stat().st_size)
    for count, (member, name, size) in enumerate(members):
        if (allowed := allowed - size) < 0 or count >= MAX_MEMBERS:
            raise InputError(
                f"{packed} expands to over {MAX_EXPANSION} times its size, or over "
                f"{MAX_MEMBERS:,} files. If you trust it, unpack it and give the folder."
            )
        if (path := PureWindowsPath(name)).anchor or ".." in path.parts:  # Either separator.
            raise InputError(_OUTSIDE.format(packed, name))
        yield member
