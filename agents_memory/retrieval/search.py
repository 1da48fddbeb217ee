"""Search: the operator's view of an agent's turns, current facts, digests and summaries."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Q, QuerySet

from agents_memory import limits
from agents_memory.access import Access
from agents_memory.facts.history import is_current
from agents_memory.models import Passage, Statement
from agents_memory.privacy.audit import Action, record
from agents_memory.problems import Invalid
from agents_memory.retrieval.backfill import EMBEDDING
from agents_memory.retrieval.ranker import Hit, Ranking, rank

_DERIVED = (Passage.Kind.DIGEST, Passage.Kind.SUMMARY)


@dataclass
class Results:
    ranking: Ranking
    hits: list[Hit]
    # Texts in the searched scope that have no vector yet.
    pending: int

    @property
    def words_only_because(self) -> str | None:
        return self.ranking.words_only_because


def search(
    access: Access,
    *,
    agent: str,
    query: str,
    user: Any = None,
    thread: Any = None,
    kinds: Sequence[str] | None = None,
    collection: Any = None,
    role: str | None = None,
    since: Any = None,
    until: Any = None,
    without: Sequence[str] = (),
    limit: int = limits.HITS_DEFAULT,
) -> Results:
    query = limits.clean_text(query, "query", limits.QUERY_BYTES)
    if not query.strip():
        raise Invalid("must not be empty.", field="query")
    filters = {
        "kind__in": kinds or None,
        "summary__collection": limits.optional_identifier(collection, "collection"),
        "role": role,
        "at__gte": limits.optional_time(since, "since"),
        "at__lte": limits.optional_time(until, "until", end_of_day=True),
    }
    wanted = is_current("fact__") & Q(*((k, v) for k, v in filters.items() if v is not None))
    scope, owner = _scope(access, agent, user, thread), access.agent(agent)
    # These would only skew the word statistics of the turns that they repeat.
    scope = scope.exclude(kind__in=[kind for kind in _DERIVED if kinds and kind not in kinds])
    time_zone = owner.time_zone if owner else "UTC"
    ranking = rank(scope, query, wanted=wanted, time_zone=time_zone, without=without)
    record(access, Action.SEARCH, "memory", agent=agent, user=access.user(user))
    waiting = EMBEDDING.waiting().filter(
        integration=access.integration, passage__in=scope.filter(wanted)
    )
    return Results(ranking, ranking.best(limit), EMBEDDING.count(waiting))


def _scope(access: Access, agent: str, user: Any, thread: Any) -> QuerySet[Passage]:
    scope = access.passages(agent)
    if person := access.user(user):
        scope = scope.filter(user=person)
    if thread is not None:
        found = access.threads(agent).filter(key=limits.clean_thread_key(thread)).first()
        if found is None:
            return scope.none()
        facts = Statement.objects.filter(thread=found).values_list("fact", flat=True)
        scope = scope.filter(Q(thread=found) | Q(fact__in=list(facts)))
    return scope
