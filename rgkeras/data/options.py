"""The options that say how to read DATA. Every command and API function takes them."""

from collections.abc import Sequence
from typing import TypedDict

from rgkeras.files import PathLike


class DataOptions(TypedDict, total=False):
    """Described for users in `rgkeras.cli.data_options`."""

    classes: Sequence[str] | None
    manual_dir: PathLike | None
