"""Arguments and output that several commands share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from rgkeras.errors import InputError

DataArgument = Annotated[
    list[str],
    typer.Argument(
        metavar="DATA",
        help="A data set's name, a folder, an archive, a table, or image files.",
        show_default=False,
    ),
]
ModelArgument = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A run folder, an exported model, or mirabest.")
]
RunOption = Annotated[Path, typer.Option(metavar="RUN", help="The run folder to write or resume.")]
RecipeOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="radio, earth, earth-scratch, tang-fixmatch or celestial. By default, DATA decides.",
    ),
]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a recipe field. Repeatable."),
]
SeedOption = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
PortOption = Annotated[int, typer.Option(help="0 takes any free port.")]
WorkersOption = Annotated[
    int | None, typer.Option(metavar="N", help="Use N local processes, in place of threads.")
]
SchedulerOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Use the Dask cluster at this address.")
]
OverwriteOption = Annotated[bool, typer.Option("--overwrite", help="Replace an existing output.")]


def one_or_many(data: list[str]) -> str | list[str]:
    return data[0] if len(data) == 1 else data


def parse_settings(pairs: list[str] | None) -> dict[str, str]:
    if wrong := [pair for pair in pairs or () if "=" not in pair]:
        raise InputError(f"--set takes KEY=VALUE, such as epochs=10; got {wrong[0]!r}.")
    return {key.strip(): value.strip() for key, value in (p.split("=", 1) for p in pairs or ())}


def accuracy_line(scores: Mapping[str, Any]) -> str:
    low, high = scores["accuracy_interval"]
    return (
        f"{scores['accuracy']:.1%} (90% interval {low:.1%} to {high:.1%}) "
        f"on {scores['images']:,} images of {scores['data']}"
    )


def counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items()) or "none"
