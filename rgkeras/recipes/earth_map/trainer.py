"""Recipe `earth-map`. Every weight is found in closed form, or by k-means."""

from functools import cached_property
from typing import Any

import keras
import numpy as np

from rgkeras.arrays import Array
from rgkeras.heads.cross_validation import cross_validate
from rgkeras.heads.distances import SOFTENING, distance_fit, distances
from rgkeras.heads.ridge import Linear
from rgkeras.inference.run_folder import RunFolder
from rgkeras.recipes.earth_map.covers import cells_of, feature_scales, learn_covers
from rgkeras.recipes.earth_map.network import DistanceHead, Surroundings
from rgkeras.recipes.earth_map.recipe import EarthMap
from rgkeras.training.network_trainer import load_keras_model
from rgkeras.training.sets.splits import stratified_order
from rgkeras.training.sets.stored import StoredImages
from rgkeras.training.sets.subsets import Subsets
from rgkeras.training.to_onnx import to_onnx
from rgkeras.training.trainer import Pretrainer

_CELLS = 20_000


class EarthMapTrainer(Pretrainer[EarthMap]):
    surroundings: Surroundings
    anchors: Array
    head: Linear | None = None

    def load(self, pretrained: RunFolder) -> None:
        self.surroundings = load_keras_model(pretrained).get_layer("surroundings")

    def pretrain(self, images: StoredImages, probe: StoredImages) -> None:
        random, share = np.random.default_rng(self.seed), -(-_CELLS // len(images))
        cells = [
            random.permutation(cells_of(chunk))[: share * len(chunk)] for chunk in images.chunks()
        ]
        covers = learn_covers(np.concatenate(cells), self.recipe.covers, self.seed)
        self.surroundings = Surroundings.of(covers)

    @cached_property
    def scales(self) -> Array:
        return feature_scales(self.surroundings.colours, self.surroundings.covers)

    def embed(self, images: StoredImages) -> Array:
        features = [self.surroundings(chunk).numpy()[..., 0] for chunk in images.chunks(32)]
        return np.concatenate(features) * self.scales

    def fit(self, subsets: Subsets) -> None:
        labelled, labels = subsets.labelled, subsets.targets(subsets.labelled)
        if not hasattr(self, "surroundings"):
            self.pretrain(labelled.without_labels(), labelled)
        embeddings = self.embed(labelled)
        self.anchors = embeddings[stratified_order(labels, self.seed)[: self.recipe.anchors]]
        inputs = distances(embeddings, self.anchors)
        fit = distance_fit(inputs, self.anchors, labels, len(subsets.classes), self.recipe.ridge)
        validated = cross_validate(fit, inputs, labels, subsets.folds(self.seed))
        self.head, self.out_of_fold = validated.head, validated.probabilities

    def finish(self) -> tuple[Any, Any]:
        pixels = keras.Input((None, None, len(self.preparation.bands)), dtype="uint8", name="image")
        features = keras.layers.Rescaling(self.scales[:, None].tolist(), dtype="float32")(
            self.surroundings(pixels)
        )
        outputs = {"embedding": keras.layers.Flatten(dtype="float32")(features)}
        if self.head:
            head = DistanceHead(*self.head.kernel.shape)
            outputs["probabilities"] = keras.layers.Flatten(dtype="float32")(head(features))
            to_squares = [-2 * self.anchors, np.array(2 + SOFTENING)]
            head.set_weights([*to_squares, self.head.kernel.T, self.head.bias[:, None]])
        model = keras.Model(pixels, outputs)
        return model, to_onnx(model)
