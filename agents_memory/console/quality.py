"""The Quality page: an agent's counts by day, each of which leads to its cases."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from django.http import HttpResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.functional import cached_property

from agents_memory.console.forms import ConsoleForm, NumberField
from agents_memory.console.pages import Visit, page
from agents_memory.inspection.quality import Counts, Measure, counts_by_day
from agents_memory.recall.checks import count_failing_checks
from agents_memory.tenancy.agents import agent_or_new

TALLEST_BAR, SHORTEST_BAR = 64, 2
GROUPS = {
    "Facts": {Measure.MADE: "Made", Measure.REPLACED: "Replaced", Measure.REJECTED: "Marked wrong"},
    "Recalls": {
        Measure.RECALLS: "All",
        Measure.EMPTY: "Empty",
        Measure.CUT: "Cut for the budget",
        Measure.DEGRADED: "Degraded",
    },
    "Conversations": {Measure.CONVERSATIONS: "Last active", Measure.CONTEXT_LOST: "Lost context"},
}
# The page that lists each measure's cases, and its filter.
CASES = {
    Measure.MADE: ("review", {"show": "all"}),
    Measure.REPLACED: ("review", {"show": "replaced"}),
    Measure.REJECTED: ("review", {"show": "rejected"}),
    Measure.RECALLS: ("recalls", {}),
    Measure.EMPTY: ("recalls", {"outcome": "empty"}),
    Measure.CUT: ("recalls", {"outcome": "cut"}),
    Measure.DEGRADED: ("recalls", {"outcome": "degraded"}),
    Measure.CONVERSATIONS: ("conversations", {}),
    Measure.CONTEXT_LOST: ("conversations", {"trouble": "context-lost"}),
}
# The measures that tell of something wrong, each with the one that it is a share of.
WHOLES = {
    Measure.REJECTED: None,
    Measure.CONTEXT_LOST: Measure.CONVERSATIONS,
    **dict.fromkeys([Measure.EMPTY, Measure.CUT, Measure.DEGRADED], Measure.RECALLS),
}


class DaysForm(ConsoleForm):
    CHOICES = (7, 30, 90)

    days = NumberField()

    @property
    def count(self) -> int:
        return int(
            self.cleaned["days"] if self.cleaned["days"] in self.CHOICES else self.CHOICES[1]
        )

    @cached_property
    def dates(self) -> list[date]:
        today = timezone.localdate()
        return [today - timedelta(days=back) for back in reversed(range(self.count))]

    @property
    def first(self) -> date:
        return self.dates[0]

    @property
    def span(self) -> tuple[datetime, datetime]:
        zone = timezone.get_current_timezone()
        return datetime.combine(self.first, time.min, zone), datetime.combine(
            self.dates[-1], time.max, zone
        )


@dataclass
class Figure:
    measure: Measure
    label: str
    count: int
    share: str
    url: str

    @property
    def is_trouble(self) -> bool:
        return self.measure in WHOLES


@dataclass
class Bar:
    day: date
    count: int
    height: int
    url: str


@page
def quality(visit: Visit) -> HttpResponse:
    days, integration = DaysForm(visit.request.GET), visit.access.integration
    by_day = counts_by_day(integration, visit.agent, days.span)
    totals: Counts = sum(by_day.values(), Counter())

    def bars(measure: Measure) -> list[Bar]:
        most = max(by_day[day][measure] for day in days.dates)
        found = []
        for day in days.dates:
            count = by_day[day][measure]
            height = max(round(TALLEST_BAR * count / most), SHORTEST_BAR) if count else 0
            url = _cases_url(visit, visit.agent, measure, day, day) if count else ""
            found.append(Bar(day, count, height, url))
        return found

    groups = {
        name: [
            (each, bars(each.measure))
            for each in figures_of(visit, visit.agent, totals, labels, days)
        ]
        for name, labels in GROUPS.items()
    }
    return visit.render(
        "quality/trends.html",
        tab="quality",
        section="trends",
        days=days,
        groups=groups,
        log_days=agent_or_new(visit.access, visit.agent).recall_log_days,
        failing=count_failing_checks(integration).get(visit.agent),
    )


def figures_of(
    visit: Visit, agent: str, counts: Counts, labels: dict[Measure, str], days: DaysForm
) -> list[Figure]:
    return [
        Figure(
            measure,
            label,
            counts[measure],
            _share(counts[measure], counts[WHOLES.get(measure) or ""]),
            _cases_url(visit, agent, measure, days.first, days.dates[-1]),
        )
        for measure, label in labels.items()
    ]


def _share(count: int, whole: int) -> str:
    if not (count and whole):
        return ""
    return f"{count / whole:.0%}" if count / whole >= 0.01 else "<1%"


def _cases_url(visit: Visit, agent: str, measure: Measure, first: date, last: date) -> str:
    name, query = CASES[measure]
    # That list's own range takes in every day of a conversation, and `day` only its last.
    is_last_day = name == "conversations" and first == last
    dates = {"day": str(first)} if is_last_day else {"since": str(first), "until": str(last)}
    return reverse(name, args=[visit.integration, agent], query=query | dates)
