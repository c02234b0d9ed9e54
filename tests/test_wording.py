import inspect
import re
from pathlib import Path

import numpy as np
import pytest

from rgkeras import api
from rgkeras.data.options import DataOptions
from rgkeras.wording import for_python


@pytest.mark.parametrize(
    ("typed", "called"),
    [
        ("give it with --pixel-scale ARCSECONDS.", "give it with `pixel_scale=ARCSECONDS`."),
        ("another --out, or pass --overwrite.", "another `out`, or pass `overwrite=True`."),
        ("or use --recipe earth-scratch.", "or use `recipe='earth-scratch'`."),
        ("--rows-are takes components", "`rows_are` takes components"),
        ("-k must lie from 1", "`k` must lie from 1"),
        ("with --tile 64 --resolution 2.5.", "with `tile=64` `resolution=2.5`."),
        ("--from takes a featuriser", "`start_from` takes a featuriser"),
        ("meets --where 'a > --b'.", "meets `where` 'a > --b'."),
        ("run `rgkeras export RUN --out x`", "run `rgkeras export RUN --out x`"),
        ("with --classes FRI,FRII.", "with `classes` FRI,FRII."),
        ("a--b.tif and --c.tif", "a--b.tif and --c.tif"),
    ],
)
def test_options_become_arguments_and_nothing_else_changes(typed, called):
    assert for_python(typed) == called


def test_every_option_that_the_source_names_becomes_a_real_argument():
    functions = [getattr(api, name) for name in api.__all__]
    arguments = {name for each in functions for name in inspect.signature(each).parameters}
    source = " ".join(
        path.read_text() for path in Path(api.__file__).parents[1].glob("[!c]*/**/*.py")
    )
    options = set(re.findall(r"(?<=[ \"])--[a-z][a-z0-9-]*[a-z0-9](?=[ \".,;])", source))
    named = {re.match(r"`(\w+)", for_python(option))[1] for option in options}
    assert len(named) > 30 and named <= arguments | DataOptions.__annotations__.keys()


def test_python_gets_a_value_error_with_arguments_and_a_shell_gets_options(cli, tmp_path):
    np.save(images := tmp_path / "a.npy", np.ones((2, 9, 9)))
    with pytest.raises(ValueError, match=r"^`tile` must lie"):
        api.predict("mirabest", images, tile=1)
    said = cli("predict", "mirabest", images, "--out", tmp_path / "a.csv", "--tile", 1, status=1)
    assert said.startswith("error: --tile must lie")
