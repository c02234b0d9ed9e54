"""Keeping the components that were found, so that a second command does not search again."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from rgkeras import __version__
from rgkeras.data.options import DataOptions
from rgkeras.data.radio.sources.components import Components
from rgkeras.files import atomic, cache_dir, fingerprint
from rgkeras.parallel import Mapper


def found_components(paths: Sequence[Path], options: DataOptions, mapper: Mapper) -> Components:
    # A changed finder finds other things, so its own files are part of the key.
    code = sorted(Path(__file__).parent.glob("*.py"))
    given = options.get("beam"), options.get("pixel_scale")
    key = fingerprint([*map(Path.resolve, paths), *code], __version__, *given)
    path = cache_dir() / "components" / f"{key[:32]}.npz"
    with (
        suppress(OSError, ValueError, EOFError, KeyError, TypeError, BadZipFile),
        path.open("rb") as file,
    ):
        stored = dict(np.load(file))
        return Components(flux_unit=str(stored.pop("flux_unit")), **stored)

    from rgkeras.data.radio.sources.finding import find_components

    found = find_components(paths, options, mapper)
    with suppress(OSError), atomic(path) as scratch:  # A full or read-only cache only costs time.
        np.savez(scratch, **vars(found))
    return found
