"""Turn a run into a version of a served model."""

import shutil
from contextlib import ExitStack
from pathlib import Path

from rgkeras.console import muted
from rgkeras.errors import InputError
from rgkeras.files import PathLike, atomic, sole_writer
from rgkeras.inference.model import Model
from rgkeras.inference.run_folder import RunFolder
from rgkeras.inference.versions import versions
from rgkeras.recipes.origin import Origin


def export(run: PathLike, out: PathLike, *, no_examples: bool = False) -> Path:
    """Write the next numbered version under `out`.

    It holds a SavedModel, `model.onnx`, a model card and what `train --from` needs. It appears
    only once both models have given the Keras model's answers in a fresh process.

    Args:
        run: A finished run folder.
        out: The model's folder, which is also its name to a server.
        no_examples: Leave out the ids and small pictures of the labelled images.

    Returns:
        The new version's folder.

    Example:
        >>> api.export("runs/mine", "saved_models/mine").name
        '1'
    """
    from rgkeras.report.html import write_page

    source, out = RunFolder(Path(run)), Path(out)
    source.require_finished()
    model = Model(source.path)
    _refuse_other_folder(out)
    with muted():
        from rgkeras.export.models import write_checked_models

    with ExitStack() as stack:
        stack.enter_context(sole_writer(out / ".lock", out, wait=True))
        version = out / str(max(versions(out), default=0) + 1)
        scratch = stack.enter_context(atomic(version))
        exported, origin = RunFolder(scratch), Origin.of_run(source)
        gap = write_checked_models(source, model, exported)
        shutil.copyfile(source.keras_model, exported.keras_model)
        origin.save(exported)
        examples = None if no_examples else model.examples
        model.reference.save(exported.reference, examples)
        metrics = source.metrics()
        scores = [metrics[key] for key in ("test", "hidden", "cross_validation") if key in metrics]
        facts = {"record": source.record(), "metrics": metrics, "scores": scores, "gap": gap}
        write_page(
            scratch / "README.md",
            "model_card.md",
            name=out.resolve().name,
            model=model,
            examples=examples,
            origin=origin,
            **facts,
        )
    return version


def _refuse_other_folder(out: Path) -> None:
    """A version one level too high or too low would hide the models that are served beside it."""
    holds_models = any(
        any(out.glob(f"[!.]*/[0-9]*/{file}")) for file in ("saved_model.pb", "model.onnx")
    )
    is_in_a_model = any(out.resolve().parent.glob("[0-9]*/saved_model.pb"))
    is_a_model = RunFolder(out).is_started or RunFolder(out).onnx_model.exists()
    if holds_models or is_in_a_model or is_a_model or out.is_file():
        raise InputError(f"{out} is not a folder of versions; give --out saved_models/NAME.")
