"""Serve exported models over HTTP."""

from pathlib import Path

from rgkeras.console import log
from rgkeras.errors import InputError
from rgkeras.files import PathLike
from rgkeras.inference.versions import SHIPPED


def serve(
    folder: PathLike | None = None,
    port: int = 8501,
    *,
    host: str = "127.0.0.1",
    token: str | None = None,
) -> None:
    """Serve every model under `folder` until interrupted. By default, the model that ships.

    Args:
        token: If given, every request but the health check must carry it as a bearer token.
    """
    from rgkeras.serving import web
    from rgkeras.serving.app import serving_app
    from rgkeras.serving.repository import Repository

    repository = Repository(Path(folder or SHIPPED))
    repository.refresh()
    if not repository.models:
        raise InputError(
            f"{folder} holds no exported model; make one with `rgkeras export RUN --out "
            f"{folder}/NAME`."
        )
    app = serving_app(repository, token)
    web.run(app, web.listen(host, port), lambda url: log.info(f"Listening on {url}"))
