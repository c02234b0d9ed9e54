"""A web server on the loopback address, for standing in for remote services."""

import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from unittest import mock
from urllib.parse import parse_qsl, urlsplit

from rgkeras.fetching.client import Client


@contextmanager
def serving(respond):
    """Serve `respond(request) -> (status, body[, headers])`. The body may be an iterator of bytes.

    Yields the server's `url`, the `requests` that it has had, and `respond`, which may be replaced.
    """
    service = SimpleNamespace(requests=[], respond=respond)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            address = urlsplit(self.path)
            request = SimpleNamespace(
                path=address.path,
                query=dict(parse_qsl(address.query)),
                body=self.rfile.read(int(self.headers.get("Content-Length", 0))).decode(),
                time=time.monotonic(),
            )
            service.requests.append(request)
            status, body, headers = (*service.respond(request), {})[:3]
            if isinstance(body, bytes):
                headers, body = {"Content-Length": len(body), **headers}, [body]
            with suppress(ConnectionError):
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                for piece in body:
                    self.wfile.write(piece)

        do_POST = do_GET

        def log_message(self, *arguments):
            pass

    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
        mock.patch.dict("os.environ", no_proxy="127.0.0.1"),
        mock.patch.object(Client, "FIRST_PAUSE", 0.01),
    ):
        service.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield service
        finally:
            server.shutdown()


def closed_url():
    """The address of a server that has just stopped: as good as no network."""
    with serving(None) as service:
        return service.url
