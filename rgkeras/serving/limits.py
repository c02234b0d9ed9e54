"""Bounds on what clients can make a server hold, and for how long."""

import asyncio
from typing import Any

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_BODY = 64 * 2**20
MAX_REQUESTS = 128
MAX_BYTES_HELD = 3 * MAX_BODY
SECONDS_A_BODY, SECONDS_SILENT = 120, 10
_LEAST_HELD = 2**19  # What any request counts for, so that empty ones are bounded too.


class BodyLimits:
    """Refuse a body that is too large or too slow, and requests beyond those that can wait.

    A request waits only once it is whole, so half-sent ones keep nobody out.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self.whole = self.bytes_held = 0
        self.silent: dict[asyncio.Timeout, int] = {}  # With what each holds, longest silent first.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST":
            return await self.app(scope, receive, send)
        declared = int(dict(scope["headers"]).get(b"content-length", 0))
        now, received, is_whole = asyncio.get_running_loop().time, 0, False
        deadline = now() + SECONDS_A_BODY

        async def counted() -> Message:
            nonlocal received, is_whole
            if is_whole:
                return await receive()
            self._admit(declared)
            until = min(deadline, now() + SECONDS_SILENT)
            message = await self._next_part(receive, until, _LEAST_HELD + received)
            size, is_whole = len(message.get("body", b"")), not message.get("more_body")
            received, self.bytes_held = received + size, self.bytes_held + size
            self.whole += is_whole
            self._admit(received)
            if is_whole and self.whole > MAX_REQUESTS:
                raise HTTPException(429, f"{MAX_REQUESTS} requests are waiting; try again shortly.")
            return message

        self.bytes_held += _LEAST_HELD
        try:
            return await self.app(scope, counted, send)
        finally:
            self.whole -= is_whole
            self.bytes_held -= _LEAST_HELD + received

    async def _next_part(self, receive: Receive, until: float, held: int) -> Message:
        try:
            async with asyncio.timeout_at(until) as timeout:
                self.silent[timeout] = held
                return await receive()
        except TimeoutError:
            raise HTTPException(408, "The body came too slowly; send it again.") from None
        finally:
            del self.silent[timeout]

    def _admit(self, size: int) -> None:
        """If room is short, the bodies that have been silent longest give theirs up."""
        if size > MAX_BODY:
            raise HTTPException(413, f"The body is over {MAX_BODY >> 20} MiB; send less at once.")
        excess = self.bytes_held - MAX_BYTES_HELD
        for timeout, held in self.silent.items():
            if excess <= 0:
                break
            if not timeout.expired():
                timeout.reschedule(0)
            excess -= held
        if excess > 0:
            raise HTTPException(429, "Too many large requests are waiting; try again shortly.")


class Connection(HttpToolsProtocol):
    """Drops a client that never finishes its headers, or never reads its answer.

    uvicorn would keep either for good, until no file descriptor was left.
    """

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._drop_if_still(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_look.cancel()
        super().connection_lost(exc)

    def _drop_if_still(self, earlier: object) -> None:
        is_our_turn = self.cycle and not (self.cycle.response_complete or self.flow.write_paused)
        state = None if is_our_turn else (self.cycle, self.transport.get_write_buffer_size())
        if state and state == earlier:
            self.transport.abort()
        else:
            self._next_look = self.loop.call_later(SECONDS_SILENT, self._drop_if_still, state)
