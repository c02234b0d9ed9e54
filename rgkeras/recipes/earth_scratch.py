from dataclasses import dataclass

from rgkeras.data.preparation import Preparation
from rgkeras.recipes.recipe import FrozenRecipe, Spreading, setting


@dataclass(frozen=True)
class EarthScratch(Spreading, FrozenRecipe):
    """x"""

    name = "earth-scratch"
    architecture = ("size", "width")

    size: int = setting(96, 32, 512)
    width: int = setting(256, 2)
    pretrain_epochs: int = setting(40, 1)
    pretrain_batch_size: int = setting(128, 2)
    pretrain_learning_rate: float = setting(4e-3)

    def adapt(self, preparation: Preparation) -> Preparation:
        return preparation.resized(self.size)
