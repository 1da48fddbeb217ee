"""Deletes the turns that an erasure has hidden, a batch to a transaction."""

import time
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from agents_memory.jobs.batch import Batch
from agents_memory.jobs.runner import WORK_SECONDS
from agents_memory.models import Erasure, Purge, Thread, Turn
from agents_memory.privacy.uploads import have_ended
from agents_memory.tenancy.buckets import lock_buckets, remove_if_unused
from agents_memory.tenancy.hashes import turn_id_hash
from agents_memory.tenancy.tombstones import add_tombstones

BATCH_TURNS = 1000
# A request does this much itself. What is left is the worker's, and the answer is 202.
REQUEST_SECONDS = 3
IMPORT_WAIT_SECONDS = 2


def continue_purges(batch: Batch[Purge]) -> None:
    """What a request left, or a crash cut short."""
    for purge in batch.jobs.select_related("erasure__integration"):
        with batch.attempting(purge.pk):
            purge_for_a_while(purge.erasure, WORK_SECONDS)
            batch.release(purge.pk)  # if it is still there, it has more to do
            if purge.uploads:
                later = timezone.now() + timedelta(seconds=IMPORT_WAIT_SECONDS)
                batch.jobs.filter(pk=purge.pk).update(retry_at=later)


def purge_for_a_while(erasure: Erasure, seconds: float = REQUEST_SECONDS) -> Erasure:
    deadline = time.monotonic() + seconds
    while not (erasure.done or time.monotonic() > deadline):
        if _delete_a_batch(erasure) < BATCH_TURNS:
            erasure.done = _finish(erasure)
            break
    return erasure


@transaction.atomic
def _delete_a_batch(erasure: Erasure) -> int:
    """Returns how many turns it deleted."""
    list(Purge.objects.select_for_update().filter(erasure=erasure))
    hidden = Thread.objects.filter(erasure=erasure)
    turns = Turn.objects.filter(thread__in=hidden)
    batch = list(turns.values_list("pk", "thread__key_hash", "client_id")[:BATCH_TURNS])
    add_tombstones(
        erasure, (turn_id_hash(erasure.integration, t, given) for _, t, given in batch if given)
    )
    Turn.objects.filter(pk__in=[pk for pk, _, _ in batch]).only("pk").delete()
    return len(batch)


@transaction.atomic
def _finish(erasure: Erasure) -> bool:
    """Returns whether all is gone. An import that is running still holds its file."""
    purge = Purge.objects.select_for_update().filter(erasure=erasure).first()
    if purge is None:
        return True
    Thread.objects.filter(erasure=erasure).only("pk").delete()
    for bucket in lock_buckets(pk__in=purge.buckets):
        remove_if_unused(bucket)
    if not have_ended(purge.uploads):
        return False
    purge.delete()
    Erasure.objects.filter(pk=erasure.pk).update(done=True)
    return True
