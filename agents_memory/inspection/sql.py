"""The queries that each view of a conversation makes. See common.sql."""

from datetime import datetime
from typing import NamedTuple

from agents_memory.common.sql import rows
from agents_memory.models import Integration, Thread

_FAILED_DISTILLATION = """
    SELECT true FROM distillations WHERE integration_id = %s AND failed_with IS NOT NULL LIMIT 1
"""


def has_failed_distillation(integration: Integration) -> bool:
    """With any model, and not only the one in use."""
    return bool(rows(_FAILED_DISTILLATION, [integration.pk]))


class KeptVersion(NamedTuple):
    version: int
    size: int
    turn_count: int
    updated_at: datetime


_KEPT_VERSIONS = """
    SELECT version, size, turn_count, updated_at FROM agent_working_memory
    WHERE thread_id = %(thread)s
    UNION ALL
    SELECT version, size, turn_count, updated_at FROM earlier_working_memory
    WHERE thread_id = %(thread)s
    ORDER BY version DESC
"""


def kept_versions(thread: Thread) -> list[KeptVersion]:
    """Of its working memory, latest first."""
    return list(map(KeptVersion._make, rows(_KEPT_VERSIONS, {"thread": thread.pk})))


_LAST_VERSIONS = "SELECT DISTINCT last_version FROM tool_texts WHERE thread_id = %s"


def last_versions_of_tools(thread: Thread) -> list[int | None]:
    return [version for (version,) in rows(_LAST_VERSIONS, [thread.pk])]
