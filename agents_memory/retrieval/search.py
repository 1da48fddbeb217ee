"""Search over an agent's turns and current facts, by words and, where it can, by meaning."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, cast

from django.db.models import Q, QuerySet
from django.utils import timezone

from agents_memory import limits
from agents_memory.access import Access
from agents_memory.models import Fact, Passage, Statement
from agents_memory.problems import Invalid
from agents_memory.retrieval.backfill import EMBEDDING
from agents_memory.retrieval.embedders import ModelUnavailable, Vectors
from agents_memory.retrieval.provider import embedder, model_in_use
from agents_memory.retrieval.signals import Signal, by_meaning, by_words
from agents_memory.retrieval.words import QueryTerm, query_terms

# Below this cosine, a passage that shares no word with the query is noise.
LEAST_SIMILARITY = 0.2
# How far above the mean a match's vector tends to stand, in deviations.
PRESUMED_MEANING = 2.5


@dataclass
class Hit:
    passage: Passage
    score: float

    @property
    def text(self) -> str:
        return (self.passage.turn or cast(Fact, self.passage.fact)).text

    @property
    def at(self) -> datetime:
        turn, fact = self.passage.turn, self.passage.fact
        return turn.at if turn else cast(Fact, fact).valid_from


@dataclass
class Results:
    hits: list[Hit]
    terms: list[QueryTerm]
    # Turns and facts in the searched scope that have no vector yet.
    pending: int
    words_only_because: str | None

    @property
    def mode(self) -> Literal["words", "hybrid"]:
        return "words" if self.words_only_because else "hybrid"


def search(
    access: Access,
    *,
    agent: str,
    query: str,
    user: Any = None,
    thread: Any = None,
    kinds: Sequence[str] | None = None,
    limit: int = limits.HITS_DEFAULT,
) -> Results:
    query = limits.clean_text(query, "query", limits.QUERY_BYTES)
    if not query.strip():
        raise Invalid("must not be empty.", field="query")
    scope = _scope(access, agent, user, thread, kinds)
    terms = query_terms(query)
    vector, words_only_because = _embed(query)
    if scope.query.is_empty():
        return Results([], terms, 0, words_only_because)

    words = by_words(scope, terms)
    meaning = None
    if vector is not None and terms:
        meaning = by_meaning(scope, vector, model_in_use() or "", also=list(words.scores))
    waiting = EMBEDDING.waiting().filter(integration=access.integration, passage__in=scope)
    pending = EMBEDDING.count(waiting)
    return Results(_best_hits(_fuse(words, meaning), limit), terms, pending, words_only_because)


def _scope(
    access: Access, agent: str, user: Any, thread: Any, kinds: Sequence[str] | None
) -> QuerySet[Passage]:
    scope = access.passages(agent).filter(fact__closed_at=None)
    scope = scope.filter(Q(fact__expires_at=None) | Q(fact__expires_at__gt=timezone.now()))
    if person := access.user(user):
        scope = scope.filter(user=person)
    if kinds:
        scope = scope.filter(kind__in=kinds)
    if thread is not None:
        found = access.threads(agent).filter(key=limits.clean_thread_key(thread)).first()
        if found is None:
            return scope.none()
        facts = Statement.objects.filter(thread=found).values_list("fact", flat=True)
        scope = scope.filter(Q(thread=found) | Q(fact__in=list(facts)))
    return scope


def _embed(query: str) -> tuple[Vectors | None, str | None]:
    try:
        return embedder().embed([query], as_query=True)[0], None
    except ModelUnavailable as error:
        return None, str(error)
    except Exception:  # whatever the model's library raises
        return None, "The model could not embed this query."


def _fuse(words: Signal, meaning: Signal | None) -> dict[int, float]:
    """A sum of z-scores. Fusing by rank instead does worse than words alone."""
    if meaning is None:
        return words.scores
    close = (passage for passage, cosine in meaning.scores.items() if cosine >= LEAST_SIMILARITY)
    fused = {}
    for passage in {*words.scores, *close}:
        on_words = words.standing(words.scores.get(passage, 0))
        if passage in meaning.scores:
            fused[passage] = on_words + meaning.standing(meaning.scores[passage])
        else:  # no vector yet, which must not count against it
            fused[passage] = on_words + min(on_words, PRESUMED_MEANING)
    return fused


def _best_hits(scores: dict[int, float], limit: int) -> list[Hit]:
    # A text is here at most twice: with its best passage by words, and its best by meaning.
    best = sorted(scores, key=lambda passage: (-scores[passage], -passage))[: limit * 2]
    passages = Passage.objects.select_related("turn", "thread", "fact").defer("terms").in_bulk(best)
    hits: dict[object, Hit] = {}
    for passage in (passages[pk] for pk in best if pk in passages):
        hits.setdefault(passage.turn_id or passage.fact_id, Hit(passage, scores[passage.pk]))
    return list(hits.values())[:limit]
