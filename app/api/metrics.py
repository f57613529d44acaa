"""Prometheus metrics. Every label's values come from the code or from the served models."""

import os
import time
from collections.abc import Iterator

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    disable_created_metrics,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from sqlalchemy.exc import SQLAlchemyError
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.service import Service
from app.stopwatch import Stopwatch

_BUCKETS_S = (2.5e-4, 5e-4, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Metrics:
    def __init__(self, service: Service) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._registry = CollectorRegistry()
        self._registry.register(_Models(service))
        self._registry.register(_Alarms(service))
        own: CollectorRegistry | None = self._registry
        if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
            # Each worker counts into a file there, and whichever is asked adds them all up.
            MultiProcessCollector(self._registry)  # type: ignore[no-untyped-call]
            own = None
        self._requests = Histogram(
            "fissura_request_duration_seconds",
            "From a request's headers to the end of its reply.",
            ["route", "model", "status"],
            buckets=_BUCKETS_S,
            registry=own,
        )
        self._stages = Histogram(
            "fissura_stage_duration_seconds",
            "One stage of a request.",
            ["route", "model", "stage"],
            buckets=_BUCKETS_S,
            registry=own,
        )
        self._verdicts = Counter(
            "fissura_verdicts", "Measurements assessed.", ["model", "verdict"], registry=own
        )

    def observe(self, route: str, status: int, duration_s: float, watch: Stopwatch) -> None:
        self._requests.labels(route, watch.model, status).observe(duration_s)
        for stage, stage_s in watch.stages_s.items():
            self._stages.labels(route, watch.model, stage).observe(stage_s)
        if watch.verdict:
            self._verdicts.labels(watch.model, watch.verdict).inc()

    def exposition(self) -> bytes:
        return generate_latest(self._registry)


class TimeRequests:
    """Middleware that gives each request a stopwatch, and records it."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        watch = scope.setdefault("state", {})["watch"] = Stopwatch()
        start_s, status = time.perf_counter(), 500

        async def note_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, note_status)
        finally:
            route = getattr(scope.get("route"), "path", "other")
            self._metrics.observe(route, status, time.perf_counter() - start_s, watch)


class _Models(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        catalog = self._service.catalog
        served = GaugeMetricFamily(
            "fissura_model_info", "A model being served.", labels=["model", "version", "provider"]
        )
        for model in catalog.models.values():
            served.add_metric([model.name, model.version, model.provider], 1)
        yield served
        yield GaugeMetricFamily(
            "fissura_refused_bundles", "Bundles that didn't load.", len(catalog.refused)
        )


class _Alarms(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        try:
            counts, webhooks = self._service.monitor.counts()
        except SQLAlchemyError:
            return  # Absent, not zero, and the other metrics still show the outage.
        alarms = GaugeMetricFamily("fissura_open_alarms", "Alarms not cleared.", labels=["kind"])
        for kind, count in counts.items():
            alarms.add_metric([kind], count)
        yield alarms
        waiting = sum(webhook.waiting for webhook in webhooks)
        yield GaugeMetricFamily("fissura_webhook_messages_waiting", "Not yet delivered.", waiting)
        failing = sum(webhook.error is not None for webhook in webhooks)
        yield GaugeMetricFamily("fissura_webhooks_failing", "Their last attempt failed.", failing)
