"""The files that DATA is read from, which no output may replace."""

import os
from collections.abc import Iterator

from rgkeras.data.file_reader import FileReader
from rgkeras.data.image_set import ImageSet
from rgkeras.data.radio.mosaics import MosaicReader
from rgkeras.files import PathLike


def input_files(
    data: object, images: ImageSet, labels: PathLike | None = None
) -> Iterator[PathLike]:
    """Those that were named, and those that were found in a folder or through a table."""
    named = [images.name, labels, *(data if isinstance(data, list | tuple) else [data])]
    yield from (each for each in named if isinstance(each, str | os.PathLike))
    if isinstance(reader := images.reader, MosaicReader):
        yield from reader.paths
    elif isinstance(reader, FileReader):
        yield from (f for entry in reader.entries for f in entry.files if isinstance(f, str))
