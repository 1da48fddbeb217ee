"""Hand-written SQL for the path that every search takes. common.sql says why."""

from agents_memory.common.sql import columns, instances, rows
from agents_memory.models import Agent, IndexJob, Thread

_INDEX_JOBS = f"""
    SELECT {columns(IndexJob, "job")} FROM filings job
    WHERE (agent_id = %(agent)s AND user_id = %(user)s OR thread_id = %(thread)s)
        AND failed_with IS NULL
    ORDER BY id DESC
"""


def index_jobs_of_caller(agent: Agent, user: str | None, thread: Thread | None) -> list[IndexJob]:
    """Those of this person or this thread that have not failed, newest first."""
    found = rows(_INDEX_JOBS, {"agent": agent.pk, "user": user, "thread": thread and thread.pk})
    return [instances(row, IndexJob)[0] for row in found]
