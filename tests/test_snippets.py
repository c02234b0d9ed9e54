"""The Python in the manual, the docstrings and the notebooks, with pretraining cut short."""

import doctest
import importlib
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from rgkeras.fetching import gibs, skyview
from rgkeras.training.recipe import Recipe
from tests import small_survey
from tests.backbones import save_scenes
from tests.fetching import services
from tests.guides import DOCS, snippets
from tests.loopback import serving

ROOT = DOCS.parent
BRIEF = {"members": 1, "pretrain_epochs": 1, "pretrain_epoch_steps": 4, "pretrain_batch_size": 16}
WITH_THE_BUILDERS = "datasets.md"  # Run in tfds_builders/test_mirabest.py, beside its stand-in.


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    """The files that the examples name, with stand-ins for the services."""
    monkeypatch.chdir(tmp_path)
    for path, name in zip(
        small_survey.save(tmp_path), ("catalogue.csv", "mosaic.fits"), strict=True
    ):
        path.rename(name)
    save_scenes(Path("pictures"), each=4)

    def briefly(recipe, settings, original=Recipe.with_settings):
        return original(recipe, {k: v for k, v in BRIEF.items() if hasattr(recipe, k)} | settings)

    monkeypatch.setattr(Recipe, "with_settings", briefly)
    with serving(services.skyview) as sky, serving(services.gibs) as earth:
        monkeypatch.setattr(skyview, "SERVER", sky.url)
        monkeypatch.setattr(gibs, "SERVER", earth.url)
        yield


def test_the_manual_and_then_the_docstrings(readers_folder):
    names = {}
    for page in [*sorted(DOCS.glob("*.md")), *ROOT.glob("*.md")]:
        for snippet in snippets(page) if page.name != WITH_THE_BUILDERS else ():
            exec(snippet, names)

    paths = (
        path for package in ("rgkeras", "tfds_builders") for path in ROOT.glob(f"{package}/**/*.py")
    )
    modules = [
        importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
        for path in paths
        if ">>>" in path.read_text(encoding="utf-8")
    ]
    tests = [test for module in modules for test in doctest.DocTestFinder().find(module)]
    tests = {test.name.rpartition(".")[2]: test for test in tests if test.examples}
    assert tests.keys() >= {*names["api"].__all__, "Classifier", "load_model", "show"}
    runner = doctest.DocTestRunner()
    for name in sorted(tests, key=lambda name: name == "export"):  # That needs `train`'s run.
        tests[name].globs = dict(names)
        runner.run(tests[name])
    assert not runner.failures


@pytest.mark.parametrize(
    ("name", "parameters", "shown", "least"),
    [
        ("radio", f"SETTINGS, COUNT = {BRIEF}, 60", "Of 200 images", 0.55),
        ("earth", "SIDE = 150", "Accuracy: ", 0.8),
    ],
    ids=["radio", "earth"],
)
def test_a_notebook_in_a_real_kernel(name, parameters, shown, least, tmp_path, monkeypatch):
    notebook = nbformat.read(ROOT / "examples" / f"{name}.ipynb", 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in code)
    code[0].source += f"\n{parameters}"
    for variable in ("TMPDIR", "IPYTHONDIR"):
        monkeypatch.setenv(variable, str(tmp_path))
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()

    outputs = [output.get("data", {}) for cell in code for output in cell.outputs]
    assert sum("image/png" in each for each in outputs) >= 2
    assert any(shown in each.get("text/html", "") for each in outputs)
    assert float(outputs[-1]["text/plain"]) > least
