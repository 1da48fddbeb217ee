"""One integration's figures, in Prometheus's text format."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.utils import timezone
from prometheus_client import Histogram, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily

from agents_memory.models import Integration
from agents_memory.pipeline.status import Pipeline

# One for each integration, so that no filter stands between a key and another's figures.
_latencies: dict[int, Histogram] = {}


def record_request(
    integration: Integration, *, route: str, method: str, status: int, seconds: float
) -> None:
    _latency(integration).labels(route, method, status).observe(seconds)


def exposition(integration: Integration) -> bytes:
    return generate_latest(_Figures(integration))


def _latency(integration: Integration) -> Histogram:
    if found := _latencies.get(integration.pk):
        return found
    new = Histogram(
        "memory_request_duration_seconds",
        "Time taken to answer the integration's API requests.",
        ["route", "method", "status"],
        registry=None,
    )
    return _latencies.setdefault(integration.pk, new)  # another thread may have been first


@dataclass
class _Figures:
    integration: Integration

    def collect(self) -> Iterator[Metric]:
        pending = _gauge("pending", "Work not yet done.")
        oldest = _gauge("oldest_age_seconds", "How long the oldest of it has waited.")
        failed = _gauge("failed", "Work that was given up on.")
        silence = _gauge("heartbeat_age_seconds", "Since a worker looked at the queue.")
        for name, stage in Pipeline(self.integration).by_name.items():
            since, heartbeat, now = stage.waiting_since, stage.heartbeat, timezone.now()
            pending.add_metric([name], stage.pending)
            oldest.add_metric([name], (now - (since or now)).total_seconds())
            failed.add_metric([name], stage.failed)
            age = (now - heartbeat.seen_at).total_seconds() if heartbeat else float("inf")
            silence.add_metric([name], age)
        yield from (pending, oldest, failed, silence)
        yield from _latency(self.integration).collect()


def _gauge(name: str, meaning: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"memory_queue_{name}", meaning, labels=["queue"])
