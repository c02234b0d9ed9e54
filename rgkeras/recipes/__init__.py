"""The ways to train, as plain values. Each one's docstring says what to expect of it."""

from rgkeras.data.preparation import Preparation
from rgkeras.errors import InputError
from rgkeras.recipes.celestial import Celestial
from rgkeras.recipes.earth import Earth
from rgkeras.recipes.earth_scratch import EarthScratch
from rgkeras.recipes.radio import Radio
from rgkeras.recipes.recipe import Recipe
from rgkeras.recipes.tang_fixmatch import TangFixMatch

RECIPES: dict[str, Recipe] = {
    recipe.name: recipe
    for recipe in (
        Radio(),
        Earth(),
        EarthScratch(),
        TangFixMatch(),
        Celestial(),
    )
}


def named_recipe(name: str) -> Recipe:
    if name not in RECIPES:
        raise InputError(f"There is no recipe {name!r}; choose from {', '.join(RECIPES)}.")
    return RECIPES[name]


def default_recipe(preparation: Preparation) -> tuple[Recipe, str]:
    """The recipe that suits such images, and why."""
    if preparation.kind == "radio":
        return named_recipe("radio"), "these are one-band images with no georeference"
    if preparation.colour:
        return named_recipe("earth"), "these images have colour bands"
    return named_recipe("earth-scratch"), "these rasters have no colour bands"
