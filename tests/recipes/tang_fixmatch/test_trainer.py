import numpy as np
import pytest

from rgkeras import api
from rgkeras.data.preparation import FIRST
from rgkeras.inference.run_folder import RunFolder
from rgkeras.networks.tang import tang_encoder
from rgkeras.recipes.tang_fixmatch.recipe import TangFixMatch
from rgkeras.recipes.tang_fixmatch.trainer import TangFixMatchTrainer


def test_it_learns_from_labels_and_pool(tmp_path):
    settings = {"epochs": 40, "pool_ratio": 1, "learning_rate": 1e-3}
    metrics = api.train(
        "simulated_galaxies", tmp_path, labels=100, recipe="tang-fixmatch", settings=settings
    )
    assert metrics["pool"] > 800
    assert metrics["test"]["accuracy"] > 0.7  # Chance is 0.5, give or take 0.03.


@pytest.mark.parametrize("radius", [52.68, 30.4, 74.5])
def test_the_saved_model_sees_only_the_disc(tmp_path, radius):
    trainer = TangFixMatchTrainer(TangFixMatch(mask_radius=radius), FIRST, RunFolder(tmp_path), 0)
    trainer.encoder = tang_encoder(mean=40, deviation=60)
    pixels = np.random.default_rng(0).integers(0, 256, (2, 150, 150, 1), np.uint8)
    inside = np.hypot(*np.mgrid[:150, :150] - 74.5)[..., None] <= radius
    whole = trainer.encoder((pixels * inside).astype("float32"))
    np.testing.assert_allclose(trainer.embedding_of(pixels), whole, atol=1e-5)
