"""The Search tab."""

from dataclasses import dataclass

from django.db.models import QuerySet
from django.http import HttpResponse
from django.utils import timezone

from agents_memory.common import limits
from agents_memory.console.forms import (
    DayField,
    FlagField,
    MetadataForm,
    TextField,
    end_of,
    start_of,
)
from agents_memory.console.links import passage_url, tool_url
from agents_memory.console.pages import Visit, page
from agents_memory.console.people_search import people_named, person_meant
from agents_memory.console.snippets import Piece, snippet_of, telling_matches
from agents_memory.console.thread_list import narrowed, within_dates
from agents_memory.models import Thread, ToolText
from agents_memory.search.hits import Hit
from agents_memory.search.query import Query, parse_query
from agents_memory.search.search import Results, search
from agents_memory.search.tool_search import search_tools
from agents_memory.search.words import Word, telling_words
from agents_memory.tenancy.audit import Action, record

HITS_AT_FIRST = 25
# Beside other hits. Asked for alone, they are as many as those.
TOOL_HITS_BESIDE = 5
TOOLS = "tool"
KINDS = {
    "": "Everything",
    "turn": "Turns",
    "fact": "Facts",
    "digest": "Digests",
    "summary": "Summaries",
    TOOLS: "Tool calls",
}
ROLES = {"": "Said by anyone", "user": "Said by the person", "assistant": "Said by the agent"}


class SearchForm(MetadataForm):
    q = TextField(strip=False)
    person = TextField()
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


@dataclass
class ToolHit:
    text: ToolText
    url: str
    snippet: list[Piece]

    @property
    def shows(self) -> list[Thread]:
        return [self.text.thread]


@page
def search_page(visit: Visit) -> HttpResponse:
    filters = SearchForm(visit.request.GET)
    asked, kind = filters.cleaned, filters.cleaned["kind"]
    typed = "" if filters.metadata_error else asked["q"].strip()
    person = person_meant(visit, asked["person"]) or None
    limit = limits.HITS_MOST if asked["more"] else HITS_AT_FIRST
    results = _search(visit, filters, person, limit) if typed and kind != TOOLS else None
    hits = shown_hits(visit, results) if results else []
    tools, most_tools = [], limit if kind else TOOL_HITS_BESIDE
    if typed and kind in ("", TOOLS) and not asked["role"]:
        threads = narrowed(visit, visit.access.threads(visit.agent), filters, person)
        threads = within_dates(threads, filters.cleaned["since"], filters.cleaned["until"])
        tools = tool_hits(visit, threads, typed, most_tools + 1)
        if not results:
            record(visit.access, Action.SEARCH, "memory", agent=visit.agent, user=person)
    is_open = typed and not (kind or person)
    has_more = len(tools) > limit if kind == TOOLS else len(hits) == limit
    return visit.render(
        "search.html",
        tab="search",
        filters=filters,
        kinds=KINDS,
        roles=ROLES,
        results=results,
        is_filtered=any(value for name, value in asked.items() if name not in ("q", "more")),
        has_searched=bool(typed),
        people=people_named(visit, typed, agent=visit.agent) if is_open else [],
        hits=hits,
        tool_hits=tools[:most_tools],
        tools_come_first=all(hit.by_meaning_alone for hit in hits),
        has_more_tools=not kind and len(tools) > most_tools,
        any_word_found=not all(hit.by_meaning_alone for hit in hits),
        may_be_more=has_more and not asked["more"],
    )


def _search(visit: Visit, filters: SearchForm, person: str | None, limit: int) -> Results:
    asked = filters.cleaned
    return search(
        visit.access,
        agent=visit.agent,
        query=asked["q"],
        user=person,
        kinds=[asked["kind"]] if asked["kind"] else None,
        role=asked["role"],
        since=start_of(asked["since"]),
        until=end_of(asked["until"]),
        metadata=filters.metadata_filter,
        limit=limit,
    )


def shown_hits(visit: Visit, results: Results) -> list[ShownHit]:
    terms = results.ranking.query.terms
    return [
        ShownHit(
            hit,
            passage_url(
                visit, hit.passage, hit.stretch(), _words_to_mark(hit, results.ranking.query)
            ),
            snippet_of(
                hit.stretch(), terms, is_late=hit.start > 0, has_more=hit.stop < len(hit.text)
            ),
            hit.turn_id in results.withheld,
        )
        for hit in results.hits
    ]


def _words_to_mark(hit: Hit, query: Query) -> list[Word]:
    """A stretch inside a turn that was found by its meaning is marked where it begins."""
    stretch = hit.stretch()
    return telling_matches(stretch, query) or (telling_words(stretch)[:1] if hit.start else [])


def tool_hits(visit: Visit, threads: QuerySet[Thread], typed: str, limit: int) -> list[ToolHit]:
    typed = limits.clean_text(typed, "query", limits.QUERY_BYTES)
    query = parse_query(typed, today=timezone.localdate(), speakers=set())
    return [
        ToolHit(
            text,
            tool_url(visit, text, telling_matches(text.text, query)),
            snippet_of(text.text, query.terms, is_late=text.start > 0),
        )
        for text in search_tools(threads, query, limit=limit)
    ]
