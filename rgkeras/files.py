"""Writing files so that a crash never leaves half of one, and never costs finished work."""

import errno
import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count, filterfalse
from pathlib import Path
from typing import Any

from rgkeras.errors import InputError
from rgkeras.in_memory import InMemory

PathLike = str | os.PathLike[str]

_HIDDEN_FOLDERS = {"__MACOSX", "@eaDir", "QI_DATA"}
_COMPANIONS = {
    ".shp": (".shx", ".dbf", ".prj", ".cpg", ".qix", ".sbn", ".sbx"),
    ".gpkg": (".gpkg-wal", ".gpkg-shm"),
}
_SCRATCH = f".{'[0-9a-f]' * 8}.partial."


@contextmanager
def atomic(path: Path, overwrite: bool = True) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which becomes `path` if the block succeeds.

    The block may make a file or a folder there. Without `overwrite`, a file that someone saved at
    `path` meanwhile is kept, and so is the block's work, under a name that the error gives.
    """
    with scratch_beside(path) as scratch:
        yield scratch
        if not overwrite and _is_taken(path):
            names = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
            _move(scratch, spare := next(filterfalse(_is_taken, names)))
            raise InputError(f"{path} was saved meanwhile, and is kept; the result is in {spare}.")
        _move(scratch, path)


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """A hidden path with the same suffix. Whatever is left there is removed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex[:8]}.partial.{path.name}")
    try:
        yield scratch
    finally:
        for each in (scratch, *companions(scratch)):
            _remove(each)


def companions(path: Path) -> list[Path]:
    """Other files that would be parts of this one, as a shapefile's .dbf is."""
    return [path.with_name(path.stem + end) for end in _COMPANIONS.get(path.suffix.lower(), ())]


def _is_taken(path: Path) -> bool:
    return any(map(os.path.lexists, (path, *companions(path))))


def _move(source: Path, target: Path) -> None:
    if any(map(Path.exists, parts := companions(source))):
        target.unlink(missing_ok=True)  # Better absent for a moment than of two versions.
    for part, place in zip(parts, companions(target), strict=True):
        if part.exists():
            part.replace(place)
        else:
            place.unlink(missing_ok=True)
    source.replace(target)


@contextmanager
def output(path: Path, overwrite: bool) -> Iterator[Path]:
    """`atomic`, as the `sole_writer` of a file that the user named."""
    with sole_writer(hidden_beside(path, "lock"), path), atomic(path, overwrite) as scratch:
        yield scratch


def final_name(scratch: Path) -> Path:
    """The name that one of `atomic`'s scratch files will get."""
    return Path(scratch.name.rpartition(".partial.")[2])


def hidden_beside(path: Path, suffix: str) -> Path:
    return path.with_name(f".{path.name}.{suffix}")


@contextmanager
def sole_writer(lock: Path, of: Path, wait: bool = False) -> Iterator[None]:
    """Hold this lock file, and clear away what killed writers of that file or folder left.

    If another process holds it, refuse at once, or else `wait`.
    """
    from filelock import FileLock, SoftFileLock, Timeout

    lock.parent.mkdir(parents=True, exist_ok=True)
    timeout = -1 if wait else 0
    try:
        try:
            held = FileLock(lock, thread_local=False, fallback_to_soft=False).acquire(timeout)
        except OSError as error:
            if error.errno not in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP):
                raise
            lock.unlink(missing_ok=True)  # The file system has no locks, as on some clusters.
            lock = lock.with_name(f"{lock.name}-held")
            held = SoftFileLock(lock, thread_local=False).acquire(timeout)
    except Timeout:
        raise InputError(
            f"Another process is writing {of}; wait for it, or choose another --out. "
            f"If none is, delete {lock}."
        ) from None
    with held:
        clear_litter(of)
        try:
            yield
        finally:
            with suppress(OSError):  # Windows cannot, but removes it on release.
                lock.unlink()


def clear_litter(of: Path) -> None:
    """Remove the scratch files of this path and, if it is a folder, those in it."""
    for scratch in [*of.parent.glob(f"{_SCRATCH}*"), *of.glob(f"{_SCRATCH}*")]:
        if scratch.parent == of or scratch.name.endswith(f".partial.{of.name}"):
            _remove(scratch)


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    path.unlink(missing_ok=True)


def refuse_foreign_folder(folder: Path, marker: str, kind: str) -> None:
    """An --out folder must be new, empty, or hold the file that marks it as of this kind."""
    visible = folder.is_dir() and any(path.name[0] != "." for path in folder.iterdir())
    if folder.is_file() or (visible and not (folder / marker).exists()):
        raise InputError(f"{folder} exists and is not {kind}; choose another --out.")


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def refuse_to_overwrite(path: Path, overwrite: bool, option: str = "--out") -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder; give {option} the name of a file.")
    for each in () if overwrite else filter(os.path.lexists, (path, *companions(path))):
        raise InputError(f"{each} exists already; choose another {option}, or pass --overwrite.")


def refuse_to_replace(outputs: Iterable[Path], inputs: Iterable[PathLike]) -> None:
    """No output may be an input or another output, by any name, even with --overwrite."""
    names: set[str] = set()
    existing: list[tuple[Path, os.stat_result]] = []
    for path in outputs:
        # Some file systems ignore case.
        if (name := str(path.resolve()).casefold()) in names:
            raise InputError(f"{path} is named for two outputs; give each its own name.")
        names.add(name)
        existing += [(path, path.stat())] if path.exists() else []
    for file in inputs if existing else ():
        try:
            state = Path(file).stat()
        except OSError:
            continue
        for path, its_state in existing:
            if os.path.samestat(state, its_state):
                raise InputError(f"{path} is one of the inputs; give the output another name.")


def fingerprint(paths: Iterable[PathLike], *more: object) -> str:
    """Text that changes with any of these files' sizes and times, or with anything in `more`.

    A copy can keep a file's time of modification, but not its time of status change.
    """
    states: list[object] = []
    for path in paths:
        if isinstance(path, InMemory):
            more += (path.content,)
            continue
        with suppress(OSError):  # A file that goes missing changes it too.
            state = os.stat(path)  # noqa: PTH116
            states.append((str(path), state.st_size, state.st_mtime_ns, state.st_ctime_ns))
    states += [hashlib.sha256(each).digest() if isinstance(each, bytes) else each for each in more]
    return hashlib.sha256(repr(states).encode()).hexdigest()


def cache_dir() -> Path:
    """The folder for whatever can be made again. It is always safe to delete."""
    shared_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("RGKERAS_CACHE_DIR") or shared_cache / "rgkeras")


def walk(folder: str) -> Iterator[str]:
    """Every visible file. Links are followed, but not in circles."""

    def inside(path: str, parents: tuple[os.stat_result, ...]) -> Iterator[str]:
        here = Path(path).stat()
        if any(os.path.samestat(here, parent) for parent in parents):
            return
        for item in list(os.scandir(path)):
            if not item.name.startswith(".") and item.name not in _HIDDEN_FOLDERS:
                # A link that leads nowhere, or to itself, is a file that cannot be read.
                is_folder = Path(item).is_dir() if item.is_symlink() else item.is_dir()
                yield from inside(item.path, (*parents, here)) if is_folder else [item.path]

    return inside(folder, ())
