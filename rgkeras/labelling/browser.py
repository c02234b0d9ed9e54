"""Opening the page on the machine that serves it."""

import html
import os
import sys
import webbrowser
from pathlib import Path

from rgkeras.console import console


def open_in_browser(link: str, folder: Path) -> None:
    """Through a private file, since other users of the machine can read a command's arguments."""
    if console.is_terminal and (sys.platform == "darwin" or os.environ.get("DISPLAY")):
        page = folder / ".open.html"
        page.touch(0o600)
        page.write_text(f'<meta http-equiv="refresh" content="0;url={html.escape(link)}">')
        webbrowser.open(page.resolve().as_uri())
