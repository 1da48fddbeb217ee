"""Facts that an agent writes itself."""

from datetime import datetime
from typing import Any

from django.db import transaction
from django.utils import timezone

from agents_memory import limits
from agents_memory.access import Access
from agents_memory.conversations.threads import ensure_agent, lock_thread
from agents_memory.facts.buckets import lock_bucket
from agents_memory.facts.history import settle
from agents_memory.models import Fact, FactSource, Thread, Turn
from agents_memory.problems import Invalid
from agents_memory.retrieval.index import index_fact


@transaction.atomic
def remember(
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
) -> Fact:
    """The same name supersedes. Saying a thing again adds a source, so a retry is harmless."""
    text = limits.clean_text(text, "text")
    if not text.strip():
        raise Invalid("must not be empty.", field="text")
    name = limits.optional_identifier(name, "name")
    if thread is None:
        origin, owner = None, ensure_agent(access, agent)
        user, project = access.user(user), access.project(project)
    else:
        origin = lock_thread(access, agent=agent, key=thread, user=user, project=project)
        owner, user, project = origin.agent, origin.user, origin.project
    turn = _cited_turn(origin, seq, quote)
    bucket = lock_bucket(owner, user=user, thread=origin)
    at: datetime = turn.at if turn else timezone.now()

    versions = bucket.facts.filter(user=user, name=name).order_by("-valid_from", "-learned_at")
    standing = (
        versions.filter(valid_from__lte=at) if name else versions.filter(text=text, project=project)
    )
    fact = standing.first()
    if fact is None or (fact.text, fact.project) != (text, project):
        fact = Fact.objects.create(
            integration=access.integration,
            agent=owner,
            bucket=bucket,
            user=user,
            project=project,
            text=text,
            name=name,
            origin=Fact.Origin.AGENT,
            valid_from=at,
            valid_to=at,  # until settle() finds its place
        )
        index_fact(fact)
    source = _repeated_source(fact, origin, turn) or fact.sources.create(
        thread=origin, turn=turn, quote=quote or None, at=at
    )
    settle(fact)
    return Fact.objects.get(sources=source)  # it may have been merged with an equal neighbour


def _repeated_source(fact: Fact, thread: Thread | None, turn: Turn | None) -> FactSource | None:
    """The source that an earlier try of the same request stored."""
    last = (fact.sources.filter(turn=turn) if turn else fact.sources).last()
    return last if last and (last.thread, last.turn) == (thread, turn) else None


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
    if quote and quote not in turn.text:
        raise Invalid(f"is not in turn {seq}.", field="quote")
    return turn
