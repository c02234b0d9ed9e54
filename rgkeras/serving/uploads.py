"""Uploaded files, prepared by the code that `predict` uses."""

import asyncio
import atexit
import logging
from collections.abc import AsyncGenerator
from concurrent.futures import ThreadPoolExecutor
from itertools import batched
from queue import LifoQueue

import numpy as np
from fastapi import Request
from starlette.datastructures import QueryParams, UploadFile

from rgkeras.data.image_set import Pixels, Prepared, Status, Texts
from rgkeras.data.options import DataOptions
from rgkeras.data.preparation import Preparation
from rgkeras.errors import InputError
from rgkeras.serving.decoder import Decoder
from rgkeras.serving.protocol import MAX_BATCH

DECODERS = 2
_IN_HAND = 4  # Prepared images a request.

logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # The client is told.

_threads = ThreadPoolExecutor(DECODERS)
_free: LifoQueue[Decoder] = LifoQueue()  # The second starts only if the first is ever busy.
for _ in range(DECODERS):
    _free.put(_decoder := Decoder())
    atexit.register(_decoder.close)


async def read_uploads(
    request: Request, preparation: Preparation, options: DataOptions
) -> AsyncGenerator[tuple[Texts, Prepared]]:
    """The names and the images of a form's files, a few at a time. A bad file raises `InputError`.

    Each file waits for a turn of its own, so that a long request does not hold up the others.
    """

    def prepare(file: UploadFile, name: str) -> tuple[Pixels, Status]:
        decoder = _free.get()
        try:
            return decoder.prepare(file.file.read(), name, preparation, options)
        finally:
            _free.put(decoder)

    async with request.form(max_files=MAX_BATCH) as form:
        files = [part for _, part in form.multi_items() if isinstance(part, UploadFile)]
        if not files:
            raise InputError("Send files as multipart/form-data, as curl -F file=@image.fits does.")
        for some in batched(files, _IN_HAND, strict=False):
            names = [file.filename or "upload" for file in some]
            results = [
                await asyncio.wrap_future(_threads.submit(prepare, *each))
                for each in zip(some, names, strict=True)
            ]
            pixels, status = zip(*results, strict=True)
            yield np.array(names), Prepared(np.stack(pixels), np.array(status, "U16"))


def options_in(query: QueryParams) -> DataOptions:
    if unknown := query.keys() - {"pixel_scale", "beam", "band_names"}:
        raise InputError(f"The options are pixel_scale, beam and band_names; got {min(unknown)}.")
    try:
        scale, beam = (float(query[k]) if k in query else None for k in ("pixel_scale", "beam"))
    except ValueError:
        scale = beam = np.nan
    if not all(each is None or 0 < each < np.inf for each in (scale, beam)):
        raise InputError("pixel_scale and beam must be positive numbers of arcseconds.")
    bands = query["band_names"].split(",") if "band_names" in query else None
    return {"pixel_scale": scale, "beam": beam, "band_names": bands}
