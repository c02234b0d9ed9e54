"""The page's server.

Every route under /api needs the token in its address. No cookie is set, so a browser never sends
the token of its own accord, and other sites can neither read nor change anything.
"""

import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.staticfiles import StaticFiles

from rgkeras.labelling.record.decisions import Conflict
from rgkeras.labelling.routes import acting, dealing, exploring, finishing, looking
from rgkeras.labelling.workbench import Workbench
from rgkeras.serving.web import new_app, refusal

_HEADERS = {
    "Cache-Control": "no-cache",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def labelling_app(bench: Workbench, token: str) -> FastAPI:
    async def check_token(request: Request) -> None:
        given = request.query_params.get("token", "")
        if not secrets.compare_digest(given.encode(), token.encode()):
            raise HTTPException(401, "Open the link that `rgkeras label` last printed.")

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        bench.finisher.stop()

    app = new_app(lifespan=lifespan)
    app.state.bench = bench

    @app.middleware("http")
    async def protect(
        request: Request, answer: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        response = await answer(request)
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    app.add_exception_handler(Conflict, lambda _, error: refusal(409, error))
    for routes in (acting, dealing, looking, exploring, finishing):
        app.include_router(routes.router, prefix="/api", dependencies=[Depends(check_token)])
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
    return app
