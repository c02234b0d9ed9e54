"""Recipe `earth`: frozen features, whitened, under a linear head. Nothing here needs gradients."""

from functools import cached_property
from typing import Any

import keras
import numpy as np
import onnx
from keras import layers
from scipy.special import softmax

from rgkeras.data.splits import folds
from rgkeras.data.stored import StoredImages
from rgkeras.diagnostics.metrics import Array
from rgkeras.diagnostics.neighbours import unit
from rgkeras.inference.model import Outputs, open_session
from rgkeras.inference.run_folder import RunFolder
from rgkeras.networks.pretrained import pretrained_features
from rgkeras.recipes.earth import Earth
from rgkeras.search.head import HeadFitter, Linear, fit_sharpness
from rgkeras.training.board import write_projector
from rgkeras.training.feature_cache import FeatureCache
from rgkeras.training.graph_writer import GraphWriter
from rgkeras.training.lesson import Lesson
from rgkeras.training.trainer import Pretrainer
from rgkeras.training.whitening import fit_whitening

FOLDS = 5
PROJECTED_IMAGES, WHITENING_IMAGES = 1000, 20_000


class EarthTrainer(Pretrainer[Earth]):
    whitening: Linear
    whitened_rows: frozenset[int] = frozenset()
    head: Linear | None = None

    @cached_property
    def network(self) -> keras.Model:
        return pretrained_features(self.recipe.backbone, self.preparation)

    @cached_property
    def features(self) -> FeatureCache:
        return FeatureCache(self.network, int8=self.recipe.precision == "int8")

    def load(self, pretrained: RunFolder) -> None:
        from rgkeras.training.network_trainer import load_keras_model

        model = load_keras_model(pretrained)
        self.network = model.get_layer("features")
        self.whitening = Linear(*model.get_layer("whitening").get_weights())

    def pretrain(self, images: StoredImages, probe: StoredImages) -> None:
        self._whiten(images)
        shown = (probe if len(probe) > 1 else images).sample(PROJECTED_IMAGES)
        write_projector(self.run.tensorboard, shown, self.embed(shown))

    def embed(self, images: StoredImages) -> Array:
        if not hasattr(self, "whitening"):
            self._whiten(images)
        return unit(self.whitening(self.features(images)))

    def _whiten(self, images: StoredImages) -> None:
        if (rows := frozenset(images.rows.tolist())) == self.whitened_rows:
            return
        self.whitened_rows = rows
        widths = [block.shape[1] for block in keras.tree.flatten(self.network.layers[-1].input)]
        weights = [1.0] * len(widths)
        if len(self.preparation.bands) > 3:
            weights[-1] = self.recipe.band_weight * (len(widths) - 1) ** 0.5
        features = self.features(images.sample(WHITENING_IMAGES))
        self.whitening = fit_whitening(features, widths, weights, self.recipe.width)

    def teach(self, lesson: Lesson) -> None:
        labelled, images = lesson.labelled, lesson.labelled + lesson.pool
        # Whitening is part of the fit: one made for other images suits a few labels badly.
        self._whiten(images)
        embeddings, truth = self.embed(images), lesson.targets(labelled)
        labels = np.concatenate([truth, np.full(len(lesson.pool), -1)])
        fitter = HeadFitter(embeddings, len(lesson.classes), self.recipe)

        scores = np.zeros((len(truth), len(lesson.classes)), np.float32)
        is_fair = np.zeros(len(truth), bool)  # Its class still had a label when it had none.
        for held in folds(labelled.labels, labelled.groups, FOLDS, self.seed):
            rows = np.flatnonzero(held)
            scores[held] = fitter.fit(labels, without=rows)(embeddings[rows])
            is_fair[held] = np.isin(truth[held], truth[~held])
        sharpness = fit_sharpness(scores[is_fair], truth[is_fair])
        self.out_of_fold = softmax(sharpness * scores, axis=1)
        self.head = Linear(*(sharpness * weights for weights in fitter.fit(labels)))

    def finish(self) -> tuple[Any, Any]:
        pixels = keras.Input(self.preparation.shape, dtype="uint8", name="image")
        x = self.network(keras.ops.cast(pixels, "float32"))
        outputs = {"embedding": layers.UnitNormalization()(_dense(x, self.whitening, "whitening"))}
        if self.head:
            logits = _dense(outputs["embedding"], self.head, "head")
            outputs["probabilities"] = layers.Softmax()(logits)
        model = keras.Model(pixels, outputs)
        return model, _graph(model, self.features)

    @staticmethod
    def exact_graph(model: Any, run: RunFolder) -> onnx.ModelProto:
        return _graph(model, FeatureCache(model.get_layer("features"), int8=False))

    def outputs(self, images: StoredImages) -> Outputs:
        """The saved graph's answers. Its first part, to `features`, comes from the cache."""
        embedding, *rest = self._last_part.run(None, {"features": self.features(images)})
        return Outputs(rest[0] if rest else embedding[:, :0], embedding)

    @cached_property
    def _last_part(self) -> Any:
        saved = onnx.load(self.run.onnx_model)
        names = [output.name for output in saved.graph.output]
        part = onnx.utils.Extractor(saved).extract_model(["features"], names)
        return open_session(part.SerializeToString())


def _dense(x: Any, linear: Linear, name: str) -> Any:
    layer = layers.Dense(len(linear.bias), kernel_initializer="zeros", name=name)
    y = layer(x)
    layer.set_weights(linear)
    return y


def _graph(model: keras.Model, features: FeatureCache) -> onnx.ModelProto:
    op = GraphWriter(features.graph())
    op.graph.value_info.append(op.graph.output.pop())
    whitening = model.get_layer("whitening")
    embedding = op("LpNormalization", op.dense("features", *whitening.get_weights()))
    op.output("embedding", embedding, whitening.units)
    if "probabilities" in model.output:
        head = model.get_layer("head")
        op.output("probabilities", op("Softmax", op.dense(embedding, *head.get_weights())), head.units)
    return op.model
