"""The steps that every recipe takes, in the order in which they are called."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from rgkeras.arrays import Array
from rgkeras.data.preparation import Preparation
from rgkeras.files import atomic
from rgkeras.inference.model import METADATA_KEY, Model, Outputs
from rgkeras.inference.run_folder import History, RunFolder
from rgkeras.parallel import in_order
from rgkeras.training.recipe import Recipe
from rgkeras.training.sets.stored import StoredImages
from rgkeras.training.sets.subsets import Subsets


@dataclass
class Trainer[R: Recipe](ABC):
    """Carries out one recipe: `fit`, then `save`.

    Attributes:
        histories: For each stage.
        out_of_fold: For each labelled image, probabilities from a head that never saw its label.
        findings: What the recipe worked out on the way, for `metrics.json`.
    """

    recipe: R
    preparation: Preparation
    run: RunFolder
    seed: int
    histories: dict[str, History] = field(default_factory=dict)
    out_of_fold: Array | None = None
    findings: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:  # noqa: B027
        """Subclasses make here whatever they need before any images."""

    @abstractmethod
    def fit(self, subsets: Subsets) -> None:
        """Make the classifier."""

    @abstractmethod
    def finish(self) -> tuple[Any, Any]:
        """The finished `keras.Model`, and its equal as an `onnx.ModelProto`.

        Both take uint8 `image` and give `embedding` and, if fitted, `probabilities`.
        """

    @staticmethod
    def exact_graph(model: Any, run: RunFolder) -> Any:
        """The ONNX graph for export, which must give the Keras model's answers to rounding."""
        import onnx

        return onnx.load(run.onnx_model)

    def save(self, metadata: dict[str, Any]) -> None:
        keras_model, onnx_model = self.finish()
        onnx_model.metadata_props.add(key=METADATA_KEY, value=json.dumps(metadata))
        with atomic(self.run.keras_model) as scratch:
            keras_model.save(scratch)
        with atomic(self.run.onnx_model) as scratch:
            scratch.write_bytes(onnx_model.SerializeToString())

    def outputs(self, images: StoredImages) -> Outputs:
        """What the saved model gives. Every reported score comes from here."""
        return Outputs.joined(in_order(self.saved.run, images.chunks(32)))

    @cached_property
    def saved(self) -> Model:
        return Model(self.run.path)


class Pretrainer[R: Recipe](Trainer[R]):
    """A trainer that can `load` or `pretrain` a featuriser first, and be saved with no head."""

    @abstractmethod
    def load(self, pretrained: RunFolder) -> None:
        """Take the featuriser of a finished run."""

    @abstractmethod
    def pretrain(self, images: StoredImages, probe: StoredImages) -> None:
        """Make a featuriser. The labels of `probe` are for watching progress, and nothing else."""

    @abstractmethod
    def embed(self, images: StoredImages) -> Array:
        """The featuriser's embeddings, for choosing labels."""
