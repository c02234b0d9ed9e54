"""What all recipes have in common."""

import math
import typing
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, ClassVar, Literal, Self

from rgkeras.data.preparation import Preparation
from rgkeras.errors import InputError


def setting(default: Any, low: float = 0, high: float = math.inf) -> Any:
    """A numeric field, with the least and greatest value that `--set` may give it."""
    return field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True)
class Recipe:
    """Every setting of one way to train. `--set KEY=VALUE` changes any field."""

    name: ClassVar[str]
    # Whether some labels are set aside to choose the best weights.
    validates: ClassVar[bool] = False
    # Whether it makes a featuriser without labels, for `pretrain`, `--from` and `--choose`.
    pretrains: ClassVar[bool] = True
    # The fields that shape the featuriser, besides those whose names begin with `pretrain_`.
    architecture: ClassVar[tuple[str, ...]] = ()

    def adapt(self, preparation: Preparation) -> Preparation:
        """The input that this recipe's network wants, given what suits the data."""
        return preparation

    def pretraining_fields(self) -> list[str]:
        """Those that `--from` takes over from the pretrained run."""
        return [*self.architecture, *(key for key in self.to_dict() if key.startswith("pretrain_"))]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def with_settings(self, settings: Mapping[str, Any]) -> Self:
        """A copy with some fields changed. Values may be text, as typed."""
        return replace(self, **{key: self._parse(key, value) for key, value in settings.items()})

    def _parse(self, key: str, value: Any) -> Any:
        known = {each.name: each for each in fields(self)}
        if key not in known:
            raise InputError(
                f"Recipe {self.name} has no setting {key!r}; choose from {', '.join(known)}."
            )
        kind: Any = known[key].type
        if kind is str:
            return str(value)
        if kind in (int, float):
            low, high = known[key].metadata.get("range", (0, math.inf))
            try:
                if low <= (number := kind(str(value))) <= high and math.isfinite(number):
                    return number
            except ValueError:
                pass
            rule = "a whole number" if kind is int else "a number"
            rule += f" from {low:g} to {high:g}" if high < math.inf else f" of at least {low:g}"
        else:
            choices = {str(c).lower(): c for c in typing.get_args(kind) or (True, False)}
            if str(value).lower() in choices:
                return choices[str(value).lower()]
            rule = f"one of {', '.join(choices)}"
        raise InputError(f"The setting {key} must be {rule}; got {value!r}.")


@dataclass(frozen=True)
class NetworkRecipe(Recipe):
    """A recipe that trains its own network.

    Attributes:
        epochs: Length of the stage with labels.
        precision: `auto` computes in 16 bits where the hardware has them. Weights, and the saved
            model, are float32 either way.
    """

    epochs: int = setting(100, 1)
    batch_size: int = setting(32, 1)
    learning_rate: float = setting(1e-3)
    precision: Literal["auto", "float32"] = "auto"


@dataclass(frozen=True)
class FixMatchSettings:
    """τ, λ and μ of FixMatch."""

    threshold: float = setting(0.95, 0.01, 1)
    pool_weight: float = setting(1.0)
    pool_ratio: int = setting(7, 1)


@dataclass(frozen=True)
class SimCLRRecipe(NetworkRecipe):
    """A recipe that begins with SimCLR.

    Attributes:
        pretrain_epoch_images: An epoch of pretraining is a pass over the images, or over this many
            if there are more. So a large archive costs no more time.
    """

    pretrain_epochs: int = setting(100, 1)
    pretrain_batch_size: int = setting(256, 2)
    pretrain_learning_rate: float = setting(2e-3)
    pretrain_temperature: float = setting(0.2, 0.01)
    weight_decay: float = setting(0.05)
    pretrain_epoch_images: int = setting(32_000, 2)
