"""Appends turns: each once, and in order. search.indexing does all that can wait."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db import transaction
from django.utils import timezone

from agents_memory.common import limits
from agents_memory.common.problems import Conflict, Erased, TooLarge
from agents_memory.common.redaction import Redacted, is_redacted_copy, redacted
from agents_memory.conversations import sql
from agents_memory.conversations.drafts import Draft, draft_turns
from agents_memory.conversations.fingerprints import fingerprint
from agents_memory.conversations.replies import track_replies
from agents_memory.conversations.secrets import redact_drafts
from agents_memory.conversations.threads import find_for_quick_append, lock_thread
from agents_memory.conversations.titles import opening_from
from agents_memory.jobs.wakeup import wake_workers
from agents_memory.models import IndexJob, Integration, Thread, Tombstone, Turn
from agents_memory.tenancy import hashes
from agents_memory.tenancy.access import Access
from agents_memory.tenancy.buckets import bucket_for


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
        found = find_for_quick_append(access, **place, user=user, project=project)
        if found:
            thread, bucket_id = found
            first_seq = thread.turn_count + 1
            if _append(thread, bucket_id, drafts, title):
                return Appended(thread, list(range(first_seq, first_seq + len(drafts))), skipped)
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
    known: dict[str, sql.KnownTurn] = {}
    if thread.turn_count and (ids := [draft.client_id for draft in drafts if draft.client_id]):
        known = sql.turns_by_client_id(thread, ids)
    seqs: list[int] = []
    new: list[Draft] = []
    for draft in drafts:
        turn = known.get(draft.client_id) if draft.client_id else None
        if turn is None:
            new.append(draft)
            turn = sql.KnownTurn(thread.turn_count + len(new), draft.role, draft.text)
            if draft.client_id:
                known[draft.client_id] = turn
        elif turn.role != draft.role or not is_redacted_copy(turn.text, draft.text):
            raise Conflict(
                f"turn {turn.seq} has this id, with different text or another role.",
                field=f"{draft.place}.id",
            )
        seqs.append(turn.seq)
    if new:
        owners = {"user": thread.user, "project": thread.project}
        bucket = bucket_for(access, thread.agent, **owners, thread=thread, scope=scope)
        if not _append(thread, bucket.pk, new, title):
            raise RuntimeError("A locked thread has changed.")
    elif title := clean_title(thread, title):
        thread.title = title
        thread.save(update_fields=["title"])
    return seqs


def clean_title(thread: Thread, title: str | None) -> str | None:
    """An agent often takes it from the first turn, secrets and all."""
    cleaned = limits.clean_label(title, "title")
    return cleaned and redacted(cleaned, [Redacted.SECRET, *thread.agent.redact])


def _refuse_erased_turns(integration: Integration, thread: Thread, drafts: list[Draft]) -> None:
    """For a thread whose key, or whose person, was erased before."""
    if thread.erased_at is None:
        return
    ids = {
        hashes.turn_id_hash(integration, thread.key_hash, draft.client_id): draft
        for draft in drafts
        if draft.client_id
    }
    for tombstone in Tombstone.objects.filter(subject__in=ids)[:1]:
        raise Erased(
            "is the id of a turn that was erased.", field=f"{ids[tombstone.subject].place}.id"
        )
    for draft in drafts:
        if draft.at and draft.at < thread.erased_at:
            raise Erased(
                "is before this thread or its person was erased.", field=f"{draft.place}.at"
            )


def _append(thread: Thread, bucket_id: int, new: list[Draft], title: str | None) -> bool:
    """Returns whether the thread was still as it had been read."""
    now, title_before = timezone.now(), thread.title
    new = redact_drafts(thread, new, first_seq=thread.turn_count + 1)
    turns = [_as_json(draft, seq) for seq, draft in enumerate(new, start=thread.turn_count + 1)]
    thread.title = clean_title(thread, title) or thread.title
    _advance(thread, new, now)
    is_stored = sql.append(thread, turns, bucket_id=bucket_id, title_before=title_before, now=now)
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
        "utc_offset": draft.utc_offset,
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
    roles = [turn.role for turn in new]
    if not thread.opening and Turn.Role.USER in roles:
        up_to_first = (turn.text for turn in new[: roles.index(Turn.Role.USER) + 1])
        thread.opening = opening_from(thread, dict(enumerate(up_to_first, thread.turn_count + 1)))
    thread.turn_count += len(new)
    track_replies(thread, new, now)
