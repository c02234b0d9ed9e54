"""Say how far a model can be trusted on unlabelled images."""

import hashlib
import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from threadpoolctl import threadpool_limits

from rgkeras.arrays import Array
from rgkeras.console import log
from rgkeras.data.idle_options import refuse_idle_options
from rgkeras.data.image_set import UNLABELLED, ImageSet, Texts
from rgkeras.data.inputs import input_files
from rgkeras.data.labels.names import one_spelling
from rgkeras.data.labels.placing import NothingLabelledError
from rgkeras.data.open import Data, Labels, open_shared, read_labels
from rgkeras.data.options import DataOptions
from rgkeras.errors import InputError
from rgkeras.files import PathLike, refuse_to_replace, write_json
from rgkeras.inference.model import Model, load_model
from rgkeras.inference.run_folder import FORMAT
from rgkeras.inference.scan import Tally
from rgkeras.report.next_step import NextStep, next_step
from rgkeras.tables.columns import named_column, numbers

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

    Fractions are of all the images that could be of a class, with a label or without. Accuracy is
    of those that get a label, less any that the model learnt from.
    For a catalogue or a mosaic they are of sources, and the result's `counted` says so.

    Args:
        out: A folder for `report.html` and `diagnosis.json`, which holds what is returned.
        audit: Draw this many images into `out/audit.csv`, to be labelled.
        labels: The answers, if they are not in that file itself; one table or several.
        sweep: A column of DATA. The distance is measured against a lower cut on it.
    """
    # These bring SciPy, which would add a quarter to the start-up of every other command.
    from rgkeras.diagnostics.audit import Audit
    from rgkeras.inference.audit_file import (
        Frame,
        keep_answers,
        load_audit,
        refuse_audit_of_rows,
        save_audit,
        was_of_labelled_images,
    )
    from rgkeras.inference.examination import examine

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
    answers = _answers(folder, images, labels, options)

    tally = Tally(images.name)
    diagnosis, rows = examine(model, images, tally, seed)
    archive, counted_in = diagnosis.archive, images[rows]
    called = np.bincount(
        archive.probabilities[archive.is_ok].argmax(axis=1), None, len(model.classes)
    )
    with threadpool_limits(1):  # On matrices this small, threads only wait for each other.
        result = {
            "format": FORMAT,
            "key": key,
            "data": images.title,
            "images": len(images),
            "counted": images.noun,
            "statuses": dict(tally.counts),
            "of_a_class": len(rows),
            "trained_on": int(np.sum(~diagnosis.is_new)),
            "predicted": dict(zip(model.classes, called.tolist(), strict=True)),
            **diagnosis.shift(),
            **diagnosis.unaudited(),
        }
        if values is not None:
            if not np.isfinite(values[rows][archive.sampled]).any():
                raise InputError(f"No usable image has a value of {sweep}; --sweep another column.")
            result["sweep"] = {"column": sweep, **diagnosis.sweep(values[rows])}
    if folder is None:
        return result

    _check_audit_flags(folder, audit, labels)  # Again, as someone may have saved there meanwhile.
    if not overwrite:
        _refuse_other_work(folder, key)
    has_answers = (answers != UNLABELLED).any()
    drawable = archive.is_ok if has_answers and was_of_labelled_images(folder) else diagnosis.is_new
    frame = Frame(images, rows[drawable], key, model.preparation)
    if audit is not None:
        if not 2 <= audit <= (most := len(frame.rows)):
            raise InputError(
                f"--audit must lie from 2 to {most:,}: {images.name} has so many usable "
                f"{images.noun} that the model did not learn from."
            )
        save_audit(folder, Audit.draw(archive.probabilities[drawable], audit, seed), frame)
    if has_answers:
        drawn = load_audit(folder, frame)
        places = frame.rows[drawn.rows]
        given = one_spelling(answers[places], model.classes)
        if extra := np.sum(answers != UNLABELLED) - np.sum(given != UNLABELLED):
            log.warning(f"{extra:,} of the labels given are not of the audit, and are not used.")
        if labels is not None or np.mean(given != UNLABELLED) > 0.5:
            keep_answers(folder, images.ids[places], given)
            drawn = replace(drawn, rows=np.flatnonzero(drawable)[drawn.rows])
            result |= diagnosis.audited(drawn, given, drawable)

    from rgkeras.report.diagnosis_report import write_diagnosis

    step = _next_step(result, folder, model.folder, data, options)
    write_diagnosis(folder / "report.html", result, diagnosis, counted_in, model.preparation, step)
    write_json(folder / "diagnosis.json", result)
    return result


def _answers(
    folder: Path | None, images: ImageSet, labels: Labels | None, options: DataOptions
) -> Texts:
    """Each image's answer in the audit: as given now, or in `audit.csv`, or to an earlier call."""
    from rgkeras.inference.audit_file import kept_answers

    answers = np.full(len(images), UNLABELLED)
    if folder is None or not (folder / "audit.json").exists():
        return answers
    if kept := kept_answers(folder):
        answers = np.array([kept.get(name, UNLABELLED) for name in images.ids.tolist()])
    found = []
    if labels is not None:
        found.append(read_labels(images, labels, columns=options.get("columns")))
    elif (folder / "audit.csv").exists():
        with suppress(NothingLabelledError):
            found.append(read_labels(images, folder / "audit.csv"))
    for each in found:
        answers = np.where(each.is_labelled, each.labels, answers)
    return answers


def _next_step(result: dict[str, Any], folder: Path, *subject: Any) -> NextStep:
    if "audited" not in result and (folder / "audit.csv").exists():
        why = f"Fill in {folder / 'audit.csv'}, and score it"
        return next_step(why, "diagnose", *subject, "--out", folder)
    if result["needs_audit"]:
        return next_step("Draw an audit", "diagnose", *subject, "--out", folder, "--audit", 50)
    return next_step("Classify the archive", "predict", *subject, "--out", folder / "classes.csv")


def _check_audit_flags(folder: Path | None, audit: int | None, labels: Labels | None) -> None:
    if folder is None:
        if audit is not None or labels is not None:
            raise InputError("An audit is kept in a folder; give `out`.")
    elif audit is not None and (labels is not None or (folder / "audit.csv").exists()):
        raise InputError(
            f"Draw one --audit a folder; fill in {folder / 'audit.csv'}, and leave out --audit."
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
