"""Acts, and the state that every tab keeps in step with. Each act answers with the new state."""

from asyncio import to_thread
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body

from rgkeras.labelling.record.ledger import Ledger
from rgkeras.labelling.record.log import APPROVED, CLASSES, DECLINED, LABELLING, SEARCHES, SKIPPED
from rgkeras.labelling.routes.common import MOST_AT_ONCE, Asker, Bench, Number, cards

router = APIRouter()
Text = Annotated[str, Body()]
Kind = Annotated[Literal["class", "search"], Body()]
Choice = Annotated[tuple[int, str] | None, Body()]  # A value, and the name that it was shown under.
Named = Annotated[tuple[int, str], Body()]
_NAMINGS = {"class": CLASSES, "search": SEARCHES}


@router.get("/state")
async def state(bench: Bench, author: Asker) -> dict[str, Any]:
    ledger, last = bench.ledger, bench.decisions.undoable(author, bench.tabs.open)
    tasks = {LABELLING: "Labels", **ledger.names(SEARCHES)}
    return {
        "revision": ledger.revision,
        "tasks": [_task(ledger, *each) for each in tasks.items()],
        "undo": last and {"act": last.number, "what": last.what},
    }


def _task(ledger: Ledger, number: int, name: str) -> dict[str, Any]:
    keys = ledger.keys | {SKIPPED: "s"} if number == LABELLING else {APPROVED: "a", DECLINED: "d"}
    choices = [
        {"value": value, "name": called, "key": keys[value], "count": ledger.counts[number, value]}
        for value, called in ledger.choices(number).items()
    ]
    return {
        "number": number,
        "name": name,
        "choices": choices,
        "gone": len(ledger.of(number, True)),
    }


@router.post("/leave")
async def leave(bench: Bench, author: Asker) -> None:
    bench.tabs.close(author.tab)


@router.post("/decide")
async def decide(
    bench: Bench,
    author: Asker,
    task: Number,
    seen: Annotated[dict[str, int | None], Body(min_length=1, max_length=MOST_AT_ONCE)],
    picked: Annotated[Literal["random", "suggested", "searched", "region", "audit"], Body()],
    choice: Choice = None,
) -> dict[str, Any]:
    marks = await to_thread(bench.archive.marks, seen) if choice else None
    if choice:
        bench.decisions.require_choice(task, *choice)
    bench.decisions.decide(author, task, choice[0] if choice else None, seen, picked, marks)
    return await state(bench, author)


@router.post("/undo")
async def undo(bench: Bench, author: Asker, act: Number) -> dict[str, Any]:
    """If the act was on one image, `card` is that, to be shown again."""
    back, undone = (
        bench.decisions.undo(author, act, bench.tabs.open).changes,
        bench.ledger.acts[act],
    )
    told = {"what": undone.what, "undone": len(back), "kept": len(undone.changes) - len(back)}
    if len(back) == 1 and (change := back[0]).task >= LABELLING:
        (card,) = cards(bench, change.task, [bench.ledger.image_of(change)], 1)["cards"]
        told["card"] = card | {"task": change.task, "picked": change.picked}
    return await state(bench, author) | told


@router.post("/add")
async def add(bench: Bench, author: Asker, kind: Kind, name: Text) -> dict[str, Any]:
    number = bench.decisions.add(author, _NAMINGS[kind], name)
    return await state(bench, author) | {"number": number}


@router.post("/rename")
async def rename(bench: Bench, author: Asker, kind: Kind, of: Named, name: Text) -> dict[str, Any]:
    bench.decisions.rename(author, _NAMINGS[kind], *of, name)
    return await state(bench, author)


@router.post("/remove")
async def remove(
    bench: Bench, author: Asker, kind: Kind, of: Named, into: Choice = None
) -> dict[str, Any]:
    if into:
        bench.decisions.require_choice(LABELLING, *into)
    bench.decisions.remove(author, _NAMINGS[kind], *of, into[0] if into else None)
    return await state(bench, author)
