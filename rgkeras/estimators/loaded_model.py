"""A finished model that answers in arrays, with no need of scikit-learn or TensorFlow."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from rgkeras.arrays import Array, places_in
from rgkeras.data.held_out import open_test_set
from rgkeras.data.idle_options import refuse_idle_options
from rgkeras.data.image_set import UNLABELLED, ImageSet, Status, for_members
from rgkeras.data.labels.names import one_spelling
from rgkeras.data.memory.labels import places_of_items
from rgkeras.data.memory.results import as_map
from rgkeras.data.memory.scenes import XARRAY
from rgkeras.data.open import Data, Labels, open_shared
from rgkeras.data.options import DataOptions
from rgkeras.display import summary_html
from rgkeras.errors import InputError
from rgkeras.files import PathLike
from rgkeras.in_memory import is_a
from rgkeras.inference.model import Model, finished_folder
from rgkeras.inference.run_folder import RunFolder
from rgkeras.inference.scan import Scanned, Tally, scan, scan_all
from rgkeras.report.findings import Findings, of_run
from rgkeras.tables.columns import listed
from rgkeras.wording import called_from_python


class LoadedModel(Model):
    """What `load_model` returns. Every function of `rgkeras.api` takes it as MODEL.

    Each method takes any DATA as `X`, with the options for reading it, and answers in its order: a
    row for each item of a list or row of a table, and else for each tile or source.
    """

    def __init__(self, folder: Path, options: DataOptions | None = None) -> None:
        super().__init__(folder)
        self.options = options or {}

    def __reduce__(self) -> tuple[Any, ...]:
        return LoadedModel, (self.folder.absolute(), self.options)

    def __fspath__(self) -> str:
        return str(self.folder)

    @property
    def classes_(self) -> Array:
        """In the order of the probabilities, and of the type that training was given."""
        return self.typed(np.array(self.classes, str))

    @property
    @called_from_python
    def metrics(self) -> Findings:
        """What `train` returned. An exported model has none."""
        RunFolder(self.folder).require_finished()
        return of_run(RunFolder(self.folder))

    @called_from_python
    def predict(self, X: Data, **options: Unpack[DataOptions]) -> Array:
        """The likeliest class of each image.

        A point source, unless those are a class, and an image with no pixels are of no class: they
        get -1, NaN or "", as suits the labels. `api.predict` gives every image's status.

        A model of pixels gives a scene's map, as (rows, columns).
        """
        self.require_classifier()
        if self._maps(X):
            return self._map(X, options)

        def likeliest(scanned: Scanned) -> Array:
            names = np.take(self.classes, scanned.probabilities.argmax(axis=1))
            is_of_a_class = scanned.has_pixels & (scanned.status != Status.UNRESOLVED)
            return np.where(is_of_a_class, names, UNLABELLED)

        return self.typed(self._answers(X, options, likeliest))

    @called_from_python
    def predict_proba(self, X: Data, **options: Unpack[DataOptions]) -> Array:
        """(images, classes) of calibrated probabilities; NaN for an image with no pixels."""
        self.require_classifier()
        return self._answers(X, options, lambda scanned: scanned.probabilities)

    @called_from_python
    def transform(self, X: Data, **options: Unpack[DataOptions]) -> Array:
        """(images, width) of embeddings; NaN for an image with no pixels."""
        return self._answers(X, options, lambda scanned: scanned.embedding)

    @called_from_python
    def score(
        self,
        X: Data,
        y: Labels | None = None,
        sample_weight: ArrayLike | None = None,
        **options: Unpack[DataOptions],
    ) -> float:
        """The accuracy on the labelled images that have pixels, as `api.evaluate` counts it."""
        self.require_classifier()
        images = open_test_set(X, y, self.preparation, self.options | options)
        refuse_idle_options(options, images, has_label_table=y is not None)
        weights = np.ones(len(images))
        if sample_weight is not None:
            if np.shape(sample_weight) != (places := places_of_items(images, X)).shape:
                raise InputError(
                    f"`sample_weight` must hold {len(places):,} numbers, one an image."
                )
            weights[places[places >= 0]] = np.asarray(sample_weight)[places >= 0]
        if not images.is_labelled.any():
            raise InputError(f"{images.name} has no labels; give them as `y`.")
        weights, images = weights[images.is_labelled], images[images.is_labelled]
        scanned = scan_all(self, images)
        if not (weights := weights * scanned.has_pixels).any():
            raise InputError(f"No labelled image of {images.name} has pixels and a weight.")
        truth = places_in(self.classes, one_spelling(images.labels, self.classes))
        return float(np.average(scanned.probabilities.argmax(axis=1) == truth, weights=weights))

    def _open(self, data: Data, options: DataOptions) -> ImageSet:
        images = open_shared(data, None, self.preparation, self.options | options)
        if options:
            refuse_idle_options(options, images, has_label_table=False)
        return images

    def _maps(self, data: Data) -> bool:
        return self.preparation.maps_pixels and not isinstance(data, ImageSet)

    def _map(self, data: Data, options: DataOptions) -> Any:
        from rgkeras.inference.maps.output import maps_in_memory

        points = self._open(data, options)
        labels = maps_in_memory(self, points, options.get("where"))["label"]
        if is_a(data, *XARRAY):
            return as_map(data, {"label": labels})["label"]
        return labels[0] if len(labels) == 1 else labels

    def _answers(self, data: Data, options: DataOptions, take: Callable[[Scanned], Array]) -> Array:
        if self._maps(data):
            raise InputError(
                f"{self.name} maps pixels, and gives these only for some; pass those of "
                "`rgkeras.open_data(scene, model.preparation)`, or call `predict`."
            )
        images = self._open(data, options)
        tally, parts = Tally(images.name), []
        for scanned in scan(self, images):  # Only what is asked for is kept.
            tally.add(scanned.status, scanned.problems)
            parts.append(take(scanned))
        tally.report()
        return for_members(np.concatenate(parts), places_of_items(images, data))

    def __repr__(self) -> str:
        return f"<Model {self.name}: {listed(self.classes) or 'a featuriser'}>"

    def _repr_html_(self) -> str:
        about, takes = self.metadata, self.preparation
        scale = f" of {takes.pixel_scale:.3g}″" if takes.pixel_scale else ""
        facts = {
            "classes": listed(self.classes, 12) or "none, as it is a featuriser",
            "recipe": about["recipe"],
            "trained on": about["trained_on"],
            "labels": self.classes and f"{about['labels_used']:,}, {about['labels_picked']}",
            "input": "whole scenes"
            if takes.maps_pixels
            else f"{takes.size} × {takes.size} pixels{scale}",
            "bands": listed(takes.bands, 13),
        }
        return summary_html(f"Model {self.name}", facts)


@called_from_python
def load_model(model: PathLike) -> LoadedModel:
    """Open a finished model, which then stays ready to answer.

    Args:
        model: A run folder, an exported model or one of its versions, or "mirabest".

    Returns:
        A model with `predict`, `predict_proba`, `transform`, `score` and `classes_`.

    Example:
        >>> model = rgkeras.load_model("mirabest")
        >>> model.classes_.tolist(), model.predict_proba(images[:3]).shape
        (['FRI', 'FRII'], (3, 2))
    """
    return LoadedModel(finished_folder(model).absolute())
