from dataclasses import dataclass
from typing import Any, Literal

from rgkeras.data.preparation import Preparation
from rgkeras.errors import InputError
from rgkeras.heads.spreading import Spreading
from rgkeras.settings import setting
from rgkeras.training.recipe import Recipe

# DINOv2 learnt from crops of 98 pixels as well as 224. Images that fit in 98 gain little from more,
# and larger ones lose about half a point at 182, for two thirds of the work.
SMALL_SIDE, LARGE_SIDE = 98, 182


@dataclass(frozen=True)
class Earth(Spreading, Recipe):
    """A frozen pretrained backbone, and a linear head fitted to labels spread over the pool."""

    name = "earth"
    geometry = "clusters"
    architecture = ("backbone", "size", "width", "band_weight")

    backbone: str = setting(
        "facebook/dinov2-small", "A keras-hub model's Hugging Face name or folder"
    )
    size: int = setting(224, "Side that images are resized to; for DINOv2, 182 or 98", 28, 1024)
    precision: Literal["int8", "float32"] = setting("int8", "Of DINOv2's products in `model.onnx`")
    width: int = setting(512, "Most dimensions that the embedding keeps", 2)
    band_weight: float = setting(0.75, "Spread of the other bands' features; the backbone's have 1")

    def defaults_for(self, native: Preparation) -> dict[str, Any]:
        side = SMALL_SIDE if native.size <= SMALL_SIDE else LARGE_SIDE
        return {"size": side} if "dinov2" in self.backbone.lower() else {}

    def adapt(self, preparation: Preparation) -> Preparation:
        if not preparation.colour:
            raise InputError(
                f"Recipe {self.name} needs red, green and blue bands, and these images have "
                f"{', '.join(preparation.bands)}; name them with --band-names, "
                "or use --recipe earth-scratch."
            )
        return super().adapt(preparation)
