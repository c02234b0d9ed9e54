"""A server that runs on its own thread, so that a notebook or a script can go on beside it."""

import html
import socket
import sys
import threading
from contextlib import ExitStack, suppress
from typing import Self

from starlette.types import ASGIApp
from threadpoolctl import threadpool_limits

from rgkeras.console import is_interactive

_SECONDS_TO_FINISH = 10


class Server:
    """What `serve` and `label` return. A `with` block stops it at the end.

    A script that ends without stopping it goes on serving until Ctrl+C.

    Args:
        query: What the link has after the address.
        held: Released when the server ends, such as the lock on its folder.

    Attributes:
        url: The link to open, or to send requests to.
    """

    def __init__(
        self, app: ASGIApp, listener: socket.socket, query: str = "", held: ExitStack | None = None
    ) -> None:
        import uvicorn

        from rgkeras.serving.limits import Connection

        host, self.port = listener.getsockname()[:2]
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.port}{query}"
        config = uvicorn.Config(
            app,
            http=Connection,
            ws="none",
            log_level="error",
            access_log=False,
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
        self._server = uvicorn.Server(config)

        def serve() -> None:
            with held or ExitStack(), listener:
                self._server.run([listener])

        # The listener queues requests from now on, so there is no need to wait for the thread.
        self._thread = threading.Thread(target=serve, name=self.url, daemon=True)
        self._thread.start()
        if not is_interactive():
            # `atexit` would be too late: by then, Python has shut the thread pools that it uses.
            threading._register_atexit(self._outlive_script)  # type: ignore[attr-defined]

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def stop(self) -> None:
        """Finish the requests in hand, and free the port."""
        self._server.should_exit = True
        self._thread.join()

    def wait(self) -> None:
        """Serve until SIGINT or SIGTERM, then finish the requests in hand."""
        with threadpool_limits(1), self._server.capture_signals():
            self._thread.join()

    def _outlive_script(self) -> None:
        if self.is_running and not hasattr(sys, "last_exc"):  # That is set if the script failed.
            with suppress(KeyboardInterrupt):
                self.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"<Server at {self.url}>" if self.is_running else "<Server, stopped>"

    def _repr_html_(self) -> str | None:
        link = html.escape(self.url)
        return f'<a href="{link}" target="_blank">{link}</a>' if self.is_running else None
