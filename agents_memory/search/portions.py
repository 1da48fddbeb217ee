"""Cuts the turns that wait to be indexed into portions of bounded work.

One job may hold 16 MiB, so a heavy one is first split between its turns.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import TypeVar

from django.db import transaction
from django.db.models import Func, IntegerField, OuterRef, Subquery

from agents_memory.models import IndexJob, Thread, Turn

T = TypeVar("T")

# A weight is the bytes of text, and so many for each turn besides.
TURN_WEIGHT = 250
# Of one transaction, during which appends to its threads wait. Only a single turn may be more.
PORTION_WEIGHT = 128 * 1024

# Postgres knows this of a long text without reading it.
_WEIGHT = Func("text", function="octet_length", output_field=IntegerField()) + TURN_WEIGHT


def weigh(jobs: Sequence[IndexJob]) -> dict[IndexJob, int]:
    """In their order, and without those that are gone."""
    turns = Turn.objects.filter(
        thread=OuterRef("thread"), seq__gte=OuterRef("first_seq"), seq__lte=OuterRef("last_seq")
    )
    total = Subquery(turns.values(total=Func(_WEIGHT, function="sum")), IntegerField())
    weights = dict(
        IndexJob.objects.filter(pk__in=[job.pk for job in jobs]).values_list("pk", total)
    )
    return {job: weights[job.pk] or 0 for job in jobs if job.pk in weights}


def needs_splitting(job: IndexJob, weight: int) -> bool:
    return weight > PORTION_WEIGHT and job.size > 1


@transaction.atomic
def split(job: IndexJob) -> None:
    """Into new rows, since whoever has read the old one takes it to be all of its turns."""
    list(Thread.objects.filter(pk=job.thread_id).select_for_update(no_key=True).values("pk"))
    deleted, _ = IndexJob.objects.filter(pk=job.pk).delete()
    if not deleted:
        return
    turns = Turn.objects.filter(thread=job.thread_id, seq__range=(job.first_seq, job.last_seq))
    found = turns.order_by("seq").values_list("seq", "role", _WEIGHT)
    pieces = in_portions(((seq, role), weight) for seq, role, weight in found)
    IndexJob.objects.bulk_create(_job_for(piece, part_of=job) for piece in pieces)


def in_portions(weighed: Iterable[tuple[T, int]]) -> Iterator[list[T]]:
    portion: list[T] = []
    total = 0
    for item, weight in weighed:
        if portion and total + weight > PORTION_WEIGHT:
            yield portion
            portion, total = [], 0
        portion.append(item)
        total += weight
    if portion:
        yield portion


def _job_for(turns: list[tuple[int, str]], *, part_of: IndexJob) -> IndexJob:
    # The reply to a person's turn is distilled with it.
    replies = list(pairwise(role for _, role in turns)).count(("user", "assistant"))
    kept = ("integration_id", "agent_id", "thread_id", "user", "long_term", "at", "queued_at")
    return IndexJob(
        first_seq=turns[0][0],
        last_seq=turns[-1][0],
        to_distil=len(turns) - replies if part_of.long_term else 0,
        **{name: getattr(part_of, name) for name in kept},
    )
