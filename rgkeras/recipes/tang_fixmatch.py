from dataclasses import dataclass
from typing import Literal

from rgkeras.data.preparation import Preparation
from rgkeras.errors import InputError
from rgkeras.recipes.recipe import Descent, NetworkRecipe, setting


@dataclass(frozen=True)
class TangFixMatch(Descent, NetworkRecipe):
    """Slijepcevic et al. (2022), as published. With `--no-pool`, their supervised baseline.

        rgkeras train mirabest --recipe tang-fixmatch --labels 50 --out RUN

    takes about five minutes on two cores and scores about 78% on the test split.

    Attributes:
        learning_rate: As in the authors' code; the text has 0.005.
        threshold, pool_weight, pool_ratio: τ, λ and μ of FixMatch.
        mask_radius: In pixels of a 150-pixel image. All beyond it is black.
        augment: Whose layers make the views.
    """

    name = "tang-fixmatch"
    validates = True
    pretrains = False

    epochs: int = setting(800, 1)
    batch_size: int = setting(20, 1)
    learning_rate: float = setting(5e-4)
    threshold: float = setting(0.95, 0.01, 1)
    pool_weight: float = setting(1.0)
    pool_ratio: int = setting(7, 1)
    mask_radius: float = setting(52.68, 1)
    augment: Literal["rgkeras", "keras-cv"] = "rgkeras"

    def adapt(self, preparation: Preparation) -> Preparation:
        if preparation.kind == "radio" and preparation.size < 64:
            raise InputError(f"{self.name} needs images of 64 pixels or more; use --recipe radio.")
        return preparation.resized(150)
