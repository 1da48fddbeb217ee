"""Recognises what is stored already, so that importing again adds only what is new."""

import hashlib
import json
from collections import Counter
from datetime import timedelta
from typing import Any

from agents_memory.common.problems import Conflict
from agents_memory.conversations.drafts import Draft
from agents_memory.conversations.fingerprints import fingerprint
from agents_memory.models import Thread, Tombstone
from agents_memory.tenancy.hashes import thread_hash
from agents_memory.transfer.storing.run import ImportRun

TURNS_IN_KEY = 1000
# Longer than any mistake of time zone.
LATER_PERIOD = timedelta(days=1)


def derive_key(
    run: ImportRun, agent: str, user: str | None, drafts: list[Draft], whole: Any
) -> str:
    """For a conversation with no id: a hash of its turns as they were when first imported.

    One that has grown since is found by the hash of each of its beginnings.
    """
    digest, keys = hashlib.sha256(json.dumps(user).encode()), []
    said = [[each.role, each.text, str(each.at)] for each in drafts[:TURNS_IN_KEY]]
    for part in said or [whole]:
        digest.update(json.dumps(part, sort_keys=True).encode())
        keys.append(f"import-{digest.hexdigest()[:16]}")
    # Two conversations in one file may begin alike, or differ in their tool calls alone.
    # Each has a thread of its own.
    digest.update(json.dumps(whole, sort_keys=True).encode())
    if run.seen_threads.has(agent, keys[-1]) and not run.seen_threads.has(
        agent, keys[-1], digest.hexdigest()
    ):
        keys[-1] = f"import-{digest.hexdigest()[:16]}"
    key = _stored_key(run, agent, keys, drafts) or f"import-{digest.hexdigest()[:16]}"
    run.seen_threads.add(agent, key)
    run.seen_threads.add(agent, key, digest.hexdigest())
    return key


def _stored_key(run: ImportRun, agent: str, keys: list[str], drafts: list[Draft]) -> str | None:
    """None if the last key's thread has since grown another way."""
    free = [
        key for key in reversed(keys) if key == keys[-1] or not run.seen_threads.has(agent, key)
    ]
    threads = {thread.key: thread for thread in run.access.threads(agent).filter(key__in=free)}
    for key in free:
        if key in threads and _first_difference(threads[key], drafts) is None:
            return key
    hashes = {thread_hash(run.access.integration, agent, key): key for key in free}
    erased = Tombstone.objects.filter(subject__in=hashes).values_list("subject", flat=True).first()
    if erased:
        return hashes[erased]
    return None if keys[-1] in threads else keys[-1]


def new_drafts(thread: Thread, drafts: list[Draft], *, are_rows: bool = False) -> list[Draft]:
    """Refuses what does not continue the thread: mixing two conversations is never undone."""
    if not (thread.turn_count and drafts):
        return drafts
    ids = set(thread.turns.exclude(client_id=None).values_list("client_id", flat=True))
    if any(draft.client_id in ids for draft in drafts) and all(d.client_id for d in drafts):
        # An edited or regenerated message begins a branch, which follows what was said before.
        return [draft for draft in drafts if draft.client_id not in ids]
    if (seq := _first_difference(thread, drafts)) is None and not (
        are_rows and _is_a_later_stretch(thread, drafts)
    ):
        return drafts[thread.turn_count :]
    if are_rows and (rows := _other_rows(thread, drafts)) is not None:
        return rows
    raise Conflict(
        f"a thread with this id exists, and its turn {seq or 1} says something else. "
        "Give the conversation another id, or import it for another agent."
    )


def _first_difference(thread: Thread, drafts: list[Draft]) -> int | None:
    stored = thread.turns.order_by("seq").values_list("seq", "fingerprint")[: len(drafts)]
    pairs = zip(stored, drafts, strict=False)
    return next((seq for (seq, known), d in pairs if known != fingerprint(d.role, d.text)), None)


def _is_a_later_stretch(thread: Thread, drafts: list[Draft]) -> bool:
    """The next period's log may open with the same words as the first."""
    return bool(drafts[0].at and drafts[0].at > thread.created_at + LATER_PERIOD)


def _other_rows(thread: Thread, drafts: list[Draft]) -> list[Draft] | None:
    """Of a log in which a refused row was mended, or which covers a later period."""
    is_timed = all(draft.at for draft in drafts)
    stored = list(thread.turns.values_list("fingerprint", "at"))
    left = Counter((known, at if is_timed else None) for known, at in stored)
    new = []
    for draft in drafts:
        mark = (fingerprint(draft.role, draft.text), draft.at if is_timed else None)
        if left[mark]:
            left[mark] -= 1
        else:
            new.append(draft)
    last = max(at for _, at in stored)
    is_same = thread.user is not None or len(new) < len(drafts)
    follows = is_same and all(draft.at and draft.at >= last for draft in new)
    return new if follows or not new or not left.total() else None
