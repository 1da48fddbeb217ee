"""The Recall test: what the model would get for a query, and why something is missing from it."""

from dataclasses import dataclass
from typing import Any

from agents_memory.common import limits
from agents_memory.console.pages import Visit
from agents_memory.console.search import passage_url
from agents_memory.models import Bucket
from agents_memory.recall.mentions import may_deny
from agents_memory.recall.prompt import HitLine
from agents_memory.recall.recall import recall
from agents_memory.recall.verdicts import judge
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
# An exact match would flatten every other bar.
WIDEST_PART = 8


@dataclass
class ShownPart:
    name: str
    value: float
    meaning: str
    x: str
    width: str


@dataclass
class ShownMemory:
    memory: HitLine
    place: int
    url: str
    parts: list[ShownPart]


def recall_test_view(visit: Visit, bucket: Bucket) -> dict[str, Any]:
    budget = visit.number("budget") or limits.RECALL_TOKENS
    recalled = recall(
        visit.access,
        agent=visit.agent,
        query=visit.text("query"),
        user=bucket.user or visit.text("as").strip() or None,
        project=bucket.project or visit.text("project").strip() or None,
        thread=bucket.thread.key if bucket.thread else None,
        max_tokens=budget,
    )
    scale = max((_length(memory.hit) for memory in recalled.considered), default=0)
    shown = [
        ShownMemory(
            memory, place, passage_url(visit, memory.hit.passage), _parts(memory.hit, scale)
        )
        for place, memory in enumerate(recalled.considered, start=1)
    ]
    context = {
        "recalled": recalled,
        "budget": budget,
        "given": [each for each in shown if each.memory in recalled.given],
        "cut": [each for each in shown if each.memory not in recalled.given],
    }
    if expected := visit.text("expected").strip():
        verdict = judge(recalled, expected)
        context["nearest"] = [(hit, passage_url(visit, hit.passage)) for hit in verdict.nearest]
        context["verdict"] = verdict
        if verdict.evidence:
            fact = verdict.evidence.passage.fact
            context["may_deny"] = fact and may_deny(fact.text, expected)
            context["evidence_url"] = passage_url(visit, verdict.evidence.passage)
            context["evidence_parts"] = _parts(verdict.evidence, 0) if verdict.place else []
    return context


def _length(hit: Hit) -> float:
    return sum(min(max(value, 0), WIDEST_PART) for value in hit.signals.values())


def _parts(hit: Hit, scale: float) -> list[ShownPart]:
    parts, x = [], 0.0
    for name, value in hit.signals.items():
        width = 100 * min(max(value, 0), WIDEST_PART) / scale if scale else 0
        if abs(value) >= 0.05:
            parts.append(ShownPart(name, value, SIGNALS[name], f"{x:.2f}%", f"{width:.2f}%"))
        x += width
    return parts
