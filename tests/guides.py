import re
import shlex
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def commands(page):
    """The arguments of each `rgkeras` command that a page shows."""
    lines = re.findall(r"^rgkeras (.*)$", (DOCS / page).read_text(), re.MULTILINE)
    assert lines
    return [shlex.split(line) for line in lines]


def snippets(page):
    """The Python that a page shows."""
    text = (DOCS / page).read_text(encoding="utf-8")
    return re.findall(r"^```py\w*\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
