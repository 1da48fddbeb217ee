"""The queries that every page makes, and those for the rows of the heaviest. See common.sql.

Most start from an integration, a thread or facts that `Access` has given already. `OFFSET 0`
keeps a prepared plan to the indexes, however small the tables were when it was made.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple
from uuid import UUID

from django.utils import timezone

from agents_memory.common.spans import Span, merged
from agents_memory.common.sql import array, columns, load, load_first, rows
from agents_memory.models import Agent, Bucket, Fact, Integration, Thread, Turn

_SESSION = "SELECT session_data FROM django_session WHERE session_key = %s AND expire_date > %s"
_AGENT = f"""
    SELECT {columns(Agent, "agent")} FROM agents agent WHERE integration_id = %s AND name = %s
"""
_AGENT_NAMES = "SELECT name FROM agents WHERE integration_id = %s ORDER BY name"


def session_data(key: str) -> str | None:
    return next((data for (data,) in rows(_SESSION, [key, timezone.now()])), None)


def find_agent(integration: Integration, name: str) -> Agent | None:
    return load_first(Agent, rows(_AGENT, [integration.pk, name]))


def agent_names(integration: Integration) -> list[str]:
    return [name for (name,) in rows(_AGENT_NAMES, [integration.pk])]


_SHARED_BUCKET = """
    SELECT true FROM agent_buckets
    WHERE integration_id = %s AND user_id IS NULL AND thread_id IS NULL LIMIT 1
"""


def has_shared_bucket(integration: Integration) -> bool:
    return bool(rows(_SHARED_BUCKET, [integration.pk]))


class ClippedTurn(NamedTuple):
    turn: Turn
    # What indexing found in as much as was read. None: it has not got that far.
    secrets: list[Span] | None
    # Some model has given up on it, though perhaps not the one in use.
    has_failed_job: bool


_LENGTH = "CASE seq WHEN %(focus)s THEN %(offset)s ELSE 0 END + %(length)s"
_TURNS = f"""
    SELECT {columns(Turn, "turn").replace('turn."text"', "left(turn.text, shown.length)")},
        indexed.stop, indexed.secrets,
        indexed.has_failed OR EXISTS(
            SELECT FROM distillations WHERE turn_id = turn.id AND failed_with IS NOT NULL OFFSET 0
        )
    FROM agent_turns turn, LATERAL (SELECT {_LENGTH} AS length) shown, LATERAL (
        SELECT max(stop) AS stop, jsonb_agg(secrets) FILTER (WHERE secrets IS NOT NULL) AS secrets,
            bool_or((
                SELECT failed_with IS NOT NULL FROM search_embeddings WHERE passage_id = passage.id
            )) AS has_failed
        FROM search_passages passage WHERE turn_id = turn.id AND start < shown.length
    ) indexed
    WHERE thread_id = %(thread)s AND seq = ANY(%(seqs)s::integer[]) ORDER BY seq
"""


def clipped_turns(
    thread: Thread, seqs: Iterable[int], *, length: int, focus: int, offset: int
) -> list[ClippedTurn]:
    """Reads so much of each text, and `offset` more of the turn in focus."""
    values = {
        "thread": thread.pk,
        "seqs": array(seqs),
        "length": length,
        "focus": focus,
        "offset": offset,
    }
    turns = []
    for *row, stop, found, has_failed_job in rows(_TURNS, values):
        turn = load(Turn, row)
        spans = [(a, b) for each in found or () for a, b in each if a < len(turn.text)]
        is_indexed = (stop or 0) >= len(turn.text.rstrip())
        turns.append(ClippedTurn(turn, merged(spans) if is_indexed else None, bool(has_failed_job)))
    return turns


_WITHHELD_TURN = "SELECT true FROM forgotten_turns WHERE thread_id = %s LIMIT 1"


def has_withheld_turn(thread: Thread) -> bool:
    return bool(rows(_WITHHELD_TURN, [thread.pk]))


_FACTS_OF_TURNS = f"""
    SELECT {columns(Fact, "fact")}, turn.id FROM unnest(%s::bigint[]) turn (id), LATERAL (
        SELECT id, at, fact_id FROM agent_statements WHERE turn_id = turn.id OFFSET 0
    ) said, LATERAL (SELECT * FROM agent_user_memories WHERE id = said.fact_id OFFSET 0) fact
    ORDER BY said.at, said.id
"""


def facts_of_turns(turn_ids: Iterable[int]) -> list[tuple[int, Fact]]:
    """A pair for each statement, in the order in which they were made."""
    return [(row[-1], load(Fact, row)) for row in rows(_FACTS_OF_TURNS, [array(turn_ids)])]


_BUCKETS = f"""
    SELECT {columns(Bucket, "bucket")} FROM unnest(%s::bigint[]) wanted (id),
        LATERAL (SELECT * FROM agent_buckets WHERE id = wanted.id OFFSET 0) bucket
"""


def buckets_of(facts: Collection[Fact]) -> dict[int, Bucket]:
    found = rows(_BUCKETS, [array({fact.bucket_id for fact in facts})])
    return {bucket.pk: bucket for bucket in (load(Bucket, row) for row in found)}


class Citation(NamedTuple):
    """A place in a conversation where a fact was stated."""

    fact_id: UUID
    user: str | None
    effect: str
    quote: str | None
    seq: int | None
    thread_id: int
    thread_user: str | None
    # As `Thread.heading`.
    heading: str
    agent: str


_CITATIONS = """
    SELECT fact.id, said.user_id, effect, quote,
        (SELECT seq FROM agent_turns WHERE id = said.turn_id),
        thread.id, thread.user_id, coalesce(nullif(title, ''), nullif(opening, ''), key),
        (SELECT name FROM agents WHERE id = thread.agent_id)
    FROM unnest(%s::uuid[]) fact (id),
        LATERAL (SELECT * FROM agent_statements WHERE fact_id = fact.id OFFSET 0) said,
        LATERAL (SELECT * FROM agent_threads WHERE id = said.thread_id OFFSET 0) thread
    ORDER BY said.at, said.turn_id, said.id
"""


def citations_of(facts: Collection[Fact]) -> list[Citation]:
    """Earliest first. An operator may read every source, as a pinned key may not."""
    return list(map(Citation._make, rows(_CITATIONS, [array(fact.pk for fact in facts)])))


class Neighbour(NamedTuple):
    """A version of a fact, next to one that is listed."""

    pk: UUID
    superseded_by_id: UUID | None
    user: str | None
    text: str


_NEIGHBOURS = """
    SELECT earlier.* FROM unnest(%s::uuid[]) fact (id), LATERAL (
        SELECT id, superseded_by_id, user_id, text FROM agent_user_memories
        WHERE superseded_by_id = fact.id OFFSET 0
    ) earlier
    UNION ALL
    SELECT later.* FROM unnest(%s::uuid[]) fact (id), LATERAL (
        SELECT id, NULL::uuid, user_id, text FROM agent_user_memories WHERE id = fact.id OFFSET 0
    ) later
"""


def neighbours_of(facts: Collection[Fact]) -> list[Neighbour]:
    """Those that these replaced, and with no `superseded_by_id`, those that replaced these."""
    ids = [array(fact.pk for fact in facts), array({fact.superseded_by_id for fact in facts})]
    return list(map(Neighbour._make, rows(_NEIGHBOURS, ids)))
