"""What the server and the labelling page share: errors as JSON, limits, and the socket."""

import asyncio
import socket
from collections.abc import Callable
from typing import Any

import orjson
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from threadpoolctl import threadpool_limits

from rgkeras.errors import InputError

MAX_BODY = 64 * 2**20
MAX_REQUESTS = 128
MAX_BYTES_HELD = 4 * MAX_BODY
SECONDS_A_BODY, SECONDS_SILENT = 120, 10
_SECONDS_TO_FINISH = 10


def as_json(value: Any, status: int = 200) -> Response:
    content = orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(content, status, media_type="application/json")


def refusal(status: int, cause: object) -> Response:
    response = as_json({"error": str(cause)}, status)
    if status == 429:
        response.headers["Retry-After"] = "1"
    return response


def new_app(**settings: Any) -> FastAPI:
    """An app with no documentation pages, which would load scripts from the network."""
    app = FastAPI(openapi_url=None, **settings)

    async def explain(request: Request, error: Exception) -> Response:
        if isinstance(error, RequestValidationError):
            first = error.errors()[0]
            return refusal(400, f"{first['loc'][-1]}: {first['msg']}.")
        if isinstance(error, HTTPException):
            unrouted = error.detail in ("Not Found", "Method Not Allowed")
            cause = f"There is no route {request.method} {request.scope['path']}."
            return refusal(400, cause) if unrouted else refusal(error.status_code, error.detail)
        return refusal(400, error)

    for kind in (InputError, HTTPException, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind, explain)
    app.add_middleware(_Limits)
    return app


class _Limits:
    """Refuse a body that is too large or too slow, and requests beyond those that can wait."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self.requests = self.bytes_held = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST":
            return await self.app(scope, receive, send)
        declared, received = int(dict(scope["headers"]).get(b"content-length", 0)), 0
        now, is_whole = asyncio.get_running_loop().time, False
        deadline = now() + SECONDS_A_BODY

        async def counted() -> Message:
            nonlocal received, is_whole
            self._admit(declared)
            try:
                async with asyncio.timeout_at(
                    None if is_whole else min(deadline, now() + SECONDS_SILENT)
                ):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, "The body came too slowly; send it again.") from None
            is_whole = not message.get("more_body")
            size = len(message.get("body", b""))
            received, self.bytes_held = received + size, self.bytes_held + size
            self._admit(received)
            return message

        if self.requests >= MAX_REQUESTS:
            busy = refusal(429, f"{MAX_REQUESTS} requests are waiting; try again shortly.")
            return await busy(scope, receive, send)
        self.requests += 1
        try:
            return await self.app(scope, counted, send)
        finally:
            self.requests, self.bytes_held = self.requests - 1, self.bytes_held - received

    def _admit(self, size: int) -> None:
        if size > MAX_BODY:
            raise HTTPException(413, f"The body is over {MAX_BODY >> 20} MiB; send less at once.")
        if self.bytes_held > MAX_BYTES_HELD:
            raise HTTPException(429, "Too many large requests are waiting; try again shortly.")


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on {host}:{port} ({error}); try another --port.") from None


def run(app: FastAPI, listener: socket.socket, announce: Callable[[str], None]) -> None:
    """Serve until SIGINT or SIGTERM, then finish the requests in hand."""
    host, port = listener.getsockname()[:2]
    announce(f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}")
    config = uvicorn.Config(
        app, log_level="error", access_log=False, timeout_graceful_shutdown=_SECONDS_TO_FINISH
    )
    with listener, threadpool_limits(1):
        uvicorn.Server(config).run([listener])
