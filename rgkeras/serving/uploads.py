"""Uploaded files, prepared by the code that `predict` uses."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from fastapi import Request
from starlette.datastructures import QueryParams, UploadFile

from rgkeras.data.file_reader import prepare_file
from rgkeras.data.image_set import Prepared, Texts
from rgkeras.data.options import DataOptions
from rgkeras.data.preparation import Preparation
from rgkeras.errors import InputError
from rgkeras.parallel import CORES
from rgkeras.serving.protocol import MAX_BATCH

# A decoded file can be large, so only a few are open at once.
_readers = ThreadPoolExecutor(CORES)


async def read_uploads(
    request: Request, preparation: Preparation, options: DataOptions
) -> tuple[Texts, Prepared]:
    """The names and the images of a form's files. A bad file refuses the whole request."""
    async with request.form(max_files=MAX_BATCH) as form:
        files = [part for _, part in form.multi_items() if isinstance(part, UploadFile)]
        if not files:
            raise InputError("Send files as multipart/form-data, as curl -F file=@image.fits does.")
        names = np.array([file.filename or "upload" for file in files])

        def prepare() -> Prepared:
            pairs = zip(files, names.tolist(), strict=True)
            results = [prepare_file(f.file, name, preparation, **options) for f, name in pairs]
            pixels, status = zip(*results, strict=True)
            return Prepared(np.stack(pixels), np.array(status, "U16"))

        return names, await asyncio.wrap_future(_readers.submit(prepare))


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
