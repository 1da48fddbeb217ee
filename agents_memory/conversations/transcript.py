"""Appends turns: each once, in order, and searchable by words when the transaction commits."""

import re
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.utils import timezone

from agents_memory import limits
from agents_memory.access import Access
from agents_memory.conversations.drafts import Draft, draft_turns
from agents_memory.conversations.likeness import fingerprint
from agents_memory.conversations.replies import track_replies
from agents_memory.conversations.threads import lock_thread
from agents_memory.facts.buckets import bucket_for
from agents_memory.facts.distillation import queue_new_turns
from agents_memory.models import Thread, Turn
from agents_memory.privacy.tombstones import refuse_erased_turns
from agents_memory.problems import Conflict, TooLarge
from agents_memory.retrieval.index import index_turns
from agents_memory.summaries.jobs import queue_for_new_turns

OPENING_CHARACTERS = 120
# It would make every line of the list start alike.
_GREETING = re.compile(r"^(hi|hello|hey)( there)?[!,.] ", re.IGNORECASE)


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
    ids = [draft.client_id for draft in drafts if draft.client_id]
    known = {turn.client_id: turn for turn in thread.turns.filter(client_id__in=ids)}
    now = timezone.now()
    seqs: list[int] = []
    new: list[Turn] = []
    for draft in drafts:
        turn = known.get(draft.client_id) if draft.client_id else None
        if turn is None:
            turn = known[draft.client_id] = Turn(
                integration_id=thread.integration_id,
                agent_id=thread.agent_id,
                thread=thread,
                seq=thread.turn_count + len(new) + 1,
                client_id=draft.client_id,
                role=draft.role,
                text=draft.text,
                fingerprint=fingerprint(draft.role, draft.text),
                speaker=draft.speaker,
                metadata=draft.metadata,
                marked_unanswered=draft.unanswered,
                at=draft.at or now,
                stored_at=now,
            )
            new.append(turn)
        elif (turn.role, turn.text) != (draft.role, draft.text):
            raise Conflict(
                f"turn {turn.seq} has this id, with different text or another role.",
                field=f"{draft.place}.id",
            )
        seqs.append(turn.seq)

    if new:
        bucket = bucket_for(
            access,
            thread.agent,
            user=thread.user,
            project=thread.project,
            thread=thread,
            scope=scope,
        )
        for turn in new:
            turn.bucket = bucket
        index_turns(Turn.objects.bulk_create(new, batch_size=limits.TURNS_PER_REQUEST))
        queue_new_turns(thread, new)
        queue_for_new_turns(thread, new)
        _advance(thread, new)
    if new or title:
        thread.save()
    return seqs


def _advance(thread: Thread, new: list[Turn]) -> None:
    # A thread's times are its turns' times, so that old conversations keep their dates.
    times = [turn.at for turn in new]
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
    track_replies(thread, new)
