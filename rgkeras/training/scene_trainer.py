"""What the recipes that pretrain a scene encoder have in common."""

from functools import cached_property

import keras

from rgkeras.arrays import Tensor
from rgkeras.networks.scene import layer_summaries
from rgkeras.training.recipe import SimCLRRecipe
from rgkeras.training.simclr_trainer import SimCLRTrainer


class SceneTrainer[R: SimCLRRecipe](SimCLRTrainer[R]):
    """SimCLR's loss is on the encoder's last block. The head reads the earlier ones too."""

    @cached_property
    def summaries(self) -> keras.Model:
        return layer_summaries(self.encoder)

    def featuriser(self) -> keras.Model:
        return self.summaries

    def embedding_of(self, pixels: Tensor) -> Tensor:
        return self.summaries(keras.ops.cast(pixels, "float32"))
