import shutil

from rgkeras import api
from rgkeras.data.held_out import own_test_set, without_test
from rgkeras.data.open import open_data


def test_a_test_folder_is_tested_on_and_not_learnt_from(galaxies):
    images = open_data(galaxies)
    assert {name.split("/")[0] for name in without_test(images).ids} == {"train"}
    assert {name.split("/")[0] for name in own_test_set(galaxies, images, {}).ids} == {"test"}
    assert own_test_set(galaxies / "test", open_data(galaxies / "test"), {}) is None


def test_evaluate_scores_the_test_folder_and_predict_answers_for_all(galaxies):
    assert api.evaluate("mirabest", galaxies)["images"] == 20
    assert len(api.predict("mirabest", galaxies)["id"]) == 80


def test_a_folder_named_na_is_a_class_throughout(galaxies, radio_featuriser, tmp_path):
    shutil.copytree(galaxies, data := tmp_path / "data")
    for folder in list(data.glob("*/FRI")):
        folder.rename(folder.with_name("NA"))
    metrics = api.train(data, tmp_path / "run", start_from=radio_featuriser)
    assert (metrics["labels_used"], metrics["test"]["images"]) == (60, 20)
    assert api.evaluate(tmp_path / "run", data)["classes"].keys() == {"FRII", "NA"}
