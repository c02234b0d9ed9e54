"""The options for reading DATA, declared once and added to every command that takes DATA."""

import functools
import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer


def _option(*names: str, **settings: Any) -> Any:
    return typer.Option(*names, rich_help_panel="Reading DATA", **settings)


def _comma_list(text: str) -> tuple[str, ...]:
    return tuple(item.strip() for item in text.split(","))


def _pairs(text: str) -> dict[str, str]:
    pairs = (item.partition("=") for item in _comma_list(text))
    return {role.strip().lower(): name.strip() for role, _, name in pairs}


# One entry for each key of `rgkeras.data.options.DataOptions`.
DATA_OPTIONS: dict[str, Any] = {
    "classes": Annotated[
        Any, _option(parser=_comma_list, metavar="A,B", help="Keep only these classes.")
    ],
    "where": Annotated[
        str | None, _option(metavar="CONDITION", help="Keep only these rows, as in 'Maj>15'.")
    ],
    "image": Annotated[
        list[Path] | None,
        _option(metavar="MOSAIC...", help="A catalogue's FITS mosaics, or their folder."),
    ],
    "columns": Annotated[
        Any,
        _option(
            parser=_pairs,
            metavar="ra=A,dec=B",
            help="A table's unusual names for id, file, label, ra, dec, size, level or group.",
        ),
    ],
    "pixel_scale": Annotated[
        float | None, _option(help="Arcseconds a pixel, for radio images that do not say.")
    ],
    "beam": Annotated[
        float | None, _option(help="Beam width in arcseconds, for radio images that do not say.")
    ],
    "bands": Annotated[
        Any,
        _option(parser=_comma_list, metavar="A,B", help="Use these bands: names, or from 1."),
    ],
    "band_names": Annotated[
        Any,
        _option(parser=_comma_list, metavar="A,B", help="Name all the files' bands, in order."),
    ],
    "tile": Annotated[int | None, _option(help="Cut scenes into tiles of this side, in pixels.")],
    "resolution": Annotated[
        float | None, _option(help="Average scenes down to this many metres a pixel.")
    ],
    "manual_dir": Annotated[
        Path | None,
        _option(envvar="RGKERAS_MANUAL_DIR", help="A folder of data sets already downloaded."),
    ],
}


def spread_images(arguments: Sequence[str]) -> list[str]:
    """Turn `--image a.fits b.fits`, as a shell expands a pattern, into one option a mosaic."""
    spread: list[str] = []
    for argument in arguments:
        if spread[-2:-1] == ["--image"] and not argument.startswith("-"):
            from rgkeras.data.mosaics import is_mosaic

            spread += ["--image"] * is_mosaic(Path(argument))
        spread.append(argument)
    return spread


def with_data_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the data options in place of `command`'s `**options`."""
    signature = inspect.signature(command)
    own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in DATA_OPTIONS.items()
    ]

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        command(**{name: value for name, value in arguments.items() if value is not None})

    wrapper.__signature__ = signature.replace(parameters=own + shared)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {each.name: each.annotation for each in own + shared}
    return wrapper
