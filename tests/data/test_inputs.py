import pytest

from rgkeras import api
from tests import small_survey


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("suggest mirabest rows.csv -n 1 --out rows.csv", "one of the inputs"),
        ("suggest mirabest rows.csv -n 1 --labels labels.csv --out labels.csv", "of the inputs"),
        ("evaluate mirabest rows.csv --labels labels.csv --report labels.csv", "of the inputs"),
        ("search index rows.csv --out field.fits", "one of the inputs"),
        ("search index point --out a.csv --sheet a.csv", "two outputs"),
    ],
)
def test_no_command_replaces_its_input(tmp_path, monkeypatch, cli, command, cause):
    catalogue, field = small_survey.save(tmp_path)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "labels.csv").write_text("id,label\nlobe NE,FRII\n")
    if command.startswith("search"):
        api.index("mirabest", catalogue, "index", image=field)
    assert cause in cli(*command.split(), "--image", "field.fits", "--overwrite", status=1)
