"""Which trainer carries out which recipe."""

import logging
import pkgutil

from rgkeras.console import muted
from rgkeras.data.preparation import Preparation
from rgkeras.inference.run_folder import RunFolder
from rgkeras.recipes.recipe import Recipe
from rgkeras.training.trainer import Trainer

# By name, as each brings heavy libraries that the others do without.
TRAINERS = {
    "tang-fixmatch": "tang_trainer:TangTrainer",
    "celestial": "celestial_trainer:CelestialTrainer",
    "earth": "earth_trainer:EarthTrainer",
    "earth-scratch": "scratch_trainer:ScratchTrainer",
    "radio": "radio_trainer:RadioTrainer",
}


def trainer_class(recipe: str) -> type[Trainer]:
    with muted():
        trainer = pkgutil.resolve_name(f"rgkeras.training.{TRAINERS[recipe]}")
    for library in ("tensorflow", "absl", "tf2onnx"):
        logging.getLogger(library).setLevel(logging.ERROR)
    return trainer


def trainer_for(recipe: Recipe, preparation: Preparation, run: RunFolder, seed: int) -> Trainer:
    with muted():
        return trainer_class(recipe.name)(recipe, preparation, run, seed)
