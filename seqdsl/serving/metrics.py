"""What the service counts, for Prometheus."""

from collections.abc import Collection
from time import perf_counter

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_SECONDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 5)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.records = Counter("seqdsl_records", "Records answered.", registry=self.registry)
        self.requests = Histogram(
            "seqdsl_request_seconds",
            "Time from a request's headers to the start of its response.",
            ["path", "status"],
            buckets=_SECONDS,
            registry=self.registry,
        )

    def timing(self, app: ASGIApp, paths: Collection[str]) -> ASGIApp:
        """Other paths share one label, so that callers cannot make the series grow."""

        async def timed(scope: Scope, receive: Receive, send: Send) -> None:
            started = perf_counter()

            async def observe(message: Message) -> None:
                if message["type"] == "http.response.start":
                    path = scope["path"] if scope["path"] in paths else "other"
                    self.requests.labels(path, message["status"]).observe(perf_counter() - started)
                await send(message)

            await app(scope, receive, observe)

        return timed
