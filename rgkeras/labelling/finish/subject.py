"""What every command that the page shows is told of the images."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rgkeras.data.idle_options import reading_options
from rgkeras.data.image_set import ImageSet
from rgkeras.data.open import Data
from rgkeras.data.options import DataOptions
from rgkeras.files import fingerprint
from rgkeras.inference.model import Model
from rgkeras.report.next_step import as_typed


@dataclass(frozen=True)
class Subject:
    """
    Attributes:
        data: DATA and its options, as they are typed. None for images in memory.
        key: Stands for the images' ids. An audit holds only for those that it was drawn from.
        start: What `train` needs besides, to see the same images as the page does.
        has_sky_positions, is_map: Which predictions can be made.
    """

    data: list[str] | None
    key: str
    start: list[str]
    has_sky_positions: bool
    is_map: bool

    @classmethod
    def of(
        cls, images: ImageSet, model: Model, data: Data, options: DataOptions, is_start: bool
    ) -> Self:
        """`is_start` says whether `train --from` takes the model."""
        start = []
        if is_start:
            start = ["--from", str(model.folder)]
        elif images.is_of_points:
            start = ["--recipe", model.metadata["recipe"]]
        elif model.preparation.tile and not (options.get("tile") or options.get("resolution")):
            start = ["--tile", str(np.max(images.columns.get("width", model.preparation.tile)))]
        typed = as_typed(data, reading_options(images, options))
        key = fingerprint([], images.ids.tobytes())
        return cls(typed, key, start, "ra" in images.positions, images.is_of_points)
