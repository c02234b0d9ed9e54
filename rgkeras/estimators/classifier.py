"""`api.train` as a scikit-learn estimator."""

import shutil
import tempfile
import weakref
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from rgkeras import api
from rgkeras.arrays import Array
from rgkeras.data.open import Data, Labels
from rgkeras.data.options import DataOptions
from rgkeras.errors import InputError
from rgkeras.estimators.loaded_model import LoadedModel
from rgkeras.files import PathLike, atomic
from rgkeras.in_memory import without_units


class Classifier(ClassifierMixin, TransformerMixin, BaseEstimator):
    """An image classifier that learns from a few labels and from the images that have none.

    Args:
        recipe: By default, the one that suits the images.
        settings: Recipe fields to change.
        start_from: A model whose featuriser to take, such as "mirabest". A fit then takes seconds.
        seed: The same seed gives the same model.
        options: How to read `X`, such as `{"pixel_scale": 1.8}`, in fitting and afterwards.

    Attributes:
        classes_: In the order of the probabilities.
        model_: The fitted model, whose `metrics` hold the scores and plots of its training.

    Example:
        >>> classifier = rgkeras.Classifier(start_from="featuriser").fit(images, few_labels)
        >>> classifier.classes_
        array([0, 1])
        >>> run = classifier.save("runs/classifier")
    """

    def __init__(
        self,
        recipe: str | None = None,
        *,
        settings: Mapping[str, Any] | None = None,
        start_from: PathLike | None = None,
        seed: int = 0,
        options: DataOptions | None = None,
    ) -> None:
        self.recipe = recipe
        self.settings = settings
        self.start_from = start_from
        self.seed = seed
        self.options = options

    def fit(self, X: Data, y: Labels | None = None, *, pool: Data | None = None) -> Self:
        """Train, in a temporary run folder.

        Args:
            X: Any DATA.
            y: A label an image, with -1, None or NaN for none; or tables or shapes of labels.
                By default, DATA's own.
            pool: Unlabelled images, in place of those of `X`.
        """
        if isinstance(y, int | np.integer):
            raise InputError(f"`y` must hold labels; got the number {y}.")
        if isinstance(y, np.ndarray) and y.dtype.kind == "f" and (y[np.isfinite(y)] % 1).any():
            raise InputError("`y` is continuous; give classes, as whole numbers or text.")
        chosen = self.get_params(deep=False)
        options = chosen.pop("options") or {}
        # These two choose among the training images alone.
        reading: Any = {**without_units(options), "classes": None, "where": None}
        self.model_ = _TemporaryModel(
            lambda folder: api.train(X, folder, labels=y, pool=pool, **chosen, **options), reading
        )
        self.classes_ = self.model_.classes_
        return self

    def predict(self, X: Data, **options: Unpack[DataOptions]) -> Array:
        """The likeliest class of each image; -1 or "" for a point source or one with no pixels."""
        return self._fitted().predict(X, **options)

    def predict_proba(self, X: Data, **options: Unpack[DataOptions]) -> Array:
        """(images, classes) of calibrated probabilities."""
        return self._fitted().predict_proba(X, **options)

    def transform(self, X: Data, **options: Unpack[DataOptions]) -> Array:
        """(images, width) of embeddings."""
        return self._fitted().transform(X, **options)

    def score(
        self, X: Data, y: Labels | None = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """The accuracy on those of the images that have a label."""
        return self._fitted().score(X, y, sample_weight)

    def save(self, out: PathLike) -> Path:
        """Write a run folder, which every command takes as MODEL. `out` must be new or empty."""
        source, out = self._fitted().folder, Path(out)
        if out.is_file() or (out.is_dir() and any(out.iterdir())):
            raise InputError(f"{out} exists already; choose another `out`.")
        with atomic(out) as scratch:
            shutil.copytree(source, scratch)
        return out

    def __fspath__(self) -> str:
        """So that every function of `rgkeras.api` takes it as MODEL."""
        return str(self._fitted().folder)

    def _fitted(self) -> LoadedModel:
        check_is_fitted(self)
        return self.model_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = []
        return tags


class _TemporaryModel(LoadedModel):
    """Its run folder lasts as long as it does, and is carried in its pickle."""

    def __init__(self, fill: Callable[[Path], object], options: DataOptions) -> None:
        parent = Path(tempfile.mkdtemp(prefix="rgkeras-"))
        weakref.finalize(self, shutil.rmtree, parent, ignore_errors=True)
        fill(parent / "run")
        super().__init__(parent / "run", options)

    def __reduce__(self) -> tuple[Any, ...]:
        paths = filter(Path.is_file, self.folder.rglob("*"))
        files = {path.relative_to(self.folder).as_posix(): path.read_bytes() for path in paths}
        return _TemporaryModel, (partial(_write, files), self.options)


def _write(files: Mapping[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
