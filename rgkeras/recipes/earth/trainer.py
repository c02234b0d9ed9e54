"""Recipe `earth`: frozen features, whitened, under a linear head. Nothing here needs gradients."""

from functools import cached_property
from typing import Any

import keras
import numpy as np
import onnx
from keras.layers import Softmax

from rgkeras.arrays import Array
from rgkeras.heads.cross_validation import best_of
from rgkeras.heads.ridge import Linear
from rgkeras.heads.spreading import HeadFitter
from rgkeras.heads.whitening import fit_whitening
from rgkeras.inference.model import Outputs, infers_on_gpu
from rgkeras.inference.run_folder import RunFolder
from rgkeras.networks.heads import fitted_dense, whitened
from rgkeras.recipes.earth.backbone import pretrained_features
from rgkeras.recipes.earth.feature_cache import FeatureCache
from rgkeras.recipes.earth.graph_writer import GraphWriter
from rgkeras.recipes.earth.recipe import Earth
from rgkeras.training.board import write_projector
from rgkeras.training.sets.stored import StoredImages
from rgkeras.training.sets.subsets import Subsets
from rgkeras.training.trainer import Pretrainer

PROJECTED_IMAGES, MOST_POOL = 1000, 20_000


class EarthTrainer(Pretrainer[Earth]):
    whitening: Linear
    whitened_rows: frozenset[int] = frozenset()
    head: Linear | None = None

    @cached_property
    def network(self) -> keras.Model:
        return pretrained_features(self.recipe.backbone, self.preparation)

    @cached_property
    def features(self) -> FeatureCache:
        # CUDA has no kernel for these 8-bit products, and would hand each back to the CPU.
        return FeatureCache(self.network, self.recipe.precision == "int8" and not infers_on_gpu())

    def load(self, pretrained: RunFolder) -> None:
        from rgkeras.training.network_trainer import load_keras_model  # It brings tf2onnx.

        model = load_keras_model(pretrained)
        self.network = model.get_layer("features")
        self.whitening = Linear(*model.get_layer("whitening").get_weights())

    def pretrain(self, images: StoredImages, probe: StoredImages) -> None:
        # Images are repeated to get more of SimCLR's steps. Here each must count once.
        images = images.subset(np.sort(np.unique(images.rows, return_index=True)[1]))
        self._whiten(images)
        shown = (probe if len(probe) > 1 else images).sample(PROJECTED_IMAGES)
        write_projector(self.run.tensorboard, shown, self.embed(shown))

    def embed(self, images: StoredImages) -> Array:
        if not hasattr(self, "whitening"):
            self._whiten(images)
        return self.outputs(images).embedding

    def _whiten(self, images: StoredImages) -> None:
        if (rows := frozenset(images.rows.tolist())) == self.whitened_rows:
            return
        self.whitened_rows = rows
        widths = [block.shape[1] for block in keras.tree.flatten(self.network.layers[-1].input)]
        weights = [1.0] * len(widths)
        if len(self.preparation.bands) > 3:
            weights[-1] = self.recipe.band_weight * (len(widths) - 1) ** 0.5
        features = self.features(images.sample(MOST_POOL))
        self.whitening = fit_whitening(features, widths, weights, self.recipe.width)

    def fit(self, subsets: Subsets) -> None:
        labelled, images = subsets.labelled, subsets.labelled + subsets.pool.sample(MOST_POOL)
        # Whitening is part of the fit: one made for other images suits a few labels badly.
        self._whiten(images)
        embeddings, labels = self.embed(images), subsets.targets(labelled)
        fits = HeadFitter(embeddings, labels, len(subsets.classes), self.recipe).fits()
        chosen = best_of(fits, embeddings, labels, subsets.folds(self.seed))
        self.head, self.out_of_fold = chosen.head, chosen.probabilities

    def _model(self, inputs: Any, features: Any) -> keras.Model:
        outputs = {"embedding": whitened(features, self.whitening)}
        if self.head:
            outputs["probabilities"] = Softmax()(fitted_dense(outputs["embedding"], self.head))
        return keras.Model(inputs, outputs)

    def finish(self) -> tuple[Any, Any]:
        pixels = keras.Input(self.preparation.shape, dtype="uint8", name="image")
        model = self._model(pixels, self.network(keras.ops.cast(pixels, "float32")))
        return model, _graph(model, self.features)

    @staticmethod
    def exact_graph(model: Any, run: RunFolder) -> onnx.ModelProto:
        return _graph(model, FeatureCache(model.get_layer("features"), int8=False))

    def outputs(self, images: StoredImages) -> Outputs:
        """The saved model's answers, with its features taken from the cache."""
        features = keras.Input(self.network.output_shape[1:])
        found = self._model(features, features)(self.features(images))
        embedding = found["embedding"].numpy()
        return Outputs(np.asarray(found.get("probabilities", embedding[:, :0])), embedding)


def _graph(model: keras.Model, features: FeatureCache) -> onnx.ModelProto:
    """The backbone's graph, followed by whatever layers the model has after its features."""
    op = GraphWriter(features.graph())
    x = op.graph.output.pop().name
    for layer in model.layers[model.layers.index(features.network) + 1 :]:
        x = op.layer(x, layer)
        for name in (name for name, output in model.output.items() if output is layer.output):
            op.output(name, x, layer.output.shape[1])
    return op.model
