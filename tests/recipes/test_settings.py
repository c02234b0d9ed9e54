import pytest

from rgkeras.errors import InputError
from rgkeras.recipes import RECIPES


@pytest.mark.parametrize("recipe", RECIPES.values(), ids=RECIPES)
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
        RECIPES["tang-fixmatch"].with_settings({key: value})
