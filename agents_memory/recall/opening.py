"""What matters most when there is no query: who the person is, and where they left off."""

import math

from django.db.models import Count, Q
from django.utils import timezone

from agents_memory.models import Fact, Passage
from agents_memory.recall.caller import Caller
from agents_memory.recall.known_facts import ESSENTIAL_RELATIONS
from agents_memory.search.hits import Hit, load_hits
from agents_memory.search.words import words

FACTS_WEIGHED = 1000
LAST_TURNS = 4
HALF_LIFE_DAYS = 60
_LASTING = (*ESSENTIAL_RELATIONS, "home", "employer", "occupation", "age", "marital")
_GREETINGS = {"hi", "hello", "hey", "there", "again", "good", "morning", "afternoon", "evening"}


def is_opening(query: str) -> bool:
    """Empty, or only a greeting."""
    return all(word.folded in _GREETINGS for word in words(query))


def opening_hits(caller: Caller, limit: int) -> list[Hit]:
    scored = _facts(caller) | _last_turns(caller)
    best = sorted(scored, key=lambda passage: -sum(scored[passage].values()))[:limit]
    return load_hits({passage: scored[passage] for passage in best})


def _facts(caller: Caller) -> dict[int, dict[str, float]]:
    # A name, a home, an instruction: what holds until it is changed.
    is_lasting = Q(name__isnull=False) | Q(relation__in=_LASTING) | Q(sources__traits__slot__gt="")
    facts = caller.facts.current().filter(passages__start=0)
    if caller.metadata:
        facts = facts.filter(caller.metadata.facts())
    rows = facts.order_by(*Fact.LATEST_FIRST).values_list("passages", "user", "valid_from")
    counted = rows.annotate(
        times=Count("sources"),
        lasting=Count("sources", filter=is_lasting),
        events=Count("sources", filter=Q(relation__in=("event", "done"))),
    )
    now, scored = timezone.now(), {}
    for passage, user, at, times, lasting, events in counted[:FACTS_WEIGHED]:
        parts = {}
        if user == caller.user or user in caller.ids:
            parts["theirs"] = 1.5
        if lasting:
            parts["lasting"] = 2.0
        elif not events:
            parts["lasting"] = 1.0
        if times > 1:
            parts["repeated"] = 0.5 * math.log(times)
        parts["recent"] = 0.5 ** (max((now - at).days, 0) / HALF_LIFE_DAYS)
        scored[passage] = parts
    return scored


def _last_turns(caller: Caller) -> dict[int, dict[str, float]]:
    threads = caller.threads.filter(turn_count__gt=0).order_by("-last_activity_at", "-id")
    if caller.metadata:
        threads = threads.filter(caller.metadata.threads)
    earlier = threads.exclude(pk=caller.thread.pk) if caller.thread else threads
    latest = earlier.first() or threads.first()
    if latest is None:
        return {}
    turns = caller.passages.filter(kind=Passage.Kind.TURN, thread=latest, start=0)
    if caller.metadata:
        turns = turns.filter(caller.metadata.passages)
    last = turns.order_by("-seq").values_list("pk", flat=True)[:LAST_TURNS]
    return {passage: {"recent": 2.5 - back / 4} for back, passage in enumerate(last)}
