"""What all recipes have in common."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, Literal, Self

from rgkeras.data.preparation import Preparation
from rgkeras.errors import InputError
from rgkeras.settings import declaration, parse, setting


@dataclass(frozen=True)
class Recipe:
    """Every setting of one way to train. `--set KEY=VALUE` changes any field."""

    name: ClassVar[str]
    # Whether some labels are set aside to choose the best weights.
    validates: ClassVar[bool] = False
    # Whether it makes a featuriser without labels, for `pretrain`, `--from` and `--choose`.
    pretrains: ClassVar[bool] = True
    # Whether it takes any one-band picture for a radio cutout, to be cropped and not resized.
    is_for_sky: ClassVar[bool] = False
    # Whether it gives a class to each pixel of a scene, and not to each image.
    maps_pixels: ClassVar[bool] = False
    # How classes lie in its embedding. That changes which labels are best, and how to search.
    geometry: ClassVar[Literal["continuum", "clusters", "pixels"] | None] = None
    # The fields that shape the featuriser, besides those whose names begin with `pretrain_`.
    architecture: ClassVar[tuple[str, ...]] = ()

    def defaults_for(self, native: Preparation) -> dict[str, Any]:
        """Settings that suit these images better than the usual ones. A user's own still win."""
        return {}

    def adapt(self, preparation: Preparation) -> Preparation:
        """The input that this recipe's network wants, given what suits the data."""
        return preparation.resized(getattr(self, "size", 150))

    def pretraining_fields(self) -> list[str]:
        """Those that `--from` takes over from the pretrained run."""
        return [*self.architecture, *(key for key in self.to_dict() if key.startswith("pretrain_"))]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def with_settings(self, settings: Mapping[str, Any]) -> Self:
        """A copy with some fields changed. Values may be text, as typed."""
        if unknown := [key for key in settings if key not in self.to_dict()]:
            known = ", ".join(self.to_dict())
            raise InputError(
                f"Recipe {self.name} has no setting {unknown[0]!r}; choose from {known}."
            )
        parsed = {key: parse(declaration(type(self), key), settings[key]) for key in settings}
        return replace(self, **parsed)


@dataclass(frozen=True)
class NetworkRecipe(Recipe):
    """A recipe that trains its own network. Weights, and the saved model, are always float32."""

    precision: Literal["auto", "float32"] = setting(
        "auto", "`auto` is 16 bits, if the chip has them"
    )


@dataclass(frozen=True)
class Descent:
    """The schedule of a stage that learns from the labels by gradient descent."""

    epochs: int = setting(100, "Passes over the labels", 1)
    batch_size: int = setting(32, "Labelled images a step", 1)
    learning_rate: float = setting(1e-3, "Adam's, while it learns from the labels")


@dataclass(frozen=True)
class SimCLRRecipe(NetworkRecipe):
    """A recipe that begins with SimCLR. An epoch is of fixed length, however large the archive."""

    pretrain_epochs: int = setting(40, "Epochs of SimCLR", 1)
    pretrain_batch_size: int = setting(256, "Images a step of SimCLR", 2)
    pretrain_learning_rate: float = setting(2e-3, "The peak of AdamW's cosine schedule")
    pretrain_temperature: float = setting(0.2, "Of SimCLR's loss", 0.01)
    weight_decay: float = setting(0.05, "AdamW's, during SimCLR")
    pretrain_epoch_steps: int = setting(10, "Steps an epoch of SimCLR", 1)

    def pretraining_fields(self) -> list[str]:
        return [*super().pretraining_fields(), "weight_decay"]


@dataclass(frozen=True)
class FrozenRecipe(SimCLRRecipe):
    """SimCLR; a head on the frozen featuriser; then, if asked, FixMatch on that head."""

    pretrain_epoch_steps: int = 50
    ridge: float = setting(0.3, "Penalty on the head's weights", 1e-3)
    threshold: float = setting(0.8, "τ, the confidence that a pseudo-label needs", 0.01, 1)
    pool_weight: float = setting(0.5, "λ, the weight of all pseudo-labels; all labels have 1")
    fixmatch: Literal["auto", "always", "never"] = setting(
        "never", "`auto` keeps that stage only if cross-validation shows that it helps"
    )
