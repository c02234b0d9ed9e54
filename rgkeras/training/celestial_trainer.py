"""The recipe `celestial`."""

import keras

from rgkeras.augment.keras_cv_views import celestial_view
from rgkeras.methods import Supervised
from rgkeras.networks.heads import dense_head
from rgkeras.networks.scene import scene_encoder
from rgkeras.recipes.celestial import Celestial
from rgkeras.training.lesson import Lesson
from rgkeras.training.simclr_trainer import SimCLRTrainer


class CelestialTrainer(SimCLRTrainer[Celestial]):
    compiles = False

    def new_encoder(self) -> keras.Model:
        return scene_encoder(len(self.preparation.bands))

    def contrastive_view(self) -> keras.Layer:
        return celestial_view(self.recipe.jitter)

    def teach(self, lesson: Lesson) -> None:
        self.encoder.trainable = not self.is_pretrained
        with self.seeded(2):
            self.head = dense_head(self.encoder.output_shape[-1], len(lesson.classes), hidden=256)
            optimizer = keras.optimizers.Adam(self.recipe.learning_rate)
            self.teach_network(Supervised(self.network()), lesson, self.recipe, optimizer)
