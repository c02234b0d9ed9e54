"""Say how far a model can be trusted on unlabelled images."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from threadpoolctl import threadpool_limits

from rgkeras.arrays import Array
from rgkeras.data.idle_options import reading_options, refuse_idle_options
from rgkeras.data.image_set import ImageSet
from rgkeras.data.inputs import input_files
from rgkeras.data.open import Data, Labels, open_shared
from rgkeras.data.options import DataOptions
from rgkeras.diagnostics.summary import audit_size
from rgkeras.errors import InputError
from rgkeras.files import PathLike, refuse_to_replace, sole_writer, write_json
from rgkeras.inference.model import Model, load_model
from rgkeras.inference.run_folder import FORMAT
from rgkeras.inference.scan import Tally
from rgkeras.report.findings import Findings, of_diagnosis
from rgkeras.report.next_step import NextStep, next_step
from rgkeras.tables.columns import named_column, numbers

if TYPE_CHECKING:
    from rgkeras.inference.maps.census import Census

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
) -> Findings:
    """Shift, class fractions and expected accuracy. Any labels that DATA has are ignored.

    Fractions are of all the images that could be of a class, with a label or without. Accuracy is
    of those that get a label, less any that the model learnt from. For a catalogue or a mosaic
    they are of sources, and the result's `counted` says so. For a map they are of a sample of its
    pixels, and `hectares` has each class's area.

    Args:
        out: A folder for `report.html` and `diagnosis.json`, which holds what is returned.
        audit: Draw this many images into `out/audit.csv`, to be labelled.
        labels: The answers, if they are not in that file itself; one table or several.
        sweep: A column of DATA. The distance is measured against a lower cut on it.
        seed: Of the sample that is tested for shift, and of an audit.

    Returns:
        A dictionary with `class_fractions` and `accuracy`, each as `estimate`, `low` and `high`;
        `frechet_distance`, `shift_p_value` and more. Its `figures()` are the plots.

    Example:
        >>> diagnosis = api.diagnose("mirabest", images)
        >>> list(diagnosis["class_fractions"]), list(diagnosis.figures())
        (['FRI', 'FRII'], ['fractions', 'overlap'])
    """
    # These bring SciPy, which would add a quarter to the start-up of every other command.
    from rgkeras.inference.auditing import Auditing
    from rgkeras.inference.examination import examine

    model, folder = load_model(model), None if out is None else Path(out)
    model.require_classifier()
    if folder is None and (audit is not None or labels is not None):
        raise InputError("An audit is kept in a folder; give `out`.")
    images = open_shared(data, None, model.preparation, options)
    refuse_idle_options(options, images, has_label_table=labels is not None)
    values = None if sweep is None else _column(images, sweep)
    # Without the files' times and places: an audit takes days, and the files may move meanwhile.
    key = hashlib.sha256("\n".join([model.digest, *images.ids.tolist()]).encode()).hexdigest()
    if folder:
        auditing = Auditing(folder, images, key, model.preparation, audit, labels)
        auditing.check()
        _refuse_other_work(folder, key, overwrite)
        refuse_to_replace([folder / name for name in _OUTPUTS], input_files(data, images, labels))
        answers = auditing.answers(options)

    tally = Tally(images.name)
    diagnosis, rows = examine(model, images, tally, seed)
    census = _census(model, images, options.get("where"))
    with threadpool_limits(1):  # On matrices this small, threads only wait for each other.
        result = {
            "format": FORMAT,
            "key": key,
            "data": images.title,
            "images": len(images),
            "counted": images.noun,
            "statuses": dict(tally.counts),
            **diagnosis.counts(),
            **diagnosis.shift(),
            **diagnosis.unaudited(),
        }
        if values is not None:
            if not np.isfinite(values[rows][diagnosis.archive.sampled]).any():
                raise InputError(f"No usable image has a value of {sweep}; --sweep another column.")
            result["sweep"] = {"column": sweep, **diagnosis.sweep(values[rows])}
    result |= census.of_classes(model.classes, result["class_fractions"]) if census else {}
    if folder is None:
        return of_diagnosis(result, diagnosis)

    from rgkeras.report.diagnosis_report import write_diagnosis

    with sole_writer(folder / ".lock", folder):
        auditing.check()  # Again, as someone may have saved there meanwhile.
        _refuse_other_work(folder, key, overwrite)
        if audit is not None:
            auditing.draw(diagnosis, rows, audit, census)
        result |= auditing.score(diagnosis, rows, answers)
        result |= census.of_classes(model.classes, result["class_fractions"]) if census else {}

        step = _next_step(result, folder, model.folder, data, reading_options(images, options))
        write_diagnosis(
            folder / "report.html", result, diagnosis, images[rows], model.preparation, step
        )
        write_json(folder / "diagnosis.json", result)
    return of_diagnosis(result, diagnosis)


def _census(model: Model, images: ImageSet, where: str | None) -> Census | None:
    if not images.is_of_points:
        return None
    from rgkeras.inference.maps.census import Census

    return Census.of(model, images, where)


def _next_step(result: dict[str, Any], folder: Path, *subject: Any) -> NextStep:
    if "audited" not in result and (folder / "audit.csv").exists():
        why = f"Fill in {folder / 'audit.csv'}, and score it"
        return next_step(why, "diagnose", *subject, "--out", folder)
    if result["needs_audit"]:
        size = audit_size(result)
        return next_step("Draw an audit", "diagnose", *subject, "--out", folder, "--audit", size)
    if result["counted"] == "points":
        return next_step("Map the scene", "predict", *subject, "--out", folder / "map.tif")
    return next_step("Classify the archive", "predict", *subject, "--out", folder / "classes.csv")


def _refuse_other_work(folder: Path, key: str, overwrite: bool) -> None:
    if overwrite:
        return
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
