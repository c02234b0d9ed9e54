"""What the routes take and give alike."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from fastapi import Body, Depends, Query, Request

from rgkeras.labelling.record.log import Author
from rgkeras.labelling.workbench import Workbench

MOST_AT_ONCE = 10_000


async def _bench(request: Request) -> Workbench:
    return request.app.state.bench


Bench = Annotated[Workbench, Depends(_bench)]
Number = Annotated[int, Query(ge=0, lt=2**31)]
Ids = Annotated[list[str], Body(embed=True, max_length=MOST_AT_ONCE)]


async def _author(
    bench: Bench,
    tab: Annotated[str, Query(min_length=1, max_length=40)],
    who: Annotated[str, Query(max_length=40)] = "",
) -> Author:
    bench.tabs.hear(tab)
    return Author(" ".join(who.split()), tab)


async def _page(
    start: Number = 0, count: Annotated[int, Query(ge=1, le=MOST_AT_ONCE)] = 48
) -> slice:
    return slice(start, start + count)


Asker = Annotated[Author, Depends(_author)]
Page = Annotated[slice, Depends(_page)]


def cards(
    bench: Workbench,
    task: int,
    ids: Sequence[str],
    total: int,
    rather: Mapping[str, int] | None = None,
) -> dict[str, Any]:
    """One page of a list of `total` images, with the value that each has, and any likelier one."""
    standing = ((name, bench.ledger.standing(task, name)) for name in ids)
    listed = [
        {"id": name, "value": each and each.value, "rather": (rather or {}).get(name)}
        for name, each in standing
    ]
    return {"total": total, "cards": listed}
