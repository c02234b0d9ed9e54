"""Settling a run's recipe and input, and what makes it this run and no other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any

import onnxruntime

from rgkeras import __version__, provenance
from rgkeras.console import log
from rgkeras.data.image_set import ImageSet
from rgkeras.data.preparation import FIRST, GREY, RGB, Preparation
from rgkeras.errors import InputError
from rgkeras.inference.model import Model
from rgkeras.recipes import default_recipe, named_recipe
from rgkeras.recipes.origin import origin_to_start_from
from rgkeras.training.recipe import Recipe

MAX_SEED = 999_999
_LIBRARIES = ("tensorflow", "keras", "numpy")


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    preparation: Preparation
    seed: int
    pretrained: Model | None = None

    def record(
        self, images: ImageSet, pools: Sequence[ImageSet], **identity: Any
    ) -> dict[str, Any]:
        """The start of `recipe.json`. A run resumes only if its `identity` is unchanged."""
        return {
            "identity": {
                "recipe": self.recipe.name,
                **self.recipe.to_dict(),
                "seed": self.seed,
                "from": self.pretrained and self.pretrained.digest,
                **identity,
            },
            "data": images.title,
            "pools": [pool.title for pool in pools],
            "pretrained_on": self.pretrained and origin_to_start_from(self.pretrained).images,
            "licence": self._licence([images, *pools]),
            "command": provenance.command(),
            "versions": {name: version(name) for name in _LIBRARIES}
            | {"rgkeras": __version__}  # A checkout's metadata is of the day that it was installed.
            | {"onnxruntime": onnxruntime.__version__},  # Its GPU build has another name.
        }

    def _licence(self, sets: Sequence[ImageSet]) -> str:
        """The terms of the images that the featuriser saw still bind."""
        inherited = self.pretrained.metadata["licence"] if self.pretrained else ""
        own = dict.fromkeys(each.licence for each in sets if each.licence not in inherited)
        return " ".join([*own, inherited]).strip()

    def require_pretraining(self, purpose: str) -> None:
        if not self.recipe.pretrains:
            raise InputError(
                f"{purpose} needs a featuriser, and {self.recipe.name} makes none; "
                "choose another --recipe."
            )


def make_plan(
    images: ImageSet,
    name: str | None,
    settings: Mapping[str, Any] | None,
    seed: int,
    pretrained: Model | None = None,
) -> Plan:
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"--seed must lie from 0 to {MAX_SEED:,}; got {seed}.")
    if pretrained:
        plan = _continued(pretrained, name, settings or {}, seed)
        return replace(plan, preparation=_knowing_tiles(plan.preparation, images))
    native = images.preparation()
    recipe, reason = (named_recipe(name), "") if name else default_recipe(native)
    recipe = recipe.with_settings(settings := settings or {})
    recipe = recipe.with_settings({**recipe.defaults_for(native), **settings})
    log.info(f"Recipe {recipe.name}, as {reason or 'asked'}.")
    if native.is_plain_grey and recipe.is_for_sky:
        native = FIRST
    elif native.bands == GREY and not native.statistics:
        native = RGB.resized(native.size)
    return Plan(recipe, recipe.adapt(native), seed)


def _knowing_tiles(settled: Preparation, images: ImageSet) -> Preparation:
    """A featuriser of whole pictures must learn how these were cut, to cut other scenes alike."""
    if settled.tile or settled.footprint or not images.columns.keys() >= {"x", "width"}:
        return settled
    own = images.preparation()
    return (
        replace(settled, tile=own.tile, footprint=own.footprint, resolution=own.resolution)
        if own.tile
        else settled
    )


def _continued(pretrained: Model, name: str | None, settings: Mapping[str, Any], seed: int) -> Plan:
    source, origin = pretrained.folder, origin_to_start_from(pretrained)
    recipe = named_recipe(pretrained.metadata["recipe"])
    if name not in (None, recipe.name):
        raise InputError(f"{source} was made by recipe {recipe.name}; leave out --recipe.")
    fixed = {key: origin.settings.get(key, 0) for key in recipe.pretraining_fields()}  # 0 if newer.
    # What `pretrain` was told of the later stages takes effect only now.
    recipe = recipe.with_settings({**origin.settings, **fixed, **settings})
    if changed := [key for key, value in fixed.items() if getattr(recipe, key) != value]:
        raise InputError(f"{changed[0]} was settled when {source} was pretrained; do not --set it.")
    log.info(
        f"Recipe {recipe.name}, from the featuriser of {pretrained.name}, which saw "
        f"{origin.images} and no label."
    )
    return Plan(
        recipe, replace(pretrained.preparation, knows_point_sources=False), seed, pretrained
    )
