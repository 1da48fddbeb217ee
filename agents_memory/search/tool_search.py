"""Finds conversations by the words in their tool calls and results. Only the console does."""

from django.db.models import QuerySet

from agents_memory.models import Thread, ToolText
from agents_memory.search.query import Query, any_of

# A word that is in more stretches than this is no way to find one conversation.
MOST_MATCHES = 2000


def search_tools(threads: QuerySet[Thread], query: Query, *, limit: int) -> list[ToolText]:
    """One for each thread, latest first. It has a code or phrase of the query, or every word."""
    patterns = list(query.literals)
    if query.terms:
        patterns.append(" & ".join(f"({term.pattern})" for term in query.terms))
    if not patterns:
        return []
    matching = ToolText.objects.filter(thread__in=threads, terms__matches=any_of(patterns))
    found = matching.values_list("thread__last_activity_at", "thread", "pk")[:MOST_MATCHES]
    by_thread = {thread: pk for _, thread, pk in sorted(found, reverse=True)}
    chosen = ToolText.objects.filter(pk__in=list(by_thread.values())[:limit]).defer("terms")
    return list(chosen.select_related("thread__agent").order_by("-thread__last_activity_at", "-pk"))
