"""Looks through a thread's context for lost turns and failed tools, so that a list need not."""

from collections.abc import Sequence
from itertools import islice

from agents_memory.common import limits
from agents_memory.conversations.replies import track_replies_again
from agents_memory.conversations.tool_errors import note_tool_errors
from agents_memory.conversations.versions import read_versions
from agents_memory.inspection.alignment import Alignment, align, can_align
from agents_memory.inspection.rows import TurnStatus
from agents_memory.inspection.strategy_context import StrategyContext, uses_strategy_context
from agents_memory.jobs.batch import Batch
from agents_memory.jobs.enqueue import enqueue_reviews
from agents_memory.messages import Message, decode_payload
from agents_memory.messages.message import first_tool_error
from agents_memory.models import Review, Thread
from agents_memory.search.tool_indexing import ToolChanges


def review_threads(batch: Batch[Review]) -> None:
    for job in batch.jobs.select_related("thread__agent"):
        with batch.attempting(job.pk), batch.storing(job.pk):
            tools = ToolChanges.of(job.thread)
            if job.tracks_replies:
                track_replies_again(job.thread)
            _review(job.thread, job.from_version)
            tools.store()
            as_asked = Review.objects.filter(pk=job.pk, at=job.at)
            # There is more to index, or it was asked for again meanwhile.
            if not (tools.is_complete and as_asked.delete()[0]):
                Review.objects.filter(pk=job.pk).update(
                    from_version=job.thread.checkpoint_count, tracks_replies=False
                )
                batch.release(job.pk)


def _review(thread: Thread, from_version: int) -> None:
    versions = read_versions(thread)
    memory = next(versions, None)
    decoded = decode_payload(bytes(memory.payload)) if memory else None
    awaits_turns = False
    if uses_strategy_context(thread.agent, memory):
        runs = list(StrategyContext(thread).alignment.runs())
    elif memory and can_align(decoded):
        alignment = align(thread, memory, decoded.messages)
        runs, awaits_turns = list(alignment.runs()), _is_ahead(alignment, decoded.messages)
    else:
        runs = []
    lost = (seqs.start for status, seqs in runs if status is TurnStatus.GONE)
    found: dict[str, object] = {"first_lost_seq": next(lost, None), "awaits_turns": awaits_turns}
    if decoded and first_tool_error(decoded.messages) is not None:
        found["has_tool_error"] = True
    elif memory:
        unread = islice(versions, max(memory.version - from_version, 0))
        most_bytes = limits.WORKING_MEMORY_BYTES
        note_tool_errors(thread, unread, from_version=from_version, most_bytes=most_bytes)
    row = Thread.objects.filter(pk=thread.pk)
    row.update(**found)
    if awaits_turns and row.filter(turn_count__gt=thread.turn_count).exists():
        enqueue_reviews([thread])  # they came meanwhile, too early to see the mark


def _is_ahead(alignment: Alignment, messages: Sequence[Message]) -> bool:
    said = [index for index, message in enumerate(messages) if message.is_turn]
    return bool(said) and not any(row.status and said[-1] in row.messages for row in alignment.rows)
