from dataclasses import dataclass

from rgkeras.data.preparation import Preparation
from rgkeras.recipes.recipe import Descent, SimCLRRecipe, setting


@dataclass(frozen=True)
class Celestial(Descent, SimCLRRecipe):
    """CELESTIAL (Kotha et al.), as published. With `--no-pool`, its supervised baseline.

        rgkeras pretrain nwpu_resisc45 --recipe celestial --out FEATURISER
        rgkeras train ucmerced_landuse --from FEATURISER --labels 84 --out RUN

    take about three minutes of one core and score about 42% on the test split.

    The paper gives the network's size, the views and the frozen featuriser. The layers, image size,
    temperature, optimiser and schedule are ours.

    Attributes:
        jitter: The greatest change of brightness and of contrast.
    """

    name = "celestial"
    architecture = ("size", "jitter")

    size: int = setting(64, 16, 512)
    jitter: float = setting(0.2, 0, 1)
    pretrain_epochs: int = setting(40, 1)

    def adapt(self, preparation: Preparation) -> Preparation:
        return preparation.resized(self.size)
