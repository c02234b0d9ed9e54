from pathlib import Path

import pytest

from tfds_builders.batches import read_batches


@pytest.fixture(scope="session")
def mirabest_training(real_data):
    """The published pixels of MiraBest's training split, by the stem of each source's name."""
    rows = read_batches(real_data / "MiraBest_full_batches.tar.gz", ["filenames"])
    return {Path(name).stem: image for split, (image, name) in rows if split == "train"}
