import numpy as np
import pytest

from rgkeras.data.open import select
from rgkeras.errors import InputError
from tests.radio_sky import without_pixels

IMAGES = without_pixels(
    list("abcd"),
    Maj=[10, 20, 30, np.nan],
    Min=[10, 5, 20, 1],
    S_Code=["S", "M", "a or b", "S"],
    serial=[2**60, 2**60 + 1, 0, 0],
    **{"D-D": [True, False, False, True], "class": ["x", "y", "x", "y"]},
)


@pytest.mark.parametrize(
    ("condition", "ids"),
    [
        ("Maj>15", "bc"),
        ("Maj>15and Min>10", "c"),
        ("15 < maj <= 20", "b"),
        ("Maj != 10", "bc"),
        ("Maj / Min > 2 OR s_code = 's'", "abd"),
        ("(Maj > 15) & (S_Code <> 'M')", "c"),
        ("Maj > 15 && Min > 10 || id == 'a'", "ac"),
        ("S_Code in ('M', 'a or b')", "bc"),
        ("Min not in [1, 5]", "ac"),
        ("not `D-D`", "bc"),
        ("`D-D` = true and class = 'y'", "d"),
        ("abs(Min - 12) < -(-3)", "a"),
        (f"serial == {2**60 + 1}", "b"),
    ],
)
def test_rows_are_selected(condition, ids):
    assert "".join(select(IMAGES, condition).ids) == ids


@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        ("Size > 1", "no column 'Size'; it has id, label, Maj"),
        ("S_Code > 1", "holds 'S' in row 1"),
        ("Maj > 99", "No row"),
        ("Maj", "not a condition"),
        ("Maj >", "not a condition"),
        ("Maj.sum() > 1", "not a condition"),
        ("print('ran') == 1", "not a condition"),
        ("9 ** 9 ** 9 > Maj", "not a condition"),
        ("-" * 1500 + "1 > Maj", "not a condition"),
        ("Maj > 1 or " * 500, "limited to"),
    ],
    ids=lambda text: text[:20],
)
def test_anything_else_is_refused_and_not_run(condition, cause, capsys):
    with pytest.raises(InputError, match=cause):
        select(IMAGES, condition)
    assert capsys.readouterr().out == ""
