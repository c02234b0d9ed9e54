"""Short accounts of objects, for a prompt and for a notebook."""

from collections.abc import Iterable, Mapping
from html import escape


def summary_html(title: str, facts: Mapping[str, object], sentences: Iterable[str] = ()) -> str:
    """A heading, sentences and a table, all escaped. Facts that are blank are left out."""
    text = "".join(f"<p>{escape(sentence)}</p>" for sentence in sentences)
    rows = "".join(
        f'<tr><th>{escape(name)}</th><td style="text-align: left">{escape(str(value))}</td></tr>'
        for name, value in facts.items()
        if value
    )
    return f"<div><strong>{escape(title)}</strong>{text}<table>{rows}</table></div>"
