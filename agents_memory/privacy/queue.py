"""The worker's side of erasure: what a request left or a crash cut short, and retention."""

from collections.abc import Callable

from django.db.models import QuerySet

from agents_memory.jobs.runner import WORK_SECONDS, Batch, Queue
from agents_memory.models import Purge
from agents_memory.privacy.purge import purge_for_a_while
from agents_memory.privacy.retention import erase_expired


class ErasureQueue(Queue[Purge]):
    name = "erasure"
    table = Purge
    batch_rows = 1
    lease_seconds = 10

    def in_order(self, due: QuerySet[Purge]) -> list[QuerySet[Purge]]:
        return [due.order_by("at")]

    def processor(self) -> Callable[[Batch], None]:
        return self._purge

    def _work(self) -> bool:
        return super()._work() | erase_expired(WORK_SECONDS)

    def _purge(self, batch: Batch) -> None:
        for purge in Purge.objects.filter(pk__in=batch).select_related("erasure__integration"):
            with self.attempting(purge.pk, batch[purge.pk]):
                purge_for_a_while(purge.erasure, WORK_SECONDS)
                Purge.objects.filter(pk=purge.pk).update(attempts=0, retry_at=None, error=None)


ERASURE = ErasureQueue()
