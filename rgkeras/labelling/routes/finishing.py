"""Downloads, the curve, and training."""

import tempfile
from asyncio import to_thread
from pathlib import Path
from typing import Any, Literal

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse

from rgkeras.errors import InputError
from rgkeras.labelling.finish.tables import class_names, labels_table, log_table
from rgkeras.labelling.record.log import DECLINED
from rgkeras.labelling.routes.common import Bench, Number
from rgkeras.tables.files import write_table

router = APIRouter()
# A report has its styles and pictures inside it. It may do nothing else, and not as this site.
_REPORT_POLICY = "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'"


@router.get("/accuracy")
async def accuracy(bench: Bench, task: Number) -> Any:
    return await to_thread(bench.quick_model(task).accuracy)


@router.get("/curve")
async def curve(bench: Bench, task: Number) -> Any:
    return await to_thread(bench.quick_model(task).curve)


@router.get("/table")
async def table(bench: Bench, task: Number, name: Literal["labels", "approved", "log"]) -> Response:
    names = class_names(bench.ledger, task)
    if name == "approved":
        names.pop(DECLINED, None)
    decided = bench.ledger.of(task)
    rows = log_table(bench.ledger) if name == "log" else labels_table(bench.archive, decided, names)
    with tempfile.TemporaryDirectory() as folder:
        await to_thread(write_table, path := Path(folder, f"{name}.csv"), [rows])
        saving = {"Content-Disposition": f'attachment; filename="{path.name}"'}
        return Response(path.read_bytes(), 200, saving, "text/csv")


@router.post("/finish")
async def finish(bench: Bench, task: Number) -> Any:
    return bench.finisher.status(task)


@router.post("/start")
async def start(bench: Bench, task: Number, stage: Literal["train", "audit"]) -> None:
    bench.finisher.start(task, stage)


@router.post("/stop")
def stop(bench: Bench) -> None:
    bench.finisher.stop()


@router.get("/file")
def file(bench: Bench, task: Number, name: str) -> FileResponse:
    model = bench.finisher.model(task)
    if not (path := model.files().get(name) if model else None):
        raise InputError(f"There is no {name} yet.")
    if path.suffix == ".html":
        return FileResponse(path, headers={"Content-Security-Policy": _REPORT_POLICY})
    return FileResponse(path, filename=name)
