"""A process that prepares uploaded files, one at a time, within bounds on memory and time.

A file of a few kilobytes can decode to gigabytes, and a damaged one can hang or crash a decoder
that is written in C. Here, that costs the server one refusal.
"""

import errno
import faulthandler
import os
import pickle
import subprocess
import sys
import traceback
from contextlib import suppress
from typing import Any

from rgkeras.data.file_reader import prepare_file
from rgkeras.data.image_set import Pixels, Status
from rgkeras.data.options import DataOptions
from rgkeras.data.preparation import Preparation
from rgkeras.errors import InputError

MAX_BYTES = 384 * 2**20
MAX_UNPACKED_BYTES = 128 * 2**20  # On disk, of compressed FITS.
SECONDS = 15

_SETTINGS = {
    **dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "GDAL_NUM_THREADS"), "1"),
    "GDAL_CACHEMAX": "16",  # Megabytes.
    "CPL_VSIL_CURL_ALLOWED_FILENAME": "none",
    "PROJ_NETWORK": "OFF",
}


class Decoder:
    """For one thread at a time. The process starts on first use, and again if a file ended it."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def prepare(
        self, content: bytes, name: str, preparation: Preparation, options: DataOptions
    ) -> tuple[Pixels, Status]:
        """As `prepare_file`."""
        process = self._running()
        assert process.stdin and process.stdout
        try:
            pickle.dump((SECONDS, content, name, preparation, options), process.stdin)
            process.stdin.flush()
            answer = pickle.load(process.stdout)
        except EOFError, OSError, pickle.UnpicklingError:
            self.close()
            raise InputError(
                f"{name} is damaged, or takes over {SECONDS} seconds to decode; "
                "try it with `rgkeras predict`."
            ) from None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _running(self) -> subprocess.Popen[bytes]:
        if self._process is None or self._process.poll() is not None:
            self.close()
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | _SETTINGS | {"PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,  # So that Ctrl+C lets the uploads in hand finish.
            )
        return self._process

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                process.kill()


def _answer(content: bytes, name: str, preparation: Preparation, options: DataOptions) -> Any:
    try:
        return prepare_file(content, name, preparation, **options)
    except InputError as refusal:
        return InputError(str(refusal))  # Its traceback would hold pixels.
    except (MemoryError, OSError) as fault:
        number = getattr(fault.__cause__ or fault, "errno", errno.ENOMEM)
        if number not in (errno.EFBIG, errno.ENOMEM):
            return OSError(str(fault))
        return InputError(f"{name} is too large once decoded; use `rgkeras predict` on it.")
    except Exception:  # A bug, for the server's log.
        return RuntimeError(traceback.format_exc())


def _work() -> None:
    """Until the server closes the pipe."""
    with suppress(ImportError, ValueError):  # Windows and macOS have no such bound on memory.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (MAX_UNPACKED_BYTES,) * 2)
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_BYTES,) * 2)
    with os.fdopen(0, "rb") as jobs, os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(2, 1)  # What a library prints is no part of an answer.
        while jobs.peek(1):
            seconds, *job = pickle.load(jobs)
            faulthandler.dump_traceback_later(seconds, exit=True)
            pickle.dump(_answer(*job), answers)
            faulthandler.cancel_dump_traceback_later()
            answers.flush()
            del job


if __name__ == "__main__":
    _work()
