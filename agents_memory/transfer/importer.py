"""Stores a file's conversations through the same path as an agent's writes."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from django.db import transaction

from agents_memory import limits
from agents_memory.access import Access
from agents_memory.conversations.drafts import Draft, draft_turns
from agents_memory.conversations.likeness import fingerprint
from agents_memory.conversations.threads import lock_thread
from agents_memory.conversations.transcript import store_turns
from agents_memory.conversations.working_memory import Checkpoint, store_checkpoint
from agents_memory.messages import decode_message, message_list
from agents_memory.messages.fields import Fields
from agents_memory.models import Thread, WorkingMemory
from agents_memory.privacy.tombstones import last_erasure
from agents_memory.problems import Conflict, Invalid, Problem
from agents_memory.transfer.grouping import CONVERSATION_FIELDS, USER_FIELDS
from agents_memory.transfer.records import Record

KEY_FIELDS = ("id", *CONVERSATION_FIELDS)
TIME_FIELDS = ("at", "timestamp", "created_at")


@dataclass
class Report:
    conversations: int = 0
    messages: int = 0
    new_threads: int = 0
    new_turns: int = 0
    checkpoints: int = 0
    known_turns: int = 0
    other_messages: int = 0
    erased: int = 0
    agents_checkpoints: int = 0
    problems: list[str] = field(default_factory=list)


@dataclass
class Conversation:
    key: str
    user: Any
    title: Any
    messages: list[Any]
    drafts: list[Draft]


def import_records(
    access: Access, *, agent: str, records: Iterable[Record], user: str | None = None
) -> Report:
    """Each conversation is stored whole or not at all. `user` is for those that name nobody."""
    access.agent_name(agent)
    access.user(user)
    report = Report()
    for record in records:
        try:
            conversation = _read(record, user)
            report.conversations += 1
            report.messages += len(conversation.messages)
            _store(access, agent, conversation, report)
        except Problem as problem:
            report.problems.append(f"{record.place}: {problem}")
    return report


def _read(record: Record, default_user: str | None) -> Conversation:
    if record.problem:
        raise Invalid(record.problem)
    messages = message_list(record.document)
    if not messages or not any(map(decode_message, messages)):
        raise Invalid(
            'no messages in a known format. Expected {"messages": [{"role": ..., "content": ...}]}.'
        )
    envelope = Fields(record.document)
    started = _time(envelope, (*TIME_FIELDS, "created"))
    drafts = []
    for index, item in enumerate(messages):
        prefix = record.prefixes[index] if record.prefixes else f"messages[{index}]."
        if draft := _draft(item, prefix):
            started = _time(Fields(item), TIME_FIELDS, prefix) or started
            # Files reuse and invent ids. Their turns are recognised by position instead.
            drafts.append(replace(draft, at=started, client_id=None))
    named = envelope.get(*USER_FIELDS)
    user = limits.optional_user(default_user if named in (None, "") else named)
    key = envelope.get(*KEY_FIELDS)
    if key in (None, ""):
        content = json.dumps([user, messages], sort_keys=True)
        key = "import-" + hashlib.sha256(content.encode()).hexdigest()[:16]
    return Conversation(limits.clean_thread_key(key), user, envelope.get("title"), messages, drafts)


def _draft(item: Any, prefix: str) -> Draft | None:
    """Without its time, and with any refusal naming the message's place in the file."""
    try:
        drafts = draft_turns([{**item, "at": None} if isinstance(item, dict) else item], "")
    except Problem as problem:
        name, _, detail = str(problem).removeprefix("[0]").partition(": ")
        raise Invalid(detail, field=(prefix + name.lstrip(".")).rstrip(".: ")) from None
    return replace(drafts[0], place=prefix.rstrip(".: ")) if drafts else None


def _time(fields: Fields, names: tuple[str, ...], prefix: str = "") -> datetime | None:
    name = next((name for name in names if name in fields), None)
    if name is None:
        return None
    spelt = next(key for key, value in fields.raw.items() if name in Fields({key: value}))
    return limits.optional_time(fields.get(name), prefix + spelt)


@transaction.atomic
def _store(access: Access, agent: str, conversation: Conversation, report: Report) -> None:
    if last_erasure(access.integration, agent=agent, key=conversation.key, user=conversation.user):
        report.erased += 1
        return
    thread = lock_thread(access, agent=agent, key=conversation.key, user=conversation.user)
    is_new = not (thread.turn_count or thread.checkpoint_count)
    new = _unseen(thread, conversation.drafts)
    store_turns(access, thread, new, title=None if thread.title else conversation.title)

    current = WorkingMemory.objects.filter(thread=thread).first()
    # If one was saved and none is left, the agent has cleared it on purpose.
    if current.origin == WorkingMemory.Origin.AGENT if current else thread.checkpoint_count:
        report.agents_checkpoints += 1
    elif current is None or len(conversation.messages) > len(json.loads(bytes(current.payload))):
        payload = json.dumps(conversation.messages, ensure_ascii=False)
        checkpoint = Checkpoint(
            payload.encode(errors="backslashreplace"), at=thread.last_activity_at
        )
        store_checkpoint(thread, checkpoint, origin=WorkingMemory.Origin.IMPORT)
        report.checkpoints += 1
    report.new_threads += is_new
    report.new_turns += len(new)
    report.known_turns += len(conversation.drafts) - len(new)
    report.other_messages += len(conversation.messages) - len(conversation.drafts)


def _unseen(thread: Thread, drafts: list[Draft]) -> list[Draft]:
    """What follows the transcript. Mixing two conversations could never be undone."""
    stored = thread.turns.order_by("seq").values_list("seq", "fingerprint")
    for (seq, known), draft in zip(stored[: len(drafts)], drafts, strict=False):
        if known != fingerprint(draft.role, draft.text):
            raise Conflict(
                f"a thread with this id exists, and its turn {seq} says something else. "
                "Give the conversation another id, or import it for another agent."
            )
    return drafts[thread.turn_count :]
