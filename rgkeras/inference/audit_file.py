"""An audit on disk: the table to fill in, and beside it how that sample was drawn."""

from pathlib import Path
from typing import Any

import numpy as np

from rgkeras.console import log
from rgkeras.data.image_set import UNLABELLED, ImageSet
from rgkeras.data.radio.cutouts import is_fits
from rgkeras.diagnostics.audit import Audit
from rgkeras.errors import InputError
from rgkeras.files import write_json
from rgkeras.inference.run_folder import FORMAT, read_json
from rgkeras.tables.files import write_table


def save_audit(folder: Path, audit: Audit, usable: ImageSet, key: str) -> None:
    """`key` stands for the model, the images, and which of them were usable."""
    drawn = usable[audit.rows]
    design = {"ids": drawn.ids, "strata": audit.strata, "sizes": audit.sizes}
    lists = {name: values.tolist() for name, values in design.items()}
    write_json(folder / "audit.json", {"format": FORMAT, "key": key, "of": drawn.noun, **lists})
    blank = np.full(len(drawn), UNLABELLED)
    write_table(folder / "audit.csv", [{"id": drawn.ids, "label": blank, **drawn.positions}])


def refuse_audit_of_rows(folder: Path, images: ImageSet) -> None:
    """Version 0.1.0 drew rows and files. That favours sources of many rows, so it is no sample."""
    stored = _read(folder)
    if "of" in stored or images.members is None or images.table is not None:
        return
    if (images.places_of(np.array(stored["ids"])) >= 0).any():
        unit, option = "a catalogue's rows", "--rows-are sources"
    elif all(map(is_fits, stored["ids"])):
        unit, option = "whole files", "--no-mosaic"
    else:
        return
    raise InputError(
        f"The audit in {folder} was drawn on {unit}, not on sources; give {option} to score it, "
        "or draw a new one with another --out."
    )


def load_audit(folder: Path, usable: ImageSet, key: str, images_key: str) -> Audit:
    """`images_key` is the diagnosis's: that of the model and the images, usable or not."""
    stored, path = _read(folder), folder / "audit.json"
    rows = usable.places_of(np.array(stored["ids"]))
    strata, sizes = np.array(stored["strata"]), np.array(stored["sizes"])
    if stored["key"] == key:
        return Audit(rows, strata, sizes)
    # An upgrade changes some statuses, and must not cost the days that an audit takes.
    if _images_key(folder, stored) != images_key or not (kept := rows >= 0).any():
        raise InputError(f"{path} was drawn for another model or other images; give the same ones.")
    write_json(path, {**stored, "images_key": images_key})
    log.warning(
        f"{sizes.sum():,} {usable.noun} were usable when {path} was drawn, and {len(usable):,} are "
        f"now. Its scores are of those that were usable both times: {kept.sum():,} of its rows."
    )
    left, among, counts = np.unique(strata[kept], return_inverse=True, return_counts=True)
    return Audit(rows[kept], among, sizes[left] * counts / np.bincount(strata)[left])


def _read(folder: Path) -> dict[str, Any]:
    return read_json(folder / "audit.json", "draw a new --audit")


def _images_key(folder: Path, stored: dict[str, Any]) -> str | None:
    """Of an audit by version 0.1.0, whose diagnosis is beside it until it is first scored."""
    if "of" in stored or "images_key" in stored or not (folder / "diagnosis.json").exists():
        return stored.get("images_key")
    diagnosis = read_json(folder / "diagnosis.json", "draw a new --audit")
    return diagnosis["key"] if diagnosis["statuses"].get("ok") == sum(stored["sizes"]) else None
