"""The page's routes.

Every one under /api needs the token in its address. No cookie is set, so a browser never sends the
token of its own accord, and other sites can neither read nor change anything.
"""

import io
import secrets
import threading
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.staticfiles import StaticFiles
from PIL import Image, ImageOps

from rgkeras.data.options import DataOptions
from rgkeras.diagnostics.neighbours import unit
from rgkeras.errors import InputError
from rgkeras.labelling import advice
from rgkeras.labelling.archive import Archive
from rgkeras.labelling.decisions import Conflict, Decisions
from rgkeras.labelling.handover import Handover
from rgkeras.labelling.ties import marks_of
from rgkeras.report.pictures import COLOUR_MAPS, STRETCHES, for_display, shown_bands
from rgkeras.serving.uploads import read_uploads
from rgkeras.serving.web import new_app, refusal

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_ZOOMS = {"1×": 0, "2×": 1 / 4, "3×": 1 / 3}  # The share that is cut from each side.
Number = Annotated[int, Query(ge=0, lt=2**31)]
Text = Annotated[str, Body()]


def labelling_app(
    archive: Archive, decisions: Decisions, handover: Handover, options: DataOptions, token: str
) -> FastAPI:
    def check_token(request: Request) -> None:
        if not secrets.compare_digest(
            request.query_params.get("token", "").encode(), token.encode()
        ):
            raise HTTPException(401, "Open the link that `rgkeras label` printed, with its token.")

    app, api = new_app(), APIRouter(prefix="/api", dependencies=[Depends(check_token)])
    preparation = archive.model.preparation
    # Routes run on several threads, and a check of the decisions must hold until they are changed.
    one_at_a_time = threading.Lock()

    @api.get("/state")
    def state(task: Number) -> Any:
        with one_at_a_time:
            return {
                "title": archive.images.title,
                "images": len(archive.images),
                "counted": archive.images.noun,
                "display": {
                    "zoom": list(_ZOOMS),
                    "stretch": list(STRETCHES),
                    "colour_map": COLOUR_MAPS,
                }
                if preparation.kind == "radio"
                else {"bands": preparation.bands, "shown": shown_bands(preparation)},
                "classes": list(decisions.names("class").items()),
                "searches": list(decisions.names("search").items()),
                "decisions": [(name, each.value) for name, each in decisions.of(task).items()],
                "uploads": [(number, name) for number, name, _ in decisions.uploads(task)],
            }

    @api.get("/find")
    def find(task: Number, seed: Number = 0) -> Any:
        with one_at_a_time:
            return advice.to_find(archive, decisions, task, seed)

    @api.get("/round")
    def next_round() -> Any:
        with one_at_a_time:
            return advice.to_label(archive, decisions)

    @api.get("/review")
    def review() -> Any:
        with one_at_a_time:
            return advice.review(archive, decisions)

    @api.post("/decide")
    def decide(
        task: Number,
        id: Text,
        picked: Annotated[Literal["random", "suggested", "searched"], Body()],
        value: Annotated[int | None, Body()] = None,
        was: Annotated[int | None, Body()] = None,
    ) -> None:
        (mark,) = marks_of(archive.image(id), preparation)
        with one_at_a_time:
            decisions.decide(task, id, value, was, picked, mark)

    @api.post("/name")
    def name(
        kind: Annotated[Literal["class", "search"], Body()],
        name: Text,
        number: Annotated[int | None, Body(ge=1, lt=2**31)] = None,
        was: Annotated[str, Body()] = "",
    ) -> int:
        with one_at_a_time:
            return decisions.name(kind, name, number, was)

    @api.post("/upload")
    async def upload(request: Request, task: Number) -> None:
        examples: list[Any] = []
        for names, prepared in [each async for each in read_uploads(request, preparation, options)]:
            if len(blank := names[~prepared.has_pixels]):
                raise InputError(f"{blank[0]} is blank; give another example.")
            vectors = unit(archive.model.run(prepared.pixels).embedding)
            examples += zip(names.tolist(), vectors, prepared.pixels, strict=True)
        with one_at_a_time:
            for each in examples:
                decisions.add_upload(task, *each)

    @api.post("/forget")
    def forget(upload: Number) -> None:
        with one_at_a_time:
            decisions.remove_upload(upload)

    @api.post("/finish")
    def finish(task: Number) -> Any:
        with one_at_a_time:
            return handover.save(decisions, task)

    @api.get("/facts")
    def facts(id: str) -> Any:
        return archive.facts(id)

    @api.get("/picture")
    def picture(
        id: str = "",
        upload: Number = 0,
        zoom: str = "1×",
        stretch: str = "sqrt",
        colour_map: str = "inferno",
        band: Annotated[tuple[int, ...], Query()] = (),
    ) -> Response:
        known_bands = len(band) in (0, 3) and set(band) <= set(range(len(preparation.bands)))
        if stretch not in STRETCHES or colour_map not in COLOUR_MAPS or not known_bands:
            raise InputError("There is no such stretch, colour map or band.")
        pixels = decisions.uploaded_pixels(upload) if upload else archive.pixels(id)
        shown = for_display(
            pixels.reshape(preparation.shape), preparation, stretch, colour_map, band
        )
        margin = round(_ZOOMS.get(zoom, 0) * preparation.size)
        ImageOps.crop(Image.fromarray(shown), margin).save(encoded := io.BytesIO(), "png")
        cached = {"Cache-Control": "private, max-age=3600"}
        return Response(encoded.getvalue(), headers=cached, media_type="image/png")

    @app.middleware("http")
    async def protect(
        request: Request, answer: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        response = await answer(request)
        response.headers.update(_HEADERS)
        return response

    app.add_exception_handler(Conflict, lambda _, error: refusal(409, error))
    app.include_router(api)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
    return app
