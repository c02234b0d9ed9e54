"""Dealing images to the tabs, and the examples that steer a search."""

from asyncio import to_thread
from typing import Any

from fastapi import APIRouter, Request

from rgkeras.diagnostics.neighbours import unit
from rgkeras.errors import InputError
from rgkeras.labelling import advice
from rgkeras.labelling.record.log import LABELLING, SEARCHES
from rgkeras.labelling.routes.common import Asker, Bench, Ids, Number
from rgkeras.serving.uploads import read_uploads

router = APIRouter()
_RUNNING_LOW = 6  # The next round is made while these are labelled.


@router.post("/deal")
async def deal(bench: Bench, author: Asker, task: Number, ids: Ids, audit: bool = False) -> Any:
    """Says which of the `ids` that a tab holds it has `lost`, and gives it more if it runs low."""
    async with bench.tabs.dealing:
        others, decided = bench.tabs.held_by_others(author.tab, task), bench.ledger.of(task)
        kept = [name for name in ids if name not in decided and name not in others]
        taken, fresh = {*others, *kept}, {}
        if len(kept) < _RUNNING_LOW and not audit:
            fresh = await to_thread(advice.to_label, bench.archive, decided, taken)
        elif len(kept) < _RUNNING_LOW and (model := bench.finisher.model(task)):
            places = bench.archive.places(model.audited_ids)
            here = bench.archive.ids(places[places >= 0])
            left = [name for name in here if name not in taken and name not in decided]
            fresh = dict.fromkeys(left[: advice.ROUND], "audit")
        bench.tabs.hold(author.tab, task, [*kept, *fresh])
    return {
        "lost": [name for name in ids if name not in kept],
        "fresh": [{"id": name, "picked": picked} for name, picked in fresh.items()],
        "elsewhere": len(others - decided.keys()),
    }


@router.post("/find")
async def find(bench: Bench, author: Asker, task: Number, seed: Number = 0) -> Any:
    """A round of a search. Task 0 stands for a search that has yet to be made."""
    search = task or SEARCHES
    decided, examples = bench.ledger.of(task) if task != LABELLING else {}, bench.examples.of(task)
    vectors = [each.vector for each in examples]
    async with bench.tabs.dealing:
        others = bench.tabs.held_by_others(author.tab, search)
        ids = await to_thread(advice.to_find, bench.archive, decided, vectors, seed, others)
        bench.tabs.hold(author.tab, search, ids)
    return {"ids": ids, "examples": [(each.number, each.name) for each in examples]}


@router.post("/upload")
async def upload(bench: Bench, request: Request, task: Number) -> None:
    model, examples = bench.archive.model, list[Any]()
    uploads = [each async for each in read_uploads(request, model.preparation, bench.options)]
    for names, prepared in uploads:
        if len(blank := names[~prepared.has_pixels]):
            raise InputError(f"{blank[0]} is blank; give another example.")
        vectors = unit((await to_thread(model.run, prepared.pixels)).embedding)
        examples += zip(names.tolist(), vectors, prepared.pixels, strict=True)
    for each in examples:
        bench.examples.add(task, *each)


@router.post("/forget")
async def forget(bench: Bench, upload: Number) -> None:
    bench.examples.remove(upload)
