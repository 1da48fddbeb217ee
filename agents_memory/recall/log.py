"""Records what each recall gave and left out, as references. recall.log_reading resolves them."""

import logging
import re
import zlib
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Literal, TypedDict

from django.conf import settings
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Right
from django.utils import timezone

from agents_memory.common.json_object import Json
from agents_memory.common.redaction import Redacted, redacted, redacted_turn
from agents_memory.common.secrets import SecretFinder, find_secrets
from agents_memory.conversations.fingerprints import fingerprint
from agents_memory.models import Agent, LoggedRecall, Thread, Turn
from agents_memory.recall import sql
from agents_memory.recall.prompt import HitLine, Line, PinnedLine
from agents_memory.recall.recall import Recalled
from agents_memory.search.hits import Hit
from agents_memory.search.key_words import KeyWordsOfFacts
from agents_memory.tenancy import hashes
from agents_memory.tenancy.sql import ids_of_person
from agents_memory.tenancy.tombstones import erasure_subjects, lock_key

MOST_LEFT_OUT = 150
WORDS_OF_AN_ANSWER, ASKS_FOR_ONE = 6, "What is your password?"

logger = logging.getLogger(__name__)


class Reference(TypedDict, total=False):
    """To a fact, to a stretch of a turn, or to some lines of a digest."""

    fact: str
    turn: int
    span: tuple[int, int]
    digest: int
    # Each is a `line_mark`.
    lines: list[int]
    score: float
    # For a fact that was there whatever the query.
    offered_as: Literal["pinned", "essential", "known"]
    outdated: bool
    # For one that was left out, unless it was for the budget.
    dropped_as: Literal["repeat", "outdated"]


def line_mark(line: str) -> int:
    """Enough to tell a digest's few lines apart, and too little to tell what one says."""
    return zlib.crc32(line.encode()) % 2**16


def log_recall(recalled: Recalled, *, at: datetime | None = None) -> None:
    """It never raises, and it logs nothing under a person or a thread that was just erased."""
    caller = recalled.caller
    if not caller.agent.recall_log_days:
        return
    integration, agent, key = caller.access.integration, caller.agent.name, caller.thread_key
    erasable = [hashes.thread_hash(integration, agent, key)] if key else []
    erasable += [hashes.user_hash(integration, caller.user)] if caller.user else []
    try:
        sql.insert_into_log(
            _entry(recalled, at or timezone.now()),
            locks=list(map(lock_key, erasable)),
            subjects=erasure_subjects(integration, agent=agent, key=key, user=caller.user),
            erased_since=timezone.now() - timedelta(minutes=settings.MEMORY_ERASED_MINUTES),
        )
    except Exception as error:
        # Postgres's own message may quote the query.
        logger.warning("A recall could not be logged: %s.", type(error).__name__)


def _entry(recalled: Recalled, at: datetime) -> Json:
    caller, given, chosen = recalled.caller, set(recalled.given), recalled.chosen
    cut = [line for line in (*recalled.core_lines, *recalled.offered) if line not in given]
    left_out = [*_references(cut), *_dropped(recalled)]
    left_out += [{"fact": str(each.fact_id), "offered_as": "known"} for each in recalled.unread]
    pinned = [line for line in recalled.core_lines if line in given]
    query, as_a_turn = _query(recalled)
    return {
        "integration_id": caller.access.integration.pk,
        "agent": caller.agent.name,
        "user_id": caller.user,
        "project": caller.project,
        "thread_key": caller.thread_key,
        "turn_count": caller.thread.turn_count if caller.thread else 0,
        "at": at,
        "expires_at": at + timedelta(days=caller.agent.recall_log_days),
        "query": query,
        "query_fingerprint": fingerprint(Turn.Role.USER, as_a_turn),
        "metadata_filter": caller.metadata and redacted(caller.metadata.text, caller.agent.redact),
        "budget": recalled.budget,
        "long_term": caller.agent.long_term,
        "buckets": [bucket.pk for bucket in caller.buckets],
        "core_versions": recalled.core.version_ids,
        "cut_core": any(type(line) is Line and line.part != "notice" for line in cut),
        "given": list(_references([*pinned, *chosen])),
        "left_out": left_out[:MOST_LEFT_OUT],
        "lists_every_fact": recalled.lists_every_fact and len(left_out) <= MOST_LEFT_OUT,
        "tokens": recalled.tokens,
        "is_empty": not (chosen or any(isinstance(line, PinnedLine) for line in pinned)),
        # Facts that only fill the room are expected to run out of it.
        "is_cut": any(not isinstance(x, HitLine) or "known" not in x.hit.signals for x in cut),
        "is_degraded": recalled.degraded,
    }


def _query(recalled: Recalled) -> tuple[str, str]:
    """With its secrets masked, and as it would be stored if it were a turn."""
    query, kinds = recalled.query, recalled.caller.agent.redact
    logged = redacted(query, [Redacted.SECRET, *kinds])
    for question in _possible_questions(recalled):
        exchange = SecretFinder({0: question, 1: query})
        if (as_answer := redacted_turn(exchange, 1, [Redacted.SECRET, *kinds])) != logged:
            return as_answer, redacted_turn(exchange, 1, kinds)
    return logged, redacted(query, kinds)


def _possible_questions(recalled: Recalled) -> list[str]:
    """A bare answer is a secret only by its question, which may not be recorded yet."""
    query, caller = recalled.query, recalled.caller
    is_short = len(query.split()) <= WORDS_OF_AN_ANSWER
    if not (is_short and (any(map(str.isdigit, query)) or find_secrets(query, asked=ASKS_FOR_ONE))):
        return []
    thread = caller.thread or caller.threads.order_by(*Thread.LATEST_FIRST).first()
    if thread is None:
        return []
    replies = thread.turns.filter(role=Turn.Role.ASSISTANT, seq__gte=thread.turn_count - 2)
    return list(replies.order_by("-seq").values_list(Right("text", 500), flat=True))


def _references(lines: list[Line]) -> Iterator[Reference]:
    for line in lines:
        if isinstance(line, PinnedLine):
            yield {"fact": str(line.fact.pk), "offered_as": "pinned"}
        elif isinstance(line, HitLine):
            reference = _reference(line.hit, line.text)
            if line.is_outdated:
                reference["outdated"] = True
            yield reference


def _dropped(recalled: Recalled) -> Iterator[Reference]:
    for hit in recalled.deduplicator.dropped:
        is_outdated = hit.fact_id in recalled.caller.outdated_facts
        yield {"fact": str(hit.fact_id), "dropped_as": "outdated" if is_outdated else "repeat"}


def _reference(hit: Hit, given_text: str) -> Reference:
    reference: Reference = {"score": round(hit.score, 4)}
    if hit.fact_id:
        reference["fact"] = str(hit.fact_id)
        if "essential" in hit.signals or "known" in hit.signals:
            reference["offered_as"] = "known" if "known" in hit.signals else "essential"
    elif hit.turn_id:
        reference["turn"], reference["span"] = hit.turn_id, (hit.start, hit.stop)
    elif hit.digest_id:
        # A digest is rewritten as its day goes on, and only some of its lines are given.
        is_extract = any(source["line"] for source in hit.sources or ())
        lines = [x for x in hit.text.split("\n") if x in given_text] if is_extract else [hit.text]
        reference["digest"], reference["lines"] = hit.digest_id, list(map(line_mark, lines))
        if not is_extract:
            reference["span"] = (hit.start, hit.stop)
    return reference


def change_log_days(agent: Agent, *, before: int) -> None:
    """Applies the agent's `recall_log_days` to what is logged already."""
    logged = LoggedRecall.objects.filter(integration=agent.integration_id, agent=agent.name)
    logged.expired().delete()
    logged.update(expires_at=F("at") + timedelta(days=agent.recall_log_days))
    logged.expired().delete()
    reach = timezone.now() - timedelta(days=before)
    agent.recalls_logged_since = max(agent.recalls_logged_since, reach)
    agent.save(update_fields=["recalls_logged_since"])


def strike_queries(thread: Thread, turns: QuerySet[Turn]) -> None:
    """An agent's query is often the person's turn, which must not outlive it in the log."""
    users = ids_of_person(thread.integration_id, thread.user) if thread.user else []
    logged = LoggedRecall.objects.filter(
        integration=thread.integration_id,
        agent=thread.agent.name,
        query_fingerprint__in=turns.filter(role=Turn.Role.USER).values("fingerprint"),
    )
    for whose in (Q(thread_key=thread.key), Q(user__in=users), Q(user=None, thread_key=None)):
        logged.filter(whose).update(query=None, query_fingerprint=None)


def strike_queries_holding(key_words: KeyWordsOfFacts) -> None:
    """Those of a forgotten fact's person that give it away."""
    for integration, agent, user in {(f.integration_id, f.agent_id, f.user) for f in key_words.of}:
        logged = LoggedRecall.objects.filter(integration=integration)
        if user:
            logged = logged.filter(user__in=ids_of_person(integration, user))
        else:
            logged = logged.filter(user=None, agent=Agent.objects.get(pk=agent).name)
        # A stem may end in a letter that its word lacks, so Postgres only narrows them down.
        starts = {max(stems, key=len)[:3] for each in key_words.of.values() for stems in each.sets}
        narrowed = logged.filter(query__iregex="|".join(map(re.escape, starts)))
        queries = narrowed.values_list("pk", "query").iterator()
        holding = [pk for pk, query in queries if key_words.are_in(query or "")]
        logged.filter(pk__in=holding).update(query=None, query_fingerprint=None)
