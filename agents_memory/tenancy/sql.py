"""The queries that every request, or every first write to a thread, makes. See common.sql."""

from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple

from agents_memory.common.sql import array, columns, load, load_first, rows
from agents_memory.models import Agent, ApiKey, Bucket, Erasure, Integration, Thread

_KEY_COLUMNS = (
    f"{columns(ApiKey, 'key')}, {columns(Integration, 'owner')}, {columns(Agent, 'agent')}"
)
_KEY_TABLES = """
    api_keys key JOIN integrations owner ON owner.id = key.integration_id
    LEFT JOIN agents agent ON agent.integration_id = key.integration_id AND agent.name = %s
"""
_KEY = f"SELECT {_KEY_COLUMNS} FROM {_KEY_TABLES} WHERE key.digest = %s"
_KEY_AND_THREAD = f"""
    SELECT {_KEY_COLUMNS}, {columns(Thread, "thread")}, CASE
        WHEN thread.user_id IS NULL THEN (SELECT id FROM agent_buckets WHERE thread_id = thread.id)
        ELSE (
            SELECT id FROM agent_buckets
            WHERE agent_id = agent.id AND scope = 'person' AND user_id = thread.user_id
        )
    END FROM {_KEY_TABLES} LEFT JOIN LATERAL (
        SELECT * FROM agent_threads WHERE agent_id = agent.id AND key = %s LIMIT 1
    ) thread ON true WHERE key.digest = %s
"""
_INTEGRATION_STARTS, _AGENT_STARTS, _THREAD_STARTS = accumulate(
    len(model._meta.concrete_fields) for model in (ApiKey, Integration, Agent)
)


class NamedThread(NamedTuple):
    thread: Thread
    private_bucket_id: int


class FoundKey(NamedTuple):
    # With its integration.
    key: ApiKey
    agent: Agent | None
    thread: NamedThread | None


def find_key(digest: str, *, agent: str, thread: str = "") -> FoundKey | None:
    """With the agent and the thread of these names, if they are in its integration."""
    found = (
        rows(_KEY_AND_THREAD, [agent, thread, digest]) if thread else rows(_KEY, [agent, digest])
    )
    if not found:
        return None
    (row,), named_thread = found, None
    key = load(ApiKey, row)
    key.integration = load(Integration, row[_INTEGRATION_STARTS:])
    if thread and row[-1]:
        named_thread = NamedThread(load(Thread, row[_THREAD_STARTS:]), row[-1])
    named_agent = load(Agent, row[_AGENT_STARTS:])
    return FoundKey(key, named_agent if named_agent.pk else None, named_thread)


_THREAD = f"""
    SELECT {columns(Thread, "thread")} FROM agent_threads thread
    WHERE agent_id = %s AND key = %s
"""


def find_thread(agent: Agent, key: str) -> Thread | None:
    """A thread that an erasure has hidden has lost its key, and so is not found."""
    return load_first(Thread, rows(_THREAD, [agent.pk, key]))


_BUCKET = f"""
    SELECT {columns(Bucket, "bucket")} FROM agent_buckets bucket
    WHERE integration_id = %(integration)s AND scope = %(scope)s
        AND (agent_id = %(agent)s OR agent_id IS NULL AND %(agent)s::bigint IS NULL)
        AND (user_id = %(user)s OR user_id IS NULL AND %(user)s::text IS NULL)
        AND (project = %(project)s OR project IS NULL AND %(project)s::text IS NULL)
        AND (thread_id = %(thread)s OR thread_id IS NULL AND %(thread)s::bigint IS NULL)
"""
_LOCKED_BUCKET = f"{_BUCKET} FOR NO KEY UPDATE"
_NEW_BUCKET = """
    INSERT INTO agent_buckets
        (integration_id, scope, agent_id, user_id, user_hash, project, thread_id)
    VALUES (%(integration)s, %(scope)s, %(agent)s, %(user)s, %(user_hash)s, %(project)s, %(thread)s)
    ON CONFLICT DO NOTHING
"""


def find_stored_bucket(unsaved: Bucket, *, lock: bool) -> Bucket | None:
    # Planned each time, since which index serves depends on which columns are null.
    found = rows(_LOCKED_BUCKET if lock else _BUCKET, _bucket_values(unsaved), is_prepared=False)
    return load_first(Bucket, found)


def create_bucket_if_new(unsaved: Bucket) -> None:
    rows(_NEW_BUCKET, _bucket_values(unsaved))


def _bucket_values(bucket: Bucket) -> dict[str, object]:
    return {
        "integration": bucket.integration_id,
        "scope": str(bucket.scope),
        "agent": bucket.agent_id,
        "user": bucket.user,
        "user_hash": bucket.user_hash,
        "project": bucket.project,
        "thread": bucket.thread_id,
    }


_LAST_ERASURE = f"""
    SELECT {columns(Erasure, "erasure")} FROM erasures erasure
    WHERE id IN (SELECT erasure_id FROM tombstones WHERE subject = ANY(%s::text[]))
    ORDER BY at DESC LIMIT 1
"""


def last_erasure_of(subjects: Iterable[str]) -> Erasure | None:
    return load_first(Erasure, rows(_LAST_ERASURE, [array(subjects)]))


def advisory_lock(key: int, *, is_exclusive: bool) -> None:
    """Until the transaction ends."""
    if is_exclusive:
        rows("SELECT pg_advisory_xact_lock(%s::bigint)", [key])
    else:
        rows("SELECT pg_advisory_xact_lock_shared(%s::bigint)", [key])


_LINKED_IDS = """
    SELECT DISTINCT unnest(ARRAY[main_id, alias]) FROM aliases
    WHERE integration_id = %(integration)s AND main_id = coalesce(
        (SELECT main_id FROM aliases WHERE integration_id = %(integration)s AND alias = %(user)s),
        %(user)s
    )
"""


def ids_of_person(integration_id: int, user: str) -> list[str]:
    """This id first, and then those that aliases link it to."""
    linked = rows(_LINKED_IDS, {"integration": integration_id, "user": user})
    return [user, *sorted(each for (each,) in linked if each != user)]


# Agent by agent, for the index facts_of_person.
_BUCKETS_BESIDE = """
    SELECT id FROM agent_buckets WHERE id = ANY(ARRAY(
        SELECT DISTINCT bucket_id FROM agent_user_memories
        WHERE agent_id = ANY(ARRAY(SELECT id FROM agents WHERE integration_id = %(integration)s))
            AND user_id = ANY(%(users)s::text[])
    )) AND (scope = 'person') <> %(is_private)s AND scope NOT IN ('thread', 'erased')
        AND coalesce(agent_id = %(agent)s::bigint, true)
"""


def buckets_beside(bucket: Bucket, users: list[str]) -> list[int]:
    values = {
        "integration": bucket.integration_id,
        "agent": bucket.agent_id,
        "is_private": bucket.is_private,
        "users": users,
    }
    return [pk for (pk,) in rows(_BUCKETS_BESIDE, values)]


_ROLES = f"""
    SELECT {columns(Integration, "owner")}, role FROM integrations owner, LATERAL (
        SELECT role FROM grants
        WHERE operator_id = %s AND (integration_id = owner.id OR integration_id IS NULL)
        ORDER BY integration_id NULLS LAST LIMIT 1
    ) held ORDER BY name
"""
_GLOBAL_ROLE = "SELECT role FROM grants WHERE operator_id = %s AND integration_id IS NULL"


def roles_by_integration(operator_id: int) -> list[tuple[Integration, str]]:
    """By name. A role in one integration overrides the role in all."""
    return [(load(Integration, row), row[-1]) for row in rows(_ROLES, [operator_id])]


def global_role(operator_id: int) -> str | None:
    return next((role for (role,) in rows(_GLOBAL_ROLE, [operator_id])), None)


_LINKS = """
    SELECT alias, main_id FROM aliases WHERE integration_id = %(integration)s AND main_id = ANY(
        %(users)s::text[] || ARRAY(
            SELECT main_id FROM aliases
            WHERE integration_id = %(integration)s AND alias = ANY(%(users)s::text[])
        )
    )
"""


def links_of_people(integration_id: int, users: list[str]) -> list[tuple[str, str]]:
    """Each alias of any of them, with its main id."""
    return rows(_LINKS, {"integration": integration_id, "users": users})
