"""The options for reading DATA, declared once and added to every command that takes DATA."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer


def _option(*names: str, **settings: Any) -> Any:
    return typer.Option(*names, rich_help_panel="Reading DATA", **settings)


def _comma_list(text: str) -> tuple[str, ...]:
    return tuple(item.strip() for item in text.split(","))


# One entry for each key of `rgkeras.data.options.DataOptions`.
DATA_OPTIONS: dict[str, Any] = {
    "classes": Annotated[
        Any, _option(parser=_comma_list, metavar="A,B", help="Keep only these classes.")
    ],
    "manual_dir": Annotated[
        Path | None,
        _option(envvar="RGKERAS_MANUAL_DIR", help="A folder of data sets already downloaded."),
    ],
}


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
