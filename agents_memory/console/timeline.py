"""A bucket's days: each digest, with the facts that were learned and that lapsed."""

from dataclasses import dataclass
from datetime import date, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from django.db.models import QuerySet
from django.db.models.functions import TruncDate

from agents_memory.console.pages import Visit
from agents_memory.models import Bucket, Digest, Fact, SummaryJob, Thread
from agents_memory.summaries.digests import DigestSource, day_span, sources_of
from agents_memory.tenancy.agents import agent_or_new

DAYS_PER_PAGE = 14
FACTS_PER_PAGE = 400
FACTS_PER_DAY = 12


@dataclass
class Day:
    date: date
    digest: Digest | None
    note: Digest | None
    is_pending: bool
    sources: list[DigestSource]
    threads: list[Thread]
    learned: list[Fact]
    lapsed: list[Fact]

    @property
    def lines(self) -> list[tuple[str, str, DigestSource]]:
        once = {source.line: source for source in reversed(self.sources) if source.line}
        return [(*source.line.partition(": ")[::2], source) for source in reversed(once.values())]


def timeline_view(visit: Visit, bucket: Bucket, facts: QuerySet[Fact]) -> dict[str, Any]:
    agent, until = agent_or_new(visit.access, visit.agent), visit.day("until", time.min)
    last, zone = until.date() if until else date(9001, 1, 1), ZoneInfo(agent.time_zone)
    digests = (
        visit.access.digests(visit.agent).filter(bucket=bucket, day__lte=last).exclude(text="")
    )
    jobs = SummaryJob.objects.filter(bucket=bucket, day__lte=last, agent__long_term=True)
    dated: list[QuerySet[Any, Any]] = [
        digests.values_list("day").distinct(),
        jobs.values_list("day"),
    ]
    for field in ("valid_from", "closed_at"):
        earlier = facts.filter(**{f"{field}__lte": day_span(agent, last)[1]})
        dated.append(
            earlier.annotate(day=TruncDate(field, tzinfo=zone)).values_list("day").distinct()
        )
    dates = {row[0] for rows in dated for row in rows.order_by("-day")[: DAYS_PER_PAGE + 1]}
    shown = sorted(dates, reverse=True)[:DAYS_PER_PAGE]
    if not shown:
        return {"agent": agent}

    span = day_span(agent, shown[-1])[0], day_span(agent, shown[0])[1]
    learned = list(facts.filter(valid_from__range=span).order_by("-valid_from")[:FACTS_PER_PAGE])
    closed = facts.filter(closed_at__range=span).select_related("superseded_by")
    lapsed = list(closed.order_by("-closed_at")[:FACTS_PER_PAGE])
    written = list(digests.filter(day__in=shown))
    by_day = {digest.day: digest for digest in written if not digest.is_note}
    notes = {digest.day: digest for digest in written if digest.is_note}
    sources = {day: sources_of(digest) for day, digest in by_day.items()}
    threads = Thread.objects.in_bulk(
        {s.thread for each in sources.values() for s in each if s.thread}
    )
    pending = set(jobs.filter(day__in=shown).values_list("day", flat=True))
    days = [
        Day(
            day,
            by_day.get(day),
            notes.get(day),
            day in pending,
            sources.get(day, []),
            [
                threads[pk]
                for pk in dict.fromkeys(s.thread for s in sources.get(day, []))
                if pk in threads
            ],
            [fact for fact in reversed(learned) if agent.day_of(fact.valid_from) == day],
            [f for f in reversed(lapsed) if f.closed_at and agent.day_of(f.closed_at) == day],
        )
        for day in shown
    ]
    older = shown[-1] - timedelta(1) if len(dates) > len(shown) else None
    return {"agent": agent, "days": days, "older": older, "most_facts": FACTS_PER_DAY}
