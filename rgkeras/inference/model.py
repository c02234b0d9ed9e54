"""A finished model, on ONNX Runtime."""

import hashlib
import json
import math
import os
from collections.abc import Iterable
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime

from rgkeras.arrays import Array
from rgkeras.data.image_set import Pixels, Texts
from rgkeras.data.preparation import Preparation
from rgkeras.errors import InputError
from rgkeras.files import PathLike, fingerprint
from rgkeras.inference.reference import ANOTHER_SEASON, Examples, Reference
from rgkeras.inference.run_folder import RunFolder, check_format
from rgkeras.inference.versions import model_folder

METADATA_KEY = "rgkeras"

# Small batches keep each layer's output in the processor's cache.
_BATCH = 8
_UNSTATED = {"radio": "continuum", "earth": "clusters"}  # Models of 0.1.0 name only their recipe.
_CUDA = "CUDAExecutionProvider"
# TF32 would change answers in the third digit; a search for kernels would run for each batch size.
_CUDA_OPTIONS = {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"}


def infers_on_gpu() -> bool:
    return _CUDA in onnxruntime.get_available_providers()


def open_session(graph: Path | bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # Whole batches on separate threads scale better than threads within one operation.
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    # By name, since those available include one that sends the input to a cloud service.
    providers: list[Any] = ["CPUExecutionProvider"]
    if infers_on_gpu():
        onnxruntime.preload_dlls()  # Finds CUDA where pip put it.
        providers.insert(0, (_CUDA, _CUDA_OPTIONS))
    return onnxruntime.InferenceSession(graph, options, providers=providers)


class Outputs(NamedTuple):
    """`probabilities` has no columns if the model is a featuriser."""

    probabilities: Array
    embedding: Array

    @classmethod
    def joined(cls, parts: Iterable[Outputs]) -> Outputs:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Model:
    """The `model.onnx` in a folder, and what it says about itself. It is safe across threads.

    Attributes:
        classes: In the order of the probabilities; empty for a featuriser.
        preparation: How to turn a file into its input.
        geometry: Whether classes form a "continuum" in the embedding, or "clusters"; if either.
        metadata: All that the file records, such as its `recipe` and `trained_on`.
    """

    def __init__(self, folder: Path, graph: Path | None = None) -> None:
        self.folder = folder
        self.path = graph or RunFolder(folder).onnx_model
        try:
            self._session = open_session(self.path)
            stored = self._session.get_modelmeta().custom_metadata_map[METADATA_KEY]
        except Exception:  # ONNX Runtime's errors share no narrower base.
            raise InputError(
                f"{self.path} is damaged or is not an rgkeras model; copy or train it again."
            ) from None
        self.metadata: dict[str, Any] = json.loads(stored)
        check_format(self.metadata, self.path)
        self.classes: tuple[str, ...] = tuple(self.metadata["classes"])
        self.geometry = self.metadata.get("geometry", _UNSTATED.get(self.metadata["recipe"]))
        # 0.1.0 read no masks, and advised a class for clouds.
        unstated = {"keeps_clouds": any("cloud" in name.lower() for name in self.classes)}
        self.preparation = Preparation.from_dict(unstated | self.metadata["preparation"])

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.folder.absolute(),)

    def run(self, pixels: Pixels) -> Outputs:
        """Run prepared images on this thread."""
        starts = range(0, len(pixels), _BATCH)
        return Outputs.joined(self._run_batch(pixels[start : start + _BATCH]) for start in starts)

    def run_window(self, pixels: Pixels) -> Outputs:
        """A map's outputs, a row a pixel, for all of one image but its margin."""
        count = math.prod(side - self.preparation.size + 1 for side in pixels.shape[:2])
        outputs = self._run_batch(pixels[None])
        return Outputs(*(each.reshape(each.size // count, count).T for each in outputs))

    def _run_batch(self, pixels: Pixels) -> Outputs:
        names = ["embedding", "probabilities"] if self.classes else ["embedding"]
        embedding, *probabilities = self._session.run(names, {"image": pixels})
        return Outputs(probabilities[0] if self.classes else embedding[:, :0], embedding)

    @cached_property
    def reference(self) -> Reference:
        return Reference.load(RunFolder(self.folder).reference)

    @cached_property
    def examples(self) -> Examples | None:
        return Examples.load(RunFolder(self.folder).reference)

    def learnt_as(self, embeddings: Array, ids: Texts) -> Texts:
        """The label under which it learnt from each of these images; blank for new ones."""
        namesakes = np.array([self._labelled_rows.get(name, -1) for name in ids.tolist()])
        return self.reference.learnt_as(embeddings, namesakes)

    @cached_property
    def _labelled_rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.examples.ids if self.examples else ())}

    @cached_property
    def digest(self) -> str:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @property
    def name(self) -> str:
        """A run's folder, or NAME/VERSION."""
        folder = self.folder.resolve()
        return f"{folder.parent.name}/{folder.name}" if folder.name.isdecimal() else folder.name

    def typed(self, labels: Texts) -> Array:
        """Labels in the type that training was given. No label is -1, NaN, or for truths, None."""
        match self.metadata.get("label_type"):
            case "int":
                return np.where(labels == "", "-1", labels).astype(np.int64)
            case "float":
                return np.where(labels == "", "nan", labels).astype(np.float64)
            case "bool":
                truths = labels == "True"
                return np.where(labels == "", np.array(None), truths) if "" in labels else truths
        return labels

    @property
    def most_novelty(self) -> float:
        """Beyond this, an image is `unfamiliar`."""
        return ANOTHER_SEASON if self.preparation.maps_pixels else 1

    @property
    def width(self) -> int:
        """Of the embedding."""
        return self.reference.embeddings.shape[1]

    def require_classifier(self) -> None:
        if not self.classes:
            raise InputError(
                f"{self.folder} is a featuriser and knows no classes; "
                f"give it labels with `rgkeras train DATA --from {self.folder}`."
            )


def finished_folder(model: PathLike) -> Path:
    """Of a run, an exported model or one of its versions, or a model that ships."""
    if not isinstance(model, str | os.PathLike):
        raise InputError(f"MODEL must be a path or a model of rgkeras; got {type(model).__name__}.")
    run = RunFolder(model_folder(Path(model)))
    if run.is_started or not run.onnx_model.exists():
        run.require_finished()
    return run.path


def load_model(model: Model | PathLike) -> Model:
    """Open MODEL. The last one stays open for as long as its files are unchanged."""
    if isinstance(model, Model):
        return model
    run = RunFolder(finished_folder(model))
    return _kept_open(run.path, fingerprint([run.onnx_model.absolute(), run.reference]))


@lru_cache(1)
def _kept_open(folder: Path, state: str) -> Model:
    return Model(folder)
