"""Say how far a model can be trusted on unlabelled images."""

import hashlib
import json
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from threadpoolctl import threadpool_limits

from rgkeras.arrays import Array
from rgkeras.console import counted, log
from rgkeras.data.idle_options import refuse_idle_options
from rgkeras.data.image_set import UNLABELLED, ImageSet, Rows, Status
from rgkeras.data.inputs import input_files
from rgkeras.data.labels.names import one_spelling
from rgkeras.data.open import Data, Labels, open_shared, read_labels
from rgkeras.data.options import DataOptions
from rgkeras.diagnostics.neighbours import unit
from rgkeras.errors import InputError
from rgkeras.files import PathLike, refuse_to_replace, write_json
from rgkeras.inference.model import Model, load_model
from rgkeras.inference.run_folder import FORMAT
from rgkeras.inference.scan import CHUNK, Tally, scan
from rgkeras.tables.columns import named_column, numbers

if TYPE_CHECKING:
    from rgkeras.diagnostics.diagnosis import Diagnosis

SAMPLE, FEWEST = 20_000, 10
_OUTPUTS = ("report.html", "diagnosis.json")


def diagnose(
    model: Model | PathLike,
    data: Data,
    out: PathLike | None = None,
    *,
    audit: int | None = None,
    labels: Labels | None = None,
    sweep: str | None = None,
    seed: int = 0,
    overwrite: bool = False,
    **options: Unpack[DataOptions],
) -> dict[str, Any]:
    """Shift, class fractions and expected accuracy. Any labels that DATA has are ignored.

    Fractions and accuracy are of the images whose status is `ok`. The others are counted apart.
    For a catalogue or a mosaic they are of sources, and the result's `counted` says so.

    Args:
        out: A folder for `report.html` and `diagnosis.json`, which holds what is returned.
        audit: Draw this many images into `out/audit.csv`, to be labelled.
        labels: That table, filled in; or several that share its rows.
        sweep: A column of DATA. The distance is measured against a lower cut on it.
    """
    # These bring SciPy, which would add a quarter to the start-up of every other command.
    from rgkeras.diagnostics.audit import Audit
    from rgkeras.inference.audit_file import load_audit, refuse_audit_of_rows, save_audit

    model, folder = load_model(model), None if out is None else Path(out)
    model.require_classifier()
    images = open_shared(data, None, model.preparation, options)
    refuse_idle_options(options, images, has_label_table=labels is not None)
    _check_audit_flags(folder, audit, labels)
    values = None if sweep is None else _column(images, sweep)
    # Without the files' times and places: an audit takes days, and the files may move meanwhile.
    key = hashlib.sha256("\n".join([model.digest, *images.ids.tolist()]).encode()).hexdigest()
    if folder and (folder / "audit.json").exists():
        refuse_audit_of_rows(folder, images)
    if folder and not overwrite:
        _refuse_other_work(folder, key)
    refuse_to_replace([folder / n for n in _OUTPUTS if folder], input_files(data, images, labels))
    answers = (
        None if labels is None else read_labels(images, labels, columns=options.get("columns"))
    )

    tally = Tally(images.name)
    diagnosis, ok = _examine(model, images, tally, seed)
    usable, called = images[ok], diagnosis.archive.argmax(axis=1)
    with threadpool_limits(1):  # On matrices this small, threads only wait for each other.
        result = {
            "format": FORMAT,
            "key": key,
            "data": images.title,
            "images": len(images),
            "counted": images.noun,
            "statuses": dict(tally.counts),
            "predicted": {name: int(np.sum(called == at)) for at, name in enumerate(model.classes)},
            **diagnosis.shift(),
            **diagnosis.unaudited(),
        }
        if values is not None:
            if not np.isfinite(values[ok][diagnosis.sampled]).any():
                raise InputError(f"No usable image has a value of {sweep}; --sweep another column.")
            result["sweep"] = {"column": sweep, **diagnosis.sweep(values[ok])}
    if folder is None:
        return result

    _check_audit_flags(folder, audit, labels)  # Again, as someone may have saved there meanwhile.
    if not overwrite:
        _refuse_other_work(folder, key)
    sampled_key = hashlib.sha256(key.encode() + ok.tobytes()).hexdigest()
    if audit is not None:
        if not 2 <= audit <= len(ok):
            raise InputError(f"--audit must lie from 2 to {len(ok):,}, the usable {images.noun}.")
        save_audit(folder, Audit.draw(diagnosis.archive, audit, seed), usable, sampled_key)
    if answers is not None:
        drawn = load_audit(folder, usable, sampled_key, key)
        given = one_spelling(answers.labels[ok][drawn.rows], model.classes)
        if extra := answers.is_labelled.sum() - np.sum(given != UNLABELLED):
            log.warning(f"{extra:,} of the labels given are not of the audit, and are not used.")
        result |= diagnosis.audited(drawn, given)

    from rgkeras.report.diagnosis_report import write_diagnosis

    write_diagnosis(folder / "report.html", result, diagnosis, usable, model.preparation)
    write_json(folder / "diagnosis.json", result)
    return result


def _check_audit_flags(folder: Path | None, audit: int | None, labels: Labels | None) -> None:
    if folder is None:
        if audit is not None or labels is not None:
            raise InputError("An audit is kept in a folder; give `out`.")
    elif audit is not None and (labels is not None or (folder / "audit.csv").exists()):
        raise InputError(
            f"Draw one --audit a folder, then give {folder / 'audit.csv'}, filled in, as --labels."
        )
    elif labels is not None and not (folder / "audit.json").exists():
        raise InputError(
            f"--labels answers an audit, and {folder} holds none; draw one with --audit 50, "
            "or score other labels with `rgkeras evaluate`."
        )


def _refuse_other_work(folder: Path, key: str) -> None:
    with suppress(OSError, ValueError):
        if json.loads((folder / "diagnosis.json").read_text(encoding="utf-8")).get("key") == key:
            return
    if folder.is_file() or any((folder / n).exists() for n in _OUTPUTS):
        raise InputError(f"{folder} holds other work; choose another --out, or pass --overwrite.")


def _column(images: ImageSet, name: str) -> Array:
    """A source has the greatest of its components' values, as that decides a lower cut."""
    own = images.own_columns if images.members is None else images.members.table
    columns = {**images.columns, **own}
    name = named_column(columns, name, images.name)
    values = numbers(columns[name], f"The column {name}")
    if images.members is None or name not in own:
        return values
    greatest = np.full(len(images) + 1, np.nan)  # The last is for members of no source here.
    np.fmax.at(greatest, images.member_places(), values)
    return greatest[:-1]


def _examine(model: Model, images: ImageSet, tally: Tally, seed: int) -> tuple[Diagnosis, Rows]:
    """The diagnosis of the images whose status is `ok`, and their rows."""
    from rgkeras.diagnostics.diagnosis import Diagnosis

    # Only a sample's embeddings are kept, so that they do not fill the memory.
    turn = np.random.default_rng(seed).permutation(len(images))
    parts = []
    for start, chunk in zip(count(0, CHUNK), scan(model, images), strict=False):
        tally.add(chunk.status, chunk.problems)
        fine = np.flatnonzero(chunk.status == Status.OK)
        early = fine[turn[start + fine] < SAMPLE]
        parts.append((start + fine, chunk.probabilities[fine], chunk.embedding[early]))
    tally.report()
    ok, probabilities, sample = map(np.concatenate, zip(*parts, strict=True))
    if len(sample) < FEWEST:
        raise InputError(
            f"{images.name} has too few usable {images.noun} to diagnose: {counted(tally.counts)}."
        )
    sampled = np.flatnonzero(turn[ok] < SAMPLE)
    order, reference = np.argsort(turn[ok][sampled]), model.reference
    known = reference.labels != UNLABELLED
    diagnosis = Diagnosis(
        model.classes,
        unit(reference.embeddings[known]),
        np.searchsorted(model.classes, reference.labels[known]),
        reference.out_of_fold,
        model.metadata["labels_picked"] == "chosen",
        probabilities,
        unit(sample[order]),
        sampled[order],
        seed,
    )
    return diagnosis, ok
