"""A bucket's days: each digest, with the facts that were learned and that ended."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce, Now, TruncDate

from agents_memory.console.pages import Visit
from agents_memory.models import Agent, Bucket, Digest, Fact, SummaryJob, Thread
from agents_memory.models.facts import FactQuerySet
from agents_memory.summaries.digests import DigestSource, day_span, sources_of
from agents_memory.tenancy.agents import agent_or_new

DAYS_PER_PAGE = 14
FACTS_PER_PAGE = 400
FACTS_PER_DAY = 12
AFTER_EVERY_DAY = date(9001, 1, 1)


class SourcedLine(NamedTuple):
    speaker: str
    text: str
    source: DigestSource


@dataclass
class TimelineDay:
    date: date
    digest: Digest | None
    note: Digest | None
    is_pending: bool
    sources: list[DigestSource]
    threads: list[Thread]
    learned: list[Fact]
    closed: list[Fact]

    @property
    def shows(self) -> list[object]:
        return [self.digest, self.threads, self.learned, self.closed]

    @property
    def lines(self) -> list[SourcedLine]:
        """A line that was said twice stands where it was last said, and links to the first time."""
        by_line = {source.line: source for source in reversed(self.sources) if source.line}
        lines = []
        for line, source in reversed(by_line.items()):
            speaker, _, text = line.partition(": ")
            lines.append(SourcedLine(speaker, text, source))
        return lines


@dataclass
class Timeline:
    agent: Agent
    digests: QuerySet[Digest]
    pending_digests: QuerySet[SummaryJob]
    facts: FactQuerySet

    def dates(self, until: date, count: int) -> list[date]:
        """The latest on which anything happened, latest first."""
        _, end = day_span(self.agent, until)
        kinds: list[QuerySet[Any, Any]] = [
            self.digests.filter(day__lte=until),
            self.pending_digests.filter(day__lte=until),
            self.facts.filter(valid_from__lte=end).annotate(day=self._day_of("valid_from")),
            self._ended.filter(ended_at__lte=end).annotate(day=self._day_of("ended_at")),
        ]
        dates: set[date] = set()
        for rows in kinds:
            dates.update(rows.values_list("day", flat=True).distinct().order_by("-day")[:count])
        return sorted(dates, reverse=True)[:count]

    def days(self, dates: list[date]) -> list[TimelineDay]:
        start, _ = day_span(self.agent, min(dates))
        _, end = day_span(self.agent, max(dates))
        learned = self._facts_by_day(self.facts, "valid_from", start, end)
        with_successors = self._ended.select_related("superseded_by")
        closed = self._facts_by_day(with_successors, "ended_at", start, end)
        written = list(self.digests.filter(day__in=dates))
        digests = {digest.day: digest for digest in written if not digest.is_note}
        notes = {digest.day: digest for digest in written if digest.is_note}
        sources = {day: sources_of(digest) for day, digest in digests.items()}
        threads = _threads_by_day(sources)
        pending = set(self.pending_digests.filter(day__in=dates).values_list("day", flat=True))
        return [
            TimelineDay(
                date=day,
                digest=digests.get(day),
                note=notes.get(day),
                is_pending=day in pending,
                sources=sources.get(day, []),
                threads=threads.get(day, []),
                learned=learned.get(day, []),
                closed=closed.get(day, []),
            )
            for day in dates
        ]

    @property
    def _ended(self) -> QuerySet[Any]:
        """Replaced, taken back, or past the end that they named."""
        ended = self.facts.accepted().filter(Q(closed_at__isnull=False) | Q(expires_at__lte=Now()))
        return ended.annotate(ended_at=Coalesce("closed_at", "expires_at"))

    def _day_of(self, field: str) -> TruncDate:
        return TruncDate(field, tzinfo=self.agent.zone)

    def _facts_by_day(
        self, facts: QuerySet[Fact], field: str, start: datetime, end: datetime
    ) -> dict[date, list[Fact]]:
        """By the day of that field, each day's earliest first."""
        within = facts.filter(**{f"{field}__range": (start, end)})
        latest = list(within.order_by(f"-{field}")[:FACTS_PER_PAGE])
        by_day = defaultdict(list)
        for fact in reversed(latest):
            by_day[self.agent.day_of(getattr(fact, field))].append(fact)
        return by_day


def _threads_by_day(sources: dict[date, list[DigestSource]]) -> dict[date, list[Thread]]:
    ids = {source.thread for of_day in sources.values() for source in of_day if source.thread}
    threads = Thread.objects.in_bulk(ids)
    by_day = {}
    for day, of_day in sources.items():
        distinct_ids = dict.fromkeys(source.thread for source in of_day)
        by_day[day] = [threads[pk] for pk in distinct_ids if pk in threads]
    return by_day


def timeline_panel(
    visit: Visit, bucket: Bucket, facts: FactQuerySet, *, until: date | None
) -> dict[str, Any]:
    agent = agent_or_new(visit.access, visit.agent)
    timeline = Timeline(
        agent,
        digests=visit.access.digests(visit.agent).filter(bucket=bucket).exclude(text=""),
        pending_digests=SummaryJob.objects.filter(bucket=bucket, agent__long_term=True),
        facts=facts,
    )
    # One more than are shown tells whether there is an older page.
    dates = timeline.dates(until or AFTER_EVERY_DAY, DAYS_PER_PAGE + 1)
    shown = dates[:DAYS_PER_PAGE]
    return {
        "agent": agent,
        "days": timeline.days(shown) if shown else [],
        "older": shown[-1] - timedelta(days=1) if len(dates) > len(shown) else None,
        "facts_per_day": FACTS_PER_DAY,
    }
