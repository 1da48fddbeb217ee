"""Appends turns: each once, and in order. conversations.filing does all that can wait."""

import json
import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db import transaction
from django.utils import timezone

from agents_memory import limits, sql
from agents_memory.access import Access
from agents_memory.conversations.drafts import Draft, draft_turns
from agents_memory.conversations.filing import FILING
from agents_memory.conversations.likeness import fingerprint
from agents_memory.conversations.replies import track_replies
from agents_memory.conversations.threads import lock_thread
from agents_memory.facts.buckets import bucket_for
from agents_memory.models import Thread, Turn
from agents_memory.privacy.tombstones import refuse_erased_turns
from agents_memory.problems import Conflict, TooLarge
from agents_memory.wakeup import wake_workers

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
_APPEND = f"""
    WITH turns AS (
        INSERT INTO agent_turns (integration_id, agent_id, thread_id, bucket_id, stored_at, at,
            seq, client_id, role, text, fingerprint, speaker, metadata, marked_unanswered)
        SELECT %(integration)s, %(agent)s, %(thread)s, %(bucket)s, %(now)s, coalesce(at, %(now)s),
            seq, id, role, text, fingerprint, speaker, coalesce(metadata, '{{}}'),
            coalesce(unanswered, false)
        FROM json_to_recordset(%(turns)s::json) AS given (seq int, id text, role text, text text,
            fingerprint bigint, speaker text, metadata jsonb, unanswered bool, at timestamptz)
    ), filing AS (
        INSERT INTO filings (integration_id, agent_id, thread_id, user_id, first_seq, last_seq,
            to_distil, long_term, at, queued_at, attempts)
        VALUES (%(integration)s, %(agent)s, %(thread)s, %(user)s, %(first)s, %(turn_count)s,
            %(to_distil)s, %(long_term)s, %(now)s, %(now)s, 0)
    )
    UPDATE agent_threads SET {", ".join(f"{name} = %({name})s" for name in _SAVED)}
    WHERE id = %(thread)s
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
    with transaction.atomic():
        thread = lock_thread(access, agent=agent, key=key, user=user, project=project)
        seqs = store_turns(access, thread, drafts, title=title)
    return Appended(thread, seqs, skipped=len(turns) - len(drafts))


def store_turns(
    access: Access,
    thread: Thread,
    drafts: list[Draft],
    *,
    title: str | None,
    scope: str | None = None,
) -> list[int]:
    """The thread must be locked. Returns each draft's seq: for a repeated id, its first."""
    refuse_erased_turns(access.integration, thread, drafts)
    thread.title = limits.clean_label(title, "title") or thread.title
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
        _append(access, thread, new, scope)
    elif title:
        thread.save(update_fields=["title"])
    return seqs


def _append(access: Access, thread: Thread, new: list[Draft], scope: str | None) -> None:
    agent, first, now = thread.agent, thread.turn_count + 1, timezone.now()
    bucket = bucket_for(
        access, agent, user=thread.user, project=thread.project, thread=thread, scope=scope
    )
    turns = [_as_json(draft, seq) for seq, draft in enumerate(new, start=first)]
    _advance(thread, new, now)
    said = sum(draft.role == Turn.Role.USER for draft in new)
    sql.rows(
        _APPEND,
        {
            "integration": thread.integration_id,
            "agent": agent.pk,
            "thread": thread.pk,
            "bucket": bucket.pk,
            "user": thread.user,
            "now": now,
            "turns": json.dumps(turns, ensure_ascii=False),
            "first": first,
            "long_term": agent.long_term,
            "to_distil": said if agent.long_term else 0,
            **{name: getattr(thread, name) for name in _SAVED},
        },
    )
    wake_workers(FILING.name)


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
