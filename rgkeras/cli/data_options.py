"""The options for reading DATA, declared once and added to every command that takes DATA."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from rgkeras.cli.common import option

_option = partial(option, rich_help_panel="Reading DATA")


def _comma_list(text: str) -> tuple[str, ...]:
    return tuple(item.strip() for item in text.split(","))


_list = partial(_option, "A,B", parser=_comma_list)

# The type and the option for each key of `rgkeras.data.options.DataOptions`.
DATA_OPTIONS: dict[str, tuple[Any, Any]] = {
    "classes": (Any, _list("Keep only these classes.")),
    "where": (str, _option("CONDITION", "Keep only these rows, as in 'Maj>15'.")),
    "image": (list[Path], _option("MOSAIC...", "A catalogue's FITS mosaics, or their folder.")),
    "mosaic": (
        bool | None,
        _option(
            "",
            "Search FITS images for sources, or take each for one. By default, those over 1,024 "
            "pixels a side are searched.",
            name="--mosaic/--no-mosaic",
        ),
    ),
    "columns": (
        str,
        _option("ra=A,dec=B", "Names for id, file, label, ra, dec, size, flux, group and more."),
    ),
    "rows_are": (str, _option("KIND", "What a catalogue lists: components or sources.")),
    "pixel_scale": (float, _option("ARCSECONDS", "A pixel's side, if radio images do not say.")),
    "beam": (float, _option("ARCSECONDS", "The beam's width, if radio images do not say.")),
    "bands": (Any, _list("Use these bands: names, or numbers from 1.")),
    "band_names": (Any, _list("Name all the files' bands, in order.")),
    "keep_clouds": (
        bool | None,
        _option("", "Do not apply products' cloud masks.", name="--keep-clouds"),
    ),
    "tile": (int, _option("PIXELS", "Cut scenes into tiles of this side.")),
    "resolution": (float, _option("METRES", "Average scenes down to pixels of this side.")),
    "manual_dir": (
        Path,
        _option("DIR", "Data sets already downloaded.", envvar="RGKERAS_MANUAL_DIR"),
    ),
}


def spread_images(arguments: Sequence[str]) -> list[str]:
    """Turn `--image a.fits b.fits`, as a shell expands a pattern, into one option a mosaic."""
    spread: list[str] = []
    for argument in arguments:
        if spread[-2:-1] == ["--image"] and not argument.startswith("-"):
            from rgkeras.data.radio.atlas import is_mosaic

            spread += ["--image"] * is_mosaic(Path(argument))
        spread.append(argument)
    return spread


def with_data_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the data options in place of `command`'s `**options`."""
    signature = inspect.signature(command)
    own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=given, annotation=kind)
        for name, (kind, given) in DATA_OPTIONS.items()
    ]

    command.__signature__ = signature.replace(parameters=own + shared)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in own + shared}
    return command
