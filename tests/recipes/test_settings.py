from pathlib import Path

import numpy as np
import pytest

from rgkeras.data.open import open_data
from rgkeras.errors import InputError
from rgkeras.recipes import RECIPES, named_recipe
from rgkeras.recipes.plan import make_plan
from rgkeras.settings import declaration


@pytest.mark.parametrize("recipe", [*map(named_recipe, RECIPES)], ids=list(RECIPES))
def test_every_default_survives_being_typed(recipe):
    assert (
        recipe.with_settings({key: str(value) for key, value in recipe.to_dict().items()}) == recipe
    )


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("epoch", "3", "no setting 'epoch'; choose from .*epochs"),
        ("epochs", "2.5", "whole number of at least 1"),
        ("epochs", "0", "at least 1"),
        ("threshold", "95", "from 0.01 to 1; got '95'"),
        ("learning_rate", "nan", "must be a number"),
        ("augment", "pillow", "one of rgkeras, keras-cv"),
    ],
)
def test_a_wrong_setting_names_the_rule(key, value, message):
    with pytest.raises(InputError, match=message):
        named_recipe("tang-fixmatch").with_settings({key: value})


@pytest.mark.parametrize(
    ("side", "settings", "size"),
    [
        (64, {}, 98),
        (98, {"backbone": "models/DINOv2-base"}, 98),
        (99, {}, 182),
        (64, {"size": "224"}, 224),
        (64, {"backbone": "google/vit-base-patch16-224"}, 224),
    ],
)
def test_earth_enlarges_small_images_no_more_than_dinov2_needs(side, settings, size):
    pictures = np.random.default_rng(0).integers(0, 256, (2, side, side, 3), np.uint8)
    plan = make_plan(open_data(pictures), None, settings, 0)
    assert plan.recipe.size == plan.preparation.size == size


@pytest.mark.parametrize("name", RECIPES)
def test_the_manual_describes_every_setting(name):
    manual = (Path(__file__).parents[2] / "docs" / "settings.md").read_text(encoding="utf-8")
    section, recipe = manual.split(f"## {name}\n")[1].split("## ")[0], named_recipe(name)
    assert [line for line in section.splitlines() if line.startswith("| `")] == [
        f"| `{key}` | {default} | {declaration(type(recipe), key).doc} |"
        for key, default in recipe.to_dict().items()
    ]
