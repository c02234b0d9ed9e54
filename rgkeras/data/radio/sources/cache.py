"""Keeping what was found and joined, so that a second command does not do it again."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from rgkeras import __version__
from rgkeras.data.options import DataOptions
from rgkeras.data.radio.sources.components import Components, Joined
from rgkeras.files import atomic, cache_dir, fingerprint
from rgkeras.parallel import Mapper

WORTH_KEEPING = 20_000  # Fewer components are joined within a second.


def found_components(paths: Sequence[Path], options: DataOptions, mapper: Mapper) -> Components:
    def find() -> Mapping[str, Any]:
        from rgkeras.data.radio.sources.finding import find_components

        return vars(find_components(paths, options, mapper))

    files = (path.resolve() for path in paths)
    key = fingerprint(files, options.get("beam"), options.get("pixel_scale"))
    found = _kept(f"found {key}", find)
    return Components(**{**found, "flux_unit": str(found["flux_unit"])})


def joined_components(components: Components) -> Joined:
    from rgkeras.data.radio.sources.joining import join

    if len(components) < WORTH_KEEPING:
        return join(components)
    digests = (fingerprint((), np.asarray(each).tobytes()) for each in vars(components).values())
    return Joined(**_kept(f"joined {list(digests)}", lambda: join(components)._asdict()))


def _kept(key: str, make: Callable[[], Mapping[str, Any]]) -> Mapping[str, Any]:
    # Changed code or weights give other answers, so this package's files are part of the key.
    own = (path for path in Path(__file__).parent.rglob("*.*") if path.suffix != ".pyc")
    path = cache_dir() / "sources" / f"{fingerprint(sorted(own), __version__, key)[:32]}.npz"
    with suppress(OSError, ValueError, EOFError, BadZipFile), path.open("rb") as file:
        return dict(np.load(file))
    made = make()
    with suppress(OSError), atomic(path) as scratch:  # A full or read-only cache only costs time.
        np.savez(scratch, **made)
    return made
