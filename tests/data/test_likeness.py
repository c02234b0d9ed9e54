import io

import numpy as np
from PIL import Image

from rgkeras.arrays import linked_groups
from rgkeras.data.likeness import fingerprints, pairs_of_copies


def test_copies_are_found_though_turned_mirrored_or_saved_again(real_data):
    paths = sorted((real_data / "NWPU-RESISC45").glob("*/*.jpg"))[:120]
    images = np.stack([Image.open(path).resize((64, 64)) for path in paths])

    def saved_again(image):
        Image.fromarray(image).save(file := io.BytesIO(), "jpeg", quality=90)
        return np.asarray(Image.open(file))

    changes = np.copy, np.rot90, np.fliplr, saved_again
    every = np.concatenate([images, [changes[at % 4](each) for at, each in enumerate(images)]])
    first, second = linked_groups(pairs_of_copies(fingerprints(every)), 240).reshape(2, -1)
    assert np.mean(first == second) > 0.97
    assert len(set(first)) == 120
