from dataclasses import dataclass

from rgkeras.settings import setting
from rgkeras.training.recipe import Descent, SimCLRRecipe


@dataclass(frozen=True)
class Celestial(Descent, SimCLRRecipe):
    """CELESTIAL (Kotha et al.), as published. With `--no-pool`, its supervised baseline.

    The paper gives the network's size, the views and the frozen featuriser. The layers, image size,
    temperature, optimiser and schedule are ours.
    """

    name = "celestial"
    architecture = ("size", "jitter")

    size: int = setting(64, "Side that images are resized to, in pixels", 16, 512)
    jitter: float = setting(0.2, "Greatest change of brightness and of contrast", 0, 1)
