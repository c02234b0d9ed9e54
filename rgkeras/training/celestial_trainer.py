"""The recipe `celestial`."""

import keras

from rgkeras.augment.keras_cv_views import celestial_view
from rgkeras.methods import Supervised
from rgkeras.networks.heads import dense_head
from rgkeras.networks.scene import scene_encoder
from rgkeras.recipes.celestial import Celestial
from rgkeras.training.lesson import Lesson
from rgkeras.training.scene_trainer import SceneTrainer


class CelestialTrainer(SceneTrainer[Celestial]):
    compiles = False

    def new_encoder(self) -> keras.Model:
        return scene_encoder(len(self.preparation.bands))

    def contrastive_view(self) -> keras.Layer:
        return celestial_view(self.recipe.jitter)

    def teach(self, lesson: Lesson) -> None:
        self.encoder.trainable = not self.is_pretrained
        with self.seeded(2):
            width = self.summaries.output_shape[-1]
            self.head = dense_head(width, len(lesson.classes), hidden=256)
            optimizer = keras.optimizers.Adam(self.recipe.learning_rate)
            self.teach_network(
                Supervised(keras.Sequential([self.summaries, self.head])),
                lesson,
                self.recipe,
                optimizer,
            )
