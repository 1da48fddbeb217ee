"""The Search tab."""

from dataclasses import dataclass
from datetime import time
from itertools import groupby

from django.http import HttpResponse
from django.urls import reverse

from agents_memory.common import limits
from agents_memory.console.pages import Visit, page
from agents_memory.console.text import SHOWN_CHARACTERS
from agents_memory.models import Passage
from agents_memory.search.hits import Hit
from agents_memory.search.query import Term
from agents_memory.search.search import search
from agents_memory.search.words import words

HITS_AT_FIRST = 25
SNIPPET_CHARACTERS = 280
LEAD_CHARACTERS = 70
KINDS = {
    "": "Everything",
    "turn": "Turns",
    "fact": "Facts",
    "digest": "Digests",
    "summary": "Summaries",
}
ROLES = {"": "Said by anyone", "user": "Said by the person", "assistant": "Said by the agent"}


@dataclass
class ShownHit:
    hit: Hit
    url: str
    # Stretches of text, each with whether it matches the query.
    snippet: list[tuple[str, bool]]

    @property
    def by_meaning_alone(self) -> bool:
        return not any(marked for _, marked in self.snippet)


@page
def search_page(visit: Visit) -> HttpResponse:
    query = visit.text("q")
    limit = limits.HITS_MOST if visit.text("more") else HITS_AT_FIRST
    results, hits = None, []
    if query.strip():
        kind = visit.text("kind")
        results = search(
            visit.access,
            agent=visit.agent,
            query=query,
            user=visit.text("person").strip() or None,
            kinds=[kind] if kind else None,
            role=visit.text("role") or None,
            since=visit.day("since", time.min),
            until=visit.day("until", time.max),
            limit=limit,
        )
        hits = [
            ShownHit(
                hit, passage_url(visit, hit.passage), _snippet(hit, results.ranking.query.terms)
            )
            for hit in results.hits
        ]
    return visit.render(
        "search.html",
        tab="search",
        kinds=KINDS,
        roles=ROLES,
        results=results,
        hits=hits,
        any_word_found=not all(hit.by_meaning_alone for hit in hits),
        may_be_more=len(hits) == limit < limits.HITS_MOST,
    )


def passage_url(visit: Visit, passage: Passage) -> str:
    place = [visit.integration, passage.agent.name]
    if passage.digest:
        day = {"view": "timeline", "until": passage.digest.day}
        return reverse("facts", args=[*place, passage.bucket_id], query=day)
    if passage.summary:
        ours = {"view": "side-by-side", "whose": "ours"}
        return reverse("conversations", args=[*place, passage.thread_id], query=ours)
    if passage.fact:
        return reverse("fact", args=[*place, passage.fact_id])
    deep = {"offset": passage.start} if passage.stop > SHOWN_CHARACTERS else {}
    query = {"turn": passage.seq, **deep}
    return reverse("conversations", args=[*place, passage.thread_id], query=query)


def _snippet(hit: Hit, terms: list[Term]) -> list[tuple[str, bool]]:
    text = " ".join(hit.text[hit.start : hit.stop].replace("**", "").split())
    matches = [
        (word.start, word.stop, word.stem)
        for word in words(text)
        if any(t.matches(word) for t in terms)
    ]

    def variety(first: int) -> int:
        reach = first + SNIPPET_CHARACTERS - LEAD_CHARACTERS
        return len({stem for start, stop, stem in matches if first <= start and stop <= reach})

    anchor = max((start for start, _, _ in matches), key=variety, default=0)
    start = max(min(anchor - LEAD_CHARACTERS, len(text) - SNIPPET_CHARACTERS), 0)
    if start:
        start = text.find(" ", start, anchor) + 1 or start
    stop = min(start + SNIPPET_CHARACTERS, len(text))

    marked = {index for first, last, _ in matches for index in range(first, last)}
    runs = groupby(range(start, stop), key=marked.__contains__)
    pieces = [("".join(text[index] for index in run), is_match) for is_match, run in runs]
    before = [("… ", False)] if start or hit.start else []
    after = [(" …", False)] if stop < len(text) or hit.stop < len(hit.text) else []
    return before + pieces + after
