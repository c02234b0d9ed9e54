"""The options that say how to read DATA. Every command and API function takes them."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

from rgkeras.files import PathLike


class DataOptions(TypedDict, total=False):
    """Described for users in `rgkeras.cli.data_options`."""

    classes: Sequence[str] | None
    where: str | None
    image: PathLike | Sequence[PathLike] | None
    mosaic: bool | None
    columns: Mapping[str, str] | None
    rows_are: str | None
    pixel_scale: float | None
    beam: float | None
    manual_dir: PathLike | None
    bands: Sequence[str | int] | None
    band_names: Sequence[str] | None
    keep_clouds: bool | None
    tile: int | None
    resolution: float | None
