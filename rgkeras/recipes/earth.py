from dataclasses import dataclass
from typing import Literal

from rgkeras.data.preparation import Preparation
from rgkeras.errors import InputError
from rgkeras.recipes.recipe import Recipe, Spreading, setting


@dataclass(frozen=True)
class Earth(Spreading, Recipe):
    """A frozen pretrained backbone, and a linear head fitted to labels spread over the pool.

        rgkeras train ucmerced_landuse --labels 84 --choose --out RUN

    takes about a minute on two cores and scores about 95% on the test split.

    Attributes:
        backbone: A Hugging Face name that keras-hub can load, or a folder of such a model's files.
        precision: Of DINOv2's matrix products in `model.onnx`. `model.keras` is always float32.
        width: The most dimensions that the embedding keeps.
        band_weight: The spread of the other bands' features, where the backbone's have 1.
    """

    name = "earth"
    architecture = ("backbone", "size", "width", "band_weight")

    backbone: str = "facebook/dinov2-small"
    size: int = setting(224, 28, 1024)
    precision: Literal["int8", "float32"] = "int8"
    width: int = setting(512, 2)
    band_weight: float = setting(0.75)

    def adapt(self, preparation: Preparation) -> Preparation:
        if not preparation.colour:
            raise InputError(
                f"Recipe {self.name} needs red, green and blue bands, and these images have "
                f"{', '.join(preparation.bands)}; name them with --band-names, "
                "or use --recipe earth-scratch."
            )
        return preparation.resized(self.size)
