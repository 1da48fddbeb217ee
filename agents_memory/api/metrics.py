"""One integration's figures, in Prometheus's text format."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone
from prometheus_client import Histogram, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily

from agents_memory.inspection.quality import Measure, counts_by_agent
from agents_memory.models import Integration
from agents_memory.pipeline.status import Pipeline
from agents_memory.recall.checks import count_failing_checks

_WINDOWS = {"1h": timedelta(hours=1), "24h": timedelta(days=1)}
_QUALITY = {
    Measure.MADE: ("facts_made", "Facts that were first said or written."),
    Measure.REPLACED: ("facts_replaced", "Facts that a later one replaced."),
    Measure.REJECTED: ("facts_rejected", "Facts that were marked as wrong."),
    Measure.RECALLS: ("recalls", "Logged recalls."),
    Measure.EMPTY: ("recalls_empty", "Recalls that gave no fact, turn or digest."),
    Measure.CUT: ("recalls_cut", "Recalls that had no room for something that mattered."),
    Measure.DEGRADED: ("recalls_degraded", "Recalls that ran without the embedder or the index."),
    Measure.CONVERSATIONS: ("conversations", "Conversations that were last active."),
    Measure.CONTEXT_LOST: ("conversations_context_lost", "Those of them that have lost context."),
}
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
        yield from self._quality()
        yield from _latency(self.integration).collect()

    def _quality(self) -> Iterator[Metric]:
        agents, now = list(self.integration.agents.values_list("name", flat=True)), timezone.now()
        labels = ["agent", "window"]
        gauges = {
            measure: GaugeMetricFamily(f"memory_{name}", meaning, labels=labels)
            for measure, (name, meaning) in _QUALITY.items()
        }
        for window, length in _WINDOWS.items():
            by_agent = counts_by_agent(self.integration, agents, (now - length, now))
            for agent, counts in by_agent.items():
                for measure, gauge in gauges.items():
                    gauge.add_metric([agent, window], counts[measure])
        yield from gauges.values()
        failing = GaugeMetricFamily(
            "memory_recall_checks_failing",
            "Saved checks that failed their last run.",
            labels=["agent"],
        )
        counted = count_failing_checks(self.integration)
        for agent in agents:
            failing.add_metric([agent], counted.get(agent, 0))
        yield failing


def _gauge(name: str, meaning: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"memory_queue_{name}", meaning, labels=["queue"])
