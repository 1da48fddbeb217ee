"""The queries of an append and a checkpoint, and those by which recall and pages read turns.

See common.sql.
"""

import json
from collections.abc import Iterable
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from django.db.models import Model

from agents_memory.common.json_object import Json
from agents_memory.common.spans import Span
from agents_memory.common.sql import array, columns, load, load_first, rows
from agents_memory.models import Agent, EarlierWorkingMemory, Thread, WorkingMemory

_LOCKED_THREAD = f"""
    SELECT {columns(Thread, "thread")} FROM agent_threads thread
    WHERE agent_id = %s AND key = %s FOR NO KEY UPDATE
"""


def find_and_lock_thread(agent: Agent, key: str) -> Thread | None:
    return load_first(Thread, rows(_LOCKED_THREAD, [agent.pk, key]))


_NEW_THREAD = f"""
    INSERT INTO agent_threads AS thread (integration_id, agent_id, key, key_hash, user_id, project,
        opening, turn_count, checkpoint_count, missed_reply, created_at, last_activity_at)
    VALUES (%s, %s, %s, %s, %s, %s, '', 0, 0, false, now(), now())
    ON CONFLICT (agent_id, key) DO NOTHING RETURNING {columns(Thread, "thread")}
"""


def create_thread(
    agent: Agent, key: str, *, key_hash: str, user: str | None, project: str | None
) -> Thread | None:
    """None: the key is taken."""
    values = [agent.integration_id, agent.pk, key, key_hash, user, project]
    return load_first(Thread, rows(_NEW_THREAD, values))


class KnownTurn(NamedTuple):
    seq: int
    role: str
    text: str


_KNOWN_TURNS = """
    SELECT client_id, seq, role, text FROM json_array_elements_text(%s::json) AS given (id),
    LATERAL (SELECT * FROM agent_turns WHERE thread_id = %s AND client_id = given.id LIMIT 1) turn
"""


def turns_by_client_id(thread: Thread, client_ids: list[str]) -> dict[str, KnownTurn]:
    found = rows(_KNOWN_TURNS, [json.dumps(client_ids), thread.pk])
    return {client_id: KnownTurn(*turn) for client_id, *turn in found}


_APPEND = """
    WITH given AS (
        SELECT * FROM json_to_recordset(%(turns)s::json) AS given (seq int, id text, role text,
            text text, fingerprint bigint, speaker text, metadata jsonb, unanswered bool,
            at timestamptz, utc_offset smallint)
    ), thread AS (
        UPDATE agent_threads
        SET title = %(title)s, opening = %(opening)s, turn_count = %(turn_count)s,
            missed_reply = %(missed_reply)s, waiting_since = %(waiting_since)s,
            created_at = %(created_at)s, last_activity_at = %(last_activity_at)s
        WHERE id = %(thread)s AND erasure_id IS NULL AND turn_count = %(count_before)s
            AND (checkpoint_count, user_id, title)
                IS NOT DISTINCT FROM (%(checkpoints)s, %(user)s, %(title_before)s)
            AND NOT EXISTS (SELECT FROM given WHERE id IS NOT NULL AND (
                SELECT true FROM agent_turns WHERE thread_id = %(thread)s AND client_id = given.id
            ))
        RETURNING id, integration_id, agent_id, user_id, turn_count
    ), turns AS (
        INSERT INTO agent_turns (integration_id, agent_id, thread_id, bucket_id, stored_at, at,
            utc_offset, seq, client_id, role, text, fingerprint, speaker, metadata,
            marked_unanswered)
        SELECT integration_id, agent_id, thread.id, %(bucket)s, %(now)s, coalesce(at, %(now)s),
            utc_offset, seq, given.id, role, text, fingerprint, speaker, coalesce(metadata, '{}'),
            coalesce(unanswered, false)
        FROM thread, given
    )
    INSERT INTO filings (integration_id, agent_id, thread_id, user_id, first_seq, last_seq,
        to_distil, long_term, at, queued_at, attempts)
    SELECT integration_id, agent_id, id, user_id, %(count_before)s + 1, turn_count,
        %(to_distil)s, %(long_term)s, %(now)s, %(now)s, 0
    FROM thread RETURNING true
"""


def append(
    thread: Thread, turns: list[Json], *, bucket_id: int, title_before: str | None, now: datetime
) -> bool:
    """Saves the thread, which counts these turns already, with the turns and their IndexJob.

    Stores nothing, and returns False, if the thread has changed since it was read, or has one of
    the turns' ids.
    """
    long_term = thread.agent.long_term
    # The reply to a person's turn is distilled with it.
    roles = [turn["role"] for turn in turns]
    to_distil = len(roles) - list(pairwise(roles)).count(("user", "assistant"))
    values = {
        "thread": thread.pk,
        "count_before": thread.turn_count - len(turns),
        "title_before": title_before,
        "checkpoints": thread.checkpoint_count,
        "user": thread.user,
        "title": thread.title,
        "opening": thread.opening,
        "turn_count": thread.turn_count,
        "missed_reply": thread.missed_reply,
        "waiting_since": thread.waiting_since,
        "created_at": thread.created_at,
        "last_activity_at": thread.last_activity_at,
        "turns": json.dumps(turns, ensure_ascii=False),
        "bucket": bucket_id,
        "now": now,
        "long_term": long_term,
        "to_distil": to_distil if long_term else 0,
    }
    return bool(rows(_APPEND, values))


_FOLLOWING = """
    SELECT said.id, later.id, later.role FROM agent_turns said, LATERAL (
        SELECT * FROM agent_turns WHERE thread_id = said.thread_id AND seq > said.seq
        ORDER BY seq LIMIT 20
    ) later WHERE said.id = ANY(%s::bigint[]) AND said.role = 'user' ORDER BY said.id, later.seq
"""


def following_turns(turn_ids: Iterable[int]) -> list[tuple[int, int, str]]:
    """For each of the person's turns among these: its id, and each next turn's id and role."""
    return rows(_FOLLOWING, [array(turn_ids)])


# Through the ORM, bytes travel as hexadecimal, and no other thread runs while they are converted.
_WORKING_MEMORY = f"""
    SELECT {columns(WorkingMemory, "memory")} FROM agent_working_memory memory WHERE thread_id = %s
"""


def present_working_memory(thread: Thread) -> WorkingMemory | None:
    return load_first(WorkingMemory, rows(_WORKING_MEMORY, [thread.pk]))


_EARLIER_WORKING_MEMORY = f"""
    SELECT {columns(EarlierWorkingMemory, "memory")} FROM earlier_working_memory memory
    WHERE thread_id = %s AND version < %s ORDER BY version DESC
"""


def earlier_working_memory(thread: Thread, *, before: int) -> list[EarlierWorkingMemory]:
    found = rows(_EARLIER_WORKING_MEMORY, [thread.pk, before])
    return [load(EarlierWorkingMemory, row) for row in found]


def store_bytes(row: Model, column: str) -> None:
    update = f"UPDATE {row._meta.db_table} SET {column} = %s WHERE {row._meta.pk.column} = %s"
    rows(update, [getattr(row, column), row.pk], is_prepared=False)


_LAST_WORDS = """
    SELECT left(text, %(characters)s) FROM (
        SELECT id FROM agent_threads WHERE agent_id = %(agent)s AND erasure_id IS NULL {narrowing}
        ORDER BY last_activity_at DESC, id DESC LIMIT %(threads)s
    ) thread, LATERAL (
        SELECT role, text FROM agent_turns WHERE thread_id = thread.id
        ORDER BY seq DESC LIMIT %(turns)s
    ) turn WHERE role = 'user'
"""


def last_words_of_people(
    agent: Agent, user: str | None, *, threads: int, turns: int, characters: int
) -> list[str]:
    """The start of what they said in the last turns of the latest threads: theirs, or anyone's."""
    query = _LAST_WORDS.format(narrowing="AND user_id = %(user)s" if user else "")
    limits = {"threads": threads, "turns": turns, "characters": characters}
    return [text for (text,) in rows(query, {"agent": agent.pk, "user": user, **limits})]


_SECRETS = """
    SELECT (SELECT text FROM agent_turns WHERE id = turn_id), secrets FROM search_passages
    WHERE thread_id = %s AND seq > %s AND turn_id IS NOT NULL AND secrets IS NOT NULL
    ORDER BY seq DESC LIMIT %s
"""


def texts_with_secrets(thread: Thread, *, after: int, limit: int) -> list[tuple[str, list[Span]]]:
    """Latest first: a turn's text, with the secrets in one of its passages."""
    return rows(_SECRETS, [thread.pk, after, limit])
