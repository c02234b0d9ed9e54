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
    # Whether classes shade into each other in its embedding. That changes which labels are best.
    is_continuum: ClassVar[bool] = False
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
        precision: `auto` computes in 16 bits where the hardware has them. Weights, and the saved
            model, are float32 either way.
    """

    precision: Literal["auto", "float32"] = "auto"


@dataclass(frozen=True)
class Descent:
    """The schedule of a stage that learns from the labels by gradient descent.

    Attributes:
        epochs: Passes over the labels.
    """

    epochs: int = setting(100, 1)
    batch_size: int = setting(32, 1)
    learning_rate: float = setting(1e-3)


@dataclass(frozen=True)
class Spreading:
    """How labels spread over the pool's neighbour graph to a linear head.

    Attributes:
        neighbours: Edges from each image in the graph.
        reach: The share of a label that survives each step along an edge.
        rounds: How often the head is fitted again to its own answers.
        balance: How far class sizes are evened out: 0 not at all, 1 fully.
    """

    neighbours: int = setting(20, 1, 100)
    reach: float = setting(0.95, 0.01, 0.999)
    ridge: float = setting(0.5, 1e-3)
    rounds: int = setting(4, 0, 100)
    balance: float = setting(0.4, 0, 1)


@dataclass(frozen=True)
class SimCLRRecipe(NetworkRecipe):
    """A recipe that begins with SimCLR.

    Attributes:
        pretrain_epoch_steps: An epoch of pretraining has this many steps, however many images
            there are. So a large archive costs no more time.
    """

    pretrain_epochs: int = setting(100, 1)
    pretrain_batch_size: int = setting(256, 2)
    pretrain_learning_rate: float = setting(2e-3)
    pretrain_temperature: float = setting(0.2, 0.01)
    weight_decay: float = setting(0.05)
    pretrain_epoch_steps: int = setting(10, 1)


@dataclass(frozen=True)
class FrozenRecipe(SimCLRRecipe):
    """SimCLR; a head on the frozen featuriser; then FixMatch on that head, if it helps.

    Attributes:
        threshold: τ, the confidence that a pseudo-label needs.
        pool_weight: λ, the weight of all pseudo-labels, where all labels have 1.
        fixmatch: `auto` keeps that stage only if cross-validation shows that it helps.
    """

    pretrain_epoch_steps: int = setting(50, 1)
    ridge: float = setting(0.3, 1e-3)
    threshold: float = setting(0.8, 0.01, 1)
    pool_weight: float = setting(0.5)
    fixmatch: Literal["auto", "always", "never"] = "auto"
