"""An audit on disk: the table to fill in, and beside it how that sample was drawn."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rgkeras.arrays import Array
from rgkeras.console import log
from rgkeras.data.earth.vector_output import with_places, write_layer
from rgkeras.data.image_set import UNLABELLED, ImageSet, Rows, Texts
from rgkeras.data.likeness import fingerprints
from rgkeras.data.preparation import Preparation
from rgkeras.data.radio.cutouts import is_fits
from rgkeras.diagnostics.audit import Audit
from rgkeras.errors import InputError
from rgkeras.files import write_json
from rgkeras.inference.run_folder import FORMAT, read_json
from rgkeras.tables.files import write_table

_CHANGED = 0.1  # Of the usual distance between two fingerprints.
_MOST_CHANGED = 0.1


class Frame(NamedTuple):
    """What an audit is drawn from.

    Attributes:
        rows: The places among the `images` of those that can be drawn.
        images_key: Stands for the model and the images' ids.
    """

    images: ImageSet
    rows: Rows
    images_key: str
    preparation: Preparation

    @property
    def key(self) -> str:
        return hashlib.sha256(self.images_key.encode() + self.rows.tobytes()).hexdigest()

    def fingerprints(self, audit: Audit) -> Array:
        chunks = self.images[self.rows[audit.rows]].chunks(256)
        return np.concatenate([fingerprints(each.read(self.preparation).pixels) for each in chunks])


def save_audit(folder: Path, audit: Audit, frame: Frame) -> None:
    drawn, prints = frame.images[frame.rows[audit.rows]], frame.fingerprints(audit)
    design = {"ids": drawn.ids, "strata": audit.strata, "sizes": audit.sizes}
    design["fingerprints"] = prints.astype(float).round(4)
    keys = {"format": FORMAT, "key": frame.key, "images_key": frame.images_key, "of": drawn.noun}
    write_json(folder / "audit.json", keys | {name: each.tolist() for name, each in design.items()})
    blank = np.full(len(drawn), UNLABELLED)
    table = {"id": drawn.ids, "label": blank, **drawn.positions}
    write_table(folder / "audit.csv", [table])
    if "crs" in drawn.columns:
        write_layer(folder / "audit.gpkg", [with_places(table, drawn.columns)])


def was_of_labelled_images(folder: Path) -> bool:
    """Before format 3, an audit was drawn from the images that get a label, training's too."""
    return _read(folder)["format"] < 3


def kept_answers(folder: Path) -> dict[str, str]:
    return _read(folder).get("answers", {})


def keep_answers(folder: Path, ids: Texts, answers: Texts) -> None:
    """So that a later call has them, wherever their table was."""
    given = {name: answer for name, answer in zip(ids, answers, strict=True) if answer}
    write_json(folder / "audit.json", _read(folder) | {"answers": kept_answers(folder) | given})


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


def load_audit(folder: Path, frame: Frame) -> Audit:
    """Less any of its images that have changed, or can no longer be drawn."""
    stored, path = _read(folder), folder / "audit.json"
    rows = frame.images[frame.rows].places_of(np.array(stored["ids"]))
    audit = Audit(rows, np.array(stored["strata"]), np.array(stored["sizes"]))
    other = InputError(
        f"{path} was drawn for another model or other images; give the same ones, or another --out."
    )
    if stored["key"] != frame.key:
        # An upgrade changes some statuses, and must not cost the days that an audit takes.
        if _images_key(folder, stored) != frame.images_key:
            raise other
        write_json(path, {**stored, "images_key": frame.images_key})
    if not (kept := rows >= 0).any():
        raise other
    if "fingerprints" in stored:
        then = np.array(stored["fingerprints"])
        moved = frame.fingerprints(replace(audit, rows=rows[kept])) - then[kept]
        usual = np.median(np.linalg.norm(then - np.roll(then, 1, axis=0), axis=1))
        kept[kept] = np.linalg.norm(moved, axis=1) <= _CHANGED * usual + 1e-3
        if np.mean(~kept) > _MOST_CHANGED:
            raise other
    if stored["key"] != frame.key or not kept.all():
        log.warning(
            f"Some {frame.images.noun} have changed since {path} was drawn. "
            f"Its scores are of the others: {kept.sum():,} of its {len(kept):,} rows."
        )
    return audit.among(kept)


def _read(folder: Path) -> dict[str, Any]:
    return read_json(folder / "audit.json", "draw a new --audit")


def _images_key(folder: Path, stored: dict[str, Any]) -> str | None:
    """Of an audit by version 0.1.0, whose diagnosis is beside it until it is first scored."""
    if "of" in stored or "images_key" in stored or not (folder / "diagnosis.json").exists():
        return stored.get("images_key")
    diagnosis = read_json(folder / "diagnosis.json", "draw a new --audit")
    return diagnosis["key"] if diagnosis["statuses"].get("ok") == sum(stored["sizes"]) else None
