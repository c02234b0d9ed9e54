"""Arrays that took long to make, kept in the cache so that a second command need not."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any
from zipfile import BadZipFile

import numpy as np

from rgkeras import __version__
from rgkeras.files import atomic, cache_dir, fingerprint


def kept(kind: str, key: str, make: Callable[[], Mapping[str, Any]]) -> Mapping[str, Any]:
    """`kind` names a folder of the cache. `key` must change whenever the result might."""
    path = cache_dir() / kind / f"{fingerprint((), __version__, key)[:32]}.npz"
    with suppress(OSError, ValueError, EOFError, BadZipFile), path.open("rb") as file:
        return dict(np.load(file))
    made = make()
    with suppress(OSError), atomic(path) as scratch:  # A full or read-only cache only costs time.
        np.savez(scratch, **made)
    return made
