"""Keeping what was found and joined, so that a second command does not do it again."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rgkeras.data.options import DataOptions
from rgkeras.data.radio.sources.components import Components, Joined
from rgkeras.files import fingerprint
from rgkeras.kept import kept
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
    return kept("sources", fingerprint(sorted(own), key), make)
