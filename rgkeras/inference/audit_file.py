"""An audit on disk: the table to fill in, and beside it how that sample was drawn."""

from pathlib import Path

import numpy as np

from rgkeras.data.image_set import UNLABELLED, Texts
from rgkeras.diagnostics.audit import Audit
from rgkeras.errors import InputError
from rgkeras.files import write_json
from rgkeras.inference.run_folder import FORMAT, read_json
from rgkeras.tables.files import write_table


def save_audit(folder: Path, audit: Audit, ids: Texts, key: str) -> None:
    design = {"ids": ids[audit.rows], "strata": audit.strata, "sizes": audit.sizes}
    lists = {name: values.tolist() for name, values in design.items()}
    write_json(folder / "audit.json", {"format": FORMAT, "key": key, **lists})
    blank = np.full(len(audit.rows), UNLABELLED)
    write_table(folder / "audit.csv", [{"id": design["ids"], "label": blank}])


def load_audit(folder: Path, ids: Texts, key: str) -> Audit:
    stored = read_json(path := folder / "audit.json", "draw a new --audit")
    if stored["key"] != key:
        raise InputError(f"{path} was drawn for another model or other images; give the same ones.")
    order = np.argsort(ids)
    rows = order[np.searchsorted(ids, stored["ids"], sorter=order)]
    return Audit(rows, np.array(stored["strata"]), np.array(stored["sizes"]))
