"""The queries that index turns and that rank passages. See common.sql.

Those that rank take passages, or their ids, that the ORM has limited to the caller's reach.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple
from uuid import UUID

from django.core.exceptions import EmptyResultSet
from django.db import transaction
from django.db.models import BooleanField, Func, QuerySet

from agents_memory.common.json_object import Json
from agents_memory.common.sql import array, columns, json_text, load, rows, vector
from agents_memory.models import Agent, Fact, IndexJob, Thread

# A condition on agent_user_memories. The ORM writes it, so that it is decided in one place.
FACT_IS_CURRENT = str(Fact.objects.current().query).partition(" WHERE ")[2]
# A condition on passages: it is not that of an outdated fact.
IS_CURRENT = Func(
    "fact",
    template=f"""(%(expressions)s IS NULL OR (
        SELECT true FROM agent_user_memories WHERE id = %(expressions)s AND {FACT_IS_CURRENT}
    ))""",
    output_field=BooleanField(),
)


# Indexing

_INDEX_JOBS = f"""
    SELECT {columns(IndexJob, "job")} FROM filings job
    WHERE (agent_id = %(agent)s AND user_id = ANY(%(users)s::text[]) OR thread_id = %(thread)s)
        AND failed_with IS NULL
"""


def index_jobs_of_caller(agent: Agent, users: list[str], thread: Thread | None) -> list[IndexJob]:
    """Those of these ids or this thread that have not failed, newest first."""
    found = rows(_INDEX_JOBS, {"agent": agent.pk, "users": users, "thread": thread and thread.pk})
    return sorted((load(IndexJob, row) for row in found), key=lambda job: -job.pk)


_NEW_PASSAGES = """
    WITH stored AS (
        INSERT INTO search_passages (integration_id, agent_id, kind, user_id, bucket_id, thread_id,
            turn_id, fact_id, digest_id, summary_id, at, seq, role, speaker, has_question,
            start, stop, secrets, terms, word_count)
        SELECT integration_id, agent_id, kind, user_id, bucket_id, thread_id,
            turn_id, fact_id, digest_id, summary_id, at, seq, role, speaker, has_question,
            start, stop, secrets, terms, word_count
        FROM json_populate_recordset(NULL::search_passages, %s::json)
        RETURNING id, integration_id, at
    )
    INSERT INTO search_embeddings (passage_id, integration_id, at, queued_at, attempts, model)
    SELECT id, integration_id, at, now(), 0, '' FROM stored
"""


def insert_passages(passages: Sequence[Json]) -> None:
    """Each waits for a vector even with embeddings off, so turning them on needs no more steps."""
    rows(_NEW_PASSAGES, [json_text(passages)])


# An UPDATE cannot bring back a row that was erased meanwhile, and skipping the rows that an
# erasure holds means that the two never deadlock.
_NEW_VECTORS = """
    UPDATE search_embeddings
    SET vector = new.vector, model = %(model)s,
        attempts = 0, retry_at = NULL, failed_with = NULL, error = NULL
    FROM unnest(%(ids)s::bigint[], string_to_array(%(vectors)s, ' ')::halfvec[]) AS new (id, vector)
    WHERE passage_id = new.id AND passage_id IN (
        SELECT passage_id FROM search_embeddings
        WHERE passage_id = ANY(%(ids)s::bigint[]) FOR UPDATE SKIP LOCKED
    )
"""


def store_vectors(ids: Iterable[int], vectors: list[list[float]], *, model: str | None) -> None:
    values = {"model": model, "ids": array(ids), "vectors": " ".join(map(vector, vectors))}
    rows(_NEW_VECTORS, values, is_prepared=False)


# Ranking

_SPEAKERS = """
    SELECT DISTINCT speaker COLLATE "C" FROM ({passages}) passage WHERE speaker IS NOT NULL
"""


def speakers_of(passages: QuerySet[Any, Any]) -> set[str]:
    return {speaker for (speaker,) in rows_around(_SPEAKERS, passages)}


_BEST = "SELECT id, turn_id, fact_id FROM ({passages}) p ORDER BY score DESC, id DESC LIMIT %s"


def best_passages(passages: QuerySet[Any, Any], most: int) -> list[tuple[int, Any, Any]]:
    """From rows of `id`, `turn_id`, `fact_id` and `score`: the first three of the best."""
    return rows_around(_BEST, passages, most)


def rows_around(outer: str, passages: QuerySet[Any, Any], *later_values: Any) -> list[Any]:
    """Runs a query whose `{passages}` is one that the ORM has written."""
    try:
        inner, values = passages.query.sql_with_params()
    except EmptyResultSet:
        return []
    return rows(outer.format(passages=inner), [*values, *later_values], is_prepared=False)


_AROUND = """
    SELECT near.id FROM search_passages chosen, LATERAL (
        SELECT id FROM search_passages WHERE thread_id = chosen.thread_id AND start = 0
            AND seq BETWEEN chosen.seq - 2 AND chosen.seq + 2
        UNION ALL
        SELECT source.id FROM agent_statements said
            JOIN search_passages source ON source.turn_id = said.turn_id AND source.start = 0
        WHERE said.fact_id = chosen.fact_id
    ) near WHERE chosen.id = ANY(%s::bigint[])
"""


def passages_around(ids: Iterable[int]) -> list[int]:
    """The two turns on each side of a turn, and the turns that stated a fact."""
    return [pk for (pk,) in rows(_AROUND, [array(ids)])]


_COMMON_WORDS = """
    SELECT word, count(*) FROM search_passages, unnest(tsvector_to_array(terms)) word
    WHERE id = ANY(%s::bigint[]) GROUP BY word HAVING count(*) >= %s
"""


def count_words(ids: Iterable[int], *, at_least: int) -> dict[str, int]:
    """How many of these passages have each word."""
    return dict(rows(_COMMON_WORDS, [array(ids), at_least], is_prepared=False))


_USED_ANYWHERE = """
    SELECT word FROM unnest(%s::text[], %s::text[]::tsquery[]) AS spelling (word, pattern)
    WHERE (SELECT true FROM search_passages WHERE terms @@ pattern LIMIT 1)
"""


@transaction.atomic
def words_used_anywhere(patterns: dict[str, str]) -> frozenset[str]:
    """Takes each word with its tsquery."""
    # Postgres expects each word to turn up early in a scan, and nearly none do.
    rows("SET LOCAL enable_seqscan = off", is_prepared=False)
    found = rows(_USED_ANYWHERE, [list(patterns), list(patterns.values())], is_prepared=False)
    return frozenset(word for (word,) in found)


class FactStatement(NamedTuple):
    """A fact, with one place where it was stated."""

    fact_id: UUID
    text: str
    entities: list[str]
    superseded_by: UUID | None
    user: str | None
    thread_id: int | None
    seq: int | None


_STATEMENTS = """
    SELECT fact.id, left(fact.text, 300), fact.entities, fact.superseded_by_id,
        said.user_id, said.thread_id, (SELECT seq FROM agent_turns WHERE id = said.turn_id)
    FROM agent_user_memories fact,
        LATERAL (SELECT * FROM agent_statements WHERE fact_id = fact.id LIMIT 200) said
    WHERE fact.id = ANY(%s::uuid[])
"""


def statements_of(fact_ids: Iterable[UUID]) -> list[FactStatement]:
    return [FactStatement(*row) for row in rows(_STATEMENTS, [array(fact_ids)])]


# Sub-selects, where joins would do, leave the planner no choice but each table's key.
_HITS = """
    SELECT id, kind, user_id, at, bucket_id, thread_id, turn_id, fact_id, seq, role, speaker,
        start, stop, secrets, word_count,
        (SELECT key FROM agent_threads WHERE id = p.thread_id),
        CASE kind
            WHEN 'turn' THEN (SELECT text FROM agent_turns WHERE id = p.turn_id)
            WHEN 'fact' THEN fact.text
            WHEN 'digest' THEN (SELECT text FROM agent_digests WHERE id = p.digest_id)
            ELSE (SELECT text FROM agent_summaries WHERE id = p.summary_id)
        END,
        fact.expires_at, fact.subject, fact.relation, digest_id,
        (SELECT day FROM agent_digests WHERE id = p.digest_id),
        (SELECT sources FROM agent_digests WHERE id = p.digest_id)
    FROM search_passages p LEFT JOIN LATERAL (
        SELECT text, expires_at, subject, relation FROM agent_user_memories
        WHERE id = p.fact_id LIMIT 1
    ) fact ON true WHERE id = ANY(%s::bigint[])
"""


def hit_fields(ids: Iterable[int]) -> dict[int, tuple[Any, ...]]:
    """For each passage, the fields of search.hits.Hit from `passage_id` on."""
    return {row[0]: row for row in rows(_HITS, [array(ids)])}
