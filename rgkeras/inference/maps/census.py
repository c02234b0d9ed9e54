"""How much ground a map gives to each class."""

from typing import Any, NamedTuple

import numpy as np

from rgkeras.arrays import Array
from rgkeras.data.image_set import ImageSet
from rgkeras.data.rasters.ground import UNFAMILIAR
from rgkeras.inference.journal import job_key
from rgkeras.inference.maps.mapping import Mapping
from rgkeras.inference.model import Model
from rgkeras.kept import kept

_CELL = 32  # Over so many pixels, their areas are as good as equal.
_HECTARE = 10_000


class Census(NamedTuple):
    """The area of each class as mapped, and last, that of the unfamiliar ground.

    It is in hectares on the ellipsoid; or with no georeference, in pixels.
    """

    areas: Array
    in_hectares: bool

    @classmethod
    def of(cls, model: Model, points: ImageSet, where: str | None) -> Census:
        """It is kept, as an audit is drawn by one command and scored by others."""
        found = kept(
            "areas",
            job_key(model, points, where),
            lambda: cls.take(Mapping.of(model, points, where))._asdict(),
        )
        return cls(found["areas"], bool(found["in_hectares"]))

    @classmethod
    def take(cls, mapping: Mapping) -> Census:
        strata, grids = len(mapping.model.classes) + 1, mapping.reader.grids
        areas = np.zeros(strata + 1)
        for mapped in mapping.windows():
            x, y, width, height = mapped.box
            down, across = np.mgrid[y : y + height : _CELL, x : x + width : _CELL] + _CELL // 2
            cells = grids[mapped.place[0]].areas(
                across.clip(max=x + width - 1), down.clip(max=y + height - 1)
            )
            each = cells.repeat(_CELL, 0).repeat(_CELL, 1)[:height, :width]
            codes = np.where(mapped.status == UNFAMILIAR, strata, mapped.bands[0].astype(np.intp))
            areas += np.bincount(codes.ravel(), each.ravel(), len(areas))
        in_hectares = all(grid.crs for grid in grids)
        return cls(areas[1:] / (_HECTARE if in_hectares else 1), in_hectares)

    def of_classes(self, classes: tuple[str, ...], fractions: dict[str, Any]) -> dict[str, Any]:
        """Each class's area, as mapped and as corrected for the map's errors."""
        if not self.in_hectares:
            return {}
        mapped, total = (
            dict(zip(classes, self.areas.tolist(), strict=False)),
            float(self.areas.sum()),
        )
        hectares = {
            name: {"mapped": mapped.get(name, 0.0)}
            | {key: total * each for key, each in share.items()}
            for name, share in fractions.items()
        }
        return {"total_hectares": total, "hectares": hectares}
