"""The recipe `celestial`."""

import keras
from keras.layers import Dense

from rgkeras.augment.keras_cv_views import celestial_view
from rgkeras.methods import Supervised
from rgkeras.networks.scene import scene_encoder
from rgkeras.recipes.celestial.recipe import Celestial
from rgkeras.training.scene_trainer import SceneTrainer
from rgkeras.training.sets.subsets import Subsets


class CelestialTrainer(SceneTrainer[Celestial]):
    compiles = False

    def new_encoder(self) -> keras.Model:
        return scene_encoder(len(self.preparation.bands))

    def contrastive_view(self) -> keras.Layer:
        return celestial_view(self.recipe.jitter)

    def fit(self, subsets: Subsets) -> None:
        self.encoder.trainable = not self.is_pretrained
        with self.seeded(2):
            logits = Dense(len(subsets.classes), dtype="float32")
            # Left to itself, the input would keep training's 16 bits in the saved model.
            embedding = keras.Input(self.summaries.output_shape[1:], dtype="float32")
            self.head = keras.Sequential([embedding, Dense(256, "relu"), logits], name="head")
            optimizer = keras.optimizers.Adam(self.recipe.learning_rate)
            method = Supervised(keras.Sequential([self.summaries, self.head]))
            self.fit_network(method, subsets, self.recipe, optimizer)
