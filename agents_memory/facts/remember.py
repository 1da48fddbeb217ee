"""Facts that an agent writes itself."""

from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from agents_memory.common import limits
from agents_memory.common.problems import Invalid
from agents_memory.common.redaction import MASK, Redacted, redacted, redacted_value
from agents_memory.common.secrets import MOST_REPEATED, with_repeats
from agents_memory.common.spans import masked
from agents_memory.conversations.secrets import secrets_in_turns
from agents_memory.conversations.threads import lock_thread
from agents_memory.facts.history import with_sources
from agents_memory.facts.peers import peers_of
from agents_memory.facts.replay import replay
from agents_memory.facts.statements import written_chain
from agents_memory.jobs.enqueue import enqueue_comparisons
from agents_memory.models import Fact, Statement, Thread, Turn
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.agents import ensure_agent
from agents_memory.tenancy.audit import Action, record
from agents_memory.tenancy.buckets import add_person, bucket_for, lock_buckets
from agents_memory.tenancy.tombstones import refuse_if_forgotten


@transaction.atomic
def remember(access: Access, *, agent: str, **stated: Any) -> Fact:
    """The same name supersedes. Saying a thing again adds a source, so a retry is harmless."""
    statement, is_new = store_statement(access, agent=agent, **stated)
    if is_new:
        record(access, Action.CHANGE, "facts", agent=agent, user=statement.user)
    return with_sources(Fact.objects.all(), access).get(sources=statement)


def store_statement(
    access: Access,
    *,
    agent: str,
    text: str,
    name: Any = None,
    user: Any = None,
    project: Any = None,
    thread: Any = None,
    seq: int | None = None,
    quote: str | None = None,
    at: datetime | None = None,
    source_id: str | None = None,
) -> tuple[Statement, bool]:
    """With whether it is new. Call it in a transaction.

    An imported fact has a `source_id`, which is empty if its source gave it none.
    """
    text = limits.clean_text(text, "text")
    if not text.strip():
        raise Invalid("must not be empty.", field="text")
    name = limits.optional_identifier(name, "name")
    if thread is None:
        origin, owner = None, ensure_agent(access, agent)
        user, project = access.user(user), access.project(project)
        if user:
            add_person(access, owner, user)
    else:
        origin = lock_thread(access, agent=agent, key=thread, user=user, project=project)
        owner, user, project = origin.agent, origin.user, origin.project
    turn = _cited_turn(origin, seq, quote)
    text, quote = _without_secrets(text, quote, name, turn, owner.redact)
    bucket = bucket_for(access, owner, user=user, project=project, thread=origin)
    lock_buckets(pk=bucket.pk)
    if turn:
        refuse_if_forgotten(access.integration, turn, text)

    now = timezone.now()
    statement = Statement(
        integration=access.integration,
        agent=owner,
        bucket=bucket,
        chain=written_chain(bucket, user, access.project_pin, name, source_id or text),
        user=user,
        project=project,
        origin=Statement.Origin.AGENT,
        text=text,
        name=name and redacted(name, [Redacted.SECRET, *owner.redact]),
        thread=origin,
        turn=turn,
        quote=quote or None,
        at=turn.effective_at if turn else min(at or now, now),
    )
    chain = Statement.objects.filter(bucket=bucket, chain=statement.chain)
    if source_id is None:
        stored = _earlier_try(chain, statement)
    else:
        same = chain.filter(text=text)
        stored = (same.filter(at=at) if at and at <= now else same).first()
    if stored is None:
        statement.save()
        replay([statement])
        if owner.long_term and peers_of(statement).exists():
            enqueue_comparisons([statement])
    return stored or statement, stored is None


def _without_secrets(
    text: str, quote: str | None, name: str | None, turn: Turn | None, kinds: list[str]
) -> tuple[str, str | None]:
    """Nor what the agent redacts. A fact's name may be what shows its text to be a secret."""
    kinds, known = [Redacted.SECRET, *kinds], []
    if turn:
        (spans,) = secrets_in_turns({(turn.thread_id, turn.seq): turn.text}).values()
        known = [turn.text[start:stop] for start, stop in spans[:MOST_REPEATED]]

    def cleaned(words: str, label: str = "") -> str:
        return str(redacted_value(masked(words, with_repeats(words, [], known)), kinds, label))

    return cleaned(text, name or ""), quote and cleaned(quote)


def _earlier_try(chain: QuerySet[Statement], statement: Statement) -> Statement | None:
    if statement.turn:
        return chain.filter(turn=statement.turn, text=statement.text).first()
    last = chain.last()
    if last is None or last.turn_id is not None or (last.fact and last.fact.closed_at):
        return None
    is_same = last.text == statement.text and last.thread_id == statement.thread_id
    return last if is_same else None


def _cited_turn(thread: Thread | None, seq: int | None, quote: str | None) -> Turn | None:
    if seq is None:
        if quote:
            raise Invalid("needs `seq`, the turn that it comes from.", field="quote")
        return None
    if thread is None:
        raise Invalid("needs `thread`.", field="seq")
    turn = thread.turns.filter(seq=seq).first()
    if turn is None:
        raise Invalid(f"the thread has {thread.turn_count} turns.", field="seq")
    if quote and not (quote in turn.text or MASK.search(turn.text)):
        raise Invalid(f"is not in turn {seq}.", field="quote")
    return turn
