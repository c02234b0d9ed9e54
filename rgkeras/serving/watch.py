"""The layer that every request to the inference server passes: its token, and its metrics."""

import secrets
import time

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rgkeras.serving.web import refusal

HEALTH = "/healthz"


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.seconds = Histogram(
            "rgkeras_request_seconds",
            "Time to answer, by HTTP status.",
            ["code"],
            registry=registry,
            buckets=[0.001 * 2**power for power in range(14)],
        )
        self.images = Counter(
            "rgkeras_images", "Images answered.", ["model", "version"], registry=registry
        )


class Watch:
    def __init__(self, app: ASGIApp, metrics: Metrics, token: str | None) -> None:
        self.app, self.metrics = app, metrics
        self.expected = f"Bearer {token}".encode() if token else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] == HEALTH:
            return await self.app(scope, receive, send)
        started, answer = time.perf_counter(), self.app

        async def timed(message: Message) -> None:
            if code := message.get("status"):
                self.metrics.seconds.labels(code).observe(time.perf_counter() - started)
            await send(message)

        given = dict(scope["headers"]).get(b"authorization", b"")
        if self.expected and not secrets.compare_digest(given, self.expected):
            answer = refusal(401, "Send the server's token as `Authorization: Bearer TOKEN`.")
            answer.headers["WWW-Authenticate"] = "Bearer"
        return await answer(scope, receive, timed)
