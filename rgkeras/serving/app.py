"""The inference server's routes."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import numpy as np
import prometheus_client
from fastapi import FastAPI, Request, Response

from rgkeras.data.image_set import Pixels, Status, Texts
from rgkeras.inference.model import Model
from rgkeras.inference.scan import Scanned
from rgkeras.serving import protocol
from rgkeras.serving.batcher import Batcher
from rgkeras.serving.repository import Repository
from rgkeras.serving.uploads import options_in, read_uploads
from rgkeras.serving.watch import HEALTH, Metrics, Watch
from rgkeras.serving.web import as_json, new_app

SECONDS_BETWEEN_LOOKS = 1.0
_PARSED_AT_ONCE = 2**20  # Bytes. A larger body would hold up the other requests.


def serving_app(repository: Repository, token: str | None = None) -> FastAPI:
    @asynccontextmanager
    async def watching_the_folder(app: FastAPI) -> AsyncIterator[None]:
        async def look() -> None:
            while True:
                await asyncio.sleep(SECONDS_BETWEEN_LOOKS)
                with suppress(OSError):  # The folder may be back at the next look.
                    await asyncio.to_thread(repository.refresh)

        task = asyncio.create_task(look())
        yield
        task.cancel()

    app, batcher, metrics = new_app(lifespan=watching_the_folder), Batcher(), Metrics()
    app.add_middleware(Watch, metrics=metrics, token=token)
    large_bodies = asyncio.Lock()

    def find(request: Request) -> tuple[str, int, Model]:
        name = request.path_params["name"]
        return name, *repository.find(name, request.path_params.get("version"))

    async def judge(name: str, number: int, model: Model, pixels: Pixels, status: Texts) -> Scanned:
        scanned = await batcher.judge(model, pixels, status)
        metrics.images.labels(name, number).inc(len(pixels))
        return scanned

    async def predict(request: Request) -> Response:
        name, number, model = find(request)
        body, shape = await request.body(), model.preparation.shape
        if len(body) <= _PARSED_AT_ONCE:
            pixels, in_rows = protocol.parse_request(body, shape)
        else:
            async with large_bodies:  # Parsing takes many times a body's size.
                pixels, in_rows = await asyncio.to_thread(protocol.parse_request, body, shape)
        scanned = await judge(name, number, model, pixels, np.full(len(pixels), Status.OK))
        return as_json(protocol.reply(scanned.probabilities, scanned.embedding, in_rows))

    async def upload(request: Request) -> Response:
        name, number, model = find(request)
        model.require_classifier()
        options, answers = options_in(request.query_params), []
        async for ids, prepared in read_uploads(request, model.preparation, options):
            found = await judge(name, number, model, prepared.pixels, prepared.status)
            rows = found.columns(model.classes, ids)
            cells = zip(*(column.tolist() for column in rows.values()), strict=True)
            answers += [dict(zip(rows, row, strict=True)) for row in cells]
        return as_json({"model": name, "version": str(number), "predictions": answers})

    async def status(request: Request) -> Response:
        found = repository.matching(request.path_params["name"], request.path_params.get("version"))
        return as_json(protocol.status(list(found)))

    async def metadata(request: Request) -> Response:
        return as_json(protocol.metadata(*find(request)))

    for model in ("/v1/models/{name}/versions/{version}", "/v1/models/{name}"):
        app.add_route(f"{model}:predict", predict, ["POST"])
        app.add_route(f"{model}:upload", upload, ["POST"])
        app.add_route(f"{model}/metadata", metadata)
        app.add_route(model, status)

    @app.get("/v1/models")
    async def models() -> Response:
        return as_json({name: list(map(str, loaded)) for name, loaded in repository.models.items()})

    @app.get(HEALTH)
    async def health() -> Response:
        return as_json({"models": len(repository.models)}, 200 if repository.models else 503)

    @app.get("/metrics")
    async def prometheus() -> Response:
        text = prometheus_client.generate_latest(metrics.registry)
        return Response(text, media_type=prometheus_client.CONTENT_TYPE_LATEST)

    return app
