import os
import random
import shutil

import pytest
import typer

from rgkeras import api
from rgkeras.cli import build_app
from rgkeras.inference.versions import SHIPPED
from tests import small_survey
from tests.loopback import closed_url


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


# Each command's output, and the inputs that it reads.
COMMANDS = {
    "predict model images --out": "images images/a.fits model",
    "predict model images --regions": "images/a.fits",
    "predict model images --gallery": "images/a.fits",
    "predict model files.csv --out": "files.csv images/a.fits",
    "predict model rows.csv --image field.fits --out": "rows.csv field.fits",
    "sources rows.csv --image field.fits --out": "rows.csv field.fits",
    "sources field.fits --out": "field.fits",
    "suggest model images -n 1 --labels a.csv --labels b.csv --out": "a.csv b.csv images/a.fits",
    "evaluate model images --labels a.csv --labels b.csv --report": "a.csv b.csv model/model.onnx",
    "diagnose model files.csv --out": "files.csv images/a.fits",
    "search index images --out": "images/a.fits index",
    "search index a.fits --sheet": "index/index.sqlite index/model/model.onnx images/a.fits",
    "train images --labels a.csv --labels b.csv --out": "images a.csv images/a.fits",
    "train images --from model --pool files.csv --test field.fits --out": "model files.csv",
    "pretrain images --out": "images images/a.fits",
    "index model images --out": "images model images/a.fits",
    "label images --model model --out": "images model images/a.fits",
    "export model --out": "model model/model.onnx",
    "reproduce table7 --pool images --out": "images images/a.fits",
    "fetch skyview rows.csv --server URL --out": "rows.csv .",
}
OVERWRITE = ("predict", "sources", "suggest", "evaluate", "diagnose", "search")


def test_every_command_that_writes_is_among_those():
    commands = typer.main.get_command(build_app()).commands.keys()
    assert commands - {command.split()[0] for command in COMMANDS} == {"serve"}


@pytest.fixture(scope="module")
def workplace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("work")
    _, field = small_survey.save(folder)
    (folder / "images").mkdir()
    for name in "abc":
        shutil.copy(field, folder / "images" / f"{name}.fits")
    for name, label in {"a": "FRI", "b": "FRII"}.items():
        (folder / f"{name}.csv").write_text(f"id,label\n{name}.fits,{label}\n")
    (folder / "files.csv").write_text("file\nimages/a.fits\nimages/b.fits\n")
    shutil.copytree(SHIPPED / "2", folder / "model")
    api.index(folder / "model", folder / "images", folder / "index")
    return folder


def another_name(path, draw, links):
    link = links / f"{draw.getrandbits(32)}{path.suffix}"
    link.symlink_to(path)
    (parent := link.with_name(f"{link.stem}-folder")).symlink_to(path.parent)
    roundabout = path.parent / ".." / path.parent.name / path.name
    return draw.choice([path, os.path.relpath(path), roundabout, link, parent / path.name])


@pytest.mark.parametrize("command", COMMANDS)
def test_any_output_that_names_an_input_leaves_it_whole(
    workplace, tmp_path, monkeypatch, cli, command
):
    def contents():
        return {path: path.read_bytes() for path in workplace.rglob("*") if path.is_file()}

    monkeypatch.chdir(workplace)
    before, draw = contents(), random.Random(command)
    words = command.replace("URL", closed_url()).split()
    for name in COMMANDS[command].split() * 2:
        out = another_name(workplace / name, draw, tmp_path)
        said = cli(*words, out, *["--overwrite"] * (words[0] in OVERWRITE), status=1)
        assert said.splitlines()[-1].startswith("error: ")
        assert contents() == before
