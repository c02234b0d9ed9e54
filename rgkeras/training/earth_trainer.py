"""Recipe `earth`: frozen features, whitened, under a linear head. Nothing here needs gradients."""

from functools import cached_property, partial
from typing import Any

import keras
import numpy as np
import onnx
from keras import layers

from rgkeras.data.stored import StoredImages
from rgkeras.diagnostics.metrics import Array
from rgkeras.diagnostics.neighbours import unit
from rgkeras.inference.model import Outputs, open_session
from rgkeras.inference.run_folder import RunFolder
from rgkeras.networks.heads import fitted_dense
from rgkeras.networks.pretrained import pretrained_features
from rgkeras.recipes.earth import Earth
from rgkeras.search.head import HeadFitter
from rgkeras.search.ridge import Linear
from rgkeras.training.board import write_projector
from rgkeras.training.cross_validation import cross_validate
from rgkeras.training.feature_cache import FeatureCache
from rgkeras.training.graph_writer import GraphWriter
from rgkeras.training.lesson import Lesson
from rgkeras.training.trainer import Pretrainer
from rgkeras.training.whitening import fit_whitening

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
        return FeatureCache(self.network, int8=self.recipe.precision == "int8")

    def load(self, pretrained: RunFolder) -> None:
        from rgkeras.training.network_trainer import load_keras_model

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
        return unit(self.whitening(self.features(images)))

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

    def teach(self, lesson: Lesson) -> None:
        labelled, images = lesson.labelled, lesson.labelled + lesson.pool.sample(MOST_POOL)
        # Whitening is part of the fit: one made for other images suits a few labels badly.
        self._whiten(images)
        embeddings, labels = self.embed(images), lesson.targets(labelled)
        fit = partial(HeadFitter(embeddings, len(lesson.classes), self.recipe).fit, labels)
        self.head, self.out_of_fold, _ = cross_validate(fit, embeddings, lesson, self.seed)

    def finish(self) -> tuple[Any, Any]:
        pixels = keras.Input(self.preparation.shape, dtype="uint8", name="image")
        x = self.network(keras.ops.cast(pixels, "float32"))
        outputs = {
            "embedding": layers.UnitNormalization()(fitted_dense(x, self.whitening, "whitening"))
        }
        if self.head:
            logits = fitted_dense(outputs["embedding"], self.head, "head")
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


def _graph(model: keras.Model, features: FeatureCache) -> onnx.ModelProto:
    op = GraphWriter(features.graph())
    op.graph.value_info.append(op.graph.output.pop())
    whitening = model.get_layer("whitening")
    embedding = op("LpNormalization", op.dense("features", *whitening.get_weights()))
    op.output("embedding", embedding, whitening.units)
    if "probabilities" in model.output:
        head = model.get_layer("head")
        op.output(
            "probabilities", op("Softmax", op.dense(embedding, *head.get_weights())), head.units
        )
    return op.model
