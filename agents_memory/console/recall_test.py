"""The Recall test: what the model would get for a query, and why something is missing from it."""

from dataclasses import dataclass
from typing import Any

from django.http import QueryDict

from agents_memory.common import limits
from agents_memory.console.forms import MetadataForm, NumberField, TextField
from agents_memory.console.links import passage_url
from agents_memory.console.pages import Visit
from agents_memory.models import Bucket
from agents_memory.recall.prompt import HitLine, PinnedLine
from agents_memory.recall.recall import recall
from agents_memory.recall.verdicts import Verdict, judge
from agents_memory.search.hits import Hit

SIGNALS = {
    "exact": "Has the quoted phrase, code or address exactly",
    "words": "Has the query's words. Rare ones count most.",
    "meaning": "Is nearer in meaning than the rest",
    "nearby": "The turns around it have the query's other words",
    "thread": "Its conversation as a whole has the query's words",
    "exchange": "The question before it, or the reply to it, fits",
    "speaker": "Is from whom the query asks about",
    "date": "Is from the days that the query names",
    "length": "Is very short, and answers no question",
    "facts": "A fact made from it, or one that it replaced, fits better than it does",
    "graph": "Shares a name with another fact that fits",
    "derived": "A digest ranks below its sources, unless a day is asked about",
    "outdated": "It states what no longer holds",
    "theirs": "Is about this person",
    "lasting": "Holds until it is changed",
    "repeated": "Was said more than once",
    "recent": "Was said lately",
}
# The most of one signal that a bar shows. An exact match would flatten every other bar.
LARGEST_DRAWN = 8
SMALLEST_SHOWN = 0.05


class RecallTestForm(MetadataForm):
    query = TextField(strip=False)
    expected = TextField()
    budget = NumberField()
    project = TextField(empty_value=None)

    def __init__(self, data: QueryDict) -> None:
        super().__init__(data)
        self.fields["as"] = TextField(empty_value=None)  # a keyword, so it cannot be declared

    def asked_as(self, bucket: Bucket) -> dict[str, Any]:
        return {
            "user": bucket.user or self.cleaned["as"],
            "project": bucket.project or self.cleaned["project"],
        }


@dataclass
class ShownSignal:
    name: str
    value: float
    description: str
    # Its stretch of the bar.
    x: str
    width: str


@dataclass
class ShownMemory:
    memory: HitLine
    rank: int
    url: str
    signals: list[ShownSignal]

    @property
    def shows(self) -> list[Hit]:
        return [self.memory.hit]


def recall_test_panel(visit: Visit, bucket: Bucket) -> dict[str, Any]:
    form = RecallTestForm(visit.request.GET)
    budget = form.cleaned["budget"] or limits.RECALL_TOKENS
    recalled = recall(
        visit.access,
        agent=visit.agent,
        query=form.cleaned["query"],
        **form.asked_as(bucket),
        metadata=form.metadata_filter,
        thread=bucket.thread.key if bucket.thread else None,
        max_tokens=budget,
    )
    shown = _shown_memories(visit, recalled.considered)
    context = {
        "form": form,
        "recalled": recalled,
        "budget": budget,
        "verdict": None,
        # For the audit log, as is "evidence".
        "pinned": [line.fact for line in recalled.core_lines if isinstance(line, PinnedLine)],
        "given": [each for each in shown if each.memory in recalled.given],
        "over_budget": [each for each in shown if each.memory not in recalled.given],
    }
    if expected := form.cleaned["expected"]:
        context |= _verdict_context(visit, judge(recalled, expected))
    return context


def _shown_memories(visit: Visit, memories: list[HitLine]) -> list[ShownMemory]:
    longest_bar = max((_bar_length(memory.hit) for memory in memories), default=0)
    shown = []
    for rank, memory in enumerate(memories, start=1):
        url = passage_url(visit, memory.hit.passage)
        shown.append(ShownMemory(memory, rank, url, _shown_signals(memory.hit, longest_bar)))
    return shown


def _verdict_context(visit: Visit, verdict: Verdict) -> dict[str, Any]:
    context: dict[str, Any] = {
        "verdict": verdict,
        "evidence_signals": [],
        "nearest": [(hit, passage_url(visit, hit.passage)) for hit in verdict.nearest],
    }
    if evidence := verdict.evidence:
        context["evidence"] = evidence
        context["evidence_url"] = passage_url(visit, evidence.passage)
        if verdict.place:
            context["evidence_signals"] = _shown_signals(evidence, longest_bar=0)
    return context


def _drawn_length(signal: float) -> float:
    return min(max(signal, 0), LARGEST_DRAWN)


def _bar_length(hit: Hit) -> float:
    return sum(_drawn_length(value) for value in hit.signals.values())


def _shown_signals(hit: Hit, longest_bar: float) -> list[ShownSignal]:
    signals = []
    x = 0.0
    for name, value in hit.signals.items():
        width = 100 * _drawn_length(value) / longest_bar if longest_bar else 0
        if abs(value) >= SMALLEST_SHOWN and name in SIGNALS:
            signals.append(ShownSignal(name, value, SIGNALS[name], f"{x:.2f}%", f"{width:.2f}%"))
        x += width
    return signals
