"""The small queries that every recall makes. See common.sql."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from agents_memory.common.json_object import Json
from agents_memory.common.sql import array, columns, json_text, load, rows
from agents_memory.models import Agent, Bucket, CoreVersion, LoggedRecall, Thread
from agents_memory.search.sql import FACT_IS_CURRENT


class History(NamedTuple):
    """What an agent holds of a person and of a thread."""

    # Their private ones, each with whether it holds any fact.
    buckets: dict[Bucket, bool]
    marked_withheld: list[int]
    # Of their threads in the project, if one is named.
    thread_count: int
    most_turns: int
    began: datetime | None


_HISTORY = f"""
    WITH threads AS (
        SELECT id, project, turn_count, created_at FROM agent_threads
        WHERE agent_id = %(agent)s AND user_id = ANY(%(users)s::text[]) OR id = %(thread)s
    )
    SELECT {columns(Bucket, "bucket")},
        (SELECT true FROM agent_user_memories WHERE bucket_id = bucket.id LIMIT 1),
        ARRAY(
            SELECT turn_id FROM forgotten_turns WHERE thread_id = ANY(ARRAY(SELECT id FROM threads))
        ), counted.*
    FROM (
        SELECT count(*), coalesce(max(turn_count), 0), min(created_at) FROM threads
        WHERE %(project)s::text IS NULL OR project = %(project)s
    ) counted LEFT JOIN agent_buckets bucket ON thread_id = %(thread)s
        OR agent_id = %(agent)s AND scope = 'person' AND user_id = ANY(%(users)s::text[])
"""


def read_history(
    agent: Agent, users: list[str], thread: Thread | None, *, project: str | None
) -> History:
    values = {"agent": agent.pk, "users": users, "thread": thread and thread.pk, "project": project}
    found = rows(_HISTORY, values)
    return History({load(Bucket, row): bool(row[-5]) for row in found if row[0]}, *found[0][-4:])


class StoredCore(NamedTuple):
    latest: CoreVersion | None
    has_pins: bool


# Bucket 0 stands for the agent's own block.
_LATEST_CORE = f"""
    SELECT {columns(CoreVersion, "core")},
        (SELECT true FROM agent_statements WHERE bucket_id = owner.id AND is_pinned LIMIT 1)
    FROM unnest(%(buckets)s::bigint[]) WITH ORDINALITY AS owner (id, place) LEFT JOIN LATERAL (
        (SELECT * FROM agent_core_memory WHERE bucket_id = owner.id ORDER BY version DESC LIMIT 1)
        UNION ALL
        (SELECT * FROM agent_core_memory WHERE agent_id = %(agent)s AND owner.id = 0
            ORDER BY version DESC LIMIT 1)
    ) core ON true ORDER BY place
"""


def latest_core(agent: Agent, buckets: Sequence[Bucket]) -> list[StoredCore]:
    """The agent's own, and then each bucket's."""
    owners = [0, *(bucket.pk for bucket in buckets)]
    return [
        StoredCore(load(CoreVersion, row) if row[0] else None, has_pins=bool(row[-1]))
        for row in rows(_LATEST_CORE, {"agent": agent.pk, "buckets": array(owners)})
    ]


_STATED = """
    SELECT turn_id, (SELECT text FROM agent_user_memories WHERE id = fact_id)
    FROM agent_statements WHERE fact_id = ANY(%s::uuid[]) AND turn_id = ANY(%s::bigint[])
"""


def facts_stated_in(turns: Iterable[int | None], facts: Iterable[UUID]) -> list[tuple[int, str]]:
    """Pairs of a turn's id and the text of one of these facts."""
    return rows(_STATED, [array(facts), array(turns)])


_OUTDATED_TURNS = f"""
    SELECT turn_id, thread_id FROM agent_statements said
    WHERE thread_id = ANY(%s::bigint[]) AND turn_id IS NOT NULL
        AND fact_id IS NOT NULL AND effect <> 'ends' AND rejected_at IS NULL
        AND (NOT needs_approval OR approved_at IS NOT NULL) AND (
            (SELECT true FROM agent_user_memories WHERE id = said.fact_id AND {FACT_IS_CURRENT})
                IS NULL
            OR fact_id = ANY(%s::uuid[])
        )
"""


def turns_with_outdated_facts(threads: Iterable[int], also: Iterable[UUID]) -> dict[int, int]:
    """Each with its thread. `also` are current facts that count as outdated."""
    return dict(rows(_OUTDATED_TURNS, [array(threads), array(also)]))


class PrecedingReply(NamedTuple):
    turn_id: int
    # Where the turn after it is.
    thread_id: int
    next_seq: int
    ending: str


_PRECEDING_REPLIES = """
    SELECT reply.id, answer.thread, answer.seq, right(reply.text, %s)
    FROM unnest(%s::bigint[], %s::int[]) AS answer (thread, seq), LATERAL (
        SELECT * FROM agent_turns WHERE thread_id = answer.thread AND seq = answer.seq - 1 LIMIT 1
    ) reply WHERE reply.role = 'assistant' AND (
        SELECT true FROM search_passages WHERE turn_id = reply.id AND secrets IS NOT NULL LIMIT 1
    ) IS NULL
"""


def preceding_replies(
    threads: Iterable[int | None], seqs: Iterable[int | None], *, characters: int
) -> list[PrecedingReply]:
    """The end of the assistant's turn just before each of these, unless it holds a secret."""
    found = rows(_PRECEDING_REPLIES, [characters, array(threads), array(seqs)])
    return [PrecedingReply(*row) for row in found]


class ListedFact(NamedTuple):
    fact_id: UUID
    passage_id: int
    is_essential: bool
    text_bytes: int


# Of each bucket: the caller's own facts, and the latest of anyone's.
_CURRENT_FACTS = f"""
    WITH own AS (
        SELECT id, valid_from, octet_length(text) AS size, true AS is_own, coalesce(
            array_position(%(relations)s::text[], relation),
            CASE WHEN left(text, 300) ~* %(words)s OR name ~* %(names)s THEN 1 END
        ) AS importance, strpos(subject, '''s ') > 0 IS true AS is_of_a_relative
        FROM agent_user_memories
        WHERE (
            bucket_id = ANY(%(private)s::bigint[])
            OR bucket_id = ANY(%(shared)s::bigint[]) AND user_id = ANY(%(users)s::text[])
        ) AND {FACT_IS_CURRENT}
    ), others AS (
        SELECT latest.* FROM unnest(%(shared)s::bigint[]) AS bucket (id), LATERAL (
            SELECT id, valid_from, octet_length(text), false, NULL::int, false
            FROM agent_user_memories
            WHERE bucket_id = bucket.id AND (user_id = ANY(%(users)s::text[])) IS NOT true
                AND {FACT_IS_CURRENT}
            ORDER BY valid_from DESC, id DESC LIMIT %(most)s
        ) latest
    )
    SELECT id, (SELECT min(id) FROM search_passages WHERE fact_id = listed.id),
        importance IS NOT NULL, size
    FROM (SELECT * FROM own UNION ALL SELECT * FROM others) listed
    ORDER BY importance + 100 * is_of_a_relative::int, is_own DESC, valid_from DESC, id DESC
    LIMIT %(most)s
"""


def current_facts(
    buckets: Sequence[Bucket], users: list[str], *, essential: tuple[list[str], str, str], most: int
) -> list[ListedFact]:
    """The essential ones first: by their relations, or by patterns for their names and words.

    Of those, the caller's own go before their relatives'.
    """
    relations, names, words = essential
    values = {
        "private": array(bucket.pk for bucket in buckets if not bucket.is_shared),
        "shared": array(bucket.pk for bucket in buckets if bucket.is_shared),
        "users": users,
        "relations": relations,
        "names": names,
        "words": words,
        "most": most,
    }
    return [ListedFact(*row) for row in rows(_CURRENT_FACTS, values)]


_LOGGED = ", ".join(str(f.column) for f in LoggedRecall._meta.concrete_fields if not f.primary_key)
# The commit does not wait for the disk, so a crash of Postgres may lose the last moment's entries.
_LOG = f"""
    INSERT INTO recall_log ({_LOGGED})
    SELECT {_LOGGED} FROM json_populate_record(NULL::recall_log, %(entry)s::json)
    WHERE set_config('synchronous_commit', 'off', true) IS NOT NULL
        AND true = ALL(
            SELECT pg_try_advisory_xact_lock_shared(key) FROM unnest(%(locks)s::bigint[]) key
        )
        AND NOT EXISTS (
            SELECT FROM tombstones WHERE subject = ANY(%(subjects)s::text[]) AND (
                SELECT NOT done OR at > %(erased_since)s FROM erasures WHERE id = erasure_id
            )
        )
"""


def insert_into_log(
    entry: Json, *, locks: list[int], subjects: list[str], erased_since: datetime
) -> None:
    """Not while an erasure holds one of these locks, or has lately left one of these tombstones."""
    values = {
        "entry": json_text(entry),
        "locks": array(locks),
        "subjects": array(subjects),
        "erased_since": erased_since,
    }
    rows(_LOG, values)
