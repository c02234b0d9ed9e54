import numpy as np

from rgkeras.training.sets.stored import PixelFile, StoredImages


def test_a_sample_is_fair_and_hardly_changes_when_some_images_leave():
    rows = np.arange(50_000)
    images = StoredImages(PixelFile((1, 1, 1)), rows, rows, rows % 10, rows, rows)
    sample, other = images.sample(2000), images.subset(slice(50, None)).sample(2000)
    assert np.ptp(np.bincount(sample.labels)) < 30
    assert np.ptp(np.bincount(sample.rows // 5000)) < 30
    assert len(sample.without(other)) < 10
