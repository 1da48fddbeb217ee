"""The Search tab."""

from dataclasses import dataclass

from django.http import HttpResponse

from agents_memory.common import limits
from agents_memory.console.forms import (
    DayField,
    FlagField,
    MetadataForm,
    TextField,
    end_of,
    start_of,
)
from agents_memory.console.links import passage_url
from agents_memory.console.pages import Visit, page
from agents_memory.console.snippets import Piece, snippet_of
from agents_memory.search.hits import Hit
from agents_memory.search.search import Results, search

HITS_AT_FIRST = 25
KINDS = {
    "": "Everything",
    "turn": "Turns",
    "fact": "Facts",
    "digest": "Digests",
    "summary": "Summaries",
}
ROLES = {"": "Said by anyone", "user": "Said by the person", "assistant": "Said by the agent"}


class SearchForm(MetadataForm):
    q = TextField(strip=False)
    person = TextField(empty_value=None)
    kind = TextField(strip=False)
    role = TextField(strip=False, empty_value=None)
    since = DayField()
    until = DayField()
    more = FlagField()


@dataclass
class ShownHit:
    hit: Hit
    url: str
    snippet: list[Piece]
    is_withheld: bool

    @property
    def shows(self) -> list[Hit]:
        return [self.hit]

    @property
    def by_meaning_alone(self) -> bool:
        return not any(piece.is_match for piece in self.snippet)


@page
def search_page(visit: Visit) -> HttpResponse:
    filters = SearchForm(visit.request.GET)
    results = _search(visit, filters)
    hits = shown_hits(visit, results) if results else []
    return visit.render(
        "search.html",
        tab="search",
        filters=filters,
        kinds=KINDS,
        roles=ROLES,
        results=results,
        hits=hits,
        any_word_found=not all(hit.by_meaning_alone for hit in hits),
        may_be_more=len(hits) == HITS_AT_FIRST and not filters.cleaned["more"],
    )


def _search(visit: Visit, filters: SearchForm) -> Results | None:
    asked = filters.cleaned
    if not asked["q"].strip() or filters.metadata_error:
        return None
    return search(
        visit.access,
        agent=visit.agent,
        query=asked["q"],
        user=asked["person"],
        kinds=[asked["kind"]] if asked["kind"] else None,
        role=asked["role"],
        since=start_of(asked["since"]),
        until=end_of(asked["until"]),
        metadata=filters.metadata_filter,
        limit=limits.HITS_MOST if asked["more"] else HITS_AT_FIRST,
    )


def shown_hits(visit: Visit, results: Results) -> list[ShownHit]:
    terms = results.ranking.query.terms
    return [
        ShownHit(
            hit,
            passage_url(visit, hit.passage),
            snippet_of(hit, terms),
            hit.turn_id in results.withheld,
        )
        for hit in results.hits
    ]
