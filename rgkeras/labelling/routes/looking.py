"""Pictures, facts, and lists of decisions."""

import getpass
from asyncio import to_thread
from contextlib import suppress
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response

from rgkeras.labelling import close_up
from rgkeras.labelling.routes.common import Bench, Ids, Number, Page, cards

router = APIRouter()


@router.get("/about")
def about(bench: Bench) -> Any:
    images, user = bench.archive.images, ""
    with suppress(OSError):  # A container's user may have no name.
        user = getpass.getuser()
    return {
        "title": f"{len(images):,} {images.noun} of {images.title}",
        "user": user,
        "are_points": images.is_of_points,
        "display": close_up.display_choices(bench.archive.model.preparation),
        "maps": {name: each.frame() for name, each in bench.maps.items()},
    }


@router.get("/picture")
async def picture(
    bench: Bench,
    id: str = "",
    upload: Number = 0,
    stretch: str = "sqrt",
    colour_map: str = "inferno",
    band: Annotated[tuple[int, ...], Query()] = (),
) -> Response:
    preparation = bench.archive.model.preparation
    if upload:
        pixels = bench.examples.pixels(upload).reshape(preparation.shape)
    else:
        pixels = await to_thread(close_up.pixels_of, bench.archive.select([id]), preparation)
    content = await to_thread(close_up.as_png, pixels, preparation, stretch, colour_map, band)
    return Response(content, 200, {"Cache-Control": "private, max-age=3600"}, "image/png")


@router.get("/facts")
def facts(bench: Bench, id: str) -> Any:
    image, preparation = bench.archive.select([id]), bench.archive.model.preparation
    return {"facts": close_up.facts(image), "overlay": close_up.components(image, preparation)}


@router.get("/history")
async def history(bench: Bench, task: Number, id: str) -> Any:
    return [
        {
            "who": act.author.who,
            "time": act.time,
            "is_undo": bool(act.undoes),
            "value": bench.ledger.in_words(task, change.value),
            "was": bench.ledger.in_words(task, change.was),
        }
        for change, act in reversed(bench.ledger.history(task, id))
    ]


@router.post("/cards")
async def cards_of(bench: Bench, task: Number, ids: Ids) -> Any:
    return cards(bench, task, ids, len(ids))


@router.get("/decisions")
async def decisions(
    bench: Bench,
    task: Number,
    page: Page,
    which: int | Literal["all", "doubted", "gone"] = "all",
    by: str | None = None,
) -> Any:
    """Latest first, or else the most doubted."""
    decided = bench.ledger.of(task, gone=which == "gone")
    doubts = await to_thread(bench.quick_model(task).doubts) if which == "doubted" else None
    ids = [
        name
        for name in (reversed(decided) if doubts is None else doubts)
        if (isinstance(which, str) or decided[name].value == which)
        and by in (None, decided[name].act.author.who)
    ]
    people = sorted({each.act.author.who for each in decided.values()})
    return cards(bench, task, ids[page], len(ids), doubts) | {"people": people}
