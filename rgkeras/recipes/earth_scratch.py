from dataclasses import dataclass

from rgkeras.data.preparation import Preparation
from rgkeras.recipes.recipe import FrozenRecipe, Spreading, setting


@dataclass(frozen=True)
class EarthScratch(Spreading, FrozenRecipe):
    """SimCLR on all the bands, with no downloaded weights, under the head that `earth` has.

        rgkeras train ucmerced_landuse --recipe earth-scratch --labels 84 --out RUN

    takes about four minutes of one core and scores about 61% on the test split.

    Attributes:
        width: The most dimensions that the embedding keeps.
    """

    name = "earth-scratch"
    architecture = ("size", "width")

    size: int = setting(96, 32, 512)
    width: int = setting(256, 2)
    pretrain_epochs: int = setting(40, 1)
    pretrain_batch_size: int = setting(128, 2)
    pretrain_learning_rate: float = setting(4e-3)

    def adapt(self, preparation: Preparation) -> Preparation:
        return preparation.resized(self.size)
