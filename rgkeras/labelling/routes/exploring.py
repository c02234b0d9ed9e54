"""The maps, and the images in a part of one."""

from asyncio import to_thread
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import APIRouter, Depends, Query, Response

from rgkeras.data.image_set import Rows
from rgkeras.errors import InputError
from rgkeras.labelling.explore.maps import Map
from rgkeras.labelling.routes.common import Bench, Number, Page, cards
from rgkeras.serving.web import as_json

router = APIRouter()
MOST_POINTS = 12_000


def _region(
    bench: Bench, map: str, box: Annotated[tuple[float, float, float, float], Query()]
) -> tuple[Map, Rows]:
    if map not in bench.maps:
        raise InputError(f"There is no map called {map}.")
    return bench.maps[map], bench.maps[map].within(box)


Region = Annotated[tuple[Map, Rows], Depends(_region)]


@router.get("/points")
async def points(
    bench: Bench, task: Number, region: Region, colour: Literal["label", "prediction"] = "label"
) -> Response:
    """A sample of the images in a region and, after them, of the decided ones. -1 is no value."""
    (chart, places), decided = region, bench.ledger.of(task)
    values = np.full(len(bench.archive), -1)
    values[bench.archive.places(decided)] = [each.value for each in decided.values()]
    shown = places[:MOST_POINTS]
    if colour == "prediction":
        values[shown] = await to_thread(bench.quick_model(task).predict, shown)
    else:
        shown = np.append(shown[values[shown] < 0], places[values[places] >= 0][:MOST_POINTS])
    return as_json(
        {"total": len(places), "x": chart.x[shown], "y": chart.y[shown], "values": values[shown]}
    )


@router.get("/region")
async def in_region(bench: Bench, task: Number, region: Region, page: Page) -> Any:
    _, places = region
    return cards(bench, task, bench.archive.ids(places[page]), len(places))


@router.get("/oddest")
async def oddest(bench: Bench, task: Number, page: Page) -> Any:
    places = bench.layout.oddest
    return cards(bench, task, bench.archive.ids(places[page]), len(places))
