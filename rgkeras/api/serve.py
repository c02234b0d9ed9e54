"""Serve exported models over HTTP."""

from ipaddress import ip_address
from pathlib import Path

from rgkeras.console import log
from rgkeras.errors import InputError
from rgkeras.files import PathLike
from rgkeras.inference.versions import SHIPPED
from rgkeras.serving.server import Server


def serve(
    folder: PathLike | None = None,
    port: int = 8501,
    *,
    host: str = "127.0.0.1",
    token: str | None = None,
    no_token: bool = False,
) -> Server:
    """Start serving every model under `folder`. By default, the model that ships.

    Args:
        port: 0 takes any that is free.
        host: "0.0.0.0" lets other machines in.
        token: If given, every request but the health check must carry it as a bearer token.
        no_token: Serve with none on an address that other machines can reach.

    Returns:
        At once, a handle with the address as `url`, and `stop()`. `wait()` serves until Ctrl+C.

    Example:
        >>> with api.serve(port=0) as server:
        ...     server.url.startswith("http://127.0.0.1:")
        True
    """
    from rgkeras.serving import web
    from rgkeras.serving.app import serving_app
    from rgkeras.serving.repository import Repository

    if token is not None and not token.strip():
        raise InputError("The token is empty; give --token, or RGKERAS_TOKEN, a secret.")
    repository = Repository(Path(folder or SHIPPED))
    repository.refresh()
    if not repository.models:
        raise InputError(
            f"{folder} holds no exported model; make one with `rgkeras export RUN --out "
            f"{folder}/NAME`."
        )
    if not (token or no_token or _is_loopback(host)):
        raise InputError(
            f"Anyone who can reach {host} could use this server; give --token, or --no-token."
        )
    server = Server(serving_app(repository, token), web.listen(host, port))
    log.info(f"Listening on {server.url}")
    return server


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
