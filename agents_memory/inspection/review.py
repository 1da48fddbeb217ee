"""Looks through a thread's context for lost turns and failed tools, so that a list need not."""

from agents_memory.inspection.alignment import align, can_align
from agents_memory.inspection.rows import TurnStatus
from agents_memory.inspection.strategy_context import StrategyContext, uses_strategy_context
from agents_memory.inspection.trouble_locations import first_tool_error
from agents_memory.jobs.batch import Batch
from agents_memory.messages import decode_payload
from agents_memory.models import Review, Thread, WorkingMemory
from agents_memory.search.tool_indexing import ToolChanges


def review_threads(batch: Batch[Review]) -> None:
    for job in batch.jobs.select_related("thread__agent"):
        with batch.attempting(job.pk), batch.storing(job.pk):
            tools = ToolChanges.of(job.thread)
            _review(job.thread)
            tools.store()
            as_asked = Review.objects.filter(pk=job.pk, at=job.at)
            # There is more to index, or it was asked for again meanwhile.
            if not (tools.is_complete and as_asked.delete()[0]):
                batch.release(job.pk)


def _review(thread: Thread) -> None:
    memory = WorkingMemory.objects.filter(thread=thread).first()
    decoded = decode_payload(bytes(memory.payload)) if memory else None
    if uses_strategy_context(thread.agent, memory):
        runs = list(StrategyContext(thread).alignment.runs())
    elif memory and can_align(decoded):
        runs = list(align(thread, memory, decoded.messages).runs())
    else:
        runs = []
    # A tool's error stays on record when a later checkpoint has pruned it.
    has_error = decoded is not None and first_tool_error(decoded.messages) is not None
    Thread.objects.filter(pk=thread.pk).update(
        first_lost_seq=next(
            (seqs.start for status, seqs in runs if status is TurnStatus.GONE), None
        ),
        has_tool_error=has_error or thread.has_tool_error,
    )
