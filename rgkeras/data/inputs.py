"""The files that DATA is read from, which no output may replace."""

import os
from collections.abc import Iterator
from itertools import chain

from rgkeras.data.file_reader import FileReader
from rgkeras.data.image_set import ImageSet
from rgkeras.data.radio.mosaics import MosaicReader
from rgkeras.data.rasters.formats import vrt_parts
from rgkeras.files import PathLike


def input_files(data: object, images: ImageSet, *others: object) -> Iterator[PathLike]:
    """Those that were named, and those that were found in a folder or through a table.

    Args:
        others: More arguments of the command, each a path, a list of paths or None.
    """
    given = (each if isinstance(each, list | tuple) else [each] for each in (data, *others))
    yield from (
        each for each in chain([images.name], *given) if isinstance(each, str | os.PathLike)
    )
    if isinstance(reader := images.reader, MosaicReader):
        yield from reader.paths
    elif isinstance(reader, FileReader):
        paths = [file for entry in reader.entries for file in entry.files if isinstance(file, str)]
        yield from chain(paths, vrt_parts(paths))
