from rgkeras import api


def test_it_learns_from_labels_and_pool(tmp_path):
    settings = {"epochs": 40, "pool_ratio": 1, "learning_rate": 1e-3}
    metrics = api.train(
        "simulated_galaxies", tmp_path, labels=100, recipe="tang-fixmatch", settings=settings
    )
    assert metrics["pool"] > 800
    assert metrics["test"]["accuracy"] > 0.7  # Chance is 0.5, give or take 0.03.
