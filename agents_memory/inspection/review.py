"""Looks through a thread's context for lost turns and failed tools, so that a list need not."""

from collections.abc import Callable

from django.db.models import QuerySet

from agents_memory.inspection.alignment import align
from agents_memory.inspection.rows import TurnStatus
from agents_memory.inspection.strategy_context import StrategyContext, uses_strategy_context
from agents_memory.inspection.trouble_locations import holds_tool_error
from agents_memory.jobs.enqueue import QUEUE
from agents_memory.jobs.runner import Batch, Queue
from agents_memory.messages import decode_payload
from agents_memory.models import Review, Thread, WorkingMemory


def review(thread: Thread) -> None:
    memory = WorkingMemory.objects.filter(thread=thread).first()
    decoded = decode_payload(bytes(memory.payload)) if memory else None
    if uses_strategy_context(thread.agent, memory):
        runs = list(StrategyContext(thread).alignment.runs())
    else:
        runs = list(align(thread, memory, decoded.messages).runs()) if memory and decoded else []
    # A tool's error stays on record when a later checkpoint has pruned it.
    has_error = any(map(holds_tool_error, decoded.messages if decoded else ()))
    Thread.objects.filter(pk=thread.pk).update(
        first_lost_seq=next(
            (seqs.start for status, seqs in runs if status is TurnStatus.GONE), None
        ),
        has_tool_error=has_error or thread.has_tool_error,
    )


class ReviewQueue(Queue[Review]):
    name = QUEUE
    table = Review
    batch_rows = 8

    def in_order(self, due: QuerySet[Review]) -> list[QuerySet[Review]]:
        return [due.order_by("-at")]

    def processor(self) -> Callable[[Batch], None]:
        return self._review

    def _review(self, batch: Batch) -> None:
        for job in Review.objects.filter(pk__in=batch).select_related("thread__agent"):
            with self.attempting(job.pk, batch[job.pk]):
                review(job.thread)
                # One that was asked for again meanwhile is done again.
                row = Review.objects.filter(pk=job.pk)
                if not row.filter(at=job.at).delete()[0]:
                    row.update(attempts=0, retry_at=None)


REVIEW = ReviewQueue()
