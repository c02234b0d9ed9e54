from pathlib import Path

import yaml

from rgkeras import __version__


def test_the_citation_is_of_this_version():
    citation = yaml.safe_load((Path(__file__).parents[1] / "CITATION.cff").read_bytes())
    assert citation["version"] == __version__
