"""Which spellings are one class, and which cells of a table are no class at all."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

import numpy as np

from rgkeras.console import counted, log
from rgkeras.data.image_set import UNLABELLED, Texts
from rgkeras.tables.columns import Column, Table, find_column, texts

_NO_LABEL = ("", "nan", "na", "n/a", "#n/a", "<na>", "null", "-", "--", "?", "-1")
_SPACING = re.compile(r"(?<=[^\W\d])[\s_-]+(?=\w)|\.$")
_NO_FRACTION = re.compile(r"^(-?\d+)\.0+$")  # As pandas writes a column with a blank in it.
_AND = re.compile(r"[;|&]|(?<!\d),|,(?!\d)|(?<=[\w\s])\+(?=\s*\w)")  # 1,5 and B+ are whole names.


def is_no_label(cell: str) -> bool:
    return _plain(cell) in _NO_LABEL


def table_labels(column: Column, source: object) -> Texts:
    """A table's cells, blank where they say that there is no label. Logs how many say so."""
    cells = texts(column)
    is_blank = np.isin(cells, list(filter(is_no_label, set(cells.tolist()))))
    if written := Counter(cells[is_blank & (cells != UNLABELLED)].tolist()):
        log.warning(
            f"{source} has {written.total():,} row{'s' * (written.total() > 1)} taken as "
            f"unlabelled: {counted(written)}. If that is a class, give it another name."
        )
    return np.where(is_blank, UNLABELLED, cells)


def how_picked(table: Table, labels: Texts) -> Texts:
    """A table's column `picked`, as `ImageSet.picked` has it."""
    if (name := find_column(table, ["picked"])) is None:
        return np.full(len(labels), "")
    ways = one_spelling(np.strings.lower(texts(table[name])), ["random"])
    return np.where(labels != UNLABELLED, ways, "")


def one_spelling(labels: Texts, known: Iterable[str] = ()) -> Texts:
    """Merge spellings such as "FRI" and "fr-i": into a known class, or else the commonest."""
    distinct, inverse, counts = np.unique(labels, return_inverse=True, return_counts=True)
    commonest_last, known = distinct[np.argsort(-counts, kind="stable")[::-1]].tolist(), [*known]
    spelling = {_plain(label): label for label in [*commonest_last, *known]}
    kept = {UNLABELLED, *known}
    spelt = [label if label in kept else spelling[_plain(label)] for label in distinct.tolist()]
    return np.array(spelt, str)[inverse]


def _plain(label: str) -> str:
    """Without case and spacing, and with the parts of "FRI;Bent" in one order."""
    parts = _AND.split(unicodedata.normalize("NFKC", label).casefold())
    plain = (_NO_FRACTION.sub(r"\1", _SPACING.sub("", part.strip())) for part in parts)
    return ";".join(sorted(filter(None, plain)))
