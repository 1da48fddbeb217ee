"""Appends turns: each once, and in order. search.indexing does all that can wait."""

import json
import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db import transaction
from django.utils import timezone

from agents_memory.common import limits, sql
from agents_memory.common.problems import Conflict, Erased, TooLarge
from agents_memory.conversations.drafts import Draft, draft_turns
from agents_memory.conversations.fingerprints import fingerprint
from agents_memory.conversations.replies import track_replies
from agents_memory.conversations.threads import lock_thread, settled_thread
from agents_memory.jobs.wakeup import wake_workers
from agents_memory.models import IndexJob, Integration, Thread, Tombstone, Turn
from agents_memory.tenancy import hashes
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.buckets import bucket_for

OPENING_CHARACTERS = 120
# It would make every line of the list start alike.
_GREETING = re.compile(r"^(hi|hello|hey)( there)?[!,.] ", re.IGNORECASE)
_KNOWN = """
    SELECT client_id, seq, role, text FROM json_array_elements_text(%s::json) AS given (id),
    LATERAL (SELECT * FROM agent_turns WHERE thread_id = %s AND client_id = given.id LIMIT 1) turn
"""
_SAVED = (
    *("title", "opening", "turn_count", "missed_reply", "waiting_since"),
    *("created_at", "last_activity_at"),
)
# It stores nothing unless the thread is as it was read, and none of the ids is in it.
_APPEND = f"""
    WITH given AS (
        SELECT * FROM json_to_recordset(%(turns)s::json) AS given (seq int, id text, role text,
            text text, fingerprint bigint, speaker text, metadata jsonb, unanswered bool,
            at timestamptz)
    ), thread AS (
        UPDATE agent_threads SET {", ".join(f"{name} = %({name})s" for name in _SAVED)}
        WHERE id = %(thread)s AND erasure_id IS NULL AND turn_count = %(before)s
            AND (checkpoint_count, user_id, title)
                IS NOT DISTINCT FROM (%(checkpoints)s, %(user)s, %(title_before)s)
            AND NOT EXISTS (SELECT FROM given WHERE id IS NOT NULL AND (
                SELECT true FROM agent_turns WHERE thread_id = %(thread)s AND client_id = given.id
            ))
        RETURNING id, integration_id, agent_id, user_id, turn_count
    ), turns AS (
        INSERT INTO agent_turns (integration_id, agent_id, thread_id, bucket_id, stored_at, at,
            seq, client_id, role, text, fingerprint, speaker, metadata, marked_unanswered)
        SELECT integration_id, agent_id, thread.id, %(bucket)s, %(now)s, coalesce(at, %(now)s),
            seq, given.id, role, text, fingerprint, speaker, coalesce(metadata, '{{}}'),
            coalesce(unanswered, false)
        FROM thread, given
    )
    INSERT INTO filings (integration_id, agent_id, thread_id, user_id, first_seq, last_seq,
        to_distil, long_term, at, queued_at, attempts)
    SELECT integration_id, agent_id, id, user_id, %(before)s + 1, turn_count,
        %(to_distil)s, %(long_term)s, %(now)s, %(now)s, 0
    FROM thread RETURNING true
"""


@dataclass
class Appended:
    thread: Thread
    seqs: list[int]
    skipped: int


def append_turns(
    access: Access,
    *,
    agent: str,
    key: str,
    turns: list[Any],
    user: Any = None,
    project: Any = None,
    title: str | None = None,
) -> Appended:
    if len(turns) > limits.TURNS_PER_REQUEST:
        raise TooLarge(
            f"has {len(turns):,} items; the limit is {limits.TURNS_PER_REQUEST:,} in a request.",
            field="turns",
        )
    drafts = draft_turns(turns, "turns")
    skipped, place = len(turns) - len(drafts), {"agent": agent, "key": key}
    # Most appends only add to a thread. That needs no lock, unless another write gets in between.
    ids = [draft.client_id for draft in drafts if draft.client_id]
    if drafts and len(set(ids)) == len(ids):
        settled = settled_thread(access, **place, user=user, project=project)
        if settled and _append(*settled, drafts, title):
            last = settled[0].turn_count
            return Appended(settled[0], list(range(last - len(drafts) + 1, last + 1)), skipped)
    with transaction.atomic():
        thread = lock_thread(access, **place, user=user, project=project)
        return Appended(thread, store_turns(access, thread, drafts, title=title), skipped)


def store_turns(
    access: Access,
    thread: Thread,
    drafts: list[Draft],
    *,
    title: str | None,
    scope: str | None = None,
) -> list[int]:
    """The thread must be locked. Returns each draft's seq: for a repeated id, its first."""
    _refuse_erased_turns(access.integration, thread, drafts)
    known: dict[str | None, tuple[int, str, str]] = {}
    if thread.turn_count and (ids := [draft.client_id for draft in drafts if draft.client_id]):
        known = {row[0]: row[1:] for row in sql.rows(_KNOWN, [json.dumps(ids), thread.pk])}
    seqs: list[int] = []
    new: list[Draft] = []
    for draft in drafts:
        turn = known.get(draft.client_id) if draft.client_id else None
        if turn is None:
            new.append(draft)
            turn = known[draft.client_id] = thread.turn_count + len(new), draft.role, draft.text
        elif turn[1:] != (draft.role, draft.text):
            raise Conflict(
                f"turn {turn[0]} has this id, with different text or another role.",
                field=f"{draft.place}.id",
            )
        seqs.append(turn[0])
    if new:
        owners = {"user": thread.user, "project": thread.project}
        bucket = bucket_for(access, thread.agent, **owners, thread=thread, scope=scope)
        if not _append(thread, bucket.pk, new, title):
            raise RuntimeError("A locked thread has changed.")
    elif title := limits.clean_label(title, "title"):
        thread.title = title
        thread.save(update_fields=["title"])
    return seqs


def _refuse_erased_turns(integration: Integration, thread: Thread, drafts: list[Draft]) -> None:
    """For a thread whose key, or whose person, was erased before."""
    if thread.erased_at is None:
        return
    ids = {
        hashes.turn_id_hash(integration, thread.key_hash, draft.client_id): draft
        for draft in drafts
        if draft.client_id
    }
    for stone in Tombstone.objects.filter(subject__in=ids)[:1]:
        raise Erased("is the id of a turn that was erased.", field=f"{ids[stone.subject].place}.id")
    for draft in drafts:
        if draft.at and draft.at < thread.erased_at:
            raise Erased(
                "is before this thread or its person was erased.", field=f"{draft.place}.at"
            )


def _append(thread: Thread, bucket: int, new: list[Draft], title: str | None) -> bool:
    """Returns whether the thread was still as it had been read."""
    long_term, now = thread.agent.long_term, timezone.now()
    turns = [_as_json(draft, seq) for seq, draft in enumerate(new, start=thread.turn_count + 1)]
    values = {
        "thread": thread.pk,
        "before": thread.turn_count,
        "checkpoints": thread.checkpoint_count,
        "user": thread.user,
        "title_before": thread.title,
        "bucket": bucket,
        "now": now,
        "turns": json.dumps(turns, ensure_ascii=False),
        "long_term": long_term,
        "to_distil": sum(draft.role == "user" for draft in new) if long_term else 0,
    }
    thread.title = limits.clean_label(title, "title") or thread.title
    _advance(thread, new, now)
    is_stored = bool(sql.rows(_APPEND, values | {name: getattr(thread, name) for name in _SAVED}))
    wake_workers(IndexJob)
    return is_stored


def _as_json(draft: Draft, seq: int) -> dict[str, Any]:
    turn = {
        "seq": seq,
        "role": draft.role,
        "text": draft.text,
        "fingerprint": fingerprint(draft.role, draft.text),
    }
    extras = {
        "id": draft.client_id,
        "at": draft.at and draft.at.isoformat(),
        "speaker": draft.speaker,
        "metadata": draft.metadata,
        "unanswered": draft.unanswered,
    }
    return turn | {name: value for name, value in extras.items() if value}


def _advance(thread: Thread, new: list[Draft], now: datetime) -> None:
    # A thread's times are its turns' times, so that old conversations keep their dates.
    times = [turn.at or now for turn in new]
    if thread.turn_count:
        times += [thread.created_at, thread.last_activity_at]
    checkpointed = [thread.last_activity_at] if thread.checkpoint_count else []
    thread.created_at, thread.last_activity_at = min(times), max(times + checkpointed)
    thread.turn_count += len(new)
    if not thread.opening:
        first = next((turn.text for turn in new if turn.role == Turn.Role.USER), "")
        opening = _GREETING.sub("", " ".join(first[: OPENING_CHARACTERS * 4].split()))
        cut = len(opening) > OPENING_CHARACTERS
        thread.opening = opening[:OPENING_CHARACTERS] + "…" * cut
    track_replies(thread, new, now)
