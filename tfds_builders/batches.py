"""Archives of pickled batches, as MiraBest and Radio Galaxy Zoo are published."""

import io
import pickle
import re
import tarfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from rgkeras.errors import InputError

MAX_BATCH_BYTES = 1 << 30  # The published batches hold under 50 MB.

_NUMPY_GLOBALS = {
    ("numpy", "ndarray"): np.ndarray,
    ("numpy", "dtype"): np.dtype,
    ("numpy._core.multiarray", "_reconstruct"): np.empty(0).__reduce__()[0],
    ("numpy._core.multiarray", "scalar"): np.int8(0).__reduce__()[0],
}


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        try:
            return _NUMPY_GLOBALS[module.replace("numpy.core", "numpy._core"), name]
        except KeyError:
            message = f"it names {module}.{name}, and only NumPy arrays are loaded"
            raise pickle.UnpicklingError(message) from None


def read_batches(archive: Path, keys: Sequence[str]) -> Iterator[tuple[str, tuple[Any, ...]]]:
    """For each image: its batch's split, and its pixels followed by its values of `keys`."""
    try:
        with tarfile.open(archive) as tar:
            for member in tar:
                name = PurePosixPath(member.name).name
                if not (member.isfile() and re.fullmatch(r"data_batch_\d+|test_batch", name)):
                    continue
                if member.size > MAX_BATCH_BYTES:
                    raise ValueError(f"{name} expands to over 1 GiB")
                content = io.BytesIO(tar.extractfile(member).read())  # type: ignore[union-attr]
                batch = _ArraysOnly(content, encoding="latin1").load()
                images = np.asarray(batch["data"], np.uint8).reshape(-1, 150, 150)
                columns = (np.ravel(batch[key]).tolist() for key in keys)
                for row in zip(images, *columns, strict=True):
                    yield "test" if name == "test_batch" else "train", row
            tar.fileobj.read(1 << 20)  # Past the padding: gzip checks its sum only at the end.
    except (
        *(tarfile.TarError, zlib.error, EOFError, OSError),
        *(pickle.UnpicklingError, KeyError, TypeError, ValueError),
    ) as error:
        cause = f"a batch has no {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{archive} is not a sound archive of image batches ({cause}); download it again."
        ) from None
