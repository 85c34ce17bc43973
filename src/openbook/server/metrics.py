"""Counts and times requests for Prometheus. No label holds a question, a document or a token."""

import time

from prometheus_client import CollectorRegistry, Gauge, Histogram, ProcessCollector, generate_latest
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from openbook.records import Status
from openbook.server.service import Service

_BUCKETS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100)


class Metrics:
    def __init__(self, service: Service) -> None:
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        self._requests = Histogram(
            "openbook_request_seconds", "Requests", ["route", "status"], registry=self._registry, buckets=_BUCKETS
        )
        load = Gauge("openbook_lane_load", "Work that is running or waiting", ["lane"], registry=self._registry)
        for lane in service.lanes:
            load.labels(lane.name).set_function(lambda lane=lane: lane.load)  # type: ignore[misc]

    def text(self, status: Status) -> bytes:
        """The index's figures are those of what the scraper's token may see."""
        own = CollectorRegistry()
        figures = {
            "documents": status.documents,
            "passages": status.passages,
            "passages_without_vector": status.without_vector,
            "problems": len(status.problems),
        }
        for name, figure in figures.items():
            Gauge(f"openbook_{name}", name.replace("_", " ").capitalize(), registry=own).set(figure)
        return generate_latest(self._registry) + generate_latest(own)

    def around(self, app: ASGIApp) -> ASGIApp:
        async def measured(scope: Scope, receive: Receive, send: Send) -> None:
            started, status = time.perf_counter(), "left"

            async def noting(message: Message) -> None:
                nonlocal status
                status = message.get("status", status)
                await send(message)

            try:
                await app(scope, receive, noting)
            finally:
                if scope["type"] == "http":
                    route = getattr(scope.get("route"), "path", "other")
                    self._requests.labels(route, status).observe(time.perf_counter() - started)

        return measured
