"""Says which threads' context has changed. troubles.review then looks through it."""

from collections.abc import Iterable

from agents_memory.common import sql
from agents_memory.models import Thread

QUEUE = "review"
# The wait makes one review of a burst of checkpoints. The scheduler's sweep finds it.
_ASK = """
    INSERT INTO reviews (thread_id, integration_id, at, queued_at, attempts, retry_at)
    SELECT id, integration_id, clock_timestamp(), now(), 0, now() + interval '1 s'
    FROM agent_threads WHERE id = ANY(%s::bigint[]) ORDER BY id
    ON CONFLICT (thread_id) DO UPDATE SET at = excluded.at, failed_with = NULL
"""


def queue_reviews(threads: Iterable[Thread]) -> None:
    sql.rows(_ASK, [sql.array(thread.pk for thread in threads)])
