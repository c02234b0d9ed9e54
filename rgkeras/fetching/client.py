"""HTTP requests that time out, retry within bounds and keep to a rate."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from rgkeras import __version__
from rgkeras.console import progress
from rgkeras.errors import InputError

MAX_REPLY_BYTES = 256 << 20
MAX_FILE_BYTES = 4 << 30
MAX_PAUSE = 60.0  # Seconds, whatever a server's Retry-After says.
SLOWEST = 5_000  # Bytes a second, below which a reply counts as timed out.


class DownloadError(Exception):
    """A request failed.

    Attributes:
        status: The HTTP status, where that was the failure.
        body: The start of the server's explanation.
    """

    def __init__(
        self, message: str, status: int | None = None, body: str = "", retry_after: float = 0
    ) -> None:
        super().__init__(message)
        self.status, self.body, self.retry_after = status, body, retry_after

    @property
    def may_pass(self) -> bool:
        return self.status is None or self.status in (408, 429) or self.status >= 500


class Reply(NamedTuple):
    url: str
    content: bytes
    headers: Mapping[str, str]


class Client:
    """Safe to share between threads, which then share its rate.

    Args:
        rate: Most requests a second, retries included.
        attempts: Tries for each request.
        timeout: Seconds of silence after which a try fails.
    """

    FIRST_PAUSE = 1.0  # Seconds before the second try. It doubles for each later one.

    def __init__(self, rate: float = 4, attempts: int = 4, timeout: float = 30) -> None:
        for option, value, most in (
            ("rate", rate, 100),
            ("attempts", attempts, 10),
            ("timeout", timeout, 3600),
        ):
            if not 0 < value <= most:
                raise InputError(f"--{option} must be above 0 and at most {most}; got {value}.")
        self.rate, self.attempts, self.timeout = rate, attempts, timeout
        import requests  # Here, so that commands which download nothing start sooner.

        self._session = requests.Session()
        self._session.headers["User-Agent"] = f"rgkeras/{__version__}"
        self._turn = threading.Lock()
        self._next_request = 0.0

    def read[Value](
        self, url: str, parse: Callable[[Reply], Value], method: str = "GET", **options: Any
    ) -> Value:
        """The parsed reply. `parse` raises `DownloadError` to count a try as failed."""

        def attempt() -> Value:
            with self._request(method, url, **options) as reply:
                content = b"".join(self._chunks(reply, MAX_REPLY_BYTES))
            return parse(Reply(reply.url, content, reply.headers))

        return self._retry(attempt)

    def save(self, url: str, path: Path) -> None:
        def attempt() -> None:
            with (
                self._request("GET", url) as reply,
                path.open("wb") as file,
                progress("Bytes", _whole_number(reply.headers, "Content-Length")) as advance,
            ):
                for chunk in self._chunks(reply, MAX_FILE_BYTES):
                    advance(file.write(chunk))

        self._retry(attempt)

    def _retry[Value](self, attempt: Callable[[], Value]) -> Value:
        for failures in range(self.attempts - 1):
            try:
                return attempt()
            except DownloadError as error:
                if not error.may_pass:
                    raise
                self._hold_back(max(self.FIRST_PAUSE * 2**failures, error.retry_after))
        return attempt()

    def _hold_back(self, seconds: float) -> None:
        """Delay every thread's next request: a server in trouble needs rest from all of them."""
        with self._turn:
            self._next_request = max(self._next_request, time.monotonic() + min(seconds, MAX_PAUSE))

    def _wait_for_turn(self) -> None:
        with self._turn:
            time.sleep(max(0, self._next_request - time.monotonic()))
            self._next_request = time.monotonic() + 1 / self.rate

    @contextmanager
    def _request(self, method: str, url: str, **options: Any) -> Iterator[Any]:
        """A successful reply, still unread. Any failure while it is read is a `DownloadError`."""
        import requests
        import urllib3

        self._wait_for_turn()
        try:
            with self._session.request(
                method, url, stream=True, timeout=self.timeout, **options
            ) as reply:
                if not reply.ok:
                    raise DownloadError(
                        f"{url} answered {reply.status_code} {reply.reason}",
                        reply.status_code,
                        reply.raw.read(2000, decode_content=True).decode(errors="replace"),
                        _whole_number(reply.headers, "Retry-After"),
                    )
                yield reply
        except TimeoutError, requests.Timeout, urllib3.exceptions.ReadTimeoutError:
            raise DownloadError(f"{url} timed out") from None
        except requests.RequestException:
            raise DownloadError(f"{url} cannot be reached") from None
        except urllib3.exceptions.HTTPError:
            raise DownloadError(f"{url} broke off") from None

    def _chunks(self, reply: Any, limit: int) -> Iterator[bytes]:
        start, received = time.monotonic(), 0
        while chunk := reply.raw.read1(1 << 16, decode_content=True):
            received += len(chunk)
            if received > limit:
                raise DownloadError(f"{reply.url} sent over {limit >> 20} MiB", status=413)
            if time.monotonic() - start > self.timeout + received / SLOWEST:
                raise TimeoutError
            yield chunk


def _whole_number(headers: Mapping[str, str], name: str) -> int:
    return int(headers[name]) if headers.get(name, "").isdecimal() else 0
