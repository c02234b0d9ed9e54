from dataclasses import dataclass

from rgkeras.heads.spreading import Spreading
from rgkeras.settings import setting
from rgkeras.training.recipe import FrozenRecipe


@dataclass(frozen=True)
class EarthScratch(Spreading, FrozenRecipe):
    """SimCLR on all the bands, with no downloaded weights, under the head that `earth` has."""

    name = "earth-scratch"
    architecture = ("size", "width")

    size: int = setting(96, "Side that images are resized to, in pixels", 32, 512)
    width: int = setting(256, "Most dimensions that the embedding keeps", 2)
    pretrain_batch_size: int = 128
    pretrain_learning_rate: float = 4e-3
