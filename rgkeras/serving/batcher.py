"""Running waiting requests together."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from rgkeras.data.image_set import Pixels, Texts
from rgkeras.inference.model import Model
from rgkeras.inference.scan import Scanned, judge
from rgkeras.parallel import CORES

_FULL_BATCH = 32


class _Job(NamedTuple):
    model: Model
    pixels: Pixels
    status: Texts
    answer: asyncio.Future[Scanned]


class Batcher:
    """A free core starts at once, so a lone request never waits for company.

    Requests that arrive while all cores are busy are then run as one batch.
    """

    def __init__(self) -> None:
        self._waiting: list[_Job] = []
        self._running: set[asyncio.Task[None]] = set()
        self._threads = ThreadPoolExecutor(CORES)

    async def judge(self, model: Model, pixels: Pixels, status: Texts) -> Scanned:
        job = _Job(model, pixels, status, asyncio.get_running_loop().create_future())
        self._waiting.append(job)
        if len(self._running) < CORES:
            self._running.add(asyncio.create_task(self._drain()))
        return await job.answer

    async def _drain(self) -> None:
        while self._waiting:
            jobs = self._take()
            try:
                answers = await asyncio.wrap_future(self._threads.submit(_run, jobs))
            except Exception as error:  # Each waiting request must hear of it.
                for job in (job for job in jobs if not job.answer.done()):
                    job.answer.set_exception(error)
                continue
            for job, answer in zip(jobs, answers, strict=True):
                if not job.answer.done():
                    job.answer.set_result(answer)
        self._running.discard(asyncio.current_task())

    def _take(self) -> list[_Job]:
        """The oldest job, and those for the same model that fit beside it."""
        taken, left, images = [], [], 0
        for job in self._waiting:
            if job.model is self._waiting[0].model and images < _FULL_BATCH:
                taken.append(job)
                images += len(job.pixels)
            else:
                left.append(job)
        self._waiting = left
        return taken


def _run(jobs: list[_Job]) -> list[Scanned]:
    pixels = np.concatenate([job.pixels for job in jobs])
    whole = judge(jobs[0].model, pixels, np.concatenate([job.status for job in jobs]))
    ends = np.cumsum([len(job.pixels) for job in jobs]).tolist()
    return [
        Scanned(*(values[start:end] for values in whole))
        for start, end in zip([0, *ends], ends, strict=False)
    ]
