"""Recognises what is stored already, so that importing again adds only what is new."""

import hashlib
import json
from collections import Counter
from datetime import timedelta
from typing import Any

from agents_memory.common.problems import Conflict
from agents_memory.common.redaction import is_redacted_copy
from agents_memory.conversations.drafts import Draft
from agents_memory.conversations.fingerprints import fingerprint
from agents_memory.models import Thread, Tombstone
from agents_memory.tenancy.hashes import thread_hash
from agents_memory.transfer.reading.records import Conversation
from agents_memory.transfer.reading.spreadsheets import (
    WIDEST_ZONE,
    earlier_spellings,
    lasting_times,
    lasting_words,
)
from agents_memory.transfer.storing.run import ImportRun

TURNS_IN_KEY = 1000
# Longer than any mistake of time zone.
LATER_PERIOD = timedelta(days=1)


def derive_key(
    run: ImportRun, agent: str, user: str | None, drafts: list[Draft], conversation: Conversation
) -> str:
    """For a conversation with no id: a hash of its turns as they were when first imported.

    One that has grown since is found by the hash of each of its beginnings.
    """
    first = drafts[:TURNS_IN_KEY]
    turns = [[draft.role, draft.text, str(draft.at)] for draft in first] or [conversation.messages]
    # Two conversations in one file may begin alike, or differ in their tool calls alone.
    # Each has a thread of its own.
    *keys, exact_key = _hashes_of_beginnings(user, [*turns, conversation.messages])
    if conversation.rows and first:
        # A table's key is made of what a spreadsheet leaves alone. Version 0.1 used the keys above.
        words = [[draft.role, lasting_words(draft.text)] for draft in first]
        for time in lasting_times(first[0].at):
            keys += _hashes_of_beginnings([user and user.lstrip("+0"), time], words)
    seen = run.seen_threads
    if seen.has(agent, keys[-1]) and not seen.has(agent, keys[-1], exact_key):
        keys[-1] = exact_key
    key = _stored_key(run, agent, keys, drafts) or exact_key
    seen.add(agent, key)
    seen.add(agent, key, exact_key)
    return key


def _hashes_of_beginnings(owner: Any, parts: list[Any]) -> list[str]:
    hashed, keys = hashlib.sha256(json.dumps(owner).encode()), []
    for part in parts:
        hashed.update(json.dumps(part, sort_keys=True).encode())
        keys.append(f"import-{hashed.hexdigest()[:16]}")
    return keys


def original_ids(
    run: ImportRun, agent: str, key: str, user: str | None, drafts: list[Draft]
) -> tuple[str, str | None]:
    """A table's thread and person, spelt as they were in an earlier import."""
    if not (earlier_spellings(key) or earlier_spellings(user)):
        return key, user
    for thread in run.access.threads(agent).filter(key__in=[key, *earlier_spellings(key)]):
        is_theirs = thread.user in (user, *earlier_spellings(user))
        if is_theirs and thread.turn_count and _is_same(thread, drafts):
            return thread.key, thread.user
    return key, user


def _is_same(thread: Thread, drafts: list[Draft]) -> bool:
    """As far as both go."""
    first = thread.turns.filter(seq=1).values_list("at", flat=True).first()
    if first and drafts and drafts[0].at and abs(drafts[0].at - first) > WIDEST_ZONE:
        return False
    return _first_difference(thread, drafts, are_rows=True) is None


def _stored_key(run: ImportRun, agent: str, keys: list[str], drafts: list[Draft]) -> str | None:
    """None if the last key's thread has since grown another way."""
    free = [
        key for key in reversed(keys) if key == keys[-1] or not run.seen_threads.has(agent, key)
    ]
    threads = {thread.key: thread for thread in run.access.threads(agent).filter(key__in=free)}
    for key in free:
        if key in threads and _is_same(threads[key], drafts):
            return key
    hashes = {thread_hash(run.access.integration, agent, key): key for key in free}
    erased = Tombstone.objects.filter(subject__in=hashes).values_list("subject", flat=True).first()
    if erased:
        return hashes[erased]
    return None if keys[-1] in threads else keys[-1]


def new_drafts(thread: Thread, drafts: list[Draft], *, are_rows: bool = False) -> list[Draft]:
    """Refuses what does not continue the thread: mixing two conversations is never undone."""
    if thread.turn_count == 0 or not drafts:
        return drafts
    stored_ids = set(thread.turns.exclude(client_id=None).values_list("client_id", flat=True))
    all_have_ids = all(draft.client_id for draft in drafts)
    if all_have_ids and any(draft.client_id in stored_ids for draft in drafts):
        # An edited or regenerated message begins a branch, which follows what was said before.
        return [draft for draft in drafts if draft.client_id not in stored_ids]

    differing_seq = _first_difference(thread, drafts, are_rows=are_rows)
    is_later_log = are_rows and _starts_much_later(thread, drafts)
    if differing_seq is None and not is_later_log:
        return drafts[thread.turn_count :]
    if are_rows and (rows := _new_rows(thread, drafts)) is not None:
        return rows
    raise Conflict(
        f"a thread with this id exists, and its turn {differing_seq or 1} says something else. "
        "Give the conversation another id, or import it for another agent."
    )


def _first_difference(thread: Thread, drafts: list[Draft], *, are_rows: bool) -> int | None:
    stored = thread.turns.order_by("seq").values_list("seq", "fingerprint")[: len(drafts)]
    for (seq, stored_fingerprint), draft in zip(stored, drafts, strict=False):
        if stored_fingerprint == fingerprint(draft.role, draft.text):
            continue
        role, text = thread.turns.values_list("role", "text").get(seq=seq)
        # The agent's `redact` setting may have changed since.
        is_same = is_redacted_copy(text, draft.text) or is_redacted_copy(draft.text, text)
        is_resaved = are_rows and lasting_words(text) == lasting_words(draft.text)
        if role != draft.role or not (is_same or is_resaved):
            return seq
    return None


def _starts_much_later(thread: Thread, drafts: list[Draft]) -> bool:
    """The next period's log may open with the same words as the first."""
    start = drafts[0].at
    return start is not None and start > thread.created_at + LATER_PERIOD


def _new_rows(thread: Thread, drafts: list[Draft]) -> list[Draft] | None:
    """For a log in which a refused row was mended, or which covers a later period.

    None if it is neither, and so may be another conversation.
    """
    is_timed = all(draft.at for draft in drafts)
    stored = list(thread.turns.values_list("fingerprint", "at"))
    unmatched = Counter((known, at if is_timed else None) for known, at in stored)
    new = []
    for draft in drafts:
        identity = (fingerprint(draft.role, draft.text), draft.at if is_timed else None)
        if unmatched[identity] > 0:
            unmatched[identity] -= 1
        else:
            new.append(draft)
    holds_every_stored_turn = unmatched.total() == 0
    if not new or holds_every_stored_turn:
        return new

    last_stored_at = max(at for _, at in stored)
    is_related = thread.user is not None or len(new) < len(drafts)
    if is_related and all(draft.at and draft.at >= last_stored_at for draft in new):
        return new
    return None
