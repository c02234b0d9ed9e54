"""The ways to train. Each has a folder with `recipe.py`, its settings, and `trainer.py`."""

import logging
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from rgkeras.console import muted
from rgkeras.data.preparation import GREY, Preparation
from rgkeras.errors import InputError
from rgkeras.training.recipe import Recipe

if TYPE_CHECKING:
    from rgkeras.inference.run_folder import RunFolder
    from rgkeras.training.trainer import Trainer

# Each one's class in recipe.py; that in trainer.py has "Trainer" added. They are imported by name,
# as each trainer brings heavy libraries that the others do without.
RECIPES = {
    "radio": "Radio",
    "earth": "Earth",
    "earth-map": "EarthMap",
    "earth-scratch": "EarthScratch",
    "tang-fixmatch": "TangFixMatch",
    "celestial": "Celestial",
}


def _class_in(file: str, name: str, suffix: str = "") -> Any:
    if name not in RECIPES:
        raise InputError(f"There is no recipe {name!r}; choose from {', '.join(RECIPES)}.")
    return resolve_name(f"{__name__}.{name.replace('-', '_')}.{file}:{RECIPES[name]}{suffix}")


def named_recipe(name: str) -> Recipe:
    return _class_in("recipe", name)()


def trainer_class(name: str) -> type[Trainer]:
    with muted():
        trainer = _class_in("trainer", name, "Trainer")
    for library in ("tensorflow", "absl", "tf2onnx"):
        logging.getLogger(library).setLevel(logging.ERROR)
    return trainer


def trainer_for(recipe: Recipe, preparation: Preparation, run: RunFolder, seed: int) -> Trainer:
    with muted():
        return trainer_class(recipe.name)(recipe, preparation, run, seed)


def default_recipe(preparation: Preparation) -> tuple[Recipe, str]:
    """The recipe that suits such images, and why."""
    if preparation.kind == "radio":
        return named_recipe("radio"), "these are FITS, or one band of mostly empty sky"
    if preparation.maps_pixels:
        return named_recipe("earth-map"), "the labels are places on a scene, and no --tile is given"
    if preparation.bands == GREY and not preparation.statistics:
        return named_recipe("earth"), "these grey pictures are not mostly empty sky"
    if preparation.colour:
        return named_recipe("earth"), "these images have colour bands"
    return named_recipe("earth-scratch"), "these rasters have no colour bands"
