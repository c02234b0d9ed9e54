"""The search and labelling page."""

import secrets
import shutil
from contextlib import ExitStack
from pathlib import Path
from typing import Unpack

import numpy as np

from rgkeras import provenance
from rgkeras.api.pretrain import pretrain
from rgkeras.console import log
from rgkeras.data.open import Data, open_data
from rgkeras.data.options import DataOptions
from rgkeras.data.radio.source_sets import on_the_map
from rgkeras.errors import InputError
from rgkeras.files import PathLike, atomic, refuse_foreign_folder, sole_writer
from rgkeras.inference.model import Model, load_model
from rgkeras.inference.run_folder import RunFolder
from rgkeras.inference.versions import SHIPPED, model_folder
from rgkeras.recipes.opening import open_to_learn
from rgkeras.recipes.origin import can_start_from
from rgkeras.serving.server import Server


def label(
    data: Data,
    out: PathLike,
    port: int = 8765,
    *,
    model: Model | PathLike | None = None,
    recipe: str | None = None,
    **options: Unpack[DataOptions],
) -> Server:
    """Start serving the page on loopback. The same call later goes on with the work.

    Args:
        out: The folder for the featuriser, the index and the decisions.
        model: To embed with. By default the shipped one for radio images, and for others one that
            is pretrained on DATA.
        recipe: To pretrain by. With "earth-map", a scene's pixels are labelled, and not its tiles.
        port: 0 takes any that is free.

    Returns:
        At once, a handle with the link as `url`, and `stop()`.

    Example:
        >>> page = api.label(images, "labelling", port=0, model="mirabest")
        >>> page.stop()
    """
    from rgkeras.labelling.app import labelling_app
    from rgkeras.labelling.browser import open_in_browser
    from rgkeras.labelling.record.log import FILE, Log
    from rgkeras.labelling.workbench import Workbench
    from rgkeras.serving import web

    out, token = Path(out), secrets.token_urlsafe(24)
    refuse_foreign_folder(out, FILE, "a labelling folder")
    featuriser, kept = RunFolder(out / "featuriser"), out / "index" / "model"
    if model is None and (featuriser.is_finished or featuriser.origin.exists()):
        model = featuriser.path
    elif model is None and kept.exists():
        model = kept
    with ExitStack() as held:
        listener = held.enter_context(web.listen("127.0.0.1", port))
        held.enter_context(sole_writer(out / ".lock", out))
        decisions = Log(out / FILE)
        if model is None:
            _make_featuriser(data, featuriser, recipe, options)
        model = load_model(model or featuriser.path)
        if recipe not in (None, made_by := model.metadata["recipe"]):
            raise InputError(
                f"{model.folder} was made by recipe {made_by}; leave out --recipe, or start anew "
                "with another --out."
            )
        images = on_the_map(open_data(data, model.preparation, **options))
        bench = Workbench(out, decisions, model, images, data, options, can_start_from(model))
        app = labelling_app(bench, token)
        server = Server(app, listener, f"/?token={token}", held.pop_all())
    how = "press Ctrl+C here" if provenance.command() else "call `stop()` on the result"
    log.info(f"Open {server.url} and {how} when you are done.")
    open_in_browser(server.url, out)
    return server


def _make_featuriser(data: Data, run: RunFolder, recipe: str | None, options: DataOptions) -> None:
    """Pretraining goes on with the images that it began with, or anew if some have changed."""
    recipe = recipe or (run.record()["identity"]["recipe"] if run.is_started else None)
    images = open_to_learn(data, None, recipe, None, options)
    if recipe is None and images.preparation().kind == "radio":
        _copy_shipped(run)
        return
    first_ids = run.path.with_name("featuriser-ids.npy")
    if run.is_started and first_ids.exists():
        try:
            same = images[np.isin(images.ids, np.load(first_ids))]
            pretrain(same, run.path, recipe=recipe, **options)
            return
        except InputError:
            log.info(
                "The images or the recipe have changed since pretraining began, so it begins again."
            )
    if run.is_started:
        shutil.rmtree(run.path)
    with atomic(first_ids) as scratch:
        np.save(scratch, images.ids)
    pretrain(data, run.path, recipe=recipe, **options)


def _copy_shipped(run: RunFolder) -> None:
    """The folder's index and models must outlast an upgrade that ships another."""
    log.info("Using the shipped featuriser. To pretrain one on these images, give --recipe radio.")
    with atomic(run.path) as scratch:
        served = shutil.ignore_patterns("*.pb", "variables", "assets")
        shutil.copytree(
            model_folder(SHIPPED), scratch, ignore=served, copy_function=shutil.copyfile
        )
