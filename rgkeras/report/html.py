"""Self-contained HTML: every picture is inside the file, and all text is escaped."""

import base64
import io
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure
from PIL import Image

from rgkeras.data.image_set import Pixels
from rgkeras.diagnostics.summary import against_guessing
from rgkeras.files import write_text


def _data_url(picture: Figure | Pixels | bytes) -> str:
    """Bytes are a WebP file."""
    if isinstance(picture, bytes):
        return "data:image/webp;base64," + base64.b64encode(picture).decode()
    encoded = io.BytesIO()
    if isinstance(picture, Figure):
        picture.savefig(encoded, format="png", dpi=130)
    else:
        Image.fromarray(picture).save(encoded, "png")
    return "data:image/png;base64," + base64.b64encode(encoded.getvalue()).decode()


def write_page(path: Path, template: str, **values: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rgkeras.report"),
        autoescape=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"data_url": _data_url, "percent": "{:.1%}".format}
    environment.filters["thousands"] = "{:,}".format
    environment.globals["against_guessing"] = against_guessing
    page = environment.get_template(template).render(values)
    write_text(path, page.encode(errors="replace").decode())  # A path need not be valid UTF-8.
