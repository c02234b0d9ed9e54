"""`train` and `suggest` on embeddings that are made once, so that thousands of draws are quick."""

from pathlib import Path

import numpy as np
from scenes import Scene
from scipy.special import softmax

from rgkeras import api
from rgkeras.arrays import Array
from rgkeras.data.earth.grids import Box
from rgkeras.data.maps.reader import PointReader
from rgkeras.data.open import open_data
from rgkeras.data.rasters.ground import OK
from rgkeras.heads.cross_validation import cross_validate
from rgkeras.heads.distances import distance_fit, distances
from rgkeras.inference.model import load_model
from rgkeras.recipes.earth_map.recipe import MARGIN, EarthMap
from rgkeras.search.choose import choose
from rgkeras.training.sets.splits import folds, stratified_order

ROUND = 20


class Embedded:
    """Every pixel of a scene, by the featuriser that `pretrain` makes of it."""

    def __init__(self, scene: Scene, work: Path) -> None:
        api.pretrain(
            scene.file, run := work / f"{scene.folder.name}-featuriser", recipe="earth-map"
        )
        self.scene, self.model = scene, load_model(run)
        points = open_data(scene.file, self.model.preparation)
        _, height, width = scene.bands.shape
        ground = PointReader.of(points.reader).window(
            0, Box(0, 0, width, height), self.model.preparation
        )
        strips = (ground.pixels[top : top + 100 + 2 * MARGIN] for top in range(0, height, 100))
        self.embeddings = np.concatenate([self.model.run_window(each).embedding for each in strips])
        self.embeddings = np.ascontiguousarray(self.embeddings)
        self.is_ok = ground.within(MARGIN).status.ravel() == OK
        self.sample = scene.numbers(points.ids)

    def probabilities(self, drawn: Array, asked: Array) -> tuple[Array, Array]:
        """The classes among the pixels that were drawn, and their probabilities at those asked."""
        classes, labels = np.unique(self.scene.truth[drawn], return_inverse=True)
        anchors = self.embeddings[drawn[stratified_order(labels, 0)[: EarthMap.anchors]]]
        inputs = distances(self.embeddings[drawn], anchors)
        fit = distance_fit(inputs, anchors, labels, len(classes), EarthMap.ridge)
        head = cross_validate(fit, inputs, labels, folds(labels, drawn, 10, 0)).head
        return classes, softmax(head(distances(self.embeddings[asked], anchors)), axis=1)

    def mapped(self, drawn: Array, asked: Array) -> Array:
        classes, probabilities = self.probabilities(drawn, asked)
        return classes[probabilities.argmax(axis=1)] * self.is_ok[asked]

    def in_rounds(self, count: int, seed: int) -> Array:
        """Among the pixels that have a reference, as if the others were passed over."""
        pixels, chosen = self.sample[self.scene.truth[self.sample] > 0], np.arange(0)
        while len(chosen) < count:
            guesses = self.probabilities(pixels[chosen], pixels)[1] if len(chosen) else None
            more = choose(
                self.embeddings[pixels], ROUND, seed, chosen, guesses, self.model.geometry
            )
            chosen = np.append(chosen, more)
        return pixels[chosen]
