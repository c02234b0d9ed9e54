"""Objects in memory, standing where files would, so that both take one way through the readers."""

import io
import os
import stat
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, Self

from rgkeras.errors import InputError

_UNITS = {"pixel_scale": "arcsec", "beam": "arcsec", "match_radius": "arcsec", "resolution": "m"}


class InMemory(Path):
    """The path of something that is in no file. Messages call it by its `title`.

    Attributes:
        content: What opening it gives.
        parsed: What reading it gives, if it is a table or a layer of shapes.
    """

    def __init__(self, title: str, suffix: str, content: bytes = b"", parsed: Any = None) -> None:
        super().__init__(title + suffix)
        self.title, self.content, self.parsed = title, content, parsed

    __eq__, __hash__ = object.__eq__, object.__hash__

    def __str__(self) -> str:
        return self.title

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(InMemory, self.title, self.suffix), (self.content, self.parsed)

    def with_segments(self, *segments: Any) -> Any:
        return Path(*segments)

    def absolute(self) -> Self:
        return self

    def resolve(self, strict: bool = False) -> Self:
        return self

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return True

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        return os.stat_result((stat.S_IFREG, 0, 0, 1, 0, 0, len(self.content), 0, 0, 0))

    def open(self, *_: Any, **__: Any) -> Any:
        return io.BytesIO(self.content)


def as_path(path: str | os.PathLike[str]) -> Path:
    """`Path(path)`, which would lose what is in memory."""
    return path if isinstance(path, Path) else Path(path)


def is_a(value: object, *kinds: str) -> bool:
    """`isinstance`, by names such as "pandas.Series", with no need to import or even have them."""
    named = (kind.rpartition(".") for kind in kinds)
    return any(isinstance(value, getattr(sys.modules.get(of), name, ())) for of, _, name in named)


def without_units(options: Mapping[str, Any]) -> dict[str, Any]:
    """With any of astropy's quantities as a number in its option's own unit."""
    plain = dict(options)
    for name, unit in _UNITS.items():
        value: Any = plain.get(name)
        if is_a(value, "astropy.units.Quantity"):
            if not (value.isscalar and value.unit.is_equivalent(unit)):
                raise InputError(
                    f"`{name}` must be one value that converts to {unit}; got {value}."
                )
            plain[name] = float(value.to_value(unit))
    return plain
