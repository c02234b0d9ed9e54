from dataclasses import dataclass

from rgkeras.data.preparation import Preparation
from rgkeras.errors import InputError
from rgkeras.settings import setting
from rgkeras.training.recipe import Recipe

SQUARES = (3, 9, 27, 81)
MARGIN = SQUARES[-1] // 2 + 2  # Filling shadows reaches two pixels farther.


@dataclass(frozen=True)
class EarthMap(Recipe):
    """Kinds of cover that the scene shows, counted around each pixel, under a kernel head."""

    name = "earth-map"
    geometry = "pixels"
    architecture = ("covers",)
    maps_pixels = True

    covers: int = setting(22, "Kinds of cover to find in the unlabelled pixels", 2, 254)
    ridge: float = setting(0.09, "How little the head trusts a single label", 1e-3)
    anchors: int = setting(400, "Most labelled pixels that the head measures distances to", 2, 4000)

    def adapt(self, preparation: Preparation) -> Preparation:
        if not preparation.maps_pixels:
            raise InputError(f"Recipe {self.name} needs scenes, as GeoTIFF files or pictures.")
        return preparation.resized(2 * MARGIN + 1)
