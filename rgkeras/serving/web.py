"""What the server and the labelling page share: errors as JSON, and the socket."""

import socket
from typing import Any

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from rgkeras.errors import InputError
from rgkeras.serving.limits import BodyLimits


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
        return refusal(503 if isinstance(error, OSError) else 400, error)

    for kind in (InputError, OSError, HTTPException, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind, explain)
    app.add_middleware(BodyLimits)
    return app


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on {host}:{port} ({error}); try another --port.") from None
