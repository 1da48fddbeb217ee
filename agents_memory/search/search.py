"""Search: the operator's view of an agent's turns, current facts, digests and summaries."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.db.models import Q
from django.utils.functional import cached_property

from agents_memory.common import limits
from agents_memory.common.problems import Invalid
from agents_memory.conversations.metadata import MetadataFilter
from agents_memory.models import Passage, Statement, Thread
from agents_memory.models.search import PassageQuerySet
from agents_memory.search.changes import Owners
from agents_memory.search.corpus import Corpus, HitFilter
from agents_memory.search.embedding import count_waiting_texts
from agents_memory.search.hits import Hit
from agents_memory.search.indexing import SEARCH_WAIT_SECONDS, index_every_agent, index_now
from agents_memory.search.ranker import Ranker, Ranking
from agents_memory.search.withheld import withheld_turns
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.audit import Action, record

# How long a search of all agents spends on one's turns that no worker has got to.
EACH_AGENTS_SECONDS = 1
_DERIVED = (Passage.Kind.DIGEST, Passage.Kind.SUMMARY)


@dataclass
class Results:
    ranking: Ranking
    hits: list[Hit]
    # Texts in the searched corpus that have no vector yet.
    pending: int

    @property
    def words_only_because(self) -> str | None:
        return self.ranking.words_only_because

    @cached_property
    def withheld(self) -> set[int]:
        """The turns in the hits' threads that no model is given again."""
        return withheld_turns(Thread.objects.filter(pk__in={hit.thread_id for hit in self.hits}))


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
    metadata: MetadataFilter | None = None,
    without: Sequence[str] = (),
    limit: int = limits.HITS_DEFAULT,
    exact: bool = False,
) -> Results:
    query = limits.clean_text(query, "query", limits.QUERY_BYTES)
    if not query.strip():
        raise Invalid("must not be empty.", field="query")
    hit_filter = HitFilter(
        kinds=kinds,
        collection=limits.optional_identifier(collection, "collection"),
        role=role,
        since=limits.optional_time(since, "since"),
        until=limits.optional_time(until, "until", end_of_day=True),
        metadata=metadata,
    )
    owner, person = access.agent(agent), access.user(user)
    within = None if thread is None else access.find_thread(agent, thread)
    ids = access.ids_of(person) if person else []
    # These would only skew the word statistics of the turns that they repeat.
    unwanted = tuple(kind for kind in _DERIVED if kinds and kind not in kinds)
    select, integration = partial(_passages_of, access, agent, ids, unwanted), access.integration.pk
    if owner and thread is None:
        name = ("search", access.reach(owner), unwanted)
        corpus = Corpus.kept(name, Owners(integration, tuple(ids)), select, hit_filter)
    else:  # one thread's passages are few, and are seldom searched twice
        corpus = Corpus.read(_of_thread(select(), within), integration, hit_filter)
    time_zone = owner.time_zone if owner else "UTC"
    ranker = Ranker(corpus, query, time_zone=time_zone, without=without)
    if owner:
        index_now(owner, users=[] if within else ids, thread=within, seconds=SEARCH_WAIT_SECONDS)
    ranking = ranker.rank(is_exact=exact)
    record(access, Action.SEARCH, "memory", agent=agent, user=person)
    if ranking.pool and corpus.whole:
        pending = ranking.pool.count_pending()
    else:
        pending = count_waiting_texts(corpus)
    return Results(ranking, ranking.best(limit), pending)


def search_every_agent(access: Access, *, query: str, limit: int) -> Results:
    """Turns and facts, for the console's one search box."""
    query = limits.clean_text(query, "query", limits.QUERY_BYTES)
    index_every_agent(access.integration, users=[], seconds=EACH_AGENTS_SECONDS)
    hit_filter = HitFilter(kinds=[Passage.Kind.TURN, Passage.Kind.FACT])
    name, owners = ("every agent", access.reach(None)), Owners(access.integration.pk)
    corpus = Corpus.kept(name, owners, access.every_agents_passages, hit_filter)
    ranking = Ranker(corpus, query).rank()
    record(access, Action.SEARCH, "memory")
    return Results(ranking, ranking.best(limit), pending=count_waiting_texts(corpus))


def _passages_of(
    access: Access, agent: str, ids: list[str], unwanted: Sequence[str]
) -> PassageQuerySet:
    passages = access.passages(agent).exclude(kind__in=unwanted)
    return passages.filter(user__in=ids) if ids else passages


def _of_thread(passages: PassageQuerySet, thread: Thread | None) -> PassageQuerySet:
    if thread is None:
        return passages.none()
    facts = Statement.objects.filter(thread=thread).values_list("fact", flat=True)
    return passages.filter(Q(thread=thread) | Q(fact__in=list(facts)))
