"""Prometheus metrics, on loopback. Any local user can read them, so they name no person."""

import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from streamd.daemon.attachment import Attachment
from streamd.errors import StreamdError
from streamd.events import Event


class Metrics(Collector):
    def __init__(self, port: int) -> None:
        self._decisions, self._due_at = Counter[tuple[str, str]](), 0.0
        self._snapshot: tuple[list[dict[str, Any]], dict[tuple[str, str], int]] = ([], {})
        registry = CollectorRegistry()
        registry.register(self)
        ProcessCollector(registry=registry)
        try:
            self._server, _ = start_http_server(port, "127.0.0.1", registry)
        except (OSError, OverflowError) as error:
            raise StreamdError(f"Cannot serve metrics on port {port} ({error}). Give --metrics a free port.") from error

    def tick(self, attachments: list[Attachment], decisions: list[Event]) -> None:
        self._decisions.update((event["state"], event["reason"]) for event in decisions if "state" in event)
        if decisions or time.monotonic() >= self._due_at:
            self._due_at = time.monotonic() + 1
            self._snapshot = ([attachment.status() for attachment in attachments], dict(self._decisions))

    def collect(self) -> Iterator[Metric]:
        streams, decisions = self._snapshot
        state = GaugeMetricFamily("streamd_state", "1 for each stream's state", labels=["stream", "state"])
        samples = CounterMetricFamily("streamd_samples", "Samples taken", labels=["stream"])
        lost = CounterMetricFamily("streamd_overrun_samples", "Samples not read in time", labels=["stream"])
        changes = CounterMetricFamily("streamd_decisions", "Changes of state", labels=["state", "reason"])
        for stream in streams:
            for name in ("unknown", "accepted", "rejected"):
                state.add_metric([stream["stream"], name], stream["state"] == name)
            samples.add_metric([stream["stream"]], stream["samples"])
            lost.add_metric([stream["stream"]], stream["overrun_samples"])
        for labels, count in decisions.items():
            changes.add_metric(labels, count)
        yield from (state, samples, lost, changes)

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
