import runpy
from pathlib import Path

import pytest

EXAMPLES = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_it_runs_and_learns(example, capsys):
    runpy.run_path(str(example))
    assert float(capsys.readouterr().out.split()[-1]) > 0.65
