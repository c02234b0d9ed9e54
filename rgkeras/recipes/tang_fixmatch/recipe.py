from dataclasses import dataclass
from typing import Literal

from rgkeras.data.preparation import Preparation
from rgkeras.errors import InputError
from rgkeras.settings import setting
from rgkeras.training.recipe import Descent, NetworkRecipe


@dataclass(frozen=True)
class TangFixMatch(Descent, NetworkRecipe):
    """Slijepcevic et al. (2022), as published. With `--no-pool`, their supervised baseline."""

    name = "tang-fixmatch"
    is_for_sky = True
    validates = True
    pretrains = False

    epochs: int = 800
    batch_size: int = 20
    learning_rate: float = 5e-4  # As in the authors' code; the text has 0.005.
    threshold: float = setting(0.95, "τ, the confidence that a pseudo-label needs", 0.01, 1)
    pool_weight: float = setting(1.0, "λ, the weight of the pseudo-labels' loss")
    pool_ratio: int = setting(7, "μ, unlabelled images a step for each labelled one", 1)
    mask_radius: float = setting(52.68, "All beyond it is black; in 1/150 of the image's side", 1)
    augment: Literal["rgkeras", "keras-cv"] = setting("rgkeras", "Whose layers make the views")

    def adapt(self, preparation: Preparation) -> Preparation:
        if preparation.kind == "radio" and preparation.size < 64:
            raise InputError(f"{self.name} needs images of 64 pixels or more; use --recipe radio.")
        return super().adapt(preparation)
