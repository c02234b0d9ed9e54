from dataclasses import replace

import numpy as np
import pytest

from rgkeras.data.open import open_data
from rgkeras.diagnostics.picking import Picked
from rgkeras.training.sets.picking import Picking

PLAIN = Picking(None, choose=False, random=False, is_census=False, drops_classes=False)
IMAGES = open_data((np.zeros((3, 8, 8, 3), np.uint8), ["a", "b", ""]))


@pytest.mark.parametrize(
    ("ways", "asked", "picked", "fair"),
    [
        (["", ""], {}, Picked.AS_GIVEN, []),
        (["", ""], {"random": True}, Picked.RANDOM, ["0", "1"]),
        (["random", "random"], {}, Picked.RANDOM, ["0", "1"]),
        (["random", ""], {}, Picked.PARTLY_RANDOM, ["0"]),
        (["suggested", ""], {}, Picked.CHOSEN, []),
        (["suggested", ""], {"random": True}, Picked.PARTLY_RANDOM, ["1"]),
        (["random", "random"], {"drops_classes": True}, Picked.BY_CLASS, []),
        (["random", "random"], {"count": 2}, Picked.BY_CLASS, []),
        (["random", "searched"], {"count": 2}, Picked.CHOSEN, []),
        (["", ""], {"count": 2, "choose": True}, Picked.CHOSEN, []),
        (["", ""], {"is_census": True}, Picked.BY_CLASS, []),
    ],
)
def test_only_labels_said_to_be_random_are_a_fair_sample(ways, asked, picked, fair):
    images = replace(IMAGES, picked=np.array([*ways, ""]))
    assert replace(PLAIN, **asked).verdict(images) == (picked, fair)
