"""Bad input ends in one line that says what to do, and leaves no run behind."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--labels", "61"], "give --labels a number from 2 to 60"),
        (["--labels", "missing.csv"], "missing.csv"),
        (["--set", "epoch=3"], "no setting 'epoch'; choose from"),
        (["--set", "members"], "--set takes KEY=VALUE"),
        (["--recipe", "best"], "choose from radio, earth"),
        (["--recipe", "earth"], "needs red, green and blue"),
        (["--labels", "a.csv", "--labels=20"], "takes tables, or one number"),
        (["--seed", "1", "--seed", "2"], "--seed is given 2 times"),
        (["--mosaic", "--no-mosaic"], "--mosaic or --no-mosaic is given 2 times"),
        (["--set", "members=1", "--set", "members=2"], "gives members both 1 and 2"),
        (["--columns", "id=a,ID=b"], "gives id both a and b"),
        (["--resolution", "10"], "--resolution would do nothing"),
        (["--choose"], "add --labels N"),
        (["--from", "nowhere"], "nowhere is not a run folder"),
        (["--classes", "FRI"], "has 1 class"),
    ],
)
def test_train(cli, galaxies, tmp_path, arguments, message):
    said = cli("train", galaxies / "train", "--out", tmp_path / "run", *arguments, status=1)
    assert said.count("error: ") == 1 and message in said.splitlines()[-1]
    assert not (tmp_path / "run").exists()


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "rgkeras", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "predict" in result.stdout and " typer" in result.stderr
    assert " numpy" not in result.stderr
