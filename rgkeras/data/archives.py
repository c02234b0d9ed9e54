"""Zip and tar archives. Each is unpacked once into the cache, and is then an ordinary folder."""

import hashlib
import lzma
import posixpath
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import IO, Any, NamedTuple

from filelock import FileLock

from rgkeras.console import log
from rgkeras.errors import InputError
from rgkeras.files import atomic, cache_dir

SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
MAX_MEMBERS = 5_000_000
MAX_EXPANSION = 200
ALWAYS_ALLOWED_BYTES = 256 * 2**20

_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError)


class _Member(NamedTuple):
    name: str
    size: int
    open: Callable[[], IO[bytes] | Any]


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES) and path.is_file()


def unpack(archive: Path) -> Path:
    """The folder that holds the archive's files."""
    state = archive.stat()
    key = f"{archive.resolve()} {state.st_size} {state.st_mtime_ns}"
    folder = cache_dir() / "archives" / hashlib.sha256(ascii(key).encode()).hexdigest()[:24]
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.is_dir():
            if state.st_size > ALWAYS_ALLOWED_BYTES:
                log.info(f"Unpacking {archive} into {folder}, once.")
            with atomic(folder) as scratch:
                scratch.mkdir()
                try:
                    _extract(archive, scratch)
                # Zip raises RuntimeError for a password, or a compression that it does not know.
                except (*_DAMAGE, RuntimeError, OSError) as error:
                    cause = str(error).splitlines()[0].rstrip(":")
                    raise InputError(f"{archive} cannot be unpacked: {cause}.") from error
    return folder


def _extract(archive: Path, folder: Path) -> None:
    allowed = max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * archive.stat().st_size)
    total = 0
    for count, member in enumerate(_members(archive)):
        total += member.size
        if total > allowed or count >= MAX_MEMBERS:
            raise InputError(
                f"{archive} expands to over {MAX_EXPANSION} times its size, or over "
                f"{MAX_MEMBERS:,} files. If you trust it, unpack it and give the folder."
            )
        target = folder.joinpath(*_parts_inside(archive, member.name))
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("wb") as copy:
            try:
                with member.open() as source:
                    shutil.copyfileobj(source, copy)
            except (zipfile.BadZipFile, zlib.error):
                copy.truncate(0)  # One damaged member is one unreadable image.


def _members(archive: Path) -> Iterator[_Member]:
    """The files in storage order, so that a compressed tar is read in one pass."""
    if archive.suffix.lower() == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                if not entry.filename.endswith(("/", "\\")):
                    yield _Member(entry.filename, entry.file_size, partial(zipped.open, entry))
        return
    with tarfile.open(archive) as tar:
        for item in tar:
            if item.issym() or item.islnk():
                # A link becomes a copy of its target, which must be a file in the archive.
                try:
                    target = tar.getmember(_link_target(item))
                except KeyError:
                    raise InputError(_outside(archive, item.linkname)) from None
                if target.isfile():
                    yield _Member(item.name, target.size, partial(tar.extractfile, target))
            elif item.isfile():
                yield _Member(item.name, item.size, partial(tar.extractfile, item))


def _link_target(link: tarfile.TarInfo) -> str:
    if link.islnk():
        return link.linkname
    target = posixpath.normpath(posixpath.join(posixpath.dirname(link.name), link.linkname))
    return f"./{target}" if link.name.startswith("./") else target


def _parts_inside(archive: Path, name: str) -> tuple[str, ...]:
    path = PureWindowsPath(name)  # It knows both separators, and drives.
    if path.anchor or ".." in path.parts:
        raise InputError(_outside(archive, name))
    return path.parts


def _outside(archive: Path, name: str) -> str:
    return f"{archive} names a path outside itself ({name}); pack it again without that entry."
