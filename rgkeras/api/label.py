"""The search and labelling page."""

import secrets
from contextlib import ExitStack
from pathlib import Path
from typing import Unpack

from rgkeras import provenance
from rgkeras.api.pretrain import pretrain
from rgkeras.console import log
from rgkeras.data.open import Data, open_data
from rgkeras.data.options import DataOptions
from rgkeras.data.radio.source_sets import on_the_map
from rgkeras.files import PathLike, refuse_foreign_folder, sole_writer
from rgkeras.inference.model import Model, load_model
from rgkeras.inference.run_folder import RunFolder
from rgkeras.serving.server import Server


def label(
    data: Data,
    out: PathLike,
    port: int = 8765,
    *,
    model: Model | PathLike | None = None,
    **options: Unpack[DataOptions],
) -> Server:
    """Start serving the page on loopback. The same call later goes on with the work.

    Args:
        out: The folder for the featuriser, the index and the decisions.
        model: To embed with. By default, one is pretrained on DATA.
    """
    from rgkeras.labelling.app import labelling_app
    from rgkeras.labelling.archive import Archive
    from rgkeras.labelling.decisions import FILE, Decisions
    from rgkeras.labelling.handover import Handover, open_in_browser
    from rgkeras.labelling.ties import follow_images, mark_decisions
    from rgkeras.search.index import Index
    from rgkeras.search.indexing import describe_source, update
    from rgkeras.search.store import Store
    from rgkeras.serving import web

    out, token = Path(out), secrets.token_urlsafe(24)
    refuse_foreign_folder(out, FILE, "a labelling folder")
    featuriser, kept = RunFolder(out / "featuriser"), out / "index" / "model"
    if model is None and kept.exists():
        model = featuriser.path if featuriser.is_finished else kept
    with ExitStack() as held:
        listener = held.enter_context(web.listen("127.0.0.1", port))
        held.enter_context(sole_writer(out / ".lock", out))
        decisions = Decisions(out / FILE)
        if model is None:
            pretrain(data, featuriser.path, **options)
        model = load_model(model or featuriser.path)
        images = on_the_map(open_data(data, model.preparation, **options))
        store = Store.for_model(out / "index", model)
        mark_decisions(decisions, images, store)
        update(store, images, *describe_source(data, options))
        follow_images(decisions, images, store)
        archive = Archive(images, Index(store))
        handover = Handover.of(data, options, out, model)
        app = labelling_app(archive, decisions, handover, options, token)
        server = Server(app, listener, f"/?token={token}", held.pop_all())
    how = "press Ctrl+C here" if provenance.command() else "call `stop()` on the result"
    log.info(f"Open {server.url} and {how} when you are done.")
    open_in_browser(server.url, out)
    return server
